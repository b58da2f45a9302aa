"""Neuron IDs as users bring them. They have up to 19 digits, so a float may have damaged them."""

import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from drosim.base import limits
from drosim.base.arrays import Longs, Mask
from drosim.base.errors import InputError, shown

# In order of preference: beside a root ID, a plain `id` numbers something else.
ID_COLUMNS = (
    "pt_root_id", "root_id", "bodyId", "id", "flywire_id", "flyid", "neuron_id", "body", "skid",
    "skeleton_id", "segment_id", "cell_id", "ids", "bodyIds", "root_ids",
)  # fmt: skip
ROUNDED_ADVICE = (
    "The lost digits cannot be recovered, and a rounded ID may be another neuron's. Export the IDs "
    "again as text or 64-bit integers; in a spreadsheet, format the column as text before pasting."
)
NOT_AN_ID = f"is not an ID, which is a whole number from 0 to {limits.ID}."
ROUNDED = f"has been through a float or a spreadsheet, which rounds long IDs.\n{ROUNDED_ADVICE}"

# A leading apostrophe and ="..." are how people keep a spreadsheet from rounding.
_DIGITS = re.compile(r"""(?:'|=")?\+?([0-9]{1,19})['"]?""")
# Not three zeros after up to three digits, which may be a thousands separator.
_WHOLE_FLOAT = re.compile(r"(?![0-9]{1,3}[.,]000$)[0-9]+[.,]0+")
_SCIENTIFIC = re.compile(r"[0-9]+([.,][0-9]+)?[eE]\+?[0-9]{1,3}")
_SPREADSHEET_ROUNDS_FROM = 10**11  # below this it shows every digit
_SPREADSHEET_DIGITS = 15


def exact_below(dtype: np.dtype[Any]) -> int:
    """Returns the first whole number that a float of this type may hold in place of another."""
    return int(2 ** (np.finfo(dtype).nmant + 1))


def parse_id(value: object) -> int:
    """Raises a ValueError whose text goes on from the value: "is not an ID..."."""
    if isinstance(value, str):
        text = value.strip()
        if digits := _DIGITS.fullmatch(text):
            value = int(digits[1])
        elif _WHOLE_FLOAT.fullmatch(text):
            value = float(text.replace(",", "."))
        elif _SCIENTIFIC.fullmatch(text):  # as R writes a round number: 1e+05, or 12e3
            value = float(text.replace(",", "."))
            if value >= _SPREADSHEET_ROUNDS_FROM:
                raise ValueError(ROUNDED)
    if isinstance(value, float | np.floating) and value.is_integer():
        if value >= exact_below(np.asarray(value).dtype):
            raise ValueError(ROUNDED)
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise ValueError(NOT_AN_ID)
    if not 0 <= int(value) <= limits.ID:
        raise ValueError(NOT_AN_ID)
    return int(value)


def is_list(value: object) -> bool:
    flat = getattr(value, "ndim", 1) > 0
    return flat and isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def parse_ids(values: Any, place: str) -> Longs:
    """Parses a list of IDs, or one by itself."""
    if isinstance(values, list) and all(type(v) is str and len(v) < 19 for v in values):
        digits = "".join(values)
        if digits.isascii() and digits.isdecimal() and all(values):  # as a result stores them
            return np.array(values, np.int64)
    ids = []
    for value in values if is_list(values) else [values]:
        try:
            ids.append(parse_id(value))
        except ValueError as problem:
            raise InputError(f"{place}: {shown(value)} {problem}") from None
    return np.array(ids, np.int64)


def could_be_rounded(ids: Longs) -> Mask:
    """Returns which IDs are long, and end as a spreadsheet, a float64, or a printed float64 would
    leave them.
    """
    survives_float = ids.astype(np.float64).astype(np.uint64) == ids.astype(np.uint64)
    ends_in_zeros = ids % np.where(ids < 10**17, 10, 100) == 0
    suspect: Mask = (ids >= 10**_SPREADSHEET_DIGITS) & ends_in_zeros | (
        ids >= 2**53
    ) & survives_float
    return suspect


def look_rounded(ids: Longs) -> bool:
    """Returns whether too many of these distinct IDs have rounded endings for it to be chance."""
    long = ids[ids >= 10**_SPREADSHEET_DIGITS]
    chance = np.where(long < 10**17, 0.6, 0.02)  # that a true ID of this length ends so
    return bool(could_be_rounded(long).all() and np.log10(chance).sum() < -5)
