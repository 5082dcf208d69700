"""Invented files of any size in each format, with the same five values in each record."""

import json
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks import formats_containers as containers

Record = dict[str, str]
Writer = Callable[[Path, Iterable[Record]], None]

KEYS = ("id", "name", "company", "city", "fee")
#: Records per slide or chapter.
_ROWS_PER_PART = 20
_RDF = '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="urn:k:">'


def generate_records(count: int, start: int = 0) -> Iterator[Record]:
    for n in range(start, start + count):
        texts = f"P{n:08}", f"Zoé Ruiz{n % 7919}", f"Acme {n % 997} Ltd", f"Town {n % 89}", f"{n % 5003}.50"
        yield dict(zip(KEYS, texts, strict=True))


def _make_text_writer(head: str, line: Callable[[Record], str], foot: str = "") -> Writer:
    def write(path: Path, rows: Iterable[Record]) -> None:
        with path.open("w", encoding="utf-8") as file:
            file.write(head)
            file.writelines(map(line, rows))
            file.write(foot)

    return write


def _format_fields(template: str, row: Record) -> str:
    return "".join(template.format(key, text, row["id"]) for key, text in row.items())


def _format_sentence(row: Record) -> str:
    return "In file {id}, {name} of {city} was paid {fee} by {company}.".format_map(row)


def _write_xlsx(path: Path, rows: Iterable[Record]) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(KEYS)
    for row in rows:
        sheet.append(list(row.values()))
    book.save(path)


def _write_docx(path: Path, rows: Iterable[Record]) -> None:
    import docx

    document = docx.Document()
    end = document.add_paragraph()
    for row in rows:
        end.insert_paragraph_before(_format_sentence(row))
    document.save(str(path))


def _write_pdf(path: Path, rows: Iterable[Record]) -> None:
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(path))
    for number, row in enumerate(rows):
        canvas.drawString(72, 780 - 14 * (number % 50), _format_sentence(row))
        if number % 50 == 49:
            canvas.showPage()
    canvas.save()


def _write_sqlite(path: Path, rows: Iterable[Record]) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE fees ({', '.join(KEYS)})")
        database.executemany(f"INSERT INTO fees VALUES (:{', :'.join(KEYS)})", rows)


def _iter_batches(rows: Iterable[Record], size: int) -> Iterator[list[Record]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, size)), [])


def _join_sentences(rows: Iterable[Record], template: str = "{}\n\n") -> str:
    return "".join(template.format(_format_sentence(row)) for row in rows)


def _make_bytes_writer(build: Callable[[Iterable[Record]], bytes]) -> Writer:
    return lambda path, rows: path.write_bytes(build(rows))


def _write_parquet(path: Path, rows: Iterable[Record]) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(rows)), path)


def _write_pptx(path: Path, rows: Iterable[Record]) -> None:
    import pptx

    presentation = pptx.Presentation()
    for batch in _iter_batches(rows, _ROWS_PER_PART):
        slide = presentation.slides.add_slide(presentation.slide_layouts[1])
        slide.placeholders[1].text = _join_sentences(batch, "{}\n")
    presentation.save(str(path))


def _build_members(rows: Iterable[Record]) -> dict[str, bytes]:
    batches = _iter_batches(rows, 50 * _ROWS_PER_PART)
    return {f"{index}.txt": _join_sentences(batch).encode() for index, batch in enumerate(batches)}


def _write_7z(path: Path, rows: Iterable[Record]) -> None:
    import libarchive

    with libarchive.file_writer(str(path), "7zip", options="compression-level=1") as archive:
        for name, content in _build_members(rows).items():
            archive.add_file_from_memory(name, len(content), content)


def _build_odp(rows: Iterable[Record]) -> bytes:
    slide = "<draw:page><draw:frame><draw:text-box>{}</draw:text-box></draw:frame></draw:page>"
    texts = (_join_sentences(batch, "<text:p>{}</text:p>") for batch in _iter_batches(rows, _ROWS_PER_PART))
    return containers.build_opendocument("presentation", "".join(map(slide.format, texts)))


def _build_emlx(rows: Iterable[Record]) -> bytes:
    message = f"From: a@a.example\nSubject: Fees\n\n{_join_sentences(rows)}".encode()
    return b'%d\n%s<?xml version="1.0"?><plist/>' % (len(message), message)


def _make_libreoffice_writer(input_suffix: str) -> Writer:
    """Return a writer that converts the sample with `input_suffix`, for a format that only LibreOffice writes."""

    def write(path: Path, rows: Iterable[Record]) -> None:
        with tempfile.TemporaryDirectory() as directory:
            input_path = Path(directory) / f"{path.stem}.{input_suffix}"
            SAMPLES[input_suffix].write(input_path, rows)
            options = f"-env:UserInstallation={Path(directory).as_uri()}", "--convert-to", path.suffix[1:]
            subprocess.run(
                ["soffice", *options, "--outdir", path.parent, input_path], check=True, capture_output=True
            )

    return write


class SampleFormat(NamedTuple):
    #: Records in a file of the usual size.
    record_count: int
    write: Writer


SAMPLES = {
    "xml": SampleFormat(
        20_000,
        _make_text_writer(
            "<all>", lambda row: f"<fee>{_format_fields('<{0}>{1}</{0}>', row)}</fee>\n", "</all>"
        ),
    ),
    "json": SampleFormat(20_000, _make_text_writer("[", lambda row: f"{json.dumps(row)},\n", "{}]")),
    "jsonl": SampleFormat(20_000, _make_text_writer("", lambda row: f"{json.dumps(row)}\n")),
    "csv": SampleFormat(
        20_000, _make_text_writer(",".join(KEYS) + "\n", lambda row: ",".join(row.values()) + "\n")
    ),
    "txt": SampleFormat(100_000, _make_text_writer("", lambda row: f"{_format_sentence(row)}\n\n")),
    "nt": SampleFormat(
        20_000, _make_text_writer("", lambda row: _format_fields('<urn:{2}> <urn:k:{0}> "{1}" .\n', row))
    ),
    "ttl": SampleFormat(
        20_000,
        _make_text_writer(
            "PREFIX : <urn:k:>\n", lambda row: f":{row['id']}" + _format_fields(' :{0} "{1}";', row) + ".\n"
        ),
    ),
    "rdf": SampleFormat(
        20_000,
        _make_text_writer(
            _RDF,
            lambda row: f'<Fee r:about="urn:{row["id"]}">{_format_fields("<{0}>{1}</{0}>", row)}</Fee>\n',
            "</r:RDF>",
        ),
    ),
    "nbib": SampleFormat(
        20_000,
        _make_text_writer(
            "", "PMID- 1{id}\nTI  - {fee}\nFAU - {name}\nAD  - {company}\nPL  - {city}\n\n".format_map
        ),
    ),
    "sqlite": SampleFormat(20_000, _write_sqlite),
    "mbox": SampleFormat(
        2_000,
        _make_text_writer(
            "",
            lambda row: (
                f"From a Thu Mar  4 10:00:00 2021\nFrom: a@a.example\nSubject: {row['id']}\n\n"
                f"{_format_sentence(row)}\n\n"
            ),
        ),
    ),
    "html": SampleFormat(
        2_000, _make_text_writer("<html><body>", lambda row: f"<p>{_format_sentence(row)}</p>\n")
    ),
    "xlsx": SampleFormat(3_000, _write_xlsx),
    "docx": SampleFormat(2_000, _write_docx),
    "pdf": SampleFormat(2_000, _write_pdf),
    "yaml": SampleFormat(
        5_000, _make_text_writer("", lambda row: "-\n" + _format_fields("  {0}: {1}\n", row))
    ),
    "parquet": SampleFormat(50_000, _write_parquet),
    "vcf": SampleFormat(
        1_000,
        _make_text_writer(
            "", "BEGIN:VCARD\nUID:{id}\nFN:{name}\nORG:{company}\nNOTE:{city} {fee}\nEND:VCARD\n".format_map
        ),
    ),
    "rtf": SampleFormat(
        1_000,
        _make_text_writer(
            "{\\rtf1\\ansi ", lambda row: _format_sentence(row).replace("é", "\\'e9") + "\\par\n", "}"
        ),
    ),
    "odt": SampleFormat(
        2_000,
        _make_bytes_writer(
            lambda rows: containers.build_opendocument("text", _join_sentences(rows, "<text:p>{}</text:p>"))
        ),
    ),
    "odp": SampleFormat(1_000, _make_bytes_writer(_build_odp)),
    "pptx": SampleFormat(1_000, _write_pptx),
    "epub": SampleFormat(
        2_000,
        _make_bytes_writer(
            lambda rows: containers.build_epub(
                [_join_sentences(batch, "<p>{}</p>") for batch in _iter_batches(rows, 10 * _ROWS_PER_PART)]
            )
        ),
    ),
    "mht": SampleFormat(
        2_000,
        _make_text_writer(
            "From: <Saved by Blink>\nContent-Type: multipart/related; boundary=b\n\n--b\nContent-Type: text/html\n\n",
            lambda row: f"<p>{_format_sentence(row)}</p>\n",
            "--b--\n",
        ),
    ),
    "emlx": SampleFormat(2_000, _make_bytes_writer(_build_emlx)),
    "msg": SampleFormat(
        2_000,
        _make_bytes_writer(
            lambda rows: containers.build_compound_file(
                containers.build_msg_storage({0x1000: _join_sentences(rows)})
            )
        ),
    ),
    "tnef": SampleFormat(
        20_000, _make_bytes_writer(lambda rows: containers.build_tnef("Fees", "", _build_members(rows)))
    ),
    "7z": SampleFormat(50_000, _write_7z),
    "rar": SampleFormat(50_000, _make_bytes_writer(lambda rows: containers.build_rar(_build_members(rows)))),
}
if shutil.which("soffice"):
    SAMPLES["doc"] = SampleFormat(1_000, _make_libreoffice_writer("rtf"))
    SAMPLES["ppt"] = SampleFormat(400, _make_libreoffice_writer("pptx"))
