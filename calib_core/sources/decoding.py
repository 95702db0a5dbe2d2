"""A file's bytes, unzipped and as text."""

import gzip
import io
import logging
import zlib
from typing import NamedTuple

from calib_core.errors import InputError

from .limits import MOST_BYTES, check_size

GZIP = b"\x1f\x8b"
SAVE_AS = "Save the table as CSV, xlsx, xls or ods."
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


def unzipped(data: bytes) -> bytes:
    """The content of a gzip file. Any other file is its own content."""
    if not data.startswith(GZIP):
        return data
    content = bytearray()
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while len(content) <= MOST_BYTES and (piece := stream.read(1 << 24)):
                content += piece
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged: {error}.") from error
    check_size(len(content))
    return bytes(content)
