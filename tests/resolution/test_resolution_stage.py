import json

from connectionlens.resolution.link_types import LinkLabel


def test_organization_spellings_merge_and_subsidiary_is_linked(graph):
    graph.load_table("a.csv", "company", "NORVEX", "Norvex-Altamir France", "Norvex Italia")
    graph.load_table("b.csv", "company", "Norvex S.A.", "Alpha Ltd", "Alpha Marine Ltd")
    assert [group for group in graph.list_clusters() if len(group) > 1] == [["NORVEX", "Norvex S.A."]]
    assert graph.list_links() == {
        ("Norvex S.A.", "Norvex-Altamir France", LinkLabel.SAME_GROUP),
        ("Norvex Italia", "Norvex S.A.", LinkLabel.SUBSIDIARY),
    }


def test_different_legal_forms_are_linked_not_merged(graph):
    graph.load_table("a.csv", "company", "Norvex KGaA", "Norvex Inc.", "Norvex", "SCI Norvex")
    assert len(graph.list_clusters()) == 4
    assert graph.list_links() == {
        ("Norvex", "Norvex Inc.", LinkLabel.SAME_ENTITY),
        ("Norvex", "Norvex KGaA", LinkLabel.SAME_ENTITY),
    }


def test_misspelled_organization_is_linked_as_same_entity(graph):
    graph.load_table("a.csv", "company", "Norvex Laboratories", "Norvex Laboratoris")
    assert graph.list_links() == {("Norvex Laboratories", "Norvex Laboratoris", LinkLabel.SAME_ENTITY)}


def test_shared_generic_prefix_creates_no_group_link(graph):
    names = "SYNVEX", "Synvex de Halden", "Synvex 23", "Synvex Tolvane", "SYNVEX (syndicat des eaux usées)"
    graph.load_table("a.csv", "company", *names)
    assert graph.list_links() == {("SYNVEX", "SYNVEX (syndicat des eaux usées)", LinkLabel.SAME_ENTITY)}


def test_four_letter_acronym_match_creates_no_link(graph):
    graph.load_table("a.csv", "company", "NATH", "Norvex Altamir Tolvane Halden")
    graph.load_table("b.csv", "company", "DNATH", "Dorn Norvex Altamir Tolvane Halden")
    assert graph.list_links() == {("DNATH", "Dorn Norvex Altamir Tolvane Halden", LinkLabel.SAME_ENTITY)}


def test_minority_spelling_does_not_make_generic_name_linkable(graph):
    graph.load_table("a.csv", "company", "OFFICEDETOURISME", "Office de tourisme", "Office de tourisme")
    graph.load_table("b.csv", "company", "OFFICEDETOURISME")
    graph.load_table("c.csv", "company", "Office de tourisme")
    assert graph.db.fetch_column("SELECT joins FROM entity") == [False]


def test_three_letter_acronym_merges_only_within_source(graph):
    graph.load_table("a.csv", "company", "TME", "TME", "GSK")
    graph.load_table("b.csv", "company", "TME", "GSK")
    assert graph.list_clusters() == [["GSK", "GSK"], ["TME"], ["TME", "TME"]]
    assert graph.list_links() == set()


def test_known_acronym_does_not_merge_across_sources(graph):
    graph.load_table("a.csv", "company", "CDC")
    graph.load_table("b.csv", "company", "cdc")
    assert len(graph.list_clusters()) == 2


def test_two_letter_name_does_not_merge_across_sources(graph):
    graph.load_table("a.csv", "company", "HP")
    graph.load_table("b.csv", "company", "HP")
    assert graph.list_clusters() == [["HP"], ["HP"]]


def test_organization_join_key_equals_entity_key(graph):
    graph.load_table("a.csv", "company", "Norvex S.A.")
    assert (
        graph.db.fetch_value("SELECT count(*) FROM field_value JOIN entity_key ON name_key = join_key") == 1
    )


def test_uncommon_name_merges_with_name_basis(graph):
    graph.load_table("a.csv", "name", "Ines Varga", "J. Martin", "Jean Martin")
    graph.load_table("b.csv", "name", "VARGA Inès", "J. Martin", "Jean Martin")
    assert graph.list_clusters() == [
        ["Ines Varga", "VARGA Inès"],
        *[["J. Martin"]] * 2,
        *[["Jean Martin"]] * 2,
    ]
    assert graph.list_links() == {("Jean Martin", "Jean Martin", LinkLabel.SAME_ENTITY)}
    assert graph.db.fetch_value("SELECT bool_and(by_name) FROM mention")


def test_birth_date_merges_common_name_and_separates_homonyms(graph):
    graph.load_table("a.csv", "name birth_date", ("Jean Martin", "04/05/1970"), ("Ines Varga", "1961-02-17"))
    graph.load_table(
        "b.csv",
        "prenom nom date_naissance",
        ("Jean Paul", "MARTIN", "1970-05-04"),
        ("Ines", "Varga", "1988-10-30"),
    )
    assert graph.list_clusters() == [["Ines Varga"], ["Ines Varga"], ["Jean Martin", "Jean Paul MARTIN"]]
    assert not graph.list_links()
    assert graph.db.fetch_column("SELECT DISTINCT ground FROM mention WHERE NOT by_name") == ["birth date"]


def test_null_is_not_an_attribute(graph):
    graph.load_table(
        "a.csv", "name affiliation birth_date", *[("Wei Wang", "Not available", "1900-01-01")] * 2
    )
    assert graph.list_clusters() == [["Wei Wang"], ["Wei Wang"]]


def test_common_name_merges_by_affiliation_or_coauthors(graph):
    def build_article(affiliation, *coauthors):
        return {
            "authors": [
                {"name": "Wei Wang", "affiliation": affiliation},
                *({"name": name} for name in coauthors),
            ]
        }

    articles = [
        build_article("Department of Optics, Norvex University, Halden", "Ines Varga"),
        build_article("Dept. of Optics, Norvex University, Halden. wei@norvex.example"),
        build_article("Tolvane Institute", "Ines Varga"),
        build_article("Department of Surgery, Altamir Hospital, Halden", "Pavel Dorn"),
    ]
    graph.load_file("a.jsonl", "\n".join(map(json.dumps, articles)))
    assert [len(group) for group in graph.list_clusters() if group[0] == "Wei Wang"] == [1, 3]
    assert not graph.list_links()


def test_state_is_independent_of_load_and_removal_order(graph):
    first = (
        "a.csv",
        "name birth_date company",
        ("Ines Varga", "1961-02-17", "Norvex"),
        ("Ines Varga", "", "Norvex SA"),
    )
    second = (
        "b.csv",
        "name birth_date company",
        ("Ines Varga", "1988-10-30", "Norvex Inc"),
        ("Ivo Dorn", "", "Norvex UK"),
    )
    graph.load_table(*first)
    state_of_first = graph.dump_state()
    graph.load_table(*second)
    state_of_both = graph.dump_state()
    assert len(graph.list_clusters()) == 8
    graph.lens.remove("a.csv")
    graph.load_table(*first)
    assert graph.dump_state() == state_of_both
    graph.lens.remove("b.csv")
    assert graph.dump_state() == state_of_first
