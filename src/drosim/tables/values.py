"""Turns a column into IDs or numbers, or names the first cell that is neither."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drosim.base.arrays import Doubles, Longs
from drosim.base.ids import NOT_AN_ID, ROUNDED, exact_below, parse_id
from drosim.tables.table import Column, is_text

NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"


# What programs write for a value that was not measured.
MISSING = ("na", "n/a", "#n/a", "nan", "null")
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"
_AMBIGUOUS = "could have decimals or thousands. Write numbers without thousands separators."


def is_missing(cell: object) -> bool:
    return cell is None or str(cell).casefold() in MISSING


def number_in(text: str) -> int | float | None:
    """Returns the number in one cell, or None. Raises ValueError if it is unclear."""
    if not re.fullmatch(NUMBER, text := text.replace("\u2212", "-")):
        return None
    if text.lstrip("+-").isdecimal():
        return int(text)
    if re.match(_GROUPED.format(mark=","), text):
        raise ValueError(_AMBIGUOUS)
    value = float(text.replace(",", "."))
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def to_numbers_or_nan(column: Column) -> Doubles:
    """Returns finite values, and NaN for each that was not measured."""
    is_given = np.asarray(column.values.is_valid())
    if is_text(column.values):
        is_word = pc.is_in(pc.utf8_lower(column.values), pa.array(MISSING, column.values.type))
        is_given = is_given & ~np.asarray(is_word)
    numbers = np.full(len(is_given), np.nan)
    if is_given.any():
        given = replace(column, values=column.values.filter(is_given), rows=column.rows[is_given])
        numbers[is_given] = to_numbers(given)
    return numbers


def to_ids(column: Column) -> Longs:
    values = column.values
    _refuse_any(column, values.is_null(), NOT_AN_ID)
    if pa.types.is_decimal(values.type):
        values = values.cast(pa.string())
    if is_text(values):
        return _text_ids(column, values)
    if not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        raise column.fault(0, NOT_AN_ID)
    numbers = values.to_numpy()
    if numbers.dtype.kind == "f":
        _refuse_any(column, np.isfinite(numbers) & (numbers >= exact_below(numbers.dtype)), ROUNDED)
        _refuse_any(column, np.isinf(numbers) | (numbers != np.floor(numbers)), NOT_AN_ID)
    ids: Longs = numbers.astype(np.int64, copy=False)
    _refuse_any(column, ids < 0, NOT_AN_ID)  # also catches uint64 past the limit, which wraps
    return ids


def to_numbers(column: Column) -> Doubles:
    """Converts a column to finite float64 values."""
    values = column.values
    _refuse_any(column, values.is_null(), "is not a number. Fill it in, or remove the row.")
    if is_text(values):
        values = _with_decimal_points(column)
    try:
        numbers: Doubles = values.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowException:
        raise column.fault(0, "is not a number.") from None
    _refuse_any(column, ~np.isfinite(numbers), "is not a finite number.")
    return numbers


def _refuse_any(column: Column, wrong: pa.Array, problem: str) -> None:
    if (flags := np.asarray(wrong)).any():
        raise column.fault(int(flags.argmax()), problem)


def _text_ids(column: Column, values: pa.Array) -> Longs:
    plain = pc.and_(pc.ascii_is_decimal(values), pc.less(pc.binary_length(values), 19))
    ids: Longs = pc.if_else(plain, values, "0").cast(pa.int64()).to_numpy().copy()
    odd = np.flatnonzero(~np.asarray(plain))
    for index, text in zip(odd, values.take(odd).to_pylist(), strict=True):
        try:
            ids[index] = parse_id(text)
        except ValueError as problem:
            raise column.fault(int(index), str(problem)) from None
    return ids


def _with_decimal_points(column: Column) -> pa.Array:
    values = column.values
    if pc.all(pc.ascii_is_decimal(values)).as_py():
        return values
    values = pc.replace_substring(values, "\u2212", "-")
    is_number = pc.match_substring_regex(values, f"^{NUMBER}$")
    _refuse_any(column, pc.invert(is_number), "is not a number.")
    # A mark before exactly three digits may group thousands, unless another cell shows otherwise.
    for mark in ",." if column.decimal_comma else ",":
        grouped = pc.match_substring_regex(values, _GROUPED.format(mark=mark))
        if not pc.any(pc.and_not(pc.match_substring(values, mark), grouped)).as_py():
            _refuse_any(column, grouped, _AMBIGUOUS)
    return pc.replace_substring(values, ",", ".")
