"""Bytes of a user's file into text."""

import charset_normalizer

from drosim.base.errors import InputError

# What editors and spreadsheets write, in order of preference.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "utf_16_le", "utf_16_be"]


def decode(data: bytes, source: str) -> tuple[str, str]:
    """The text without any byte-order mark, and the name of its encoding."""
    # No threshold: tables of numbers and odd names look like noise to a judge of prose.
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=100.0)
    for encoding in _ENCODINGS:
        for reading in readings:
            if encoding in reading.could_be_from_charset and "\0" not in (text := str(reading)):
                return text.lstrip("\ufeff"), encoding
    raise InputError(
        f"{source} is not text, nor a kind of table that drosim reads. Save it as CSV."
    )
