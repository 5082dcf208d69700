"""PowerPoint presentations in Office Open XML. Each slide is a record, with its notes and comments."""

from connectionlens.loaders import ooxml
from connectionlens.loaders.archives import open_zip
from connectionlens.loaders.document import DocumentWriter
from connectionlens.loaders.docx import add_part
from connectionlens.loaders.source import Source
from connectionlens.model.errors import InputError
from connectionlens.model.tree import Tree

_MAIN_PART = "ppt/presentation.xml"
_LABEL_BY_PART_TYPE = {"notesSlide": "note", "diagramData": "diagram", "comments": "comment"}


def load(source: Source, tree: Tree) -> None:
    with open_zip(source) as package:
        parts = ooxml.get_targets(package, _MAIN_PART)
        for slide_number, slide in enumerate(
            ooxml.parse_part(package, _MAIN_PART).iterfind("{*}sldIdLst/*"), 1
        ):
            # The element has two `id` attributes; the one with a namespace is the relationship.
            if not (
                part := next((parts.get(text) for key, text in slide.items() if key.endswith("}id")), None)
            ):
                raise InputError(f"slide {slide_number} is missing from the package")
            writer = DocumentWriter.for_slide(source, tree, slide_number)
            add_part(writer, package, part, "paragraph")
            for _, kind, target in ooxml.iter_relationships(package, part):
                if kind in _LABEL_BY_PART_TYPE:
                    add_part(writer, package, target, _LABEL_BY_PART_TYPE[kind])
                if kind == "comments":
                    # Comments from before PowerPoint 2019 are plain text, not paragraphs.
                    for comment in ooxml.parse_part(package, target).iter("{*}text"):
                        writer.add_text("comment", comment.text)
        DocumentWriter.for_properties(source, tree).add_properties(ooxml.read_properties(package))
