"""Record linkage tasks with ground truth, built from the public corpora."""

import csv
import gzip
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations
from string import ascii_lowercase
from typing import NamedTuple

from benchmarks.measure import DATA
from connectionlens.loaders import read_table
from connectionlens.model.table import Table

PERSON_TABLE_NAMES = ("historical_50k", "febrl3")
TABLE_PAIR_NAMES = ("dblp_acm", "abt_buy", "amazon_google", "walmart_amazon", "dblp_scholar")
#: The values of the OFAC type column.
OFAC_TYPES = {"people": "individual", "organizations": "-0-"}


class LinkageTask(NamedTuple):
    """One table to deduplicate or two to link, and the id pairs of all matches."""

    tables: list[Table]
    true_pairs: set[tuple[str, str]]


def read_dataset(path_prefix: str) -> Table:
    return read_table(next((DATA / "linkage").glob(path_prefix + "*")), None)


def load_task(name: str) -> LinkageTask:
    """Load a linkage data set. Person tables are shuffled, and their columns that leak the truth are removed."""
    if name in TABLE_PAIR_NAMES:
        tables = [read_dataset(f"{name}/tableA"), read_dataset(f"{name}/tableB")]
        return LinkageTask(tables, {(row[0], row[1]) for row in read_dataset(f"{name}/matches").rows()})
    columns = read_dataset(name).columns
    entities = columns.get("cluster") or [cell.split("-")[1] for cell in columns["rec_id"]]
    order = random.Random(0).sample(range(len(entities)), len(entities))
    shuffled = {
        column_name: [cells[row] for row in order]
        for column_name, cells in columns.items()
        if column_name not in ("cluster", "unique_id", "rec_id")
    }
    row_ids = list(map(str, range(len(order))))
    return LinkageTask(
        [Table(name, {"id": row_ids, **shuffled})], _pair_rows(row_ids, [entities[row] for row in order])
    )


def stack_tables(name: str) -> LinkageTask:
    """Concatenate the two tables of a data set. Rows that match the same row are duplicates too."""
    (left, right), true_pairs = load_task(name)
    row_ids = left.columns["id"] + [f"b{row_id}" for row_id in right.columns["id"]]
    clusters = {row_id: [row_id] for row_id in row_ids}
    for left_id, right_id in sorted(true_pairs):
        if clusters[left_id] is not clusters[f"b{right_id}"]:
            merged = clusters[left_id] + clusters[f"b{right_id}"]
            clusters |= dict.fromkeys(merged, merged)
    columns = {column_name: cells + right.columns[column_name] for column_name, cells in left.columns.items()}
    table = Table(name, columns | {"id": row_ids})
    return LinkageTask([table], _pair_rows(row_ids, [clusters[row_id][0] for row_id in row_ids]))


def remove_overlap(task: LinkageTask) -> LinkageTask:
    """Remove the left or the right row of each true pair."""
    tables = []
    for side, table in enumerate(task.tables):
        removed_ids = {pair[side] for pair in task.true_pairs if int(pair[0]) % 2 == side}
        rows = (row for row in table.rows() if row[0] not in removed_ids)
        tables.append(Table.from_rows(table.name, table.columns, rows))
    return LinkageTask(tables, set())


def add_text_column(task: LinkageTask, mean_word_count: int) -> LinkageTask:
    """Add a column of unrelated passages from PubMed abstracts."""
    words, rng = _read_abstract_words(), random.Random(0)

    def sample_passage() -> str:
        start = rng.randrange(len(words) - 2 * mean_word_count)
        return " ".join(words[start : start + rng.randint(mean_word_count // 2, mean_word_count * 3 // 2)])

    tables = [
        Table(table.name, table.columns | {"notes": [sample_passage() for _ in range(len(table))]})
        for table in task.tables
    ]
    return LinkageTask(tables, task.true_pairs)


def generate_typo_lists(row_count: int, overlap: float = 1) -> LinkageTask:
    """Two lists of PubMed author names. The fraction `overlap` of the names is in both, with one typo."""
    rng, match_count = random.Random(1), round(row_count * overlap)
    names = rng.sample(_read_author_names(), 2 * row_count - match_count)
    right_names = [add_typo(name, rng) for name in names[:match_count]] + names[row_count:]
    return _build_name_lists(names[:row_count], right_names, match_count)


def load_ofac_aliases(entity_type: str) -> LinkageTask:
    """OFAC's primary names against their first aliases. Only odd entity numbers: the even ones were tuned on."""
    first_aliases = {row[0]: row[3] for row in reversed(_read_ofac("alt")) if len(row) > 3}
    rows = [
        row
        for row in _read_ofac("sdn")
        if row[0] in first_aliases and row[2].strip() == OFAC_TYPES[entity_type] and int(row[0]) % 2
    ]
    return _build_name_lists([row[1] for row in rows], [first_aliases[row[0]] for row in rows], len(rows))


def generate_ofac_duplicates() -> LinkageTask:
    """3,000 OFAC people with programs and remarks, and copies of 50 of them with a typo in the name."""
    rng = random.Random(1)
    people = [(row[1], row[3], row[11]) for row in _read_ofac("sdn") if row[2:3] == [OFAC_TYPES["people"]]]
    rows = rng.sample(people, 3000)
    rows += [(add_typo(name, rng), program, remarks) for name, program, remarks in rows[:50]]
    true_pairs = {(str(number), str(3000 + number)) for number in range(1, 51)}
    return LinkageTask([Table.from_rows("ofac", ("name", "program", "remarks"), rows)], true_pairs)


def _pair_rows(row_ids: Sequence[str], entities: Iterable[str]) -> set[tuple[str, str]]:
    members = defaultdict(list)
    for row_id, entity in zip(row_ids, entities, strict=True):
        members[entity].append(row_id)
    return {pair for ids in members.values() for pair in combinations(ids, 2)}


def _build_name_lists(left: list[str], right: list[str], match_count: int) -> LinkageTask:
    """The first `match_count` names of the lists match in order. The right list is shuffled."""
    order = random.Random(0).sample(range(len(right)), len(right))
    true_pairs = {(str(index + 1), str(row + 1)) for row, index in enumerate(order) if index < match_count}
    return LinkageTask(
        [Table("left", {"name": left}), Table("right", {"name": [right[i] for i in order]})], true_pairs
    )


def add_typo(name: str, rng: random.Random) -> str:
    """Delete, replace, insert or transpose one letter."""
    while True:
        index = rng.choice([index for index, character in enumerate(name) if character.isalpha()])
        head, letter, tail, new_letter = (
            name[:index],
            name[index],
            name[index + 1 :],
            rng.choice(ascii_lowercase),
        )
        edited = head + rng.choice(
            [tail, new_letter + tail, new_letter + letter + tail, tail[:1] + letter + tail[1:]]
        )
        if edited.lower() != name.lower():
            return edited


def _read_ofac(name: str) -> list[list[str]]:
    with gzip.open(
        DATA / "registers" / "ofac" / f"{name}.csv.gz", "rt", encoding="latin-1", newline=""
    ) as file:
        return list(csv.reader(file))


@cache
def _read_author_names() -> list[str]:
    pattern = re.compile(r"<LastName>([^<&]+)</LastName>\s*<ForeName>([^<&]+)</ForeName>")
    text = gzip.decompress(next((DATA / "pubmed_update").glob("*.gz")).read_bytes()).decode()
    return sorted({f"{given_name} {surname}" for surname, given_name in pattern.findall(text)})


@cache
def _read_abstract_words() -> list[str]:
    texts = (gzip.decompress(path.read_bytes()).decode() for path in sorted((DATA / "pubmed").glob("*.gz")))
    return " ".join(re.findall("<AbstractText[^>]*>([^<]*)", "".join(texts))).split()
