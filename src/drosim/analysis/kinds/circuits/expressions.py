"""The formulas in a known circuit's file: Jinja's, on arrays, with a few functions."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from drosim.base.errors import InputError


def _overlaps(by_cell: object) -> Any:
    """Returns, for each two cases, the cells that fire in both over those that fire in either."""
    pairs = itertools.combinations(np.asarray(by_cell) > 0, 2)
    return np.array([(a & b).sum() / max(1, (a | b).sum()) for a, b in pairs])


FUNCTIONS: dict[str, Any] = {
    **{
        name: getattr(np, name)
        for name in ("min", "max", "mean", "median", "sum", "all", "any", "abs")
    },
    **{name: getattr(np, name) for name in ("diff", "isnan", "array", "argmax", "take")},
    "larger": np.maximum,
    "or_zero": np.nan_to_num,
    "overlaps": _overlaps,
    "fall": lambda before, after: 1 - after / np.where(before > 0, before, np.nan),
}


@functools.cache
def _environment() -> Any:
    import jinja2
    from jinja2.sandbox import SandboxedEnvironment

    class Formulas(SandboxedEnvironment):
        def is_safe_attribute(self, owner: object, name: str, value: object) -> bool:
            return name in ("T", "size") or (
                name == "format" and isinstance(owner, str)
            )  # an array can write files

        def getattr(self, owner: object, name: str) -> Any:
            return (
                self.getitem(owner, name)
                if isinstance(owner, dict)
                else super().getattr(owner, name)
            )

    environment = Formulas(undefined=jinja2.StrictUndefined)
    environment.globals = dict(FUNCTIONS)
    environment.filters["f"] = _formatted
    return environment


def _formatted(value: object, spec: str) -> str:
    """Formats a number. A small fall that rounds to 0 is shown without its sign."""
    return re.sub(r"^-(?=[0.%]+$)", "", format(value, spec))


def check_syntax(
    values: Mapping[str, str], measured: str, passes: str, groups: list[str], place: str
) -> None:
    from jinja2.meta import find_undeclared_variables

    known = {*groups, "cases"}
    formulas = (*values.items(), ("passes", passes))
    for name, text in (
        *((name, f"{{{{ {text} }}}}") for name, text in formulas),
        ("measured", measured),
    ):
        with _explaining(place, name):
            if unknown := find_undeclared_variables(_environment().parse(text)) - known:
                raise NameError(
                    f"{min(unknown)} is not a group of cases, an earlier value or a function"
                )
        known.add(name)


def judge(
    values: Mapping[str, str], measured: str, passes: str, names: dict[str, Any], place: str
) -> tuple[str, bool]:
    environment = _environment()
    names = dict(names)
    for name, text in (*values.items(), ("passes", f"all({passes})")):
        with _explaining(place, name), np.errstate(all="ignore"):
            names[name] = environment.compile_expression(text, undefined_to_none=False)(**names)
    with _explaining(place, "measured"), np.errstate(all="ignore"):
        return " ".join(environment.from_string(measured).render(names).split()), bool(
            names["passes"]
        )


@contextlib.contextmanager
def _explaining(place: str, name: str) -> Iterator[None]:
    from jinja2 import TemplateError

    try:
        yield
    except RecursionError:
        raise InputError(
            f"{place}: the formula {name} calls itself, or nests too deeply."
        ) from None
    except (TemplateError, ArithmeticError, LookupError, NameError, TypeError, ValueError) as error:
        raise InputError(f"{place}: the formula {name} cannot be worked out: {error}.") from None
