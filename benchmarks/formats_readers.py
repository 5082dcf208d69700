"""Reference readers: the values that other libraries find in a file, and those that a graph lacks."""

import csv
import email
import email.policy
import gzip
import io
import json
import re
import unicodedata
from html.parser import HTMLParser
from xml.etree import ElementTree

import docx
import openpyxl
import rdflib
from pdfminer.high_level import extract_text


def _read_xml(content):
    for element in ElementTree.fromstring(content).iter():
        yield from (element.text, element.tail, *element.attrib.values())


def _read_json(content):
    def walk(value):
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                yield from walk(item)
        else:
            yield json.dumps(value) if isinstance(value, bool) else value

    return walk(json.loads(content, parse_int=str, parse_float=str))


def _read_csv(content):
    text = content.decode("utf-8-sig")
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=text.partition("\n")[0].count))
    next(rows)
    return (cell for row in rows for cell in row)


def _read_rdf(content, syntax):
    before, rdflib.NORMALIZE_LITERALS = rdflib.NORMALIZE_LITERALS, False
    graph = rdflib.Graph().parse(data=content, format=syntax)
    rdflib.NORMALIZE_LITERALS = before
    return (
        str(term)
        for subject, _, target in graph
        for term in (subject, target)
        if not isinstance(term, rdflib.BNode)
    )


def _read_html(content):
    texts = []

    class Reader(HTMLParser):
        def handle_data(self, data):
            if self.cdata_elem not in ("script", "style"):
                texts.append(data)

        def handle_starttag(self, tag, attributes):
            texts.extend(
                text for name, text in attributes if (tag, name) == ("a", "href") and text.startswith("http")
            )

    Reader().feed(content.decode())
    return texts


def _read_pdf(content):
    """Return words, since two libraries never agree on lines. `(cid:12)` is a glyph that pdfminer cannot map."""
    text = re.sub(r"\(cid:\d+\)", " ", extract_text(io.BytesIO(content)))
    return re.findall(r"[^\W\d]{3,}|\d+", unicodedata.normalize("NFKC", text))


def _read_docx(content):
    document = docx.Document(io.BytesIO(content))
    cells = [cell for table in document.tables for row in table.rows for cell in row.cells]
    return (paragraph.text for container in (document, *cells) for paragraph in container.paragraphs)


def _read_xlsx(content):
    for sheet in openpyxl.load_workbook(io.BytesIO(content), data_only=True):
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.value is not None):
            percent = cell.data_type == "n" and cell.number_format.endswith("%")
            yield (
                f"{cell.value * 100:.10g}"[:8]
                if percent
                else f"{cell.value:.15g}"
                if cell.data_type == "n"
                else str(cell.value)
            )


def _read_eml(content):
    message = email.message_from_bytes(content, policy=email.policy.default)
    lines = [line.lstrip("> \t") for line in message.get_body().get_content().splitlines()]
    return [*(item for _, text in message.raw_items() for item in text.split(",")), *lines]


READERS = {
    "xml": _read_xml,
    "json": _read_json,
    "jsonl": lambda content: _read_json(b"[%s]" % b",".join(content.splitlines())),
    "csv": _read_csv,
    "turtle": lambda content: _read_rdf(content, "turtle"),
    "ntriples": lambda content: _read_rdf(content, "nt"),
    "rdfxml": lambda content: _read_rdf(content, "xml"),
    "html": _read_html,
    "pdf": _read_pdf,
    "docx": _read_docx,
    "spreadsheet": _read_xlsx,
    "eml": _read_eml,
    "medline": lambda content: re.split(r"(?m)^[A-Z][A-Z ]{3}- ", content.decode()),
    "text": lambda content: content.decode("utf-8-sig").splitlines(),
}


def read_decompressed(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def find_missing_values(path, format, texts):
    """Return the count of distinct values in a file, and those in none of `texts`, ignoring whitespace."""
    normalize = (lambda text: unicodedata.normalize("NFKC", text)) if format == "pdf" else str
    values = {"".join(value.split()) for value in READERS[format](read_decompressed(path)) if value} - {""}
    stored = {"".join(normalize(text).split()) for text in set(texts)}
    concatenated = "\n".join(stored)
    return len(values), sorted(value for value in values - stored if value not in concatenated)
