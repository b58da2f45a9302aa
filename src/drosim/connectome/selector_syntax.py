"""Parses a selector such as `sugar and not (side:L or type:LB3*)` into a tree."""

import re
from dataclasses import dataclass
from typing import Literal, NoReturn

from drosim.base import limits
from drosim.base.errors import InputError, shown


@dataclass(frozen=True)
class Term:
    column: str | None  # None for a bare word
    values: tuple[str, ...]


@dataclass(frozen=True)
class Operation:
    operator: Literal["and", "or", "not"]
    operands: tuple["Node", ...]


Node = Term | Operation

_KEYWORD = re.compile(r"(and|or|not)(?=[\s(\"']|$)", re.IGNORECASE)
_COLUMN = re.compile(r"""(?:([^\s():,"']+)|"([^"]+)"):\s*""")
# Brackets and apostrophes inside a word belong to it, as in DNp01(GF)_R and KCa'b'.
_VALUE = re.compile(r""""([^"]*)"|'([^']*)'|([^\s(),"'](?:[^\s(),"]|\([^\s()"]*\))*)""")
_COMMA = re.compile(r"\s*,\s*")
_SPACE = re.compile(r"\s*")
_OPEN, _CLOSE = re.compile(r"\("), re.compile(r"\)")


def parse_selector(text: str) -> Node:
    """`not` binds tightest, then `and`, then `or`."""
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
            if not self._take(_CLOSE):
                self._fail("a closing bracket")
            return inner
        if _KEYWORD.match(self._text, self._at):
            self._fail("a name")
        column = self._take(_COLUMN)
        values = [self._value()]
        while self._take(_COMMA):
            values.append(self._value())
        return Term((column[1] or column[2]) if column else None, tuple(values))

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
