"""The format registry, and format detection."""

import importlib
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from connectionlens.loaders import charsets, limits, ole
from connectionlens.loaders.archives import ZIP_SIGNATURE, detect_office_format
from connectionlens.loaders.csv import is_table
from connectionlens.loaders.source import Source
from connectionlens.model.errors import InputError
from connectionlens.model.tree import Tree


class Format(NamedTuple):
    name: str
    #: `module.function`, which takes a `Source` and a `Tree`.
    loader: str
    suffixes: str
    #: Regular expression for the start of a file, after any byte-order mark and whitespace.
    signature: bytes = b"(?!)"
    #: `module.function`, which takes a `Source` and returns a `Layout`, if the format can be a table.
    table: str = ""
    #: Whether its tables have names. `table` then also takes the name, which is empty for the only table.
    named_tables: bool = False


_XML_PROLOG = rb"(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>\s*)*+"
_COMMENT_LINES = rb"(?:#[^\n]*\n\s*)*+"
_RDF_TERM = rb"(?:<[a-z][\w+.-]*:[^\s<>]*>|_:\S+)"
_MAIL_HEADER = rb"(?:[!-9;-~]+:[^\n]*\n(?:[ \t][^\n]*\n)*+)"
_MAIL_SIGNATURE = rb"(?=%s*?From:[^:]*@)%s*?(?i:Message-ID|Received|MIME-Version|Date|Subject):" % (
    _MAIL_HEADER,
    _MAIL_HEADER,
)
#: The separator line of an mbox (with a sender, a date or neither), followed by the start of a header.
MBOX_SEPARATOR = (
    rb"From (?:(?:-|\S+@\S+|MAILER-DAEMON)?[ \r]*|(?=[^\n]*\d:\d\d)(?=\S+@|[^\n]*[ -]\d{4})[^\n]*)"
    rb"\n>?[A-Za-z][!-9;-~]*:"
)

SQLITE_SIGNATURE = b"SQLite format 3"

# The first signature that matches wins. Zip and OLE containers are identified by their parts instead.
FORMATS = (
    Format("pdf", "pdf.loader.load_pdf", ".pdf", rb"(?:[^%<{]{0,1000}\n)?%PDF-\d"),
    Format("sqlite", "sqlite.load", ".sqlite .sqlite3 .db", SQLITE_SIGNATURE, "sqlite.read_layout", True),
    Format(
        "access", "access.load", ".mdb .accdb", rb"\x01Standard (?:Jet|ACE) DB", "access.read_layout", True
    ),
    Format("parquet", "parquet.load", ".parquet", rb"PAR1[\x15\x19]|PARE[^ -~]", "parquet.read_layout"),
    Format(
        "spreadsheet",
        "sheets.workbook.load",
        ".xlsx .xlsm .xlsb .xls .ods",
        table="sheets.workbook.read_layout",
        named_tables=True,
    ),
    Format("docx", "docx.load", ".docx .docm"),
    Format("pptx", "pptx.load", ".pptx .pptm .ppsx"),
    Format("doc", "legacy_office.load_doc", ".doc"),
    Format("ppt", "legacy_office.load_ppt", ".ppt .pps"),
    Format("ole", "legacy_office.load_embedded_object", ""),
    Format("odt", "opendocument.load", ".odt"),
    Format("odp", "opendocument.load", ".odp .odg"),
    Format("epub", "epub.load", ".epub"),
    Format("rtf", "rtf.load", ".rtf", rb"\{\\rtf"),
    Format("msg", "mail.msg.load", ".msg"),
    Format("pst", "mail.pst.load", ".pst .ost", rb"!BDN.{0,4}S[MO]"),
    Format("tnef", "mail.tnef.load", ".tnef", rb"\x78\x9f\x3e\x22"),
    Format("vcard", "vcard.load", ".vcf .vcard", rb"(?i:BEGIN:VCARD)"),
    Format(
        "image",
        "pdf.loader.load_image",
        ".png .jpg .jpeg .tif .tiff .gif .webp .bmp",
        rb"\x89PNG|\xff\xd8\xff|(?:II|MM)\*[^ -~]|GIF8[79]a|RIFF.{1,4}WEBP",
    ),
    Format(
        "ntriples",
        "rdf.load_lines",
        ".nt .ntriples",
        _COMMENT_LINES + rb"%s ?%s[^\n;]*\.[ \r]*\n" % (_RDF_TERM, _RDF_TERM),
    ),
    Format("nquads", "rdf.load_lines", ".nq .nquads"),
    Format(
        "turtle",
        "rdf.load_turtle",
        ".ttl .n3",
        _COMMENT_LINES + rb"(?:@prefix\s|@base\s|(?i:prefix)\s+\S*:\s*<|%s\s+%s)" % (_RDF_TERM, _RDF_TERM),
    ),
    Format("trig", "rdf.load_turtle", ".trig"),
    Format("rdfxml", "rdf.load_xml", ".rdf .owl", _XML_PROLOG + rb"<(?:[\w.-]+:)?RDF[\s>]"),
    Format(
        "html",
        "html.load",
        ".html .htm .xhtml",
        rb"(?i:<!DOCTYPE\s+html|%s<(?:html|head|meta|table|div|p|h1)[\s>])" % _XML_PROLOG,
        "html.read_layout",
    ),
    Format("xml", "xml.load", ".xml .nxml", rb"<\?xml|<!--|<!DOCTYPE|<[A-Za-z_][\w:.-]*[\s/>]"),
    Format("jsonld", "rdf.load_json", ".jsonld", rb'(?:\[\s*)?\{(?:[^{}]*,)?\s*"@context"'),
    Format(
        "jsonl",
        "json.load_lines",
        ".jsonl .ndjson",
        rb"\{[^\n]*\}[ \r]*\n\s*\{",
        "json.read_lines_layout",
    ),
    Format("json", "json.load", ".json .geojson", rb'\{\s*["}]|\[\s*[-\d"{\[\]tfn]', "json.read_layout"),
    Format("medline", "medline.load", ".nbib .medline", rb"PMID- ?\d"),
    Format("mbox", "mail.mime.load_mbox", ".mbox", MBOX_SEPARATOR),
    Format("emlx", "mail.mime.load_emlx", ".emlx", rb"\d+ *\r?\n" + _MAIL_SIGNATURE),
    Format(
        "mht",
        "mail.mime.load_web_archive",
        ".mht .mhtml",
        rb"From: <Saved by |(?i:MIME-Version:[^\n]*\n(?:X-[^\n]*\n)*Content-Type: multipart/related)(?!.*\nFrom:)",
    ),
    Format("eml", "mail.mime.load_eml", ".eml", _MAIL_SIGNATURE),
    Format("yaml", "yaml.load", ".yaml .yml", rb"%YAML ", "yaml.read_layout"),
    Format("csv", "csv.load", ".csv .tsv .tab .psv", table="csv.read_layout"),
    Format("text", "text.load", ".txt .text .md .log", table="csv.read_layout"),
)
FORMAT_BY_NAME = {format.name: format for format in FORMATS}
_FORMAT_NAME_BY_SUFFIX = {suffix: format.name for format in FORMATS for suffix in format.suffixes.split()}
_SIGNATURE_PATTERN = re.compile(
    b"|".join(b"(?P<%s>%s)" % (f.name.encode(), f.signature) for f in FORMATS), re.S
)
# A file of the key's format can match the signatures in the value, so its suffix takes precedence.
_AMBIGUOUS_SIGNATURES = {
    "turtle": {"ntriples", "xml", "json"},
    "trig": {"ntriples", "turtle", "xml", "json"},
    "nquads": {"ntriples", "turtle", "xml"},
    "ntriples": {"turtle", "xml"},
    "rdfxml": {"xml"},
    "jsonld": {"json"},
    "yaml": {"json", "jsonl", "jsonld", "eml"},
    "mht": {"eml"},
    "eml": {"mht"},
}
# The format to try when a file matches the key's signature and then fails to parse.
_FALLBACK_FORMATS = {"rdfxml": "xml", "jsonld": "json"}
_FORMATS_ALLOWING_EMPTY = ("", "text", "ntriples", "nquads", "turtle", "trig")
_UNSTRUCTURED_FORMATS = ("", "text", "csv")
# These suffixes are often given to text that is in another format, so without a signature they mean nothing.
_FORMATS_NEEDING_SIGNATURE = ("xml", "html", "json", "spreadsheet", "doc", "rtf", "msg", "vcard")
# Control characters are valid in their literals, or they are binary formats whose signature is optional.
_FORMATS_ALLOWING_BINARY = ("pdf", "image", "parquet", "ntriples", "nquads", "turtle", "trig")
_LEADING_BOM_AND_WHITESPACE = re.compile(rb"\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)*\s*")
_INDENTED_JSON = re.compile(rb"[\[{ \r]*\n|\[[^\n]*,[ \r]*\n")
# Prose and tables can match most signatures by accident, but not these.
_UNAMBIGUOUS_MARKUP = re.compile(rb'<\?xml|\{\s*"|\[\s*\{')
_TEXT_BYTES = bytes(range(32, 256)) + b"\t\n\r\f\x1b"


def import_loader(name: str) -> Callable[..., Any]:
    """Import and return the function `module.function` that a row of `FORMATS` names."""
    module, function = name.rsplit(".", 1)
    loader: Callable[..., Any] = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    return loader


def detect_formats(source: Source) -> list[Format]:
    """Return the candidate formats in order. The content's signature takes precedence over the suffix."""
    if source.head.startswith(ZIP_SIGNATURE):
        return [FORMAT_BY_NAME[detect_office_format(source)]]
    if source.head.startswith(ole.OLE_SIGNATURE):
        return [FORMAT_BY_NAME[ole.detect_format(source)]]
    suffix_format = _FORMAT_NAME_BY_SUFFIX.get(source.suffix, "")
    if not source.head and suffix_format not in _FORMATS_ALLOWING_EMPTY:
        raise InputError("file is empty")
    start = source.head[:16384].replace(b"\0", b"")  # UTF-16 then reads as ASCII does.
    start = _LEADING_BOM_AND_WHITESPACE.sub(b"", start)
    if (match := _SIGNATURE_PATTERN.match(start)) and match.lastgroup:
        names = _rank_formats(match.lastgroup, suffix_format, start)
    elif _is_binary(source) and suffix_format not in _FORMATS_ALLOWING_BINARY:
        raise InputError("unsupported binary format; extract it, or convert it to PDF, CSV or text")
    elif suffix_format not in (*_UNSTRUCTURED_FORMATS, *_FORMATS_NEEDING_SIGNATURE):
        names = [suffix_format]
    else:
        is_delimited = suffix_format != "csv" and is_table(start.decode("latin-1"))
        is_plain_text = suffix_format in ("", "doc", "rtf", "msg")
        names = ["csv" if is_delimited else "text" if is_plain_text else suffix_format]
    return [FORMAT_BY_NAME[name] for name in dict.fromkeys(names) if name]


def _rank_formats(signature_format: str, suffix_format: str, start: bytes) -> list[str]:
    if signature_format in _AMBIGUOUS_SIGNATURES.get(suffix_format, ()):
        return [suffix_format, signature_format]
    if {signature_format, suffix_format} == {"xml", "html"}:
        if re.search(rb"(?i)<html", start):
            return ["html"]
        return ["xml"] if start.startswith(b"<?xml") else [suffix_format, signature_format]
    if (
        suffix_format == "jsonl"
        and signature_format in ("json", "jsonld")
        and not _INDENTED_JSON.match(start)
    ):
        return [suffix_format]
    if (
        suffix_format in _UNSTRUCTURED_FORMATS
        and signature_format in ("xml", "json", "turtle")
        and not _UNAMBIGUOUS_MARKUP.match(start)
    ):
        return [signature_format, suffix_format or "text"]
    return [signature_format, _FALLBACK_FORMATS.get(signature_format, "")]


def _is_binary(source: Source) -> bool:
    if charsets.get_bom_encoding(source.head) or re.match(r"(?i)utf.?(?:16|32)", source.encoding or ""):
        return False
    start = source.head[:4096]
    return len(start.translate(None, _TEXT_BYTES)) > 8 + len(start) // 20


def load_source(source: Source, tree: Tree) -> str:
    """Parse `source` into `tree` and return the name of its format."""
    formats = detect_formats(source)
    batch, size, errors = tree.batch, len(tree.batch.parents), []
    for format in formats:
        try:
            import_loader(format.loader)(source, tree)
        except RecursionError as error:
            raise limits.make_depth_error("in the document") from error
        except InputError as error:
            errors.append(error)
            if format is formats[-1] or tree.batch is not batch:
                raise errors[0] from None
            del batch.parents[size:], batch.fields[size:], batch.positions[size:], batch.texts[size:]
            source.clear_warnings()
        else:
            break
    return format.name
