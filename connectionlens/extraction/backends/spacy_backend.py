"""Runs a spaCy pipeline as a tagger."""

from collections.abc import Sequence
from pathlib import Path

from connectionlens.extraction.bio import parse_entity_type
from connectionlens.model.entity import EntitySpan
from connectionlens.model.errors import LensError, ModelUnavailableError, import_extra

#: spaCy does not output probabilities.
_CONFIDENCE = 0.8
_UNUSED_COMPONENTS = ("tagger", "morphologizer", "parser", "senter", "attribute_ruler", "lemmatizer")


class SpacyTagger:
    """An installed pipeline, or one at an absolute path, with only the components that NER needs."""

    def __init__(self, name: str) -> None:
        try:
            spacy = import_extra("spacy", "spacy")
        except LensError as error:
            raise ModelUnavailableError(str(error)) from error
        # `spacy.load` would fall back to a directory of that name in the working directory.
        if not (Path(name).is_absolute() or spacy.util.is_package(name)):
            raise ModelUnavailableError(f"it is not installed (python -m spacy download {name})")
        try:
            self._pipeline = spacy.load(name, exclude=_UNUSED_COMPONENTS)
        except ImportError as error:
            raise ModelUnavailableError(str(error)) from error
        except (OSError, ValueError, AttributeError) as error:
            raise ModelUnavailableError("it is not a spaCy pipeline") from error
        components = dict(self._pipeline.pipeline)
        if "tok2vec" in components and not components["tok2vec"].listening_components:
            self._pipeline.disable_pipe("tok2vec")
        if not any(
            parse_entity_type(label) for labels in self._pipeline.pipe_labels.values() for label in labels
        ):
            raise ModelUnavailableError("it has no label for a person, an organisation or a location")

    def tag_segments(self, segments: Sequence[str]) -> list[list[EntitySpan]]:
        # spaCy raises on a lone surrogate. Its replacement has the same length, so offsets are preserved.
        texts = (segment.encode(errors="replace").decode() for segment in segments)
        return [
            [
                EntitySpan(entity.start_char, entity.end_char, entity_type, _CONFIDENCE)
                for entity in document.ents
                # A single lower-case token is nearly always an out-of-vocabulary word, not a name.
                if (entity_type := parse_entity_type(entity.label_))
                and not (len(entity) == 1 and entity.text.islower())
            ]
            for document in self._pipeline.pipe(texts, batch_size=128)
        ]
