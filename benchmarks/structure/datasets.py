"""Reads the entities and relations of each register and database from its raw files, without the product."""

import csv
import gzip
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import yaml

Row = dict[str, str]


class TrueRelation(NamedTuple):
    left: str
    right: str
    #: An answer must contain these words. Empty if the files state no role.
    role: str


@dataclass
class Dataset:
    """Entities are identified by their names."""

    files: list[Path]
    relations: list[TrueRelation] = field(default_factory=list)
    #: (name, alias) pairs.
    aliases: list[tuple[str, str]] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    #: Countries, categories and addresses, through which a chain connects nothing.
    categories: set[str] = field(default_factory=set)

    def add_relations(self, relations: Iterable[tuple[str | None, str | None, str]]) -> None:
        self.relations += (
            TrueRelation(left, right, role) for left, right, role in relations if left and right
        )


def read_text(path: Path) -> str:
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode(
        "utf-8-sig"
    )


def read_rows(path: Path) -> list[Row]:
    return list(csv.DictReader(read_text(path).splitlines(keepends=True)))


def read_json_lines(*paths: Path) -> list[Any]:
    return [json.loads(line) for path in paths for line in read_text(path).split("\n") if line.strip()]


def index_names(rows: Iterable[Row], key: str, *columns: str) -> dict[str, str]:
    return {row[key]: " ".join(row[column].strip() for column in columns) for row in rows}


def read_icij_power_players(directory: Path) -> Dataset:
    dataset = Dataset([directory / "edges.csv", *sorted(directory.glob("nodes.*"))])
    rows = [row for path in dataset.files[1:] for row in read_rows(path)]
    names = {
        key: name
        for key, name in index_names(rows, "node_id", "name").items()
        if "BEARER" not in name.upper()
    }
    dataset.categories = {row["name"] for row in read_rows(directory / "nodes.address.csv")}
    dataset.aliases = [(row["name"], row["former_name"]) for row in rows if row.get("former_name")]
    edges = read_rows(dataset.files[0])
    dataset.add_relations(
        (names.get(e["source"]), names.get(e["target"]), e["name"] or e["type"]) for e in edges
    )
    return dataset


def read_icij_intermediaries(directory: Path) -> Dataset:
    dataset = Dataset([directory / "Intermediaries.csv.gz", directory / "all_edges.csv.gz"])
    names = index_names(read_rows(dataset.files[0]), "node_id", "name")
    dataset.names = set(names.values())
    dataset.add_relations(
        (names.get(e["node_1"]), names.get(e["node_2"]), e["rel_type"]) for e in read_rows(dataset.files[1])
    )
    return dataset


def read_ofac(directory: Path) -> Dataset:
    dataset = Dataset(sorted(directory.iterdir()))
    entries, aliases = (
        [row for row in csv.reader(read_text(directory / name).splitlines()) if len(row) > 1]
        for name in ("sdn.csv.gz", "alt.csv.gz")
    )
    names = {row[0]: row[1] for row in entries}
    by_stripped_name = {name.rstrip("."): name for name in names.values()}
    dataset.names = set(names.values())
    dataset.aliases = [(names[row[0]], row[3]) for row in aliases]
    dataset.add_relations(
        (row[1], by_stripped_name.get(linked.rstrip(".")), "Linked To")
        for row in entries
        for linked in re.findall(r"Linked To: ([^;]+)", row[11])
    )
    return dataset


def read_un_sanctions(directory: Path) -> Dataset:
    dataset = Dataset([directory / "UN_consolidated.xml.gz"])
    entries = ElementTree.fromstring(read_text(dataset.files[0])).findall("*/*")
    parts = [f"{ordinal}_NAME" for ordinal in ("FIRST", "SECOND", "THIRD", "FOURTH")]
    names = {
        entry.findtext("REFERENCE_NUMBER", "").strip(): " ".join(
            " ".join(entry.findtext(part, "") for part in parts).split()
        )
        for entry in entries
    }
    dataset.names = set(names.values())
    for entry, name in zip(entries, names.values(), strict=True):
        dataset.aliases += ((name, alias.text) for alias in entry.findall("*/ALIAS_NAME") if alias.text)
        citations = re.findall(r"[A-Z]{2}[ie]\.\d{3}", entry.findtext("COMMENTS1", ""))
        dataset.add_relations((name, names.get(number), "") for number in citations)
    return dataset


def read_psc(directory: Path) -> Dataset:
    dataset = Dataset([directory / "psc.jsonl.gz"])
    records = [record for record in read_json_lines(*dataset.files) if "company_number" in record]
    # A controlled company is known only by its number, unless it controls another one.
    names = {
        identification["registration_number"].zfill(8): record["data"]["name"]
        for record in records
        if "registration_number" in (identification := record["data"].get("identification", {}))
    }
    for record in records:
        company, details = record["company_number"], record["data"]
        dataset.add_relations(
            (details["name"], names.get(company, company), role)
            for role in details.get("natures_of_control", [""])
        )
    return dataset


def read_bods(directory: Path) -> Dataset:
    dataset = Dataset(sorted(directory.iterdir()))
    details = [
        (statement["recordId"], statement["recordDetails"]) for statement in read_json_lines(*dataset.files)
    ]
    names = {
        key: item.get("name") or item["names"][0]["fullName"]
        for key, item in details
        if "subject" not in item
    }
    dataset.add_relations(
        (names.get(str(item["interestedParty"])), names.get(str(item["subject"])), interest["type"])
        for _, item in details
        for interest in item.get("interests", ())
    )
    return dataset


def read_ftm(directory: Path) -> Dataset:
    dataset = Dataset([directory / "donations.ijson"])
    entities = {entity["id"]: entity["properties"] for entity in read_json_lines(*dataset.files)}
    names = {key: properties["name"][0] for key, properties in entities.items() if "name" in properties}
    dataset.add_relations(
        (names[p["payer"][0]], names[p["beneficiary"][0]], "payment")
        for p in entities.values()
        if "payer" in p
    )
    return dataset


def read_ocds(directory: Path) -> Dataset:
    dataset = Dataset([directory / "dominican_republic.jsonl.gz"])
    for release in read_json_lines(*dataset.files):
        buyer = release["tender"]["procuringEntity"]["name"]
        suppliers = [
            supplier for award in release.get("awards", ()) for supplier in award.get("suppliers", ())
        ]
        dataset.add_relations((buyer, supplier.get("name"), "supplier") for supplier in suppliers)
        dataset.add_relations(
            (buyer, party.get("name"), "tenderer") for party in release["tender"].get("tenderers", ())
        )
    return dataset


def read_wikidata(directory: Path) -> Dataset:
    dataset = Dataset([directory / "putin_and_relatives.jsonl.gz"])
    items = read_json_lines(*dataset.files)
    names = {item["id"]: item["labels"]["en"]["value"] for item in items}
    roles = {
        "P22": "father",
        "P25": "mother",
        "P26": "spouse",
        "P40": "child",
        "P3373": "sibling",
        "P1038": "relative",
        "P451": "partner",
    }
    for item in items:
        relations = [
            (
                names[item["id"]],
                names.get(claim["mainsnak"].get("datavalue", {}).get("value", {}).get("id")),
                role,
            )
            for property_id, role in roles.items()
            for claim in item["claims"].get(property_id, ())
        ]
        dataset.add_relations(relations)
        dataset.aliases += (
            (names[item["id"]], alias["value"]) for alias in item["aliases"].get("en", ()) if relations
        )
    return dataset


def read_congress(directory: Path) -> Dataset:
    dataset = Dataset(sorted(directory.iterdir()))
    memberships, committees, legislators = (
        yaml.load(read_text(path), yaml.CSafeLoader) for path in dataset.files
    )
    names = {
        person["id"]["bioguide"]: person["name"].get("official_full")
        or f"{person['name']['first']} {person['name']['last']}"
        for person in legislators
    }
    for committee in committees:
        names[committee["thomas_id"]] = committee["name"]
        for subcommittee in committee.get("subcommittees", ()):
            names[committee["thomas_id"] + subcommittee["thomas_id"]] = subcommittee["name"]
            dataset.add_relations([(subcommittee["name"], committee["name"], "subcommittee")])
    dataset.add_relations(
        (names[member["bioguide"]], names[key], member.get("title", "member"))
        for key, members in memberships.items()
        for member in members
    )
    return dataset


def _read_database(directory: Path) -> tuple[Dataset, dict[str, list[Row]]]:
    dataset = Dataset(sorted(directory.glob("*.csv")))
    return dataset, {path.stem: read_rows(path) for path in dataset.files}


def _join_names(
    rows: list[Row], left: tuple[str, dict[str, str]], right: tuple[str, dict[str, str]], role: str
) -> Iterator[tuple[str | None, str | None, str]]:
    """Yield the names that two columns of each of `rows` reference. `left` and `right` are (column, names)."""
    return ((left[1].get(row[left[0]]), right[1].get(row[right[0]]), role) for row in rows)


def read_northwind(directory: Path) -> Dataset:
    dataset, tables = _read_database(directory)
    customers, suppliers, shippers = (
        (f"{name}_id", index_names(tables[f"{name}s"], f"{name}_id", "company_name"))
        for name in ("customer", "supplier", "shipper")
    )
    employees = "employee_id", index_names(tables["employees"], "employee_id", "first_name", "last_name")
    products = "product_id", index_names(tables["products"], "product_id", "product_name")
    categories = "category_id", index_names(tables["categories"], "category_id", "category_name")
    territories = "territory_id", index_names(tables["territories"], "territory_id", "territory_description")
    dataset.categories = {*categories[1].values(), *territories[1].values()}
    orders = {row["order_id"]: row | {"shipper_id": row["ship_via"]} for row in tables["orders"]}
    for left, right in ((customers, employees), (customers, shippers), (employees, shippers)):
        dataset.add_relations(_join_names(list(orders.values()), left, right, "order"))
    order_lines = [orders[row["order_id"]] | row for row in tables["order_details"]]
    for party in (customers, employees, shippers):
        dataset.add_relations(_join_names(order_lines, party, products, "order"))
    dataset.add_relations(_join_names(tables["products"], products, suppliers, "supplier"))
    dataset.add_relations(_join_names(tables["products"], products, categories, "category"))
    dataset.add_relations(
        _join_names(tables["employees"], employees, ("reports_to", employees[1]), "reports to")
    )
    dataset.add_relations(_join_names(tables["employee_territories"], employees, territories, "territor"))
    companies = tables["customers"] + tables["suppliers"]
    dataset.add_relations(
        (row["contact_name"], row["company_name"], row["contact_title"]) for row in companies
    )
    return dataset


def read_sakila(directory: Path) -> Dataset:
    dataset, tables = _read_database(directory)
    actors, customers, staff = (
        (f"{name}_id", index_names(tables[name], f"{name}_id", "first_name", "last_name"))
        for name in ("actor", "customer", "staff")
    )
    films = "film_id", index_names(tables["film"], "film_id", "title")
    categories = "category_id", index_names(tables["category"], "category_id", "name")
    dataset.categories = set(categories[1].values())
    copies = {row["inventory_id"]: row for row in tables["inventory"]}
    rentals = [copies[row["inventory_id"]] | row for row in tables["rental"]]
    dataset.add_relations(_join_names(tables["film_actor"], actors, films, "actor"))
    dataset.add_relations(_join_names(tables["film_category"], films, categories, "category"))
    dataset.add_relations(_join_names(tables["payment"], customers, staff, "payment"))
    for left, right in ((customers, staff), (customers, films), (staff, films)):
        dataset.add_relations(_join_names(rentals, left, right, "rental"))
    return dataset


def read_mondial(directory: Path) -> Dataset:
    dataset, tables = _read_database(directory)
    countries = index_names(tables["Country"], "Code", "Name")
    organizations = index_names(tables["Organization"], "Abbreviation", "Name")
    dataset.categories = set(countries.values())
    dataset.aliases = [(name, abbreviation) for abbreviation, name in organizations.items()]
    dataset.add_relations(
        _join_names(tables["borders"], ("Country1", countries), ("Country2", countries), "border")
    )
    dataset.add_relations(
        (countries[row["Country"]], organizations[row["Organization"]], row["Type"])
        for row in tables["isMember"]
    )
    dataset.add_relations((countries.get(row["Country"]), row["Name"], "") for row in tables["Organization"])
    dataset.add_relations(
        _join_names(tables["Politics"], ("Country", countries), ("Dependent", countries), "")
    )
    return dataset


READERS: dict[str, Callable[[Path], Dataset]] = {
    "registers/icij_power_players": read_icij_power_players,
    "registers/icij_intermediaries": read_icij_intermediaries,
    "registers/ofac": read_ofac,
    "registers/un_sanctions": read_un_sanctions,
    "registers/psc": read_psc,
    "registers/bods": read_bods,
    "registers/ftm": read_ftm,
    "registers/ocds": read_ocds,
    "registers/wikidata": read_wikidata,
    "registers/congress": read_congress,
    "databases/northwind": read_northwind,
    "databases/sakila": read_sakila,
    "databases/mondial": read_mondial,
}
