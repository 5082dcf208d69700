"""Case-sensitive spellings of titles and legal forms, for patterns that run on text before normalization."""

#: Legal forms whose trailing period belongs to the name.
ABBREVIATED_LEGAL_FORMS = ("Inc", "Ltd", "Corp", "Co")
#: Abbreviations whose period stays in their token. The taggers were trained on tokens split with this list.
TOKEN_ABBREVIATIONS = (
    *ABBREVIATED_LEGAL_FORMS,
    *("Jr", "Dr", "Prof", "Mr", "Mrs", "Ms", "St", "INC", "LTD", "CORP"),
)
#: Abbreviations without a vowel that are not acronyms.
CONSONANT_ABBREVIATIONS = ("LTD", "MRS", "MGMT")
#: Legal forms that follow a comma inside a name, as in `Norvex, Inc`.
LEGAL_FORMS_AFTER_COMMA = ("Inc", "Ltd", "LLC")
#: Legal forms, generation suffixes and degrees that follow a comma inside a name.
SUFFIXES_AFTER_COMMA = (
    *LEGAL_FORMS_AFTER_COMMA,
    *("Jr", "Sr", "II", "III", "IV", "Esq", "PhD", "Ph.D", "MD", "M.D"),
)
