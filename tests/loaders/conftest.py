import io
from pathlib import Path
from typing import NamedTuple

import pytest
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from connectionlens import loaders
from connectionlens.model.tree import Field, InputFile, Tree

#: It has Latin, Cyrillic, Hebrew and Arabic glyphs.
FONT_PATH = f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf"


class Node(NamedTuple):
    parent: int
    field: Field
    text: str | None
    location: str


class ParsedFile:
    """A parsed file, with locations as the database formats them."""

    def __init__(self, path, encoding=None):
        self.nodes, self.links, self.batches = [], [], 0
        tree = Tree(self._collect_batch)
        self.format = loaders.parse_file(InputFile(str(path), path), tree, encoding)
        tree.flush()
        self.problems, self.encoding = tree.problems, tree.encoding

    def _collect_batch(self, tree, batch):
        self.batches += 1
        self.links += batch.links
        for parent, number, position, text in zip(
            batch.parents, batch.fields, batch.positions, batch.texts, strict=True
        ):
            field = tree.fields[number]
            step = field.step + (field.counter.replace("%s", str(position)) if position >= 0 else "")
            assert text is None or (text and b"\0" not in (text + field.path + step).encode())
            self.nodes.append(
                Node(parent, field, text, (self.nodes[parent].location if self.nodes else "") + step)
            )

    @property
    def texts(self):
        return [node.text for node in self.nodes if node.text is not None]

    @property
    def text_by_location(self):
        return {node.location: node.text for node in self.nodes if node.text is not None}

    @property
    def fields(self):
        return [(node.field.path, node.text) for node in self.nodes if node.text is not None]


@pytest.fixture(scope="session")
def write_file(tmp_path_factory):
    """A function that writes text or bytes to a named file in a new directory."""

    def write(name, content):
        path = tmp_path_factory.mktemp("file") / name
        path.write_bytes(content.encode(errors="surrogatepass") if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def load_file(write_file):
    """A function that parses a path, or content under a file name."""

    def read(name, content=None, encoding=None):
        return ParsedFile(name if isinstance(name, Path) else write_file(name, content), encoding)

    return read


@pytest.fixture(scope="session")
def render_text():
    """A function that returns a Pillow image of some lines of text."""

    def render(*lines):
        image = Image.new("L", (1400, 40 + 50 * len(lines)), "white")
        font = ImageFont.truetype(FONT_PATH, 32)
        ImageDraw.Draw(image).multiline_text((30, 20), "\n".join(lines), font=font, spacing=16)
        return image

    return render


@pytest.fixture(scope="session")
def render_png(render_text):
    def render(*lines):
        render_text(*lines).save(buffer := io.BytesIO(), "PNG")
        return buffer.getvalue()

    return render
