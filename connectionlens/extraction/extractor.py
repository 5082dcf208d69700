"""Extracts the entity spans of a batch of texts."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from connectionlens.extraction.backends import COMPACT_MODEL, NO_MODEL, load_tagger
from connectionlens.extraction.bio import Tagger
from connectionlens.extraction.patterns import find_pattern_spans
from connectionlens.extraction.postprocessing import postprocess_spans
from connectionlens.extraction.routing import DEFAULT_MODELS, WHOLE_VALUE_MODES, needs_model
from connectionlens.extraction.segmentation import split_segments, split_unmasked
from connectionlens.extraction.whole_value import extract_whole_value
from connectionlens.model.entity import EntitySpan, EntityType, ExtractionRequest
from connectionlens.model.errors import ModelUnavailableError
from connectionlens.text.language_detection import get_language_name

_SEGMENT_CACHE_SIZE = 100_000


class Extractor:
    """Loads each model on first use. `models` overrides the default model by language code."""

    def __init__(
        self, models: Mapping[str, str], engine: Literal["compiled", "flair"], thread_count: int
    ) -> None:
        self._models = {**DEFAULT_MODELS, **models}
        self._compiled = engine == "compiled"
        self._thread_count = thread_count
        self._taggers: dict[str, Tagger] = {}
        self._segment_caches: dict[str, dict[str, list[EntitySpan]]] = {}

    def load_model(self, mode: str) -> str:
        """Load the model for `mode` and return its name, which is empty if `mode` needs no model.

        The last line of a `ModelUnavailableError` is the remedy on the command line, which the web app replaces.
        """
        if not needs_model(mode):
            return ""
        name, command = self._models.get(mode), f"connectionlens extract --model {mode}="
        if not name:
            raise ModelUnavailableError(
                f"The default model has not been measured in {get_language_name(mode)}.\n"
                f"To use it anyway, run: {command}{COMPACT_MODEL} "
                f"(or name another model, or {mode}={NO_MODEL} to skip these names)"
            )
        if name != NO_MODEL and name not in self._taggers:
            try:
                self._taggers[name] = load_tagger(name, self._compiled, self._thread_count)
            except (ModelUnavailableError, OSError) as error:
                retry = (
                    "connectionlens extract" if name == DEFAULT_MODELS.get(mode) else command + COMPACT_MODEL
                )
                raise ModelUnavailableError(
                    f"The model {name} cannot be used for {get_language_name(mode)}: {str(error).rstrip('.')}.\n"
                    f"To finish, run: {retry} (or pass --model {mode}={NO_MODEL} to skip these names)"
                ) from error
        return name

    def extract_entities(self, requests: Sequence[ExtractionRequest]) -> list[list[EntitySpan]]:
        """Return each request's spans, sorted and without overlaps. They depend on no other request."""
        tagged_modes = {
            mode
            for mode in {request.mode for request in requests}
            if self.load_model(mode) not in ("", NO_MODEL)
        }
        segment_lists = [
            _split_request(request) if request.mode in tagged_modes else [] for request in requests
        ]
        segments_by_language: dict[str, list[str]] = {}
        for request, segments in zip(requests, segment_lists, strict=True):
            if segments:
                segments_by_language.setdefault(request.mode, []).extend(text for _, text in segments)
        results = {
            code: iter(self._tag_segments(code, texts)) for code, texts in segments_by_language.items()
        }
        return [
            _add_pattern_spans(
                request, _shift_spans((offset, next(results[request.mode])) for offset, _ in segments)
            )
            for request, segments in zip(requests, segment_lists, strict=True)
        ]

    def _tag_segments(self, language: str, segments: list[str]) -> list[list[EntitySpan]]:
        name = self.load_model(language)
        tagger = self._taggers[name]
        if not self._compiled:
            return list(map(postprocess_spans, segments, tagger.tag_segments(segments)))
        cache = self._segment_caches.setdefault(name, {})
        if len(cache) > _SEGMENT_CACHE_SIZE:
            cache.clear()
        uncached = [segment for segment in dict.fromkeys(segments) if segment not in cache]
        cache.update(
            zip(uncached, map(postprocess_spans, uncached, tagger.tag_segments(uncached)), strict=True)
        )
        return [cache[segment] for segment in segments]


def _split_request(request: ExtractionRequest) -> list[tuple[int, str]]:
    parts = split_unmasked(request.text, request.masked_spans)
    return [(offset + start, segment) for offset, part in parts for start, segment in split_segments(part)]


def _shift_spans(spans_by_offset: Iterable[tuple[int, list[EntitySpan]]]) -> list[EntitySpan]:
    return [
        EntitySpan(offset + start, offset + end, entity_type, confidence)
        for offset, spans in spans_by_offset
        for start, end, entity_type, confidence in spans
    ]


def _add_pattern_spans(request: ExtractionRequest, names: list[EntitySpan]) -> list[EntitySpan]:
    """Merge `names` with the pattern matches, dropping each name that overlaps a match."""
    text, mode, masked_spans = request
    if (
        mode in WHOLE_VALUE_MODES
        and not masked_spans
        and (spans := extract_whole_value(text, EntityType(mode)))
    ):
        return spans
    matches = _shift_spans(
        (offset, find_pattern_spans(part)) for offset, part in split_unmasked(text, masked_spans)
    )
    if not matches:
        return names
    ends = [match.end for match in matches]
    disjoint_names = [
        name
        for name in names
        if (index := bisect_right(ends, name.start)) == len(ends) or name.end <= matches[index].start
    ]
    return sorted(matches + disjoint_names)
