"""Answers a keyword that a public function does not have."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import ParamSpec, TypeVar

from drosim.base.errors import WrongCallError, suggest

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


def explaining_keywords(
    elsewhere: Mapping[str, str] | None = None, more: Callable[[], Iterable[str]] = tuple
) -> Callable[[Callable[_Arguments, _Returned]], Callable[_Arguments, _Returned]]:
    """Returns a decorator that explains a keyword which the function does not take.

    `elsewhere` has advice for names that belong within another option.

    `more` gives the names that the function takes as its `**keywords`.
    """

    def decorate(function: Callable[_Arguments, _Returned]) -> Callable[_Arguments, _Returned]:
        parameters = inspect.signature(function).parameters.values()
        own = [p.name for p in parameters if p.name != "self" and p.kind != p.VAR_KEYWORD]

        @functools.wraps(function)
        def checked(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Returned:
            known = dict.fromkeys([*own, *more()])
            for name in keywords:
                if name not in known:
                    advice = (elsewhere or {}).get(name) or suggest(name, known)
                    raise WrongCallError(
                        f"{function.__name__} has no option {name}.{advice}\n"
                        f"Its options are: {', '.join(known)}."
                    )
            return function(*arguments, **keywords)

        return checked

    return decorate
