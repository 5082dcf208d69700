"""The original bytes of each source, stored as evidence and for recovery of superseded versions."""

import hashlib
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from connectionlens.model.errors import InputError
from connectionlens.storage.copy_format import build_binary_stream
from connectionlens.storage.database import Database

_CHUNK_BYTES = 8 << 20
_SAMPLE_BYTES = 64 << 10


def encode_blob(source_id: int, file: Path, checksum: str) -> Iterator[bytes]:
    """Yield `file` as compressed `source_blob` rows. Raise `InputError` if its SHA-256 is no longer `checksum`."""
    digest = hashlib.sha256()
    try:
        with file.open("rb") as stream:
            for index, chunk in enumerate(iter(lambda: stream.read(_CHUNK_BYTES), b"")):
                digest.update(chunk)
                compressed = zlib.compress(chunk, 1 if _is_compressible(chunk) else 0)
                yield struct.pack(">hiiiii", 3, 4, source_id, 4, index, len(compressed)) + compressed
    except OSError as error:
        raise InputError(f"cannot read file: {error.strerror}") from error
    if digest.hexdigest() != checksum:
        raise InputError("the file changed during the load; load it again")


def _is_compressible(chunk: bytes) -> bool:
    sample = chunk[len(chunk) // 2 :][:_SAMPLE_BYTES]
    return len(sample) < _SAMPLE_BYTES or len(zlib.compress(sample, 1)) < 0.95 * _SAMPLE_BYTES


def write_blob_rows(db: Database, rows: bytes) -> None:
    db.copy_in("source_blob", build_binary_stream([rows]), "binary")


def iter_blob_chunks(db: Database, checksum: str) -> Iterator[bytes]:
    """Yield the decompressed chunks of the source with `checksum`."""
    source_id = db.fetch_value("SELECT id FROM source WHERE checksum = %s", [checksum])
    select_chunk = "SELECT compressed_data FROM source_blob WHERE source_id = %s AND chunk_index = %s"
    for index in db.fetch_column(
        "SELECT chunk_index FROM source_blob WHERE source_id = %s ORDER BY 1", [source_id]
    ):
        yield zlib.decompress(db.fetch_value(select_chunk, [source_id, index]))
