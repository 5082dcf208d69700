"""Weakly labelled examples and name pools from registers, declarations, tables and mail."""

import csv
import email
import gzip
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from training.tagger.examples import Example
from training.tagger.lexicon import Lexicon, compile_word_pattern
from training.tagger.splits import is_in_training_half

_JOB_TAGS = ("description", "activiteProf", "activite", "qualiteDeclarant", "descriptionMandat")
_ORGANIZATION_TAGS = ("nomSociete", "employeur", "employeurConjoint", "nomStructure", "nomEmployeur")
_TEXT_TAGS = ("commentaire", "descriptionActivite", "contenu", "qualiteDeclarantForPDF", "remuneration")
_SEVERAL_PARTS = re.compile(r"[(\[;:/+\n]| -|- |,(?! (?:INC|LTD|LLC|S\.?[ARL]))|\bC/O\b", re.IGNORECASE)


def read_registers(data_directory: Path, lexicon: Lexicon) -> Iterator[Example]:
    """Yield examples from the training half of each source, and add its names to `lexicon`."""
    yield from _read_declarations(data_directory / "hatvp", lexicon)
    for text in _read_unlabeled_fields(data_directory, lexicon):
        yield Example("fields", text, [], is_complete=False)
    for text in _read_mail_bodies(data_directory / "mail" / "enron.mbox.gz"):
        yield Example("prose-en", text, [], is_complete=False)


def _read_lines(file: Path) -> io.StringIO:
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    return io.StringIO(content.decode("utf-8-sig", errors="replace"), newline="")


def _read_rows(file: Path, key_column: str, delimiter: str = ",") -> Iterator[dict[str, str]]:
    rows = csv.DictReader(_read_lines(file), delimiter=delimiter)
    return (row for row in rows if is_in_training_half(row[key_column]))


def _read_declarations(directory: Path, lexicon: Lexicon) -> Iterator[Example]:
    for row in _read_rows(directory / "liste.csv.gz", "nom", ";"):
        lexicon.add("french_surname", row["nom"].title())
        lexicon.add("french_given", row["prenom"])
        if city := re.fullmatch(r"(?:Maire|Adjointe? au maire) (?:de |d')([A-ZÉ]\S+)", row["qualite"]):
            lexicon.add("french_city", city[1])
    tags_by_text: dict[str, str] = {}
    for declaration in etree.parse(directory / "declarations.xml.gz").getroot():
        if is_in_training_half(declaration.findtext("uuid") or ""):
            for element in declaration.iter(*_JOB_TAGS, *_ORGANIZATION_TAGS, *_TEXT_TAGS):
                for text in (element.text or "").split("[Données non publiées]"):
                    tags_by_text.setdefault(text.strip(), element.tag)
    for text in tags_by_text:
        lexicon.count_lowercase_words(text if not text.islower() or len(text.split()) < 3 else "")
    generic = compile_word_pattern("french_generic_word")
    job, institution = compile_word_pattern("french_job"), compile_word_pattern("french_institution_word")
    for text, tag in tags_by_text.items():
        specific_part = institution.sub("", generic.sub("", job.sub("", text)))
        is_generic = not re.search(r"[^\W\d_]{2}", specific_part)
        is_common = lexicon.is_common_phrase(specific_part)
        has_capital = not text.isupper() and not specific_part[1:].islower()
        may_hold_name = tag in _ORGANIZATION_TAGS or has_capital or institution.search(text)
        if is_generic or (is_common and not may_hold_name):
            lexicon.add("french_role", text if job.match(text) else None)
            yield Example("fields", text, [], is_complete=True)
        elif tag in _ORGANIZATION_TAGS and not (_SEVERAL_PARTS.search(text) or job.search(text)):
            is_name = len(text.split()) <= 10 and " à " not in text
            is_name &= not is_common or (tag == "nomSociete" and " " in text)
            lexicon.add("french_organization", text if is_name and not text.islower() else None)
            yield Example("fields", text, [(0, len(text), "ORG")] * is_name, is_complete=False)
        else:
            leading_job = job.match(text)
            yield Example("fields", text, [(0, leading_job.end(), "O")] if leading_job else [], False)


def _read_unlabeled_fields(data_directory: Path, lexicon: Lexicon) -> Iterator[str]:
    registers = data_directory / "registers"
    legal_form = compile_word_pattern("legal_form")
    icij_files = (*sorted((data_directory / "icij").iterdir()), *registers.glob("icij_inter*/Inter*"))
    for row in (row for file in icij_files for row in _read_rows(file, "name")):
        name = row["name"]
        last_word = name.rpartition(" ")[2]
        if last_word != name and legal_form.fullmatch(last_word) and not _SEVERAL_PARTS.search(name):
            lexicon.add("register_organization", name)
        elif is_in_training_half(name[::-1]):
            yield from (name, row.get("address", ""))
    for sdn_row in csv.reader(_read_lines(registers / "ofac" / "sdn.csv.gz")):
        if len(sdn_row) > 11 and is_in_training_half(sdn_row[1]):
            surname, _, given = sdn_row[1].partition(", ")
            if sdn_row[2] == "individual":
                lexicon.add("register_surname", surname.title())
                lexicon.add("register_given", given if "," not in given else None)
            elif sdn_row[2].strip() == "-0-" and not _SEVERAL_PARTS.search(sdn_row[1]):
                lexicon.add("register_organization", sdn_row[1])
            yield from (sdn_row[4], sdn_row[11][:300] if int(sdn_row[0]) % 2 else "")
    for line in filter(is_in_training_half, _read_lines(registers / "psc" / "psc.jsonl.gz")):
        controller = json.loads(line)["data"]
        name_parts, address = controller.get("name_elements", {}), controller.get("address", {})
        lexicon.add("british_given", name_parts.get("forename"))
        lexicon.add("british_surname", name_parts.get("surname"))
        lexicon.add("city", address.get("locality") if address.get("locality", "").isalpha() else None)
        if controller["kind"].startswith("corporate"):
            lexicon.add("register_organization", controller.get("name"))
        if street := re.fullmatch(r"[\d\s]*(\D+ (\w+))", address.get("address_line_1", "")):
            lexicon.add("street", street[1] if compile_word_pattern("street_word").match(street[2]) else None)
    for line in filter(is_in_training_half, _read_lines(registers / "ocds" / "dominican_republic.jsonl.gz")):
        release = json.loads(line)
        yield release["tender"].get("title", "")
        yield from (item.get("description", "") for item in release["tender"].get("items", [])[:1])
        for party in release.get("parties", []):
            is_organization = "procuringEntity" in party["roles"] or legal_form.search(party.get("name", ""))
            lexicon.add("spanish_organization", party.get("name") if is_organization else None)
    for file in sorted((registers / "icij_power_players").glob("stories_*.csv")):
        yield from (row["text"] for row in _read_rows(file, "id") if "<" not in row["text"])
    for row in _read_rows(data_directory / "rdf" / "academics.csv.gz", "nom", ";"):
        lexicon.add("french_organization", row["etablissement"], row["unite_de_recherche"])
    for row in _read_rows(data_directory / "parliament" / "senateurs.csv", "nom"):
        yield row["twitter_description"]
    for row in _read_rows(data_directory / "linkage" / "amazon_google" / "tableB.csv", "title"):
        yield row["title"]


def _read_mail_bodies(file: Path) -> Iterator[str]:
    for raw_message in re.split(r"(?m)^From .*\n", _read_lines(file).read()):
        message = email.message_from_string(raw_message)
        payload = message.get_payload(decode=True)
        if isinstance(payload, bytes) and is_in_training_half(raw_message):
            yield from (str(message.get("Subject", "")), payload.decode(errors="replace")[:4000])
