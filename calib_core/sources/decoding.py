"""A file's bytes, unzipped and as text."""

import gzip
import io
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from calib_core.errors import InputError

from .limits import check_size

GZIP = b"\x1f\x8b"
SAVE_AS = "Save the table as CSV, xlsx or Parquet."
# A gzip file that holds more than this is measured before any of it is kept.
KEPT_UNMEASURED = 1 << 28
ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "windows-1252")

# It would print that characters were replaced, in a file that is then refused.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class Decoded(NamedTuple):
    """The bytes were `byte_order_mark + text.encode(encoding)`."""

    text: str
    encoding: str
    byte_order_mark: bytes


def decode(content: bytes) -> Decoded:
    from bs4.dammit import UnicodeDammit

    read = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = read.unicode_markup or "", read.original_encoding or ""
    if text and (read.contains_replacement_characters or encoding not in ENCODINGS or "\0" in text):
        raise InputError(f"This is not text in UTF-8, UTF-16 (with a byte-order mark) or Windows-1252. {SAVE_AS}")
    return Decoded(text, encoding, content[: len(content) - len(read.markup)])


@contextmanager
def _unzipping(zipped: io.BytesIO) -> Iterator[gzip.GzipFile]:
    try:
        with gzip.GzipFile(fileobj=zipped) as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged: {error}.") from error


def first_bytes(data: bytes, count: int) -> bytes:
    """The start of what `unzipped` would give."""
    if not data.startswith(GZIP):
        return data[:count]
    with _unzipping(io.BytesIO(data)) as stream:
        return stream.read(count)


def unzipped(data: bytes) -> bytes:
    """The content of a gzip file. Any other file is its own content."""
    if not data.startswith(GZIP):
        return data
    pieces, size, zipped = [], 0, io.BytesIO(data)
    with _unzipping(zipped) as stream:
        while piece := stream.read(1 << 20):
            size += len(piece)
            check_size(size)
            pieces.append(piece)
            if size > KEPT_UNMEASURED:
                pieces.clear()
                # Real tables swell by 3 to 30 times. One that goes far beyond that is judged by its rate so far.
                if size > 100 * zipped.tell():
                    check_size(size * len(data) // zipped.tell())
        if pieces:
            return b"".join(pieces)
        stream.rewind()
        return stream.read(size)
