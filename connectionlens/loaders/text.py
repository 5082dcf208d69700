"""Plain text: one document of paragraphs."""

from collections.abc import Iterable, Iterator

from connectionlens.loaders.source import Source
from connectionlens.model.tree import ROOT, Field, Kind, Tree

DOCUMENT_FIELD = Field("document", "document", Kind.DOCUMENT, record=True)

# A log or a list has no blank lines. Above this length it is split at a line end.
_MAX_PARAGRAPH_LENGTH = 20_000


def load(source: Source, tree: Tree) -> None:
    document = tree.add(ROOT, tree.field(DOCUMENT_FIELD))
    field = tree.field(Field("paragraph", "paragraph", Kind.PARAGRAPH, "line ", "%s"))
    for line_number, text in split_paragraphs(source.lines()):
        tree.add(document, field, text, line_number)
        tree.checkpoint()


def split_paragraphs(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield each paragraph with the number of its first line."""
    buffered_lines: list[str] = []
    start = size = 0
    for line_number, line in enumerate(lines, 1):
        if not (blank := line.isspace()):
            start = start if buffered_lines else line_number
            buffered_lines.append(line.rstrip("\r\n"))
            size += len(line)
        # A name can wrap over two lines, so prefer to split at the end of a sentence.
        if buffered_lines and (
            blank
            or (
                size > _MAX_PARAGRAPH_LENGTH
                and (buffered_lines[-1].endswith(".") or size > 2 * _MAX_PARAGRAPH_LENGTH)
            )
        ):
            yield start, "\n".join(buffered_lines)
            buffered_lines, size = [], 0
    if buffered_lines:
        yield start, "\n".join(buffered_lines)
