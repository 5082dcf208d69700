import json
import random

import pytest

from connectionlens.model.errors import InputError, UsageError
from connectionlens.tables.learning import Learner, Theory, apply_rules
from tests.tables.factories import build_table

rng = random.Random(0)


def generate_word():
    return "".join(rng.choice("bdfgklmnprstv") + rng.choice("aeiou") for _ in range(4)).title()


# Synthetic data. Officials hold shares in firms whose names are spelled differently in the registry.
NAMES = [f"{generate_word()} {generate_word()}" for _ in range(200)]
FIRMS = {generate_word(): ["arms", "food", "books", "toys", "wine"][n % 5] for n in range(60)}
FIRM_BY_OFFICIAL = {name: rng.choice(list(FIRMS)) for name in NAMES}
OFFICIALS = build_table(
    "officials",
    "id,name,party",
    *((str(n), name, rng.choice(["Left", "Right", "Green"])) for n, name in enumerate(NAMES, 1)),
)
SHARES = build_table(
    "shares", "official_id,firm", *((str(n), FIRM_BY_OFFICIAL[name]) for n, name in enumerate(NAMES, 1))
)
REGISTRY = build_table(
    "registry", "company,sector", *((f"{firm.upper()} SA", sector) for firm, sector in FIRMS.items())
)
TABLES, MATCH = [OFFICIALS, SHARES, REGISTRY], "shares.firm ~ registry.company"
IN_ARMS = [name for name in NAMES if FIRMS[FIRM_BY_OFFICIAL[name]] == "arms"]


@pytest.fixture(scope="module")
def learning_result():
    return Learner(TABLES, match=MATCH).learn(build_table("ten", "name", *IN_ARMS[:10]))


def test_learn_finds_shared_rule_and_other_matches(learning_result):
    (rule,) = learning_result.rules
    assert "registry.sector = 'arms'" in rule.rule
    assert (rule.positives, rule.could_be_chance) == (10, False)
    others = learning_result.others()
    assert [example_match.example["name"] for example_match in others] == IN_ARMS[10:]
    assert "% similar" in others[0].evidence


def test_headerless_list_keeps_first_name_and_reports_unknown_names():
    first, *rest = (name.upper() for name in IN_ARMS[:10])
    result = Learner(TABLES, match=MATCH).learn(build_table("ten", first, *rest, "Zed Nobody"))
    assert result.rules[0].positives == 10
    assert any("Zed Nobody" in note for note in result.notes)


def test_saved_rules_apply_to_new_examples(learning_result, tmp_path):
    (path := tmp_path / "rules.json").write_text(learning_result.theory.to_json())
    assert Theory.read(path).clauses == learning_result.theory.clauses
    matches = apply_rules(TABLES, path, build_table("new", "name", *NAMES, "Zed Nobody"))
    assert [example_match.example["name"] for example_match in matches if example_match.fits] == IN_ARMS
    assert len(apply_rules(TABLES, path)) == len(IN_ARMS)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: data.pop("head"),
        lambda data: data["rules"][0]["atoms"].pop(0),
        lambda data: data["rules"][0]["tests"].append(["Alike", 1, 0.5]),
        lambda data: data["rules"][0]["tests"].append(["Is", [1, "prty"], "Left"]),
        lambda data: data["matches"].clear(),
    ],
)
def test_corrupt_rules_file_raises_usage_error(learning_result, tmp_path, corrupt):
    corrupt(data := json.loads(learning_result.theory.to_json()))
    (path := tmp_path / "rules.json").write_text(json.dumps(data))
    with pytest.raises(UsageError):
        apply_rules(TABLES, path)


def test_disjunctive_target_gives_two_generalizing_rules():
    expected = {name: name in IN_ARMS or party == "Green" for _, name, party in OFFICIALS.rows()}
    labeled_examples = build_table(
        "e", "name,label", *((name, "oui" if expected[name] else "non") for name in NAMES[:120])
    )
    result = Learner(TABLES, match=MATCH).learn(labeled_examples)
    assert len(result.rules) == 2
    assert {example_match.example["name"] for example_match in result.others()} == {
        name for name in NAMES[120:] if expected[name]
    }


def test_learn_supports_binary_target_relation():
    pairs = [(f"student{n}", f"teacher{n % 7}") for n in range(30)]
    papers = build_table(
        "papers", "title,author", *((f"paper{n}", author) for n, pair in enumerate(pairs) for author in pair)
    )
    negatives = build_table(
        "no", "student,teacher", *((student, f"teacher{(n + 1) % 7}") for n, (student, _) in enumerate(pairs))
    )
    (rule,) = (
        Learner([papers]).learn(build_table("yes", "student,teacher", *pairs), negatives=negatives).rules
    )
    assert (rule.positives, rule.negatives) == (30, 0)
    assert "papers#2.title = papers.title" in rule.rule


def test_functional_dependency_extends_coverage_to_dirty_row():
    rows = [(name, f"z{n % 20}", "Typo" if n == 0 else f"Town{n % 20}") for n, name in enumerate(NAMES)]
    people, examples = build_table("people", "name,zip,city", *rows), build_table("e", "name", *NAMES[20::20])
    theory = Learner([people], fd="zip -> city").learn(examples).theory
    (example_match,) = apply_rules([people], theory, build_table("new", "name", NAMES[0]))
    assert (example_match.fits, example_match.evidence) == (True, "people row 1 (its city is disputed)")


def test_random_examples_give_no_significant_rule():
    for seed in range(5):
        examples = build_table("e", "name", *random.Random(seed).sample(NAMES, 10))
        assert all(rule.could_be_chance for rule in Learner(TABLES, match=MATCH).learn(examples).rules)


@pytest.mark.parametrize(
    ("match", "examples", "error", "message"),
    [
        (
            "shares.frim ~ registry.company",
            build_table("e", "name", *NAMES[:3]),
            UsageError,
            "Did you mean 'firm'",
        ),
        (MATCH, build_table("e", "name", "Zed Nobody", "Yan Nobody"), UsageError, "No table contains"),
        (MATCH, build_table("e", "name", NAMES[0]), InputError, "at least two"),
        (
            MATCH,
            build_table("e", "name,label", f"{NAMES[0]},maybe"),
            InputError,
            "row 1: invalid label 'maybe'",
        ),
    ],
)
def test_invalid_examples_raise_errors(match, examples, error, message):
    with pytest.raises(error, match=message):
        Learner(TABLES, match=match).learn(examples)


def test_learn_joins_a_large_fact_table():
    generator = random.Random(0)
    supporters = set(NAMES[::5])
    votes = [
        (
            str(number),
            f"bill{bill}",
            "yes" if (name in supporters if bill == 7 else generator.random() < 0.5) else "no",
        )
        for number, name in enumerate(NAMES, 1)
        for bill in range(140)
    ]
    tables = [OFFICIALS, build_table("votes", "official_id,bill,vote", *votes)]
    labels = build_table("e", "name,label", *((name, str(int(name in supporters))) for name in NAMES))
    (rule,) = Learner(tables).learn(labels).rules
    assert (rule.positives, rule.negatives) == (40, 0)
    assert "votes.bill = 'bill7'" in rule.rule


@pytest.mark.parametrize("template", ["{0} {1}", "{1}, {0}"])
def test_full_names_match_a_table_with_split_names(tmp_path, template):
    rows = [(*name.split(), FIRMS[FIRM_BY_OFFICIAL[name]]) for name in NAMES]
    people = build_table("people", "first,last,sector", *rows)
    examples = [(template.format(*name.split()),) for name in IN_ARMS[:10]]
    result = Learner([people]).learn(build_table("ten", "name", *examples))
    assert "people.sector = 'arms'" in result.rules[0].rule
    (path := tmp_path / "rules.json").write_text(result.theory.to_json())
    assert len(apply_rules([people], path)) == len(IN_ARMS)
