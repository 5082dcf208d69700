import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier

from connectionlens.model.column import REAL_LABEL, Column, NullFilterMode, NullStatus
from connectionlens.nulls import detect_nulls, get_entity_profile
from connectionlens.nulls.text.negation import find_denial
from connectionlens.nulls.text.random_forest import RandomForest, load_bundled_forest
from training.train_null_classifier import convert_forest, fit_tfidf

DENIALS = [
    "Dr Lee has no ties to Acme",
    "Maria Okafor denies any connection with Acme Mining Ltd.",
    "Professor Hale has never received money from Acme or its subsidiaries.",
    "Neither Smith nor Jones has any financial relationship with Acme.",
    "Dr Lee has no financial or personal relationship with Acme Ltd, Gamma Inc. or Delta SA.",
    "Dr Lee has no ties to\nAcme, which is a drug maker.",
    "Acme did not fund this study.",
    "Dr Lee rejected claims that she worked for Acme.",
    "There is no evidence that Dr Lee was paid by Acme.",
    "Dr Lee is not the beneficial owner of Acme.",
    "Dr Lee has never served on the board of Acme.",
    "Aucun auteur n'a de lien avec Acme.",
    "DR LEE HAS NO TIES TO ACME.",
    "The authors declare no conflict of interest.",
    "Competing interests: none declared.",
    "Mme Durand n’a aucun lien avec le laboratoire Acme.",
    "Les auteurs déclarent ne pas avoir de liens d'intérêts.",
]
#: Each has a tie between Lee and Beta, and denies one with Acme.
MIXED = [
    "Dr Lee consults for Beta. The others have no ties to Acme.",
    "Dr Lee has no ties to Acme but consults for Beta.",
    "Dr Lee has no ties to Acme. She advises Beta.",
    "Dr Lee consults for Beta and has never been paid by Acme.",
    "Apart from Dr Lee's fees from Beta, the authors have no ties to Acme.",
    "Acme had no role in the study, but Dr Lee is paid by Beta.",
    "Dr Lee, who has no ties to Acme, chairs Beta.",
    "Dr Lee has no ties to Acme; her husband runs Beta.",
    "Le Dr Lee est consultant pour Beta mais n'a aucun lien avec Acme.",
]
DISCLOSURES = [
    "The author holds a patent.",
    "Beta",
    "She runs a clinic.",
    "Dr Lee received no fee as a director of Beta.",
    "Dr Lee did not disclose her shares in Beta.",
    "Dr Lee does not deny ties to Beta.",
    "Dr Lee has not worked for Beta since 2015.",
    "Dr Lee no longer works for Beta.",
    "Dr Lee chairs the not-for-profit Beta Trust.",
    "JM détient un brevet.",
    "Lee trabalha no grupo Beta.",
]


def classify_text(text, column_name):
    return detect_nulls([Column.from_cells(column_name, [text])], NullFilterMode.AUTO)[0].get(0, REAL_LABEL)


def get_unmasked_text(text, column_name):
    """Return the part of `text` that the NER model receives."""
    label = classify_text(text, column_name)
    for start, end in reversed(label.masked_spans):
        text = text[:start] + text[end:]
    return "" if label.status is NullStatus.NULL else text


@pytest.mark.parametrize("heading", ["CoiStatement", "funding", "body"])
class TestInAnyField:
    @pytest.mark.parametrize("text", DENIALS)
    def test_denial_is_null(self, text, heading):
        assert classify_text(text, heading).status is NullStatus.NULL

    @pytest.mark.parametrize("text", MIXED)
    def test_only_denial_is_masked_in_mixed_statement(self, text, heading):
        unmasked_text = get_unmasked_text(text, heading)
        assert "Lee" in unmasked_text
        assert "Beta" in unmasked_text
        assert "Acme" not in unmasked_text

    @pytest.mark.parametrize("text", DISCLOSURES)
    def test_disclosure_is_not_masked(self, text, heading):
        assert get_unmasked_text(text, heading) == text


def test_ethics_boilerplate_is_null_only_in_disclosure_field():
    text = "The protocol was approved by the Ethics Committee of Korvil University."
    assert classify_text(text, "conflictOfInterest").status is NullStatus.NULL
    assert classify_text(text, "methods") == REAL_LABEL


def test_concatenated_statements_are_split():
    assert (
        get_unmasked_text("Kim: none\nLee: fees from Beta\nPark: none", "coi").strip()
        == "Lee: fees from Beta"
    )
    assert "Kim" not in get_unmasked_text(
        "Kim reports no disclosures Lee has been a consultant to Beta", "coi"
    )


def test_relative_clause_after_denial_is_unmasked_in_prose():
    text = "Dr Lee has no stake in Acme, which is owned by Beta."
    assert (get_unmasked_text(text, "body").strip(), get_unmasked_text(text, "coi")) == (
        "which is owned by Beta.",
        "",
    )
    assert not get_unmasked_text("Dr Lee has no ties to Acme, which is in Halden, or to Beta.", "body")


def test_list_of_denied_names_is_one_clause():
    assert not get_unmasked_text(
        "Dr Lee has received no fees from Acme; Gamma Ltd; or the Bank of Delta.", "coi"
    )


@pytest.mark.parametrize(
    ("text", "column_name", "status"),
    [
        ("This work was not supported by any grant.", "funding", NullStatus.NULL),
        ("Cette étude n'a reçu aucun financement.", "financement", NullStatus.NULL),
        ("Je n'exerce aucune autre activité.", "autres_activites", NullStatus.NULL),
        ("The contract was not put out to tender.", "comments", NullStatus.REAL),
        ("Membre du conseil de Beta, sans rémunération", "commentaire", NullStatus.REAL),
        ("Sleep and memory in older adults", "ArticleTitle", NullStatus.REAL),
        ("Conflicts of interest: a survey of editors", "title", NullStatus.REAL),
        ("Lee has no ties to Acme", "title", NullStatus.REAL),
    ],
)
def test_status_depends_on_field_category(text, column_name, status):
    assert classify_text(text, column_name).status is status


def test_no_interest_in_selling_is_not_a_denial():
    assert not find_denial("Beta had no interest in selling its stake to Lee.")
    assert find_denial("Lee has no interest in mining companies or their shares.")


def test_disclosure_field_is_inferred_from_values():
    texts = [f"Author {name} declares no competing interests." for name in "ABCD"]
    texts += ["AB is a consultant for Beta.", "The study was approved by the ethics board of Korvil."]
    column = Column.from_cells("column 7", texts)
    assert get_entity_profile(column)
    assert detect_nulls([column], NullFilterMode.AUTO)[0][5].status is NullStatus.NULL
    assert not get_entity_profile(
        Column.from_cells("column 7", [f"Conflicts of interest in {name}" for name in "ABCDEF"])
    )


@given(st.lists(st.sampled_from(DENIALS + MIXED + DISCLOSURES), min_size=1, max_size=6, unique=True))
def test_label_is_independent_of_other_statements(texts):
    labels = detect_nulls([Column.from_cells("coi", texts)], NullFilterMode.AUTO)[0]
    assert labels.get(0, REAL_LABEL) == classify_text(texts[0], "coi")


@given(st.lists(st.sampled_from(" ".join(MIXED).split() + list(";:\n(),é")), max_size=40), st.booleans())
def test_masked_spans_are_sorted_and_within_text(words, is_statement):
    text = " ".join(words)
    offsets = [
        offset
        for span in classify_text(text or "-", "coi" if is_statement else "body").masked_spans
        for offset in span
    ]
    assert offsets == sorted(set(offsets))
    assert all(0 <= offset <= len(text) for offset in offsets)


def test_array_forest_matches_scikit_learn(tmp_path):
    texts = DENIALS + DISCLOSURES
    vectorizer = fit_tfidf(texts)
    labels = [text in DISCLOSURES for text in texts]
    classifier = RandomForestClassifier(20, random_state=0).fit(vectorizer.vectorize_clauses(texts), labels)
    convert_forest(vectorizer, classifier).save_arrays(tmp_path / "forest.npz")
    expected = classifier.predict_proba(vectorizer.vectorize_clauses(MIXED))[:, 1]
    assert np.allclose(RandomForest.load(tmp_path / "forest.npz").predict_probabilities(MIXED), expected)


def test_clause_without_known_terms_gets_probability():
    assert all(0 <= score <= 1 for score in load_bundled_forest().predict_probabilities(["", "利益"]))


def test_detection_does_not_import_scikit_learn():
    script = (
        "import sys; from connectionlens.nulls import detect_nulls; from connectionlens.model.column import *;"
        "assert detect_nulls([Column.from_cells('coi', ['Lee has no ties to Acme'])], NullFilterMode.AUTO)[0];"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("piece", ["no ties, and A. ", "( a). ", "A-", " ", "none; ", "Aa [REDACTED] ", "1 "])
def test_long_repetitive_text_is_classified(piece):
    text = f"Lee has no ties to Acme. She consults for Beta. {piece * 2000}! [REDACTED]"
    column = Column.from_cells("coi", [text, *map(str, range(30))])
    assert detect_nulls([column], NullFilterMode.AUTO)[0][0].masked_spans
