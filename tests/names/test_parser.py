import pytest

from connectionlens.names.parser import parse_name

PERSON, ORGANIZATION = "person", "organization"

UNLINKABLE = {
    PERSON: """Martin|J. Martin|JM|Martin JM|MARTIN JA|Dr van der Berg|Jean-Pierre|J. Garcia Lopez|Mme Le Tolvane
        |Sénateur de la Haute Garonne|Laboratoire Ines Varga|Study Design|Huissier de Justice|Judge Varga|Me Varga
        |Prime Minister Varga|Sen. Varga|Varga et al.|M. et Mme Varga|Famille Varga|Dear Ines""",
    ORGANIZATION: """SCI|Mairie|CCAS|Conseil d'administration|JM|The Bearer|Department of Medicine|University Hospital
        |Ministry of Health|Centre communal d'action sociale|Intensive Care Unit|Député|Vice-Présidente|A.G.R.
        |and Tolvane|Change|Commission départementale des gens du voyage|Langues|Section 12 - Tolvanologie
        |Sciences>Optique|Europe|Institut de Chimie|Board of Directors|Conseil régional|Department of Glycobiology
        |Lycée Jean Moulin|Collège privé Saint-Joseph|SCI du Moulin|Co-Président|Droit International|Club de foot
        |Sun Apr|Company A|Société X|Supplier 12|Not employed|Subtotal""",
    "location": "MA|Senior|F5F8FA|dspm|SCI",
    "date": "4 May 2019",
}
LINKABLE = """Société Générale|World Health Organization|CCAS de Halden|3M|General Medical Ltd
    |Conseil régional Grand Est|Carrefour|Institut Pasteur|Agence mondiale antidopage
    |Lycée Jean Moulin de Halden|Lycée de Saint-Omer
    |SCI Tolvane|Channel 4|Groupe La Poste"""


def split_cases(text):
    return [case.strip() for case in text.split("|")]


def get_person_key(text):
    return parse_name(PERSON, text).key


@pytest.mark.parametrize("entity_type", UNLINKABLE)
def test_generic_names_are_not_linkable(entity_type):
    assert [
        text for text in split_cases(UNLINKABLE[entity_type]) if parse_name(entity_type, text).is_linkable
    ] == []


def test_overlong_name_is_not_linkable():
    assert not parse_name(PERSON, "Ines Varga " * 30).is_linkable


def test_specific_names_of_dictionary_words_are_linkable():
    assert [text for text in split_cases(LINKABLE) if not parse_name(ORGANIZATION, text).is_linkable] == []


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("Jean-Pierre Tolvane", "Pierre-Jean Tolvane"),
        ("Thomas Bernard", "Bernard Thomas"),
        ("Al Tolvane Jr", "Al Tolvane"),
        ("Al Tolvane II", "Al Tolvane III"),
    ],
)
def test_token_order_and_generation_distinguish_keys(left, right):
    assert get_person_key(left) != get_person_key(right)


def test_rank_is_removed_only_before_name():
    assert get_person_key("Judge Ines Varga") == get_person_key("Ines Varga")
    assert get_person_key("JUDGE Ines") == get_person_key("Judge, Ines") == get_person_key("Ines Judge")
    assert get_person_key("Ines Judge") != get_person_key("Ines")
    assert get_person_key("Bishop JM") == get_person_key("J. M. Bishop")
