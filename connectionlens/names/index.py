"""An inverted index that finds the candidate matches of a query among many names."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from connectionlens.model.arrays import mark_run_starts, sort_distinct
from connectionlens.model.entity import EntityType
from connectionlens.names.legal_forms import get_legal_form_tokens
from connectionlens.names.name_match import MIN_CANDIDATE_SCORE, NameMatch
from connectionlens.names.organization import (
    compute_acronym,
    get_generic_words,
    get_known_acronym,
    load_organization_words,
    parse_organization,
)
from connectionlens.names.parser import PROPER_NAME_TYPES
from connectionlens.names.person import parse_person
from connectionlens.names.phonetics import compute_abjad_skeleton, compute_phonetic_key
from connectionlens.names.postings import Postings, Segment, Slots, join_slots
from connectionlens.names.romanizations import compute_respellings
from connectionlens.names.scripts import is_abjad
from connectionlens.names.similarity import MAX_TOKENS, compare_names
from connectionlens.names.token_similarity import AlignmentMode, compare_tokens, get_listed_variants
from connectionlens.text.normalization import tokenize
from connectionlens.text.word_lists import load_word_map

INDEXED_TYPES = (*PROPER_NAME_TYPES, EntityType.THING, EntityType.EMAIL)
#: Removes or merges the consonants that `phonetics.compute_coarse_key` treats as equal.
_UNSTABLE_CONSONANTS = str.maketrans("d", "t", "kc")
MAX_TYPO_DISTANCE = 3
MIN_PIECE_LENGTH = 4
#: One shared token with at most this many postings makes an organization a candidate.
_MAX_RARE_POSTINGS = 8
_MAX_DOUBLE_TYPO_DISTANCE = 2


def build_segment(names: Sequence[tuple[str, str]]) -> Segment:
    """Index (text, entity type) pairs."""
    keys = [_compute_index_keys(text, entity_type) for text, entity_type in names]
    token_lists = [tokens for tokens, _ in keys]
    buckets: defaultdict[str, list[str]] = defaultdict(list)
    for token in dict.fromkeys(token for tokens in token_lists for token in tokens):
        for key in compute_partial_keys(token):
            buckets[key].append(token)
    for (text, _), tokens in zip(names, token_lists, strict=True):
        for token in tokens if is_abjad(text) else ():
            buckets[compute_abjad_key(token)].append(token)
    return Segment.from_keys(names, token_lists, [name_keys for _, name_keys in keys], buckets)


class NameQuery(NamedTuple):
    """A query name, parsed as a person or as an organization."""

    is_person: bool
    is_abjad: bool
    #: The distinctive tokens, and all tokens.
    tokens: list[str]
    all_tokens: list[str]
    name_keys: list[str]

    @property
    def mode(self) -> AlignmentMode:
        if self.is_abjad:
            return AlignmentMode.ABJAD
        return AlignmentMode.PERSON if self.is_person else AlignmentMode.ORGANIZATION

    def iter_token_runs(self) -> Iterator[list[str]]:
        """Yield the runs of adjacent tokens that another name may write as one."""
        for length in (2, 3) if len(self.tokens) > 1 else ():
            for start in range(len(self.all_tokens) - length + 1):
                yield self.all_tokens[start : start + length]


def get_comparison_type(spelling: str, entity_type: str) -> str:
    """Return the type as which a spelling is compared. A vessel or a product is like an organization."""
    if "@" in spelling and " " not in spelling:
        return EntityType.EMAIL
    return EntityType.ORGANIZATION if entity_type == EntityType.THING else entity_type


def parse_queries(text: str) -> list[NameQuery]:
    """Parse `text` as a person and as an organization, since the type of a query is unknown."""
    queries = []
    for entity_type in (EntityType.PERSON, EntityType.ORGANIZATION):
        tokens, name_keys = _compute_index_keys(text, entity_type)
        is_person, all_tokens = entity_type is EntityType.PERSON, tokenize(text)[:MAX_TOKENS]
        queries.append(NameQuery(is_person, is_abjad(text), tokens, all_tokens, sorted(name_keys)))
    return queries


class NameIndex:
    """Finds the matches of a query among (text, entity type) pairs without comparing it with each."""

    def __init__(self, postings: Postings) -> None:
        self.postings = postings
        self._get_bucket = lru_cache(maxsize=1 << 15)(postings.get_bucket)
        self._find_near_tokens = lru_cache(maxsize=1 << 10)(self._scan_buckets)
        self._find_variant_slots = lru_cache(maxsize=1 << 16)(self._collect_variant_slots)
        self._find_piece_slots = lru_cache(maxsize=1 << 15)(self._collect_piece_slots)

    @classmethod
    def from_names(cls, names: Sequence[tuple[str, str]]) -> Self:
        return cls(Postings([build_segment(names)]))

    def search(self, text: str) -> list[tuple[int, NameMatch]]:
        """Return the slot and match of each candidate and each surname-only lead, best first."""
        candidates = join_slots(map(self.find_candidates, parse_queries(text)))
        return sorted(self.compare_candidates(text, candidates), key=lambda item: -item[1].score)

    def compare_candidates(self, text: str, candidates: Slots) -> Iterator[tuple[int, NameMatch]]:
        """Yield the slot and match of each of `candidates` that `text` matches, once."""
        slots = np.unique(candidates)
        for slot, (name, entity_type) in zip(slots.tolist(), self.postings.get_names(slots), strict=True):
            match = compare_names(text, name, entity_type)
            if match.score >= MIN_CANDIDATE_SCORE or match.is_surname_only:
                yield slot, match

    def find_candidates(self, query: NameQuery, probes: Container[str] | None = None) -> Slots:
        """Return the names that share a whole-name key, or most tokens of the shorter name, with `query`.

        If `probes` is given, other tokens and compounds are assumed to have no variant in the index.
        `QueryIndex` inverts every lookup that is made here, and must change with them.
        """
        postings, is_person = self.postings, query.is_person
        candidates = [postings.find_name_key_slots(query.name_keys)]
        slots, vote_counts, has_rare_token = _count_votes(self._match_tokens(query, probes))
        token_counts, query_count = postings.token_counts[slots], len(set(query.tokens))
        # An organization's abbreviated tokens get no vote.
        required_counts = np.minimum(token_counts, min(query_count, MAX_TOKENS if is_person else 2))
        if is_person and query_count > 2:
            # One token of a long name may be misspelled beyond the reach of the index.
            required_counts -= token_counts == query_count
        is_selected = (vote_counts >= required_counts) | (has_rare_token & (not is_person))
        candidates.append(slots[is_selected & (postings.is_person[slots] == is_person)])
        if is_person and len(query.tokens) > 1:
            candidates.append(self._filter_double_typos(query.tokens, slots))
        return join_slots(candidates)

    def _filter_double_typos(self, tokens: list[str], slots: Slots) -> Slots:
        """Return the `slots` that are persons within two edits of `tokens`, with the surname first or last."""
        length_differences = self.postings.person_text_lengths[slots] - len(" ".join(tokens))
        slots = slots[abs(length_differences) <= _MAX_DOUBLE_TYPO_DISTANCE]
        texts = self.postings.get_person_texts(slots)
        indices = [
            index
            for rotation in {" ".join(tokens[offset:] + tokens[:offset]) for offset in (0, 1, -1)}
            for _, _, index in process.extract(
                rotation, texts, scorer=OSA.distance, score_cutoff=_MAX_DOUBLE_TYPO_DISTANCE, limit=None
            )
        ]
        near_slots: Slots = slots[np.array(indices, np.int32)]
        return near_slots

    def _match_tokens(self, query: NameQuery, probes: Container[str] | None) -> list[Slots]:
        """Return, for each distinctive token, the names with a variant of it, a part of it or a compound of it."""
        mode = query.mode
        hits: dict[str, list[Slots]] = {token: [] for token in query.tokens[:MAX_TOKENS]}
        for token, slot_arrays in hits.items():
            if probes is None or token in probes:
                slot_arrays.append(self._find_variant_slots(token, mode, query.is_person, True))
            if len(query.tokens) > 1:
                slot_arrays.append(self._find_piece_slots(token))
        for run in query.iter_token_runs():
            compound = "".join(run)
            for token in hits.keys() & run if probes is None or compound in probes else ():
                hits[token].append(self._find_variant_slots(compound, mode, query.is_person, False))
        return list(map(join_slots, hits.values()))

    def _collect_piece_slots(self, token: str) -> Slots:
        """Return the names that have a long suffix of `token` as a token, or else both a suffix and its prefix."""
        lengths = range(2, min(len(token), MAX_TOKENS) - 1)
        pieces = [piece for length in lengths for piece in (token[:length], token[length:])]
        slots, piece_indices = self.postings.find_token_slots(pieces)
        results = []
        for index in set(piece_indices.tolist()).intersection(range(1, len(pieces), 2)):
            suffix_slots, is_long = slots[piece_indices == index], len(pieces[index]) >= MIN_PIECE_LENGTH
            results.append(
                suffix_slots if is_long else np.intersect1d(slots[piece_indices == index - 1], suffix_slots)
            )
        return join_slots(results)

    def _collect_variant_slots(
        self, token: str, mode: AlignmentMode, is_person: bool, allow_typos: bool
    ) -> Slots:
        """Return the names that have a token similar to `token`."""
        if mode is AlignmentMode.ABJAD:
            near_tokens = set(self._get_bucket(compute_partial_keys(token)[-1]))
        else:
            near_tokens = self._find_near_tokens(token, allow_typos)
        abjad_variants = self._get_bucket(compute_abjad_key(token))
        variants = list(near_tokens.union(get_listed_variants(token), abjad_variants))
        if not variants:
            return join_slots(())
        slots, variant_indices = self.postings.find_token_slots(variants)

        def verify_variants(indices: NDArray[np.int64]) -> None:
            for index in indices.tolist():
                variant = variants[index]
                is_variant[index] = (
                    variant in abjad_variants or compare_tokens(token, variant, mode) is not None
                )

        # A token that occurs only in names of the other kind matters only in deciding whether `token` is rare.
        is_relevant, is_variant = np.zeros((2, len(variants)), np.bool_)
        is_relevant[variant_indices[self.postings.is_person[slots] == is_person]] = True
        verify_variants(np.flatnonzero(is_relevant))
        if not is_person and len(set(slots[is_variant[variant_indices]].tolist())) <= _MAX_RARE_POSTINGS:
            verify_variants(np.unique(variant_indices[~is_relevant[variant_indices]]))
        return slots.compress(is_variant[variant_indices])

    def _scan_buckets(self, token: str, allow_typos: bool) -> set[str]:
        """Return the indexed tokens that share a partial key with `token`, within the distance limit of that key."""
        prefix_key, suffix_key, skeleton_key = compute_partial_keys(token)
        max_distances = {skeleton_key: get_romanization_limit(token)}
        if allow_typos:
            max_distances |= dict.fromkeys((prefix_key, suffix_key), get_typo_limit(token))
        return {
            near_token
            for key, max_distance in max_distances.items()
            if (bucket := self._get_bucket(key))
            for near_token, _, _ in process.extract(
                token, bucket, scorer=OSA.distance, score_cutoff=max_distance, limit=None
            )
        }


def _count_votes(token_slots: list[Slots]) -> tuple[Slots, NDArray[np.int64], NDArray[np.bool_]]:
    """Return the distinct slots of `token_slots`, the number of arrays that have each, and whether a rare one does."""
    token_indices = np.arange(len(token_slots)).repeat(list(map(len, token_slots)))
    pairs = sort_distinct(join_slots(token_slots) * np.int64(MAX_TOKENS) + token_indices)
    slots, token_indices = np.divmod(pairs, MAX_TOKENS)
    is_first = mark_run_starts(slots)
    groups = is_first.cumsum() - 1
    vote_counts = np.bincount(groups)
    has_rare_token = np.zeros(len(vote_counts), np.bool_)
    has_rare_token[groups[(np.bincount(token_indices) <= _MAX_RARE_POSTINGS)[token_indices]]] = True
    return slots[is_first].astype(np.int32), vote_counts, has_rare_token


def get_romanization_limit(query_token: str) -> int:
    """Return the maximum edit distance from `query_token` to a token that has the same consonants."""
    return 1 + (len(query_token) + 1) // 3


def get_typo_limit(query_token: str) -> int:
    """Return the maximum edit distance from `query_token` to a token that has the same start or end."""
    return MAX_TYPO_DISTANCE if len(query_token) > 8 else 1


@lru_cache(maxsize=1 << 14)
def compute_partial_keys(token: str) -> tuple[str, str, str]:
    """Return three keys of `token`: a typo preserves its start or its end, and a romanization most consonants."""
    return (
        f"<{token[:2]}",
        f">{token[-2:]}",
        f"={compute_abjad_skeleton(token).translate(_UNSTABLE_CONSONANTS)}",
    )


def compute_abjad_key(token: str) -> str:
    """Return the key of the bucket of tokens, from names in Arabic or Hebrew script, that can stand for `token`."""
    return f"~{compute_abjad_skeleton(token)}"


@cache
def _get_unindexed_tokens() -> frozenset[str]:
    numbers = load_word_map("names/organizations", "numbers")
    return get_generic_words().union(
        get_legal_form_tokens(), load_organization_words("territories"), numbers, numbers.values()
    )


def _compute_index_keys(text: str, entity_type: str) -> tuple[list[str], set[str]]:
    """Return the distinctive tokens of a name, and the keys of the whole name."""
    name_keys = {"".join(tokenize(text))}
    if entity_type not in PROPER_NAME_TYPES:
        return [], name_keys
    if entity_type == EntityType.PERSON:
        person = parse_person(text)
        spellings = ("".join(person.tokens), *compute_respellings(person.tokens))
        return person.content_tokens, name_keys.union(map(compute_phonetic_key, spellings))
    organization = parse_organization(text)
    tokens = [token for token in organization.tokens if token not in _get_unindexed_tokens()]
    acronym = compute_acronym(text, organization)
    keys = (organization.fingerprint, get_known_acronym(organization))
    name_keys.update(variant for key in keys if key for variant in (key, compute_phonetic_key(key)))
    if len(acronym) > 2:
        name_keys.add(acronym)
    return tokens or organization.content_tokens, name_keys
