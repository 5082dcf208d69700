import sqlite3
from contextlib import closing

import networkx as nx
import pytest

from connectionlens.cli.result_rendering import print_answers
from connectionlens.explore.outcome import describe_outcome
from connectionlens.explore.tree_selection import AnswerSignature
from connectionlens.model.errors import UsageError


def get_intermediates(answer):
    return [node.label for node in answer.nodes if node.kind != "record" and node.id not in answer.matches]


def get_step_kinds(answer):
    return [step.kind for step in answer.steps]


def test_sample_has_four_source_chain_with_quotations(sample):
    best = sample.connect("Elena Marchetti", "Margaret Holloway").answers[0]
    assert get_intermediates(best) == ["Northlight Foundation", "Victor Lindqvist", "Halden Biotech"]
    assert [step.record.source.rpartition(".")[2] for step in best.steps] == ["xml", "ttl", "csv", "json"]
    labels = {node.id: node.label for node in best.nodes}
    for edge in best.edges:
        assert labels[edge.to] in [edge.quotation[a:b] for a, b in edge.highlights]
        assert edge.location
        assert len(edge.checksum) == 64


def test_nulls_and_negated_statements_are_not_traversed(sample):
    result = sample.connect("Corvane Mining Ltd", "Tessaly Shipping Ltd")
    assert result.complete
    assert not result.answers
    assert not sample.connect("Hannah Weiss", "Halden Biotech").answers
    unknown = sample.connect("Unknown", "Corvane Mining Ltd").terms[0]
    assert (unknown.found, unknown.nulls) == (False, 2)


def test_record_container_is_not_traversed(case):
    assert not case.connect("Nadia Thorsgaard", "Bruno Salvesen").answers


def test_answers_are_trees_with_matches_as_leaves(case):
    result = case.connect("Bruno Salvesen", "Lucia Penhaligon", "Tomas Ferreiro", "kelp", "Harrowgate Clinic")
    assert result.answers
    assert [answer.score for answer in result.answers] == sorted(
        (a.score for a in result.answers), reverse=True
    )
    for answer in result.answers:
        graph = answer.to_networkx()
        assert nx.is_tree(graph.to_undirected())
        assert {node for node, degree in graph.degree if degree == 1} <= set(answer.matches)
    assert set(result.to_networkx()) == {node.id for answer in result.answers for node in answer.nodes}


def test_location_route_ranks_last(case):
    answers = case.connect("Ilse Brandvold", "Tomas Ferreiro", weak=True).answers
    assert len(answers) > 2
    assert [get_intermediates(answer) == ["Freedonia"] for answer in answers].index(True) == len(answers) - 1


def test_own_affiliation_outranks_coauthor_affiliation(case):
    own, other = (
        case.connect("Ilse Brandvold", name).answers[0] for name in ("Harrowgate Clinic", "Dunmarrow College")
    )
    assert own.score > other.score
    assert (get_step_kinds(own), get_step_kinds(other)) == (["fields"], ["co-occurrence"])


def test_separate_sentences_are_cooccurrence(case):
    assert get_step_kinds(case.connect("old age", "coating").answers[0]) == ["co-occurrence"]
    assert get_step_kinds(case.connect("kelp", "coating").answers[0]) == ["same sentence"]


def test_tie_ranks_first_with_quotation(case):
    best = case.connect("Quillon Freight", "Yusuf Karamanli").answers[0]
    (edge,) = best.edges
    assert get_step_kinds(best) == ["tie"]
    assert (edge.label, edge.basis, edge.quotation) == (
        "fees (2021)",
        "extracted",
        "YK is paid by Quillon Freight.",
    )
    assert (edge.to, edge.from_) == best.matches


def test_answers_differing_by_sibling_are_deduplicated(case):
    # Two co-authors and their two affiliations link the same two papers.
    answers = case.connect("Harrowgate Clinic", "Tidewell Trust").answers
    intermediate_kinds = [
        {node.kind for node in answer.nodes if node.label in get_intermediates(answer)} for answer in answers
    ]
    assert sorted(map(sorted, intermediate_kinds)) == [["organization"], ["person"]]


def test_step_note_reports_name_only_match(case):
    by_name = case.connect("Lucia Penhaligon", "Ilse Brandvold").answers[0]
    assert "Norvex Labs rests on the name alone" in by_name.steps[1].note
    by_number = case.connect("Marek Dobrovolny", "Ilse Brandvold").answers[0]
    assert get_intermediates(by_number) == ["RN-5501937"]
    assert "name alone" not in by_number.steps[1].note


def test_avoid_accepts_name_value_identifier_or_id(case):
    names = "Marek Dobrovolny", "Ilse Brandvold"
    best = case.connect(*names).answers[0]
    (number,) = (node for node in best.nodes if node.kind == "shared value")
    for avoid in "rn 5501937", number.id:
        answers = case.connect(*names, avoid=avoid).answers
        assert answers
        assert all("Quillon Freight" in get_intermediates(answer) for answer in answers)
    assert not case.connect(*names, avoid=[number.id, "Quillon Freight"]).answers
    assert not case.connect(*names, avoid=best.steps[0].record.id).answers
    assert not case.connect("Bruno Salvesen", "Ilse Brandvold", avoid="9100001").answers
    with pytest.raises(UsageError, match="Quillon Freight"):
        case.connect(*names, avoid="Quiklon Freight")


def test_source_size_and_basis_filters_restrict_answers(case):
    names = "Ilse Brandvold", "Tomas Ferreiro"
    assert list(map(get_intermediates, case.connect(*names, sources="companies.csv", weak=True).answers)) == [
        ["Freedonia"]
    ]
    assert not case.connect(*names, max_records=1).answers
    assert {
        len({s.record.id for s in a.steps}) for a in case.connect(*names, max_records=2, weak=True).answers
    } == {2}
    stated = case.connect(*names, stated_only=True).answers
    assert {edge.basis for answer in stated for edge in answer.edges} == {"stated"}


def test_max_records_finds_small_tree_with_higher_cost(lens, load_files):
    rows = [
        f"Ann Voskuijlen,Link{n} Holdings,\n,Link{n} Holdings,Twin{n} Holdings\nBo Quarmby,Twin{n} Holdings,"
        for n in "ABC"
    ]
    filler_rows = [f",Hub Holdings,,{n}" for n in range(300)]
    text = "\n".join(
        [
            "ceo,company,holding,note",
            *rows,
            "Ann Voskuijlen,Hub Holdings",
            "Bo Quarmby,Hub Holdings",
            *filler_rows,
        ]
    )
    load_files({"chain.csv": text})
    assert len(lens.connect("Ann Voskuijlen", "Bo Quarmby", k=1, weak=True).answers[0].steps) == 3
    assert get_intermediates(
        lens.connect("Ann Voskuijlen", "Bo Quarmby", k=1, max_records=2, weak=True).answers[0]
    ) == ["Hub Holdings"]


def test_timeout_marks_result_incomplete(case):
    result = case.connect("Bruno Salvesen", "Lucia Penhaligon", timeout=0)
    assert (result.complete, result.timed_out) == (False, True)
    assert not result.answers


def test_unknown_and_ambiguous_names_return_suggestions(case):
    unknown, ambiguous = case.connect("Ilse Brondvolk", "Ferreiro").terms
    assert (unknown.found, unknown.suggestions[0].name) == (False, "Ilse Brandvold")
    assert ambiguous.ambiguous
    assert {entity.name for entity in ambiguous.entities} == {"Tomas Ferreiro", "Odile Ferreiro"}
    terms = case.connect(f"id:{ambiguous.entities[0].id}", "Brandvold, Ilse").terms
    assert [term.entities[0].name for term in terms] == [ambiguous.entities[0].name, "Ilse Brandvold"]


@pytest.mark.parametrize(
    ("query_text", "expected"),
    [
        ("Dr. Ilse Brandvold", "Ilse Brandvold"),
        ("T. Ferreiro", "Tomas Ferreiro"),
        ("NORVEX LABS Inc.", "Norvex Labs"),
    ],
)
def test_terms_accept_titles_initials_and_legal_forms(case, query_text, expected):
    assert [entity.name for entity in case.connect(query_text, "kelp").terms[0].entities] == [expected]


def test_short_html_texts_are_cooccurrence(lens, load_files):
    load_files({"a.html": "<html><body><h1>Walrus</h1><p>Carpenter</p></body></html>"}, entities=False)
    assert get_step_kinds(lens.connect("walrus", "carpenter").answers[0]) == ["co-occurrence"]


def test_inferred_step_reports_score_and_reasons(lens, load_files, capsys):
    load_files({"a.csv": "ceo,company\nAnn Voskuijlen,Zentrova Ltd\nBo Quarmby,Zentrova GmbH\n"})
    best = lens.connect("Ann Voskuijlen", "Bo Quarmby", weak=True).answers[0]
    (edge,) = best.steps[1].edges
    assert (edge.basis, get_step_kinds(best)[1]) == ("inferred", "inferred")
    assert 0 < edge.confidence < 1
    assert edge.note in best.steps[1].note != ""
    print_answers(lens.connect("Ann Voskuijlen", "Bo Quarmby", weak=True))
    assert "A guess" in capsys.readouterr().out.splitlines()[1]


def test_related_returns_similar_entities_not_matched_by_name(lens, load_files):
    load_files({"a.csv": "ceo,company\nAnn Voskuijlen,Zentrova Ltd\nBo Quarmby,Zentrova GmbH\n"})
    assert [entity.name for entity in lens.related("Zentrova Ltd")] == ["Zentrova GmbH"]
    assert not lens.related("Zentrova")
    load_files({"b.csv": "ceo,company\nCy Wendover,GSK\nDi Marlowe,GlaxoSmithKline\n"})
    assert [entity.name for entity in lens.related("GSK")] == ["GlaxoSmithKline"]


def test_truncated_quotation_has_ellipsis(lens, load_files, capsys):
    load_files(
        {"a.csv": f"note,size\nFirst. It is untrue {'and so on ' * 40}that walrus met oyster. Last one.,1\n"}
    )
    print_answers(lens.connect("walrus", "oyster"))
    output = capsys.readouterr().out
    assert "“… " in output
    assert "met oyster.”" in output


def test_unlinkable_mentions_do_not_outrank_entity(lens, load_files):
    rows = [f",Zentrova,Hub Holdings,{n}" for n in range(20)] + [
        f"Zentrova,,Hub Holdings,{n}" for n in range(6)
    ]
    load_files({"a.csv": "\n".join(["ceo,company,holding,note", *rows])})
    assert [entity.type for entity in lens.show("Zentrova").entities] == ["organization"]
    assert lens.connect("Zentrova", "Hub Holdings").answers[0].nodes[0].kind == "organization"


def test_signature_with_extra_intermediate_is_duplicate():
    def build_signature(intermediates, fields):
        return AnswerSignature(
            frozenset(), frozenset(intermediates), frozenset({1, 2}), frozenset((1, f) for f in fields)
        )

    assert build_signature({10, 11}, {5, 7}).is_duplicate_of(build_signature({10}, {5, 6}))
    assert not build_signature({11}, {5, 7}).is_duplicate_of(build_signature({10}, {5, 6}))


def test_split_entities_are_not_joined_by_name(lens, load_files):
    load_files(
        {
            "a.csv": "ceo,company\nAnn Voskuijlen,Zentrova Ltd\n",
            "b.csv": "ceo,company\nBo Quarmby,Zentrova Ltd\n",
        }
    )
    assert lens.connect("Ann Voskuijlen", "Bo Quarmby").answers
    lens.review.split("Zentrova Ltd", source="b.csv")
    assert not lens.connect("Ann Voskuijlen", "Bo Quarmby").answers
    assert lens.connect("Zentrova Ltd", "Bo Quarmby").terms[0].ambiguous


def test_foreign_key_links_rows(lens, tmp_path):
    with closing(sqlite3.connect(tmp_path / "fleet.db")) as db:
        db.executescript(
            """CREATE TABLE owner (k INTEGER PRIMARY KEY, motto TEXT);
               CREATE TABLE ship (motto TEXT, owned_by INTEGER REFERENCES owner);
               INSERT INTO owner VALUES (1, 'walrus'), (2, 'oyster');
               INSERT INTO ship VALUES ('carpenter', 1), ('cabbage', 1), ('king', 2);"""
        )
    lens.load(tmp_path / "fleet.db", entities=False, jobs=1)
    best = lens.connect("carpenter", "cabbage").answers[0]
    links = [step.edges[0] for step in best.steps if step.kind == "link"]
    assert len(links) == 2
    assert links[0].to == links[1].to
    assert nx.is_tree(best.to_networkx().to_undirected())
    assert {edge.from_ for edge in lens.neighbours(links[0].to).edges} == {edge.from_ for edge in links}
    assert not lens.connect("carpenter", "king").answers


def test_link_to_placeholder_row_has_caveat(lens, tmp_path):
    with closing(sqlite3.connect(tmp_path / "fleet.db")) as db:
        db.executescript(
            """CREATE TABLE owner (k INTEGER PRIMARY KEY, name TEXT, town TEXT);
               CREATE TABLE ship (motto TEXT, owned_by INTEGER REFERENCES owner);
               INSERT INTO owner VALUES (-1, 'Unknown', 'N/A'), (2, 'Oyster Line', 'N/A');
               INSERT INTO ship VALUES ('carpenter', -1), ('cabbage', -1), ('king', 2), ('queen', 2);"""
        )
    lens.load(tmp_path / "fleet.db", entities=False, jobs=1)
    assert "placeholder" in lens.connect("carpenter", "cabbage").answers[0].steps[1].note
    assert "placeholder" not in lens.connect("king", "queen").answers[0].steps[1].note


def test_keyword_match_of_entity_name_has_caveat(lens, load_files):
    load_files(
        {"a.csv": "ceo,company,note\nAnn Voskuijlen,Orange,phones\nBo Quarmby,Zentrova,orange juice\n"}
    )
    assert "words only" in lens.connect("Orange", "Bo Quarmby").answers[0].steps[0].note
    assert "words only" not in lens.connect("juice", "Bo Quarmby").answers[0].steps[0].note


def test_entity_name_that_is_mostly_a_word_gives_weak_keyword_matches(lens, load_files):
    rows = (
        "Ann Voskuijlen,Orange,phones\nBo Quarmby,Zentrova,orange juice\nCy Wendover,Pellmore,orange paint\n"
    )
    load_files({"a.csv": f"ceo,company,note\n{rows}"})
    result = lens.connect("Orange", "Bo Quarmby")
    assert (result.answers, result.weak_count) == ((), 1)
    assert lens.connect("Orange", "Ann Voskuijlen").answers


def test_null_decision_adds_no_coverage_warning(lens, load_files):
    load_files({"a.csv": "ceo,company\nAnn Voskuijlen,Zentrova Ltd\nBo Quarmby,Zentrova Ltd\n"})
    lens.review.null("Bo Quarmby")
    assert not lens.gaps()


def test_rdf_resources_join_on_iri_without_model(lens, load_files):
    load_files(
        {
            "a.nt": '<http://x.example/a> <http://x.example/label> "walrus" .\n'
            "<http://x.example/a> <http://x.example/owns> <http://x.example/b> .\n",
            "b.nt": '<http://x.example/b> <http://x.example/label> "carpenter" .\n',
        },
        entities=False,
    )
    best = lens.connect("walrus", "carpenter").answers[0]
    assert get_intermediates(best) == ["http://x.example/b"]
    assert "owns" in [edge.label for edge in best.edges]
    assert lens.gaps()[0].operation == "extract"


@pytest.mark.parametrize(
    "names", [["one"], list("abcdef"), ["Ilse Brandvold", "?"], ["Ilse Brandvold", "id:12"]]
)
def test_invalid_terms_raise_usage_error(case, names):
    with pytest.raises(UsageError):
        case.connect(*names)


@pytest.mark.parametrize(
    "names", [("Lucia Penhaligon", "Ilse Brandvold"), ("Marek Dobrovolny", "Norvex Labs")]
)
def test_stated_only_treats_ids_like_typed_names(case, names):
    ids = [f"id:{case.suggest(name)[0].id}" for name in names]
    by_name, by_id = (case.connect(*terms, stated_only=True).answers for terms in (names, ids))
    assert by_name
    assert [answer.edges for answer in by_id] == [answer.edges for answer in by_name]


def test_summary_says_directly_only_for_one_record(case):
    def get_summary(*names):
        return case.connect(*names).answers[0].summary

    assert get_summary("Ilse Brandvold", "Harrowgate Clinic") == "Directly, in paper 9100001"
    assert get_summary("Lucia Penhaligon", "Norvex Labs", "Ilse Brandvold") == "Through Norvex Labs"
    assert get_summary("Marek Dobrovolny", "Ilse Brandvold") == "Through RN-5501937"


def test_rejected_step_is_avoided_and_counted(case):
    names = "Marek Dobrovolny", "Ilse Brandvold"
    best = case.connect(*names).answers[0]
    result = case.connect(*names, k=1, is_step_rejected=lambda step: step.ends == best.steps[1].ends)
    assert "Quillon Freight" in get_intermediates(result.answers[0])
    assert result.rejected_count == 1


def test_result_lists_avoided_terms_by_label(case):
    company_id = case.suggest("Quillon")[0].id
    result = case.connect(
        "Marek Dobrovolny", "Ilse Brandvold", avoid=[f"id:{company_id}", "9100001", "Freedonia"]
    )
    assert result.avoided == ("Quillon Freight", "paper 9100001", "Freedonia")


def test_no_answer_on_unfinished_graph_is_not_complete(lens, load_files):
    load_files({"a.csv": "ceo,note\nAnn Voskuijlen,walrus\nBo Quarmby,oyster\n"}, entities=False)
    result = lens.connect("walrus", "oyster")
    assert (result.answers, result.complete, result.timed_out) == ((), False, False)
    assert "No connection" not in describe_outcome(result, has_filters=False)
    assert "Unfinished" in result.warnings[0]


def test_homonyms_have_distinct_descriptions(lens, load_files):
    rows = {"a.csv": "Ann Voskuijlen,Zentrova Ltd", "b.csv": "Ann Voskuijlen,Pellmore Ltd"}
    load_files({name: f"ceo,company\n{row}\n" for name, row in rows.items()})
    lens.review.split("Ann Voskuijlen", source="b.csv")
    for entities in lens.suggest("ann vos"), lens.show("Ann Voskuijlen").term.entities:
        first, second = sorted(entity.description for entity in entities)
        assert ("Pellmore" in first and "b.csv" in first, "Zentrova" in second) == (True, True)
