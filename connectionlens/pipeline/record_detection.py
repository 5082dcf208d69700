"""Detects record boundaries in XML or JSON that no rule describes.

Values in one record are connected; items of one list are not. If the structure is ambiguous, each list
item becomes a record, which can miss a connection but cannot create a false one.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from connectionlens.model.tree import Field, Kind
from connectionlens.text.normalization import tokenize_field_name

_MARKUP_KINDS = frozenset({Kind.ELEMENT, Kind.OBJECT, Kind.ARRAY, Kind.VALUE})
_NAME_FIELD_TOKENS = frozenset({"name", "nom", "denomination", "surname"})
_GENERIC_LIST_NAMES = frozenset(
    {"item", "items", "result", "results", "data", "record", "records", "row", "rows", "entry", "entries"}
    | {"hits", "features", "list", "values", "objects", "docs", "nodes"}
)
_MIN_TOP_LEVEL_VALUE_FRACTION = 0.1
#: A page of results has a few metadata fields: its number, a total, a link to the next page.
_MAX_PAGINATION_FIELDS = 6
#: An object with at least this many keys is treated as a map, not as one record.
_MIN_DICTIONARY_KEYS = 200


class RecordDetector:
    """The field tree of a source, with the node and value counts of each field."""

    def __init__(self, fields: Sequence[Field], statistics: Sequence[Sequence[int]]) -> None:
        """`statistics` has four lists by field index: parent field, node count, value count and repeat count."""
        self._fields = fields
        self._parents, self._node_counts, self._value_counts, self._repeat_counts = statistics
        self._children: defaultdict[int, list[int]] = defaultdict(list)
        for field_index, parent in enumerate(self._parents):
            if field_index and self._node_counts[field_index]:
                self._children[parent].append(field_index)

    def detect_record_fields(self, is_known_record: Sequence[bool], is_complete: bool) -> Iterator[int]:
        """Yield the record fields of each file or attachment that has none in `is_known_record`.

        `is_complete` is True if the whole source has been parsed.
        """
        file_fields = [
            field_index for field_index, field in enumerate(self._fields) if field.kind is Kind.FILE
        ]
        for root_field in (root_field for file in file_fields for root_field in self._children[file]):
            if self._fields[root_field].kind not in _MARKUP_KINDS or any(
                is_known_record[field_index] for field_index in self._list_subtree(root_field)[1:]
            ):
                continue
            items, value_fields = self._partition_fields(root_field)
            if (
                is_known_record[root_field]
                or not items
                or (is_complete and self._is_single_record(root_field, items, value_fields))
            ):
                items = [root_field]
            for item in items:
                yield item
                items += self._find_wrapped_items(item)

    def _partition_fields(self, root_field: int) -> tuple[list[int], list[int]]:
        """Return the topmost repeated fields under `root_field`, and the value fields outside of them."""
        items: list[int] = []
        containers = [root_field]
        for container in containers:
            children = self._children[container]
            name_counts = Counter(
                self._fields[grandchild].name for child in children for grandchild in self._children[child]
            )
            is_list = self._is_list(container)
            for child in children:
                names = [self._fields[grandchild].name for grandchild in self._children[child]]
                is_similar_to_siblings = len(names) > 1 and 2 * sum(
                    name_counts[name] > 1 for name in names
                ) >= len(names)
                is_repeated = (
                    is_list
                    or self._repeat_counts[child]
                    or (is_similar_to_siblings and not self._is_list(child))
                )
                (items if is_repeated and self._fields[child].kind in _MARKUP_KINDS else containers).append(
                    child
                )
        return items, [container for container in containers if self._value_counts[container]]

    def _is_list(self, field_index: int) -> bool:
        """Return True for an array, or an object used as a map, such as a column written by pandas."""
        kind, keys = (
            self._fields[field_index].kind,
            [self._fields[key].name for key in self._children[field_index]],
        )
        is_map = len(keys) > 1 and (len(keys) >= _MIN_DICTIONARY_KEYS or all(map(str.isdigit, keys)))
        return kind is Kind.ARRAY or (kind is Kind.OBJECT and is_map)

    def _find_wrapped_items(self, item: int) -> list[int]:
        """Return the nested item fields of `item` if it is only a wrapper: a result page, a table or a group."""
        nested_fields, value_fields = self._partition_fields(item)
        nested_items = [
            field_index
            for field_index in nested_fields
            if not self._value_counts[field_index]
            and self._count_values(field_index) >= 2 * self._node_counts[field_index]
        ]
        is_page = len(value_fields) == 1 or (
            len(value_fields) <= _MAX_PAGINATION_FIELDS and not self._has_name_field(value_fields)
        )
        return [
            field_index
            for field_index in nested_items
            if not value_fields or (is_page and self._has_generic_name([field_index]))
        ]

    def _is_single_record(self, root_field: int, items: list[int], value_fields: list[int]) -> bool:
        """Return True if the file describes one named entity, such as a company with a list of directors."""
        has_enough_fields = len(value_fields) >= max(
            2, _MIN_TOP_LEVEL_VALUE_FRACTION * self._count_values(root_field)
        )
        return has_enough_fields and self._has_name_field(value_fields) and not self._has_generic_name(items)

    def _has_name_field(self, value_fields: list[int]) -> bool:
        return any(
            _NAME_FIELD_TOKENS.intersection(tokenize_field_name(self._fields[field_index].name))
            for field_index in value_fields
        )

    def _has_generic_name(self, items: list[int]) -> bool:
        """Return True if one of `items`, or its parent, has a generic name such as `results`."""
        return any(
            self._fields[n].name.lower() in _GENERIC_LIST_NAMES
            for item in items
            for n in (item, self._parents[item])
        )

    def _count_values(self, root_field: int) -> int:
        return sum(self._value_counts[field_index] for field_index in self._list_subtree(root_field))

    def _list_subtree(self, root_field: int) -> list[int]:
        subtree = [root_field]
        for field_index in subtree:
            subtree.extend(self._children[field_index])
        return subtree
