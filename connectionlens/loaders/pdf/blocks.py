"""The content blocks of a page, as the worker sends them."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple


class BlockKind(StrEnum):
    PARAGRAPH = "paragraph"
    TABLE = "table"
    HEADER = "header"
    FOOTER = "footer"
    ANNOTATION = "annotation"
    LINK = "link"
    #: A paragraph that OCR found in a picture among the text.
    PICTURE = "picture"


class Block(NamedTuple):
    kind: BlockKind
    text: str = ""
    #: The cells of a table.
    rows: Sequence[Sequence[str]] = ()
    #: Whether a table starts its page and has the columns of the table that ends the previous page.
    is_continuation: bool = False
