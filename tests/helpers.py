"""Test helpers: id-independent graph dumps, input files and CLI subprocesses."""

import subprocess
import sys

_NODE = "(SELECT name FROM source WHERE id = source_id_of({0})), {0} & 4294967295"
_QUERIES = {
    "paths": """SELECT p.path, p.state, s.checksum, s.models
                FROM source_path p LEFT JOIN source s ON s.id = p.source_id""",
    "nodes": f"SELECT {_NODE.format('n.id')}, parent_id & 4294967295, record_id & 4294967295, field_id FROM node n",
    "field_values": f"""SELECT {_NODE.format("v.id")}, text_id, join_key, extraction_id, status, masked_spans,
                               node_indices, body FROM field_value v""",
    "tokens": "SELECT DISTINCT string_to_table(tokens, ' ') FROM text_index_block",
    "fields": "SELECT id, path FROM field",
    "blobs": "SELECT count(*) FROM source_blob",
    "entities": "SELECT id, type, name, mentions, joins FROM entity",
    "mentions": f"SELECT {_NODE.format('m.node')}, start, stop, name, entity FROM mention m",
    "inferred": "SELECT origin, target, label FROM entity_link",
    "ties": f"SELECT {_NODE.format('node_id')}, person_id, organization_id, relation_type FROM entity_relation",
    "pending_stages": "SELECT stage, count(*) FROM pending_stage GROUP BY 1",
}


def dump_graph(lens):
    return {name: sorted(map(repr, lens._db.fetch_rows(query))) for name, query in _QUERIES.items()}


def write_files(directory, files):
    """Write `files` (text or bytes by relative path) under `directory`, and return `directory`."""
    for name, body in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(body.encode() if isinstance(body, str) else body)
    return directory


def build_command(*arguments):
    return [sys.executable, "-m", "connectionlens", *map(str, arguments)]


def run_cli(*arguments, **options):
    return subprocess.run(build_command(*arguments), capture_output=True, text=True, **options)


#: Rules under which a table of persons and companies needs no NER model.
TYPED_RULES = """
[[field]]
path = "**"
holds = "skip"
[[field]]
path = "person"
holds = "person"
[[field]]
path = "company"
holds = "organization"
"""


NOTICE_RULES = """
[[tie]]
person = "Author/LastName*"
organization = "Grant/Agency"
relation = "grant"
"""


def generate_notices(generator, count):
    """Return a PubMed file of invented notices, whose authors and funders recur. `Rare Fund Ltd` occurs once."""
    given_names = ("Ines", "I", "Ines M", "Pavel", "Pawel", "Wei")
    family_names = ("Tolvane", "Quarmby", "Wang", "Voskuijlen")
    affiliations = ("Quillon University, Oslo", "Tidewell Institute, Leeds", "Pellmore Clinic, Lyon")
    funders = ("Norvex Labs Ltd", "Norvex Labs GmbH", "Norvex Labs UK", "Zentrova Foundation")
    articles = []
    for index in range(count):
        authors = "".join(
            f"<Author><LastName>{family_name}</LastName><ForeName>{generator.choice(given_names)}</ForeName>"
            f"<AffiliationInfo><Affiliation>{generator.choice(affiliations)}</Affiliation></AffiliationInfo></Author>"
            for family_name in generator.sample(family_names, 3)
        )
        funder = "Rare Fund Ltd" if index == count // 2 else generator.choice(funders)
        articles.append(
            f"<PubmedArticle><MedlineCitation><PMID>{generator.randrange(10**7, 10**8)}</PMID><Article>"
            f"<AuthorList>{authors}</AuthorList><GrantList><Grant><Agency>{funder}</Agency></Grant></GrantList>"
            "</Article></MedlineCitation></PubmedArticle>"
        )
    return f"<PubmedArticleSet>{''.join(articles)}</PubmedArticleSet>"
