"""An index of many query names, which finds those that have a match in a small `NameIndex`.

It inverts each lookup of `NameIndex`, so it loses no match, and its cost depends on the size of that index.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from rapidfuzz import process
from rapidfuzz.distance import OSA

from connectionlens.names.index import (
    MAX_TYPO_DISTANCE,
    MIN_PIECE_LENGTH,
    NameIndex,
    compute_abjad_key,
    compute_partial_keys,
    get_romanization_limit,
    get_typo_limit,
    parse_queries,
)
from connectionlens.names.postings import Postings, hash_keys
from connectionlens.names.token_similarity import AlignmentMode, compare_tokens, get_listed_variants

#: Precedes the skeleton key of a probe from a name in Arabic or Hebrew script, which has no edit distance limit.
_ABJAD_PREFIX = "abjad"


class QueryIndex(NamedTuple):
    """A probe is a token, or a compound of tokens, that a query looks up. The name at position N has the queries
    2N, as a person, and 2N + 1.

    Lists are stored as strings, which JSON decodes several times faster, and are split only when they are read.
    """

    #: A key is the decimal hash of a name key.
    queries_by_key_hash: dict[str, str]
    queries_by_probe: dict[str, str]
    #: A key is a partial key of the probe, or one of its listed variants.
    probes_by_key: dict[str, str]

    @classmethod
    def from_names(cls, names: Iterable[str]) -> Self:
        queries = [query for name in names for query in parse_queries(name)]
        by_name_key, by_probe, probes_by_key = (defaultdict[str, set[str]](set) for _ in range(3))
        for number, query in enumerate(queries):
            for key_hash in hash_keys(query.name_keys).tolist():
                by_name_key[str(key_hash)].add(str(number))
            for probe in {*query.tokens, *map("".join, query.iter_token_runs())}:
                by_probe[probe].add(str(number))
                *affix_keys, skeleton_key = compute_partial_keys(probe)
                keys = [_ABJAD_PREFIX * query.is_abjad + skeleton_key, *get_listed_variants(probe)]
                for key in keys + affix_keys * (probe in query.tokens):
                    probes_by_key[key].add(probe)
        mappings = by_name_key, by_probe, probes_by_key
        return cls(
            *({key: " ".join(items) for key, items in mapping.items()} for mapping in mappings),
        )

    def find_matching_positions(self, names: Sequence[str], index: NameIndex) -> set[int]:
        """Return the position of each of `names`, which this index was built from, that `index.search` matches."""
        postings, positions = index.postings, set()
        key_matches = " ".join(
            self.queries_by_key_hash.get(str(key_hash), "") for key_hash in postings.list_name_key_hashes()
        )
        tokens = postings.list_tokens()
        slots, token_indices = postings.find_token_slots(tokens)
        indexed_tokens = set(tokens)
        for parity, mode in enumerate((AlignmentMode.PERSON, AlignmentMode.ORGANIZATION)):
            has_mode = postings.is_person[slots] == (mode is AlignmentMode.PERSON)
            probes = {
                probe
                for token_index in set(token_indices[has_mode].tolist())
                for probe in self._find_probes(tokens[token_index], mode, postings, indexed_tokens)
            }
            numbers = " ".join((key_matches, *(self.queries_by_probe[probe] for probe in probes)))
            for number in {number for number in map(int, numbers.split()) if number % 2 == parity}:
                candidates = index.find_candidates(parse_queries(names[number // 2])[parity], probes)
                if any(index.compare_candidates(names[number // 2], candidates)):
                    positions.add(number // 2)
        return positions

    def _find_probes(
        self, token: str, mode: AlignmentMode, postings: Postings, indexed_tokens: Container[str]
    ) -> Iterator[str]:
        """Yield a superset of the probes whose lookup in `mode`, or as an abjad, finds `token` in `postings`."""
        keys = compute_partial_keys(token)
        same_start, same_end, same_skeleton, nicknames, abjad_probes = (
            self.probes_by_key.get(key, "").split() for key in (*keys, token, _ABJAD_PREFIX + keys[-1])
        )
        yield from (*nicknames, *abjad_probes)
        if token in postings.get_bucket(compute_abjad_key(token)):
            yield from same_skeleton
        for probe in same_end:
            prefix = probe.removesuffix(token)
            if prefix != probe and (len(token) >= MIN_PIECE_LENGTH or prefix in indexed_tokens):
                yield probe
        for bucket, get_limit, cutoff in (
            (same_start + same_end, get_typo_limit, MAX_TYPO_DISTANCE),
            (same_skeleton, get_romanization_limit, None),
        ):
            for probe, distance, _ in process.extract(
                token, bucket, scorer=OSA.distance, score_cutoff=cutoff, limit=None
            ):
                if distance <= get_limit(probe) and compare_tokens(probe, token, mode):
                    yield probe
