"""Encodes a token as XLM-R subwords and a shape feature."""

from enum import IntEnum
from functools import cache
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from connectionlens.extraction.backends.subword_tagger import EncodedToken, ModelConfig

START_ID = 0
_UNKNOWN_ID = 3
MAX_SUBWORDS_PER_TOKEN = 8
#: The longest sequence that the model is trained on, including the start token.
MAX_SEQUENCE_LENGTH = 128
_MAX_TOKEN_LENGTH = 48


class Shape(IntEnum):
    """The token type of a subword. A token's first subword gives the token's letter case."""

    CONTINUATION = 0
    UNCASED = 1
    LOWER = 2
    TITLE = 3
    UPPER = 4
    MIXED = 5


#: Added to the shape of a token that follows a line break.
LINE_START_OFFSET = 5
SHAPE_COUNT = len(Shape) + LINE_START_OFFSET
LABELS = ("O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC")
MODEL_CONFIG = ModelConfig(list(LABELS), [START_ID], [], MAX_SEQUENCE_LENGTH, is_strict_bio=True)


class SubwordEncoder:
    """XLM-R's SentencePiece model, with truecasing.

    `LONDON` and `london` split into rare subwords, so a token in one case is encoded in whichever case the
    unigram language model scores highest. The shape feature keeps the original case.
    """

    def __init__(self, model_file: Path) -> None:
        self._processor = SentencePieceProcessor(model_file=str(model_file))
        self._boundary_id = self._processor.piece_to_id("▁")
        self._get_score = cache(self._processor.get_score)

    def encode(self, token: str) -> EncodedToken:
        word = token.lstrip("\n")[:_MAX_TOKEN_LENGTH]
        shape = _get_shape(word)
        if shape in (Shape.LOWER, Shape.UPPER):
            candidates = map(self._processor.encode, (word.lower(), word.title(), word.upper()))
            # Piece 0 is the unknown piece, whose score is 0.
            pieces = max(candidates, key=lambda ids: (0 not in ids, sum(map(self._get_score, ids))))
        else:
            pieces = self._processor.encode(word)
        # XLM-R's ids are SentencePiece's plus one, except for the unknown piece.
        ids = [piece + 1 if piece else _UNKNOWN_ID for piece in pieces if piece != self._boundary_id]
        ids = ids[:MAX_SUBWORDS_PER_TOKEN] or [_UNKNOWN_ID]
        first_shape = shape + LINE_START_OFFSET * token.startswith("\n")
        return EncodedToken(ids, [first_shape] + [Shape.CONTINUATION.value] * (len(ids) - 1))


def _get_shape(word: str) -> Shape:
    if word.islower():
        return Shape.LOWER
    if word.isupper():
        return Shape.UPPER
    if word.istitle():
        return Shape.TITLE
    return Shape.UNCASED if word == word.lower() else Shape.MIXED
