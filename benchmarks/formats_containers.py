"""Minimal writers of container formats that no Python library writes, for benchmarks and tests."""

import io
import struct
import zipfile
import zlib

_SECTOR_SIZE, _MINI_SECTOR_SIZE, _MINI_STREAM_CUTOFF = 512, 64, 4096
_FREE, _END_OF_CHAIN, _FAT_SECTOR = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD
_HEADER_FAT_SLOTS = 109


def build_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_opendocument(document_type, body, styles="", parts=None):
    """Return an OpenDocument package. `document_type` is `text`, `presentation` or `spreadsheet`."""
    prefixes = {name: name for name in ("office", "text", "table", "style")} | {"draw": "drawing"}
    namespaces = " ".join(
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in prefixes.items()
    )
    content = (
        f'<office:document-content {namespaces} xmlns:xlink="http://www.w3.org/1999/xlink">'
        f"<office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{document_type}>{body}</office:{document_type}></office:body></office:document-content>"
    )
    mimetype = f"application/vnd.oasis.opendocument.{document_type}"
    return build_zip(
        {"mimetype": mimetype, "META-INF/manifest.xml": "<manifest/>", "content.xml": content} | (parts or {})
    )


def build_epub(chapters):
    items = "".join(f'<item id="c{index}" href="c%20{index}.xhtml"/>' for index in range(len(chapters)))
    spine = "".join(f'<itemref idref="c{index}"/>' for index in range(len(chapters)))
    return build_zip(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="book/a.opf"/></container>',
            "book/a.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
            **{
                f"book/c {index}.xhtml": f"<html><body>{body}</body></html>"
                for index, body in enumerate(chapters)
            },
        }
    )


def build_rar(members, is_encrypted=False):
    """Return a RAR 4 archive of uncompressed members. `is_encrypted` only sets their flag."""

    def build_block(block_type, flags, data):
        block = struct.pack("<BHH", block_type, flags, len(data) + 7) + data
        return struct.pack("<H", zlib.crc32(block) & 0xFFFF) + block

    blocks = [b"Rar!\x1a\x07\x00", build_block(0x73, 0, bytes(6))]
    for name, content in members.items():
        size = len(content)
        header = struct.pack(
            "<IIBIIBBHI", size, size, 3, zlib.crc32(content), 0, 20, 0x30, len(name), 0o100644
        )
        blocks += [build_block(0x74, 0x8000 | 4 * is_encrypted, header + name.encode()), content]
    return b"".join([*blocks, build_block(0x7B, 0, b"")])


def build_tnef(subject, body, attachments):
    def build_attribute(level, attribute_id, data):
        return (
            struct.pack("<BII", level, attribute_id, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)
        )

    attributes = [
        build_attribute(1, 0x69007, struct.pack("<II", 1252, 0)),
        build_attribute(1, 0x18004, subject.encode() + b"\0"),
        build_attribute(1, 0x2800C, body.encode() + b"\0"),
    ]
    for name, content in attachments.items():
        pairs = (0x69002, bytes(14)), (0x18010, name.encode() + b"\0"), (0x6800F, content)
        attributes += [build_attribute(2, *pair) for pair in pairs]
    return b"".join([struct.pack("<IH", 0x223E9F78, 1), *attributes])


def build_msg_storage(properties, recipients=(), attachments=(), header_size=32):
    """Return the streams of an Outlook item. A property is text, bytes, an integer or an embedded storage."""
    storage = {"__properties_version1.0": bytes(header_size)}
    for key, item in properties.items():
        if isinstance(item, int):
            storage["__properties_version1.0"] += struct.pack("<HHIQ", 3, key, 0, item)
        else:
            value_type = {str: "001F", bytes: "0102", dict: "000D"}[type(item)]
            storage[f"__substg1.0_{key:04X}{value_type}"] = (
                item.encode("utf-16-le") if isinstance(item, str) else item
            )
    for prefix, children in ("recip", recipients), ("attach", attachments):
        for index, child in enumerate(children):
            storage[f"__{prefix}_version1.0_#{index:08X}"] = build_msg_storage(child, header_size=8)
    return storage


def build_compound_file(root):
    """Return an OLE compound file of at most 7 MB. `root` maps names to bytes (streams) or dicts (storages)."""
    sectors, mini_sectors, table, mini_table, entries = bytearray(), bytearray(), [], [], []

    def allocate(data, target, allocation_table, sector_size):
        start, count = len(allocation_table), -(-len(data) // sector_size)
        allocation_table += [*range(start + 1, start + count), _END_OF_CHAIN][:count]
        target += bytes(data).ljust(count * sector_size, b"\0")
        return start if data else _END_OF_CHAIN

    def add_entries(items):
        """Add siblings as a balanced tree, and return the index of its root."""
        if not items:
            return _FREE
        middle, index = len(items) // 2, len(entries)
        name, content = items[middle]
        entries.append(None)
        if isinstance(content, dict):
            fields = 1, add_entries(sorted(content.items())), 0, 0
        elif len(content) < _MINI_STREAM_CUTOFF:
            fields = 2, _FREE, allocate(content, mini_sectors, mini_table, _MINI_SECTOR_SIZE), len(content)
        else:
            fields = 2, _FREE, allocate(content, sectors, table, _SECTOR_SIZE), len(content)
        entries[index] = name, add_entries(items[:middle]), add_entries(items[middle + 1 :]), *fields
        return index

    def pack_table(indices, slot_count):
        return struct.pack(f"<{slot_count}I", *indices, *[_FREE] * (slot_count - len(indices)))

    add_entries([("Root Entry", root)])
    mini_stream_start = allocate(mini_sectors, sectors, table, _SECTOR_SIZE)
    entries[0] = "Root Entry", _FREE, _FREE, 5, entries[0][4], mini_stream_start, len(mini_sectors)
    mini_table_sectors = -(-len(mini_table) // 128)
    mini_table_start = allocate(
        pack_table(mini_table, 128 * mini_table_sectors), sectors, table, _SECTOR_SIZE
    )
    directory = b"".join(
        struct.pack(
            "<64sHBB3I36xIQ",
            name.encode("utf-16-le"),
            2 * len(name) + 2,
            kind,
            1,
            left,
            right,
            child,
            start,
            size,
        )
        for name, left, right, kind, child, start, size in entries
    )
    directory_start = allocate(directory, sectors, table, _SECTOR_SIZE)
    table_sectors = range(len(table), len(table) + -(-len(table) // 127))
    header = struct.pack(
        "<8s16x5H10x8I",
        *(bytes.fromhex("d0cf11e0a1b11ae1"), 0x3E, 3, 0xFFFE, 9, 6, len(table_sectors), directory_start, 0),
        *(_MINI_STREAM_CUTOFF, mini_table_start, mini_table_sectors, _END_OF_CHAIN, 0),
    )
    allocation_table = pack_table(table + [_FAT_SECTOR] * len(table_sectors), 128 * len(table_sectors))
    return header + pack_table(table_sectors, _HEADER_FAT_SLOTS) + sectors + allocation_table
