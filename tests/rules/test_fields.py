import pytest

from connectionlens.model.entity import EntityCountConstraint, EntityType
from connectionlens.model.errors import UsageError
from connectionlens.model.tree import Field, Kind
from connectionlens.rules.fields import FieldRules, parse_profile
from connectionlens.rules.parser import RulesFile
from connectionlens.rules.path_patterns import PathPattern
from tests.helpers import write_files


def parse_field_rules(tmp_path, body):
    return FieldRules([RulesFile.read(write_files(tmp_path, {"r.toml": body}) / "r.toml")])


def build_field(path):
    return Field(path, path.rpartition("/")[2], Kind.ELEMENT)


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("Author/LastName", "/a/Author/LastName", True),
        ("Author/LastName", "/a/CoAuthor/LastName", False),
        ("/a/*", "/a/b/c", False),
        ("/a/**", "/a/b/c", True),
        ("date_naissance", "/x/dateNaissance", True),
        ("Prénom", "prenom", True),
        ("amount (€)", "amount (€)", True),
        ("€", "?", False),
    ],
)
def test_path_pattern_matches_suffix(pattern, path, matches):
    assert PathPattern.parse(pattern).matches(build_field(path)) is matches


def test_later_entry_overrides_each_key(tmp_path):
    body = '[[field]]\npath = "**"\nholds = "skip"\njoins = false\n[[field]]\npath = "b"\nholds = "person"'
    rule = parse_field_rules(tmp_path, body).resolve_field(build_field("/a/b")).rule
    assert (rule.holds, rule.joins) == ("person", False)


def test_parse_profile_reads_quantifiers():
    assert parse_profile("Person+ Organisation?", "") == (
        EntityCountConstraint(EntityType.PERSON, 1, None),
        EntityCountConstraint(EntityType.ORGANIZATION, 0, 1),
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('[[fields]]\npath = "a"', "Did you mean 'field'"),
        ('[field]\npath = "a"', r"\[\[field\]\]"),
        (
            '[[field]]\npath = "a"\nhold = "person"',
            r"\[\[field\]\] 1: unknown key 'hold'. Did you mean 'holds'",
        ),
        ('[[field]]\npath = "a"\nholds = "persons"', "Did you mean 'person'"),
        ('[[field]]\npath = "a"\nprofile = "Org+"', "Did you mean 'organization'"),
        ('[[field]]\nholds = "skip"', "'path' must be"),
        ("[[field]]\npath = a", "line 2"),
    ],
)
def test_invalid_rule_error_gives_context_and_suggestion(tmp_path, body, message):
    with pytest.raises(UsageError, match=message):
        parse_field_rules(tmp_path, body)


PUBMED = """<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>90000001</PMID><Article>
<Journal><Title>Journal of the Royal Society of London</Title></Journal>
<ELocationID EIdType="pii">90000002</ELocationID><ELocationID EIdType="doi">10.9999/invented.1</ELocationID>
<AuthorList><Author><LastName>Byron</LastName><ForeName>Ada</ForeName><Initials>A</Initials></Author>
<Author><CollectiveName>Quillon Study Group</CollectiveName></Author></AuthorList>
</Article></MedlineCitation></PubmedArticle></PubmedArticleSet>"""


def test_preset_is_detected_and_can_be_disabled(lens, tmp_path):
    lens.load(write_files(tmp_path, {"a.xml": PUBMED}))
    assert [(row.preset, row.models) for row in lens.sources()] == [("pubmed", [])]
    entities = {(entity.name, entity.type) for entity in lens.entities() if entity.type != "uri"}
    assert entities == {("Ada Byron", "person"), ("Quillon Study Group", "organization")}
    join_values = lens._db.fetch_column("SELECT body FROM field_value WHERE join_key IS NOT NULL")
    assert sorted(join_values) == ["10.9999/invented.1", "90000001"]
    lens.load(tmp_path, presets=False, entities=False)
    assert [row.preset for row in lens.sources()] == [None]
