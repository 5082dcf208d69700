import json

import pytest

import connectionlens
from connectionlens.storage import schema

RULES = """
[[field]]
path = ["ceo", "author/name", "official"]
holds = "person"

[[field]]
path = ["company", "affiliation", "holding"]
holds = "organization"

[[field]]
path = "country"
holds = "location"

[[field]]
path = ["note", "title", "registration number", "(heading)"]
holds = "skip"

[[record]]
path = "paper"
identifier = "paper/pmid"
"""

COMPANIES = """company,ceo,country,registration number,note
Norvex Labs,Ilse Brandvold,Freedonia,RN-5501937,Makes stents at L’Haÿ-les-Roses
Quillon Freight,Tomas Ferreiro,Freedonia,RN-7720416,Moves stents by sea
Ardmoor Mining,Unknown,,RN-1184302,N/A
Belcastel Shipping,Unknown,,RN-9046127,N/A
Wexcombe Dairy,Odile Ferreiro,Sylvania,RN-3358211,Ask for the Pﬁzzle contract
"""

PAPERS = """<papers>
<paper><pmid>9100001</pmid><title>Stents in old age. Kelp as a coating.</title>
  <author><name>Ilse Brandvold</name><affiliation>Harrowgate Clinic</affiliation></author>
  <author><name>Yusuf Karamanli</name><affiliation>Pellmore Institute</affiliation></author>
  <author><name>Greta Oyelaran</name><affiliation>Dunmarrow College</affiliation></author>
  <note>YK is paid by Quillon Freight.</note>
</paper>
<paper><pmid>9100002</pmid><title>Kelp farming</title>
  <author><name>Yusuf Karamanli</name><affiliation>Pellmore Institute</affiliation></author>
  <author><name>Greta Oyelaran</name><affiliation>Dunmarrow College</affiliation></author>
  <author><name>Bruno Salvesen</name><affiliation>Tidewell Trust</affiliation></author>
</paper>
<paper><pmid>9100003</pmid><title>Alone at sea</title>
  <author><name>Nadia Thorsgaard</name><affiliation>Farrowby School</affiliation></author>
</paper>
</papers>"""

OFFICIALS = [
    {"official": "Marek Dobrovolny", "holding": "Quillon Freight", "registration number": "RN-5501937"},
    {"official": "Lucia Penhaligon", "holding": "Norvex Labs", "note": "Chairs the stent committee"},
]

# Inserted directly, because extracting it from the note would require a model.
TIE = """INSERT INTO relation_mention
    SELECT %s, %s, p.local_entity_id, o.local_entity_id, o.surface_form, 'fees', 2021, 0, %s, false, 0.9
    FROM mention_span p, mention_span o
    WHERE p.surface_form = 'Yusuf Karamanli' AND o.surface_form = 'Quillon Freight' LIMIT 1"""


@pytest.fixture(scope="session")
def case_directory(tmp_path_factory):
    """Return a directory of invented files whose entity fields are typed by rules, so that no model is needed."""
    directory = tmp_path_factory.mktemp("case")
    (directory / "files").mkdir()
    (directory / "rules.toml").write_text(RULES)
    for name, text in (
        ("companies.csv", COMPANIES),
        ("papers.xml", PAPERS),
        ("officials.json", json.dumps(OFFICIALS)),
    ):
        (directory / "files" / name).write_text(text, "utf-8")
    return directory


@pytest.fixture(scope="session")
def case_address(new_address, case_directory):
    with connectionlens.open(address := new_address()) as lens:
        assert lens.load(case_directory / "files", rules=case_directory / "rules.toml", jobs=1).complete
        # Without the key, the two registration numbers join as a shared value.
        for key in lens.schema().foreign_keys:
            lens.review.key(key.source, key.field, key.target_source, key.target_field, reject=True)
        (hit,) = lens.search("YK is paid")
        lens._db.execute("DELETE FROM relation_mention")
        lens._db.execute(TIE, [hit.node, hit.record, len(hit.text)])
        schema.bump_revision(lens._db)
    return address


@pytest.fixture(scope="session")
def case(case_address):
    """Return the graph of the invented files, with one tie. Tests must not modify it."""
    with connectionlens.open(case_address) as lens:
        yield lens


@pytest.fixture
def load_files(lens, tmp_path, case_directory):
    """Return a function that loads a mapping of file names to texts into the `lens` fixture."""

    def load(files, entities=True):
        for name, text in files.items():
            (tmp_path / name).write_text(text, "utf-8")
        lens.load(
            [tmp_path / name for name in files],
            rules=case_directory / "rules.toml",
            entities=entities,
            jobs=1,
        )

    return load
