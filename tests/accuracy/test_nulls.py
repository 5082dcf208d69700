import pytest

from benchmarks import nulls_accuracy

MIN_F1 = 0.97
MIN_RECALL = 0.99


@pytest.mark.parametrize("file_name", nulls_accuracy.FORMATTERS)
def test_default_load_separates_interests_from_denials(lens, data, tmp_path, file_name):
    statements = nulls_accuracy.read_labeled_statements(data)
    texts = [statement.text for statement in statements]
    null_texts = nulls_accuracy.load_null_texts(lens, tmp_path / file_name, texts)
    counts = nulls_accuracy.score_statements(statements, null_texts)
    assert counts.f1 >= MIN_F1
    assert counts.recall >= MIN_RECALL


@pytest.mark.parametrize("file_name", ["statements.xml", "statements.nbib"])
def test_preset_keeps_interest_that_names_no_organization(lens, tmp_path, file_name):
    interest = "O.V. is inventor on patents involving inhalers"
    approval = "Ethical approval was obtained from the ethics committee of Korvil General Hospital."
    assert nulls_accuracy.load_null_texts(lens, tmp_path / file_name, [interest, approval]) == {approval}
    assert [source.preset for source in lens.sources()] in (["pubmed"], ["medline"])
