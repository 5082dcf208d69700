"""EPUB books. Each document of the spine is a record."""

import posixpath
from urllib.parse import unquote

from connectionlens.loaders import html, ooxml
from connectionlens.loaders.archives import open_zip
from connectionlens.loaders.document import DocumentWriter
from connectionlens.loaders.source import Source
from connectionlens.loaders.xml_parser import get_local_name
from connectionlens.model.errors import InputError
from connectionlens.model.tree import Field, Kind, Tree

_CHAPTER_FIELD = Field("chapter", "chapter", Kind.PAGE, "chapter ", "%s", record=True)
_ENCRYPTION_PART = "META-INF/encryption.xml"
_PROPERTY_NAMES = ("title", "creator", "contributor", "publisher", "subject", "description")


def load(source: Source, tree: Tree) -> None:
    with open_zip(source) as package:
        root_file = ooxml.parse_part(package, "META-INF/container.xml").find(".//{*}rootfile")
        manifest_part = ooxml.get_attribute(root_file, "full-path")
        manifest = ooxml.parse_part(package, manifest_part)
        parts = {
            item.get("id"): posixpath.normpath(
                posixpath.join(posixpath.dirname(manifest_part), unquote(item.get("href", "")))
            )
            for item in manifest.iter("{*}item")
        }
        chapters = [parts.get(item.get("idref"), "") for item in manifest.iter("{*}itemref")]
        if _ENCRYPTION_PART in package.NameToInfo and any(
            unquote(reference.get("URI", "")) in chapters
            for reference in ooxml.parse_part(package, _ENCRYPTION_PART).iter("{*}CipherReference")
        ):
            raise InputError("book is encrypted with DRM")
        for chapter_number, part in enumerate(chapters, 1):
            writer = DocumentWriter(source, tree, _CHAPTER_FIELD, chapter_number)
            try:
                chapter = source.create_child(part, ooxml.read_part(package, part))
                page = html.parse_page(html.decode_page(chapter))
                html.add_page(tree, writer.node, page, ", ")
                source.report_child_warnings(chapter, f"chapter {chapter_number}: ")
                for image_path in page.xpath("//img/@src"):
                    image_part = posixpath.normpath(
                        posixpath.join(posixpath.dirname(part), unquote(image_path))
                    )
                    if image_part in package.NameToInfo:
                        writer.add_picture(image_part, ooxml.read_part(package, image_part))
            except InputError as error:
                source.report(f"chapter {chapter_number}: {error}")
        writer = DocumentWriter.for_properties(source, tree)
        for entry in manifest.iterfind("{*}metadata/*"):
            if (name := get_local_name(entry)) in _PROPERTY_NAMES:
                writer.add_properties({name: entry.text})
