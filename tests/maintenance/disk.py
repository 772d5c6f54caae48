"""Looks at a store's files as someone would who has the disk."""

import os
import re
import struct
from contextlib import suppress
from pathlib import Path

import lz4.block
from clickhouse_connect.driver.compression import _zstd_decompress

# A compressed block of ClickHouse begins with its method, its size with these nine bytes, and its size when unpacked.
_BLOCK = re.compile(rb"[\x82\x90](?=...\x00...\x00)", re.DOTALL)
_LZ4 = 0x82


def paths_in(folder):
    """Return all that lies in *folder*. Unlike `rglob`, this passes over a part that is merged away meanwhile."""
    return [Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files]


def contents_of(folder):
    """Return each file's name, bytes and unpacked blocks, by its path in *folder*."""
    contents = {}
    for path in paths_in(folder):
        with suppress(FileNotFoundError):  # merged away
            data = path.read_bytes() if path.is_file() else b""
            contents[path.relative_to(folder)] = b"\n".join((path.name.encode(), data, *_unpacked(data)))
    return contents


def files_with(texts, folder):
    """Return the files that hold a text, or one of several, in their name, their bytes, or a compressed block."""
    wanted = [text.encode() for text in ([texts] if isinstance(texts, str) else texts)]
    return [path for path, held in contents_of(folder).items() if any(text in held for text in wanted)]


def _unpacked(data):
    for header in _BLOCK.finditer(data):
        method, size, unpacked_size = struct.unpack("<BII", data[header.start() : header.start() + 9])
        block = data[header.start() + 9 : header.start() + size]
        with suppress(Exception):  # bytes that only look like a header
            yield lz4.block.decompress(block, unpacked_size) if method == _LZ4 else _zstd_decompress(block)
