"""Bytes of a user's file into text."""

import codecs

from drosim.base.errors import InputError

# What editors and spreadsheets write.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def encoding_of(data: bytes, source: str) -> str:
    """Returns Python's name for the encoding of a whole file. Any one byte may decide that."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if not found:
        raise InputError(
            f"{source} is not text, nor a kind of table that drosim reads. Save it as CSV."
        )
    return codecs.lookup(found).name


def decode(data: bytes, source: str) -> tuple[str, str]:
    """Returns the text without any byte-order mark, and its encoding."""
    encoding = encoding_of(data, source)
    return data.decode(encoding, "replace").lstrip("\ufeff"), encoding
