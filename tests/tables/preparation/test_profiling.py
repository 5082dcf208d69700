from lxml import html

from connectionlens.model.table import Table
from connectionlens.tables.preparation.profiling import profile_table
from connectionlens.tables.preparation.report import render_html_report


def profile_columns(table, **options):
    return {column.column: column for column in profile_table(table, **options).columns}


def test_profile_counts_nulls_outliers_and_variants(people):
    people.columns["height"][1] = "1700"
    people.columns["town"][4] = "ORLEANS"
    result = profile_columns(people)
    assert (result["weight"].type, result["weight"].empty, result["weight"].disguised) == ("number", 12, 12)
    assert result["height"].examples == {"outliers": ["1700"]}
    assert sum(result["height"].numbers.histogram) == 119
    assert result["town"].examples == {"variants": ["ORLEANS"]}
    assert (result["id"].key, result["id"].selectivity, result["town"].selectivity) == (True, 1, 4 / 119)


def test_suspected_value_is_missing_only_when_confirmed(people):
    people.columns["height"][::6] = ["0"] * 20
    height = profile_columns(people)["height"]
    assert (height.suspected, height.missing) == (20, 0)
    height = profile_columns(people, confirmed={"height": ["0"]})["height"]
    assert (height.suspected, height.missing) == (0, 20)
    assert height.numbers.minimum > 100


def test_profile_finds_keys_and_duplicates():
    columns = {"year": ["2020", "2020", "2021", "2021"], "group": ["A+", "A-", "A+", "A-"]}
    result = profile_table(Table("t", columns))
    assert (result.keys, result.duplicates, result.columns[1].variants) == ([("year", "group")], 0, 0)
    result = profile_table(Table("t", {name: [*cells, cells[0]] for name, cells in columns.items()}))
    assert (result.keys, result.duplicates, result.quality["uniqueness"]) == ([], 1, 0.8)


def test_report_renders_empty_table():
    assert "Rows: 0." in render_html_report(profile_table(Table("t", {"a": []})))


def test_report_is_self_contained_and_escapes_markup(people):
    markup = '"><script>x</script><img src=x>'
    page = html.fromstring(
        render_html_report(profile_table(Table(markup, {**people.columns, markup: [markup] * 120})))
    )
    assert not page.xpath("//script | //img | //link | //*[@src] | //a[not(starts-with(@href, '#'))]")
    assert markup in page.xpath("//h3/text()")
    assert len(page.xpath("//svg")) == 2
