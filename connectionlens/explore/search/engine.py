"""Run a search query: find the matching values, rank them, and build one page of hits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby, islice
from typing import TYPE_CHECKING

from connectionlens.explore import filters
from connectionlens.explore.phrases import NormalizedText, Phrase
from connectionlens.explore.quotations import extract_quotation, find_sentence_bounds
from connectionlens.explore.results import Facet, Hit, SearchResult
from connectionlens.explore.search import spelling
from connectionlens.explore.search.matchers import Matcher, compile_expression, list_plain_terms
from connectionlens.explore.search.syntax import Expression, parse_query
from connectionlens.model.column import NullStatus
from connectionlens.model.entity import TextSpans
from connectionlens.model.errors import validate_choice
from connectionlens.storage import node_details, text_index
from connectionlens.storage.database import Database
from connectionlens.storage.node_details import NodeDetails
from connectionlens.storage.record_versions import find_superseded_records
from connectionlens.storage.relative_paths import get_relative_paths
from connectionlens.storage.text_index import Posting
from connectionlens.text.spans import merge_spans

if TYPE_CHECKING:
    from connectionlens.explore.search.records import RecordFilter
    from connectionlens.explore.snapshot import Snapshot

_TEXT_BATCH_SIZE = 500
_MAX_SOURCE_FACETS = 20


@dataclass(frozen=True)
class SearchQuery:
    text: str
    sources: Sequence[str] = ()
    fields: Sequence[str] = ()
    formats: Sequence[str] = ()
    entities: Sequence[str] = ()
    since: str | None = None
    until: str | None = None
    with_facets: bool = False
    limit: int | None = None
    offset: int = 0


def search_text(db: Database, query: SearchQuery, get_snapshot: Callable[[], "Snapshot"]) -> SearchResult:
    """Return one page of hits. `get_snapshot` is called only for an entity or date filter, or for facets."""
    expression = parse_query(query.text) if query.text.strip() or not query.entities else None
    record_filter = None
    if query.entities or query.since or query.until or query.with_facets:
        # Imported here, so that a plain search does not pay for importing numpy.
        from connectionlens.explore.search.records import RecordFilter

        record_filter = RecordFilter(db, get_snapshot(), query.entities, query.since, query.until)
    search = _Search(db, query, expression, record_filter)
    postings = search.find_postings()
    stop = None if query.limit is None else query.offset + query.limit
    node_ids = search.rank_nodes(postings)
    return SearchResult(
        search.build_hits(list(islice(node_ids, query.offset, stop))),
        sum(len(posting.node_indices) for posting in postings),
        search.count_facets(postings) if query.with_facets else {},
        None if postings else search.suggest_spelling(),
    )


class _Search:
    """One query. Without an `expression`, the hits are the mentions of the entities of `record_filter`."""

    def __init__(
        self,
        db: Database,
        query: SearchQuery,
        expression: Expression | None,
        record_filter: "RecordFilter | None",
    ) -> None:
        self._db, self._query, self._expression, self._record_filter = db, query, expression, record_filter
        self._matcher = expression and compile_expression(
            expression, partial(spelling.find_similar_words, db)
        )
        terms = list_plain_terms(expression) if expression else []
        #: For a query of several plain terms: all their words in sequence. Values that contain it rank first.
        self._whole_phrase = (
            replace(Phrase.from_text(query.text), is_prefix=terms[-1].phrase.is_prefix)
            if len(terms) > 1
            else None
        )

    def find_postings(self) -> list[Posting]:
        db, query, record_filter = self._db, self._query, self._record_filter
        source_ids, field_ids = self._resolve_source_ids(), filters.resolve_field_ids(db, query.fields)
        if self._matcher:
            postings, undecided_text_ids = text_index.search_postings(db, self._matcher.index_query)
        else:
            node_ids = record_filter.list_mention_nodes() if record_filter else []
            postings, undecided_text_ids = text_index.get_node_postings(db, node_ids), set()
        postings = [
            posting
            for posting in postings
            if (source_ids is None or posting.source_id in source_ids)
            and (field_ids is None or posting.field_id in field_ids)
        ]
        if record_filter:
            postings = record_filter.filter_postings(postings)
        if self._matcher and (undecided := [p for p in postings if p.text_id in undecided_text_ids]):
            mismatches = self._find_mismatches(self._matcher, undecided)
            postings = [posting for posting in postings if posting.text_id not in mismatches]
        return postings

    def rank_nodes(self, postings: list[Posting]) -> Iterator[int]:
        """Yield nulls and superseded values last. Otherwise adjacent words rank first, and then short values.

        The repetitions of a value in one field follow all other values, which they would otherwise bury.
        """

        def get_tier(posting: Posting) -> tuple[bool, bool]:
            return posting.status == NullStatus.NULL, posting.is_superseded

        postings.sort(key=lambda p: (get_tier(p), p.size_bytes, p.text_id, p.source_id, p.node_indices[0]))
        for _, tier in groupby(postings, get_tier):
            ranked = []
            for posting in self._rank_by_adjacency(list(tier)):
                ranked.append(posting)
                yield posting.node_ids[0]
            yield from (node_id for posting in ranked for node_id in posting.node_ids[1:])

    def _rank_by_adjacency(self, postings: list[Posting]) -> Iterator[Posting]:
        if not self._whole_phrase:
            yield from postings
            return
        scattered = []
        for posting, text in self._iter_texts(postings):
            if text.contains(self._whole_phrase):
                yield posting
            else:
                scattered.append(posting)
        yield from scattered

    def build_hits(self, node_ids: list[int]) -> list[Hit]:
        nodes = node_details.get_node_details(self._db, node_ids)
        superseded_ids = find_superseded_records(self._db, {node.record for node in nodes.values()})
        mention_spans = defaultdict(list)
        if self._record_filter and not self._matcher:
            for mention in node_details.get_mentions(self._db, node_ids):
                if mention.entity in self._record_filter.entity_ids:
                    mention_spans[mention.node].append((mention.start, mention.stop))

        @cache
        def build_passage(value: str, spans: TextSpans) -> tuple[str, TextSpans]:
            text = NormalizedText(value)
            spans = merge_spans(
                self._matcher.find_spans(text) if self._matcher else spans or [(0, len(value))]
            )
            adjacent_spans = text.find_spans(self._whole_phrase) if self._whole_phrase else ()
            first_span = (adjacent_spans or spans or [(0, 0)])[0]
            return extract_quotation(value, find_sentence_bounds(value, *first_span), spans)

        def build_hit(node: NodeDetails) -> Hit:
            passage, highlights = build_passage(node.value or "", tuple(mention_spans[node.id]))
            origin = str(node.id), str(node.record), node.record in superseded_ids
            return Hit(
                node.source,
                node.location,
                node.field,
                node.value or "",
                passage,
                highlights,
                node.status or "",
                *origin,
            )

        return [build_hit(nodes[node_id]) for node_id in node_ids]

    def count_facets(self, postings: list[Posting]) -> dict[str, tuple[Facet, ...]]:
        source_counts, format_counts = Counter[int](), Counter[str]()
        for posting in postings:
            source_counts[posting.source_id] += len(posting.node_indices)
        sources = node_details.get_source_labels(self._db, source_counts)
        for source_id, count in source_counts.items():
            format_counts[sources[source_id].format] += count
        top_sources = sorted((-count, sources[source_id].path) for source_id, count in source_counts.items())
        labels = get_relative_paths(self._db, [path for _, path in top_sources[:_MAX_SOURCE_FACETS]])
        return {
            "source": tuple(
                Facet(path, labels[path], -count) for count, path in top_sources if path in labels
            ),
            "format": tuple(Facet(name, name, count) for name, count in format_counts.most_common()),
            **(self._record_filter.count_facets(postings) if self._record_filter else {}),
        }

    def suggest_spelling(self) -> str | None:
        """Return a respelled query that has hits under the same filters, or None."""
        text = self._expression and spelling.respell_query(self._db, self._query.text, self._expression)
        if not text:
            return None
        search = _Search(self._db, replace(self._query, text=text), parse_query(text), self._record_filter)
        return text if search.find_postings() else None

    def _resolve_source_ids(self) -> set[int] | None:
        source_ids = filters.resolve_source_ids(self._db, self._query.sources)
        if not self._query.formats:
            return source_ids
        sources = node_details.get_source_labels(self._db, None)
        loaded_formats = {source.format for source in sources.values()}
        formats = {validate_choice("format", name.lower(), loaded_formats) for name in self._query.formats}
        format_ids = {source_id for source_id, source in sources.items() if source.format in formats}
        return format_ids if source_ids is None else format_ids & source_ids

    def _find_mismatches(self, matcher: Matcher, postings: list[Posting]) -> set[int]:
        distinct_postings = list({posting.text_id: posting for posting in postings}.values())
        return {p.text_id for p, text in self._iter_texts(distinct_postings) if not matcher.find_spans(text)}

    def _iter_texts(self, postings: list[Posting]) -> Iterator[tuple[Posting, NormalizedText]]:
        """Yield each posting with its text, fetching the texts in batches as they are consumed."""
        for start in range(0, len(postings), _TEXT_BATCH_SIZE):
            batch = postings[start : start + _TEXT_BATCH_SIZE]
            texts = text_index.get_texts(self._db, batch)
            yield from ((posting, NormalizedText(texts[posting.text_id])) for posting in batch)
