import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.text.sentences import split_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. J.P. Smith advises Acme Co. Ltd. and Zed Inc.| K.L. has none.",
        "As Lee et al. showed in Fig. 2, it works (patent no. 602273).| Does it?| Yes!",
        "She lives in the U.S.| The others do not.",
        "He owns shares in Nordvik A/S.| JP has none.",
        "M. Dupont et Mme J.-P. Durand déclarent un lien.| Aucun autre n’existe.",
        "They were paid by Acme.|She was not.",
        "Write to jane.Doe@example.org or see www.example.Org today.",
        "A line that is\nwrapped|\n\nA new paragraph",
        "他在北京工作。|她不在。",
    ],
)
def test_split_sentences_finds_marked_boundaries(marked):
    text = marked.replace("|", "")
    assert [text[start:end] for start, end in split_sentences(text)] == [s.strip() for s in marked.split("|")]


@given(st.text(alphabet="aB.!? \n)(1é"))
def test_split_sentences_preserves_non_white_space(text):
    sentence_texts = [text[start:end] for start, end in split_sentences(text)]
    assert "".join("".join(sentence_texts).split()) == "".join(text.split())
    assert all(sentence and sentence == sentence.strip() for sentence in sentence_texts)


@pytest.mark.parametrize("unit", [".", "A.", "\n ", " ", "a-"])
def test_split_sentences_runs_in_linear_time(unit):
    start = time.process_time()
    split_sentences("\n" + unit * 100_000 + ". X")
    assert time.process_time() - start < 5
