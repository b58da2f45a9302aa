"""Parses a selector such as `sugar and not (side:L or type:LB3*)` into a tree."""

import re
from dataclasses import dataclass
from typing import Literal, NoReturn

from drosim.base import limits
from drosim.base.errors import InputError, shown
from drosim.connectome.naming.papers import SPACED_NAMES


@dataclass(frozen=True)
class Term:
    column: str | None  # None for a bare word
    values: tuple[str, ...]


@dataclass(frozen=True)
class Operation:
    operator: Literal["and", "or", "not"]
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class Comparison:
    column: str
    operator: str
    number: str
    text: str


@dataclass(frozen=True)
class Partners:
    is_upstream: bool
    operand: "Node"
    least: int  # synapses with all of the operand's neurons together


Node = Term | Operation | Comparison | Partners

_KEYWORD = re.compile(r"(and|or|not)(?=[\s(\"']|$)", re.IGNORECASE)
_COLUMN = re.compile(r"""(?:([^\s():,"']+)|"([^"]+)"):\s*""")
# Brackets and apostrophes inside a word belong to it, as in DNp01(GF)_R and KCa'b'.
_WORD = r"""[^\s(),"'](?:[^\s(),"]|\([^\s()"]*\))*"""
# A name that papers write with a space needs no quotes.
_SPACED = rf"(?i:{'|'.join(map(re.escape, SPACED_NAMES))})(?:{_WORD})?"
_VALUE = re.compile(rf""""([^"]*)"|'([^']*)'|({_SPACED}|{_WORD})""")
_COMPARISON = re.compile(
    r"""(?:([^\s():,"'<>=!]+)|"([^"]+)")\s*([<>=!]=|[<>=])\s*"""
    r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)(?=[\s)]|,\s*min\b|$)"
)
_PARTNERS = re.compile(r"(up|down)stream(?:\s*(\()|\s+of(?=[\s(]))", re.IGNORECASE)
_LEAST = re.compile(r"\s*,\s*min\s*=\s*(\d{1,9})\s*")
_COMMA = re.compile(r"\s*,(?!\s*min\s*=\s*\d+\s*\))\s*")
_SPACE = re.compile(r"\s*")
_OPEN = re.compile(r"\(")
_CLOSE = re.compile(r"\)")


def parse_selector(text: str) -> Node:
    """Parses a selector into a tree. `not` binds tightest, then `and`, then `or`."""
    return _Parser(text).whole()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    def whole(self) -> Node:
        node = self._chain("or", 0)
        if self._at < len(self._text):
            self._fail("`and`, `or` or the end")
        return node

    def _chain(self, operator: Literal["and", "or"], depth: int) -> Node:
        operands: list[Node] = []
        while not operands or self._take_keyword(operator):
            operands.append(self._chain("and", depth) if operator == "or" else self._operand(depth))
        return Operation(operator, tuple(operands)) if operands[1:] else operands[0]

    def _operand(self, depth: int) -> Node:
        if depth > limits.SELECTOR_DEPTH:
            raise InputError(f"it is nested deeper than the limit of {limits.SELECTOR_DEPTH}.")
        if self._take_keyword("not"):
            return Operation("not", (self._operand(depth + 1),))
        if self._take(_OPEN):
            inner = self._chain("or", depth + 1)
            self._close()
            return inner
        if comparison := self._take(_COMPARISON):
            return Comparison(comparison[1] or comparison[2], *comparison.group(3, 4, 0))
        if partners := self._take(_PARTNERS):
            is_upstream = partners[1].lower() == "up"
            if not partners[2]:
                return Partners(is_upstream, self._operand(depth + 1), 1)
            inner = self._chain("or", depth + 1)
            least = self._take(_LEAST)
            self._close()
            return Partners(is_upstream, inner, max(1, int(least[1])) if least else 1)
        if _KEYWORD.match(self._text, self._at):
            self._fail("a name")
        column = self._take(_COLUMN)
        values = [self._value()]
        while self._take(_COMMA):
            values.append(self._value())
        return Term((column[1] or column[2]) if column else None, tuple(values))

    def _close(self) -> None:
        if not self._take(_CLOSE):
            self._fail("a closing bracket")

    def _value(self) -> str:
        value = self._take(_VALUE)
        if not value:
            self._fail("a name")
        return value[1] or value[2] or value[3] or ""

    def _take_keyword(self, word: str) -> bool:
        self._take(_SPACE)
        keyword = _KEYWORD.match(self._text, self._at)
        return bool(keyword and keyword[1].lower() == word and self._take(_KEYWORD))

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, self._at)
        if match:
            self._at = match.end()
        return match

    def _fail(self, expected: str) -> NoReturn:
        rest = self._text[self._at :]
        found = f"at character {self._at + 1}, before {shown(rest)}" if rest else "at its end"
        raise InputError(
            f"expected {expected} {found}.\n"
            'Join names with and, or and not, and quote odd ones: subclass:"labellar bristle".'
        )
