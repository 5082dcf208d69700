"""Typed relations in `connect`, `show`, `paths` and the FollowTheMoney export. All names are invented."""

import json

import pytest

import connectionlens
from tests.helpers import write_files

PARTIES = {
    "ann": ("Person", "Ann Voskuijlen", {"birthDate": "1961-04-02", "alias": "Annie Tellwright"}),
    "bo": ("Person", "Bo Quarmby", {}),
    "cy": ("Person", "Cy Wendover", {}),
    "zentrova": ("Company", "Zentrova Ltd", {"country": "gb"}),
    "pellmore": ("Company", "Pellmore Holdings", {}),
    "council": ("PublicBody", "Dunmarrow Harbour Council", {}),
}
RELATIONS = [
    (
        "Directorship",
        {"director": "ann", "organization": "zentrova", "role": "Secretary", "startDate": "2015-03"},
    ),
    ("Ownership", {"owner": "pellmore", "asset": "zentrova", "percentage": "30", "endDate": "2020-01-31"}),
    (
        "Payment",
        {"payer": "pellmore", "beneficiary": "bo", "amount": "12500.5", "currency": "EUR", "date": "2018"},
    ),
    ("Family", {"person": "bo", "relative": "cy", "relationship": "spouse"}),
    ("Employment", {"employee": "cy", "employer": "council", "role": "Clerk"}),
    (
        "ContractAward",
        {"contract": "dredging", "supplier": "pellmore", "amount": "900000", "currency": "GBP"},
    ),
]
EMPLOYEE_NAMES = [
    f"Ilse{a}{b}{c} {a.upper()}{b}{c}voldsen" for a in "bdklmnrstv" for b in "aeiou" for c in "klmnrst"
]


def build_register():
    proxies = [(id_, schema, {"name": name, **others}) for id_, (schema, name, others) in PARTIES.items()]
    proxies.append(("dredging", "Contract", {"title": "Dredging", "authority": "council"}))
    proxies += ((f"r{index}", schema, properties) for index, (schema, properties) in enumerate(RELATIONS))
    proxies.append(("large", "Company", {"name": "Tidewell Mills plc"}))
    for index, name in enumerate(EMPLOYEE_NAMES):
        proxies.append((f"p{index}", "Person", {"name": name}))
        proxies.append((f"e{index}", "Employment", {"employee": f"p{index}", "employer": "large"}))
    return "".join(
        json.dumps(
            {"id": id_, "schema": schema, "properties": {key: [value] for key, value in properties.items()}}
        )
        + "\n"
        for id_, schema, properties in proxies
    )


@pytest.fixture(scope="module")
def graph(new_address, tmp_path_factory):
    with connectionlens.open(new_address()) as lens:
        directory = write_files(tmp_path_factory.mktemp("in"), {"register.jsonl": build_register()})
        assert lens.load(directory, models={"en": "none"}, jobs=1).complete
        yield lens


@pytest.mark.parametrize("stated_only", [False, True])
def test_edge_record_is_one_step_with_role_and_type(graph, stated_only):
    best = graph.connect("Annie Tellwright", "Zentrova Ltd", stated_only=stated_only).answers[0]
    (step,) = best.steps
    assert (step.kind, step.edges[0].label, step.edges[0].basis) == (
        "relation",
        "Secretary (directorship)",
        "stated",
    )
    assert (best.strength, "2015-03" in step.note, "Secretary" in step.edges[0].quotation) == (
        "strong",
        True,
        True,
    )


def test_chain_of_relations_is_not_repeated_through_its_keys(graph):
    (answer,) = graph.connect("Ann Voskuijlen", "Pellmore Holdings").answers
    assert (answer.summary, [step.kind for step in answer.steps]) == (
        "Through Zentrova Ltd",
        ["relation"] * 2,
    )
    assert "Share 30%" in answer.steps[1].note


def test_relation_of_large_company_ranks_before_guess_from_names(lens, tmp_path):
    proxies = [
        {"id": "branch", "schema": "Company", "properties": {"name": ["Tidewell Mills France SA"]}},
        {"id": "owns", "schema": "Ownership", "properties": {"owner": ["large"], "asset": ["branch"]}},
    ]
    register = build_register() + "\n".join(map(json.dumps, proxies))
    lens.load(write_files(tmp_path / "in", {"register.jsonl": register}), models={"en": "none"}, jobs=1)
    (step,) = lens.connect("Tidewell Mills plc", "Tidewell Mills France SA", k=1).answers[0].steps
    assert step.kind == "relation"


def test_large_company_is_an_intermediary_through_relations(graph):
    (answer,) = graph.connect(*EMPLOYEE_NAMES[:2]).answers
    assert (answer.summary, answer.strength) == ("Through Tidewell Mills plc", "strong")


def test_show_lists_relations_attributes_and_timeline(graph):
    (company,) = graph.show("Pellmore Holdings").entities
    assert {relation.type for relation in company.sources[0].relations} == {
        "ownership",
        "payment",
        "contract",
    }
    assert [(relation.object, relation.end) for relation in company.timeline] == [
        ("Bo Quarmby", "2018"),
        ("Zentrova Ltd", "2020-01-31"),
    ]
    assert graph.show("Ann Voskuijlen").entities[0].attributes["birth_date"] == ("1961-04-02",)


def test_paths_lead_with_relation_types(graph):
    first = graph.paths("person", "organization")[0]
    assert (first.kind, first.count, "— employment →" in first.path) == (
        "relation",
        len(EMPLOYEE_NAMES) + 1,
        True,
    )


def test_followthemoney_round_trips(graph, lens, tmp_path):
    def list_relations(source):
        keys = "subject", "object", "type", "role", "amount", "currency", "share", "start", "end"
        return sorted(repr([getattr(relation, key) for key in keys]) for relation in source.relations())

    lens.load(graph.export(tmp_path / "export.jsonl"), models={"en": "none"}, jobs=1)
    assert list_relations(lens) == list_relations(graph)
    (person,) = lens.show("Annie Tellwright").entities
    assert (person.name, person.attributes["birth_date"]) == ("Ann Voskuijlen", ("1961-04-02",))


def test_advisory_board_is_not_exported_as_directorship(lens, tmp_path):
    article = """<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>90000001</PMID><Article><AuthorList>
        <Author><LastName>Varga</LastName><ForeName>Ines</ForeName></Author></AuthorList></Article>
        <CoiStatement>Ines Varga has served on an advisory board for Pfizer.</CoiStatement>
        </MedlineCitation></PubmedArticle></PubmedArticleSet>"""
    lens.load(write_files(tmp_path / "in", {"a.xml": article}), jobs=1)
    lines = lens.export(tmp_path / "a.jsonl")[0].read_text().splitlines()
    assert {json.loads(line)["schema"] for line in lines} == {
        "Person",
        "Organization",
        "Document",
        "Mention",
        "Membership",
    }
