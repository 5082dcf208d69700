from hypothesis import given
from hypothesis import strategies as st

from connectionlens.extraction.backends.subword_tagger import EncodedToken, ModelConfig, SequenceBuilder


@given(st.lists(st.integers(1, 8), max_size=80), st.integers(10, 64))
def test_windows_fit_the_limit_and_label_each_token_once(subword_counts, max_length):
    def encode_token(token):
        count = subword_counts[int(token)]
        return EncodedToken([int(token)] + [-1] * (count - 1), [0] * count)

    builder = SequenceBuilder(encode_token, ModelConfig(["O"], [-2], [-3], max_length))
    sequences = builder.build_sequences([str(index) for index in range(len(subword_counts))])
    labelled = [
        sequence.subword_ids[index] for sequence in sequences for index in sequence.first_subword_indices
    ]
    assert labelled == list(range(len(subword_counts)))
    assert all(len(sequence.subword_ids) == len(sequence.type_ids) <= max_length for sequence in sequences)
