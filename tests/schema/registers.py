"""Invented registers for the tests of keys, subjects and relations."""

import json

from tests.helpers import write_files

PEOPLE = """person_id,full_name,birth_date
1,Ida Brandvold,1961-04-02
2,Amadou Keita,1975-11-30
3,Rosa Vidal,1982-01-17
4,Daniel Okafor,1958-07-09
"""
COMPANIES = """company_id,name,parent_id
1,Norvex Labs Ltd,
2,Talmor Holdings Ltd,1
3,Oskel Mining Ltd,2
"""
OFFICERS = """person_id,company_id,role,start_date,end_date
1,1,Director,2015-03-01,2019-06-30
2,1,Shareholder,2018-01-15,
2,3,Secretary,2021-05-04,
4,2,Director,2010-02-13,2012-08-21
"""
DATABASE = {"people.csv": PEOPLE, "companies.csv": COMPANIES, "officers.csv": OFFICERS}


def load_files(lens, directory, files, **options):
    """Load `files` with no NER model, which records with known roles do not need."""
    write_files(directory, files)
    return lens.load([directory / name for name in files], models={"en": "none"}, **options)


def format_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def list_keys(lens):
    return {
        f"{key.collection}.{key.field} -> {key.target_collection}.{key.target_field}"
        for key in lens.schema().foreign_keys
    }


def list_relations(lens, *attributes, **filters):
    """Return (subject, type, role, object) and the further `attributes` of each relation."""
    names = ("subject", "type", "role", "object", *attributes)
    return {tuple(getattr(relation, name) for name in names) for relation in lens.relations(**filters)}
