import pytest

from benchmarks import extraction_corpora as corpora


@pytest.mark.parametrize(
    ("read_corpus", "min_f1"),
    [
        pytest.param(corpora.read_wikigold, 0.82, id="wikigold"),
        pytest.param(
            lambda data: corpora.convert_to_upper_case(corpora.read_wikigold(data)), 0.73, id="upper-case"
        ),
        pytest.param(corpora.read_fenec, 0.6, id="fenec"),
        pytest.param(
            lambda data: corpora.read_conll_corpus(data / "ner/dev/bsnlp-ru.conll.gz"), 0.58, id="russian"
        ),
    ],
)
def test_default_load_reaches_the_f1_floor(data, new_address, read_corpus, min_f1):
    corpus = read_corpus(data)
    assert corpora.compute_f1(corpus, corpora.predict_through_load(corpus, new_address())) >= min_f1
