"""Categories, template text, locations and coincidental chains give weak answers. All names are invented."""

from itertools import product

import pytest

import connectionlens
from tests.helpers import write_files

RULES = """
[[field]]
path = "**"
holds = "skip"
[[field]]
path = ["official", "author/name"]
holds = "person"
[[field]]
path = ["registry", "sponsor"]
holds = "organization"
[[field]]
path = "town"
holds = "location"
[[field]]
path = ["download", "remarks"]
holds = "text"
"""
SYLLABLES = ["".join(letters) for letters in product("bdklmnrstv", "aeiou", "lmnr")]
NAMES = [f"Ilse{syllable} {syllable.title()}voldsen" for syllable in SYLLABLES]


def build_register():
    """Return 100 unrelated people. Rows 0 and 1 share a sponsor, 2 and 3 a town, and 4 and 5 a rare registry."""
    rows = ["official,registry,town,sponsor,download,remarks"]
    for index, name in enumerate(NAMES[:100]):
        registry = "Kelpmoor Registry Ltd" if index in (4, 5) else "Harrowgate Registry Ltd"
        town = "Dunmarrow" if index in (2, 3) else ""
        sponsor = "Zentrova Ltd" if index < 2 else f"{SYLLABLES[index].title()}trova Holdings"
        remarks = (
            f"Entry {index}. Report errors to desk@registry.example" if index % 5 == 0 else f"Entry {index}"
        )
        rows.append(
            f"{name},{registry},{town},{sponsor},https://registry.example/bulk/all.zip?part={index % 4},{remarks}"
        )
    return "\n".join(rows)


def build_papers():
    """Return a chain of papers with 20 authors each, in which consecutive papers share one author."""
    papers = (NAMES[100 + 19 * index :][:20] for index in range(3))
    authors = ("".join(f"<author><name>{name}</name></author>" for name in names) for names in papers)
    return f"<papers>{''.join(f'<paper>{elements}</paper>' for elements in authors)}</papers>"


@pytest.fixture(scope="module")
def graph(new_address, tmp_path_factory):
    files = {"rules.toml": RULES, "in/register.csv": build_register(), "in/papers.xml": build_papers()}
    directory = write_files(tmp_path_factory.mktemp("register"), files)
    with connectionlens.open(new_address()) as lens:
        lens.load(directory / "in", rules=directory / "rules.toml", models={"en": "none"}, jobs=1)
        yield lens


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (6, 7, "“Harrowgate Registry Ltd” is a category"),
        (4, 5, "“Kelpmoor Registry Ltd” is a category"),
        (10, 15, "“desk@registry.example” is a category or recurring text"),
        (7, 11, "“https://registry.example/bulk/all.zip?part=3” is a category"),
        (2, 3, "“Dunmarrow” is a location"),
        (100, 150, "likely coincidence"),
    ],
)
def test_unspecific_route_is_only_a_weak_answer(graph, left, right, expected):
    default, weak = (graph.connect(NAMES[left], NAMES[right], weak=weak) for weak in (False, True))
    assert (default.answers, default.complete) == ((), True)
    assert default.weak_count == weak.weak_count == len(weak.answers) > 0
    assert {answer.strength for answer in weak.answers} == {"weak"}
    assert any(expected in answer.weakness for answer in weak.answers)


def test_specific_route_ranks_before_weak_ones(graph):
    best, *others = graph.connect(NAMES[0], NAMES[1], weak=True).answers
    assert (best.summary, best.strength) == ("Through Zentrova Ltd", "strong")
    assert {answer.strength for answer in others} == {"weak"}
    assert graph.connect(NAMES[0], NAMES[1], k=1).weak_count == 0


def test_generic_entity_can_be_a_terminal(graph):
    for name in "Harrowgate Registry Ltd", "Dunmarrow":
        assert graph.connect(NAMES[2], name).answers[0].summary.startswith("Directly")


def test_coauthors_are_a_moderate_answer_with_its_weakest_step(graph):
    (answer,) = graph.connect(NAMES[100], NAMES[101]).answers
    assert (answer.strength, answer.steps[answer.weakest_step].kind) == ("moderate", "co-occurrence")
