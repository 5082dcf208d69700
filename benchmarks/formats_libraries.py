"""For each sample format, its library alone extracting the text, with no fields, locations or records."""

import email
import email.policy
import subprocess
import zipfile

import libarchive
import office_oxide
import olefile
import pyarrow.parquet
import pypff
import tnefparse
import vobject
import yaml
from lxml import etree
from striprtf.striprtf import rtf_to_text


def _read_package(path):
    with zipfile.ZipFile(path) as package:
        parts = [name for name in package.namelist() if name.endswith((".xml", ".xhtml"))]
        return ["".join(etree.fromstring(package.read(name)).itertext()) for name in parts]


def _read_mime(path):
    content = path.read_bytes()
    message = email.message_from_bytes(content[content.index(b"From:") :], policy=email.policy.default)
    return [part.get_payload(decode=True) for part in message.walk()]


def _read_compound_file(path):
    with olefile.OleFileIO(str(path)) as container:
        return [
            container.openstream(name).read().decode("utf-16-le", "replace") for name in container.listdir()
        ]


def _read_archive(path):
    with libarchive.file_reader(str(path)) as archive:
        return [b"".join(entry.get_blocks()).decode() for entry in archive]


def _read_office(path):
    return office_oxide.Document.open(path).plain_text()


def _read_pst(path):
    folders = [pypff.open(str(path)).root_folder]
    for folder in folders:
        folders += folder.sub_folders
    return [
        (item.subject, item.plain_text_body, item.transport_headers)
        for folder in folders
        for item in folder.sub_messages
    ]


def _read_access(path):
    tables = subprocess.check_output(["mdb-tables", "-1", path], text=True).splitlines()
    return [subprocess.check_output(["mdb-export", path, table]) for table in tables]


#: By suffix: the library's name, and a function of a path.
LIBRARIES = {
    "yaml": ("PyYAML", lambda path: yaml.load(path.read_bytes(), yaml.CSafeLoader)),
    "parquet": ("pyarrow", lambda path: pyarrow.parquet.read_table(path, use_threads=False).to_pydict()),
    "vcf": ("vobject", lambda path: list(vobject.readComponents(path.read_text()))),
    "rtf": ("striprtf", lambda path: rtf_to_text(path.read_text())),
    "odt": ("lxml", _read_package),
    "odp": ("lxml", _read_package),
    "pptx": ("lxml", _read_package),
    "epub": ("lxml", _read_package),
    "mht": ("email", _read_mime),
    "emlx": ("email", _read_mime),
    "msg": ("olefile", _read_compound_file),
    "tnef": ("tnefparse", lambda path: [item.data for item in tnefparse.TNEF(path.read_bytes()).attachments]),
    "7z": ("libarchive", _read_archive),
    "rar": ("libarchive", _read_archive),
    "doc": ("office-oxide", _read_office),
    "ppt": ("office-oxide", _read_office),
    "pst": ("libpff", _read_pst),
    "accdb": ("mdb-export", _read_access),
}
