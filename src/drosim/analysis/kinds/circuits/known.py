"""Reads a known circuit's file. docs/reference/validation.md has its keys."""

import itertools
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from drosim.analysis.keys import Locator
from drosim.analysis.kinds.circuits.expressions import check_syntax
from drosim.base import limits
from drosim.base.errors import InputError
from drosim.experiment.parsing import readers
from drosim.experiment.sources import Request, read_request
from drosim.inputs.fields import Fields, Keys

_KEYS = (
    "format", "name", "known", "source", "fitted", "needs", "download", "experiment", "cross",
    "cases", "readouts", "values", "measured", "passes",
)  # fmt: skip
READOUT_KEYS = ("neurons", "measure", "start", "stop", "by_cell")
_PHOTOGRAPH = "photograph"  # as a light's source, it stands for Matplotlib's sample portrait


@dataclass(frozen=True, eq=False)
class KnownCircuit:
    name: str
    known: str
    source: str
    fitted: list[str]  # the profiles that were made to pass it
    needs: list[str]  # selectors
    download: str | None
    experiment: Request
    cross: Mapping[str, list[Any]]  # each case is run at every combination of these
    cases: Mapping[str, list[Keys]]
    readouts: Mapping[str, Keys]
    values: Mapping[str, str]
    measured: str
    passes: str
    is_built_in: bool

    def requests(self, group: str, condition: Keys) -> Iterator[Request]:
        """Yields a request for each case of a group. The last key of `cross` changes fastest."""
        place = f"{self.experiment.place}, cases.{group}"
        locator = Locator(self.experiment.override(**condition), place, may_add=True)
        for case, crossed in itertools.product(
            self.cases[group], itertools.product(*self.cross.values())
        ):
            given = {**case, **dict(zip(self.cross, crossed, strict=True))}
            values = {key: _source(value) for key, value in given.items()}
            yield _seeing_as_its_profile(locator.with_keys(values))


def _seeing_as_its_profile(request: Request) -> Request:
    """Returns the request with the way into the brain that its profile gives to light."""
    if "light" not in request.keys or not (own := request.sense_defaults("light")):
        return request
    entries = readers()["light"].entries_in(request.keys["light"])
    return replace(request, keys={**request.keys, "light": [{**entry, **own} for entry in entries]})


def read_circuit(path: str | os.PathLike[str], is_built_in: bool = False) -> KnownCircuit:
    if not isinstance(path, str | os.PathLike) or not Path(path).expanduser().is_file():
        raise InputError(f"The known circuit {path} is not a file.")
    file = read_request(path)
    fields = Fields(file.keys, file.place, _KEYS)
    fields.integer("format", 1, 1, 1)

    def given(key: str, kind: type, usual: object = None) -> Any:
        if not isinstance(value := fields.get(key, usual), kind) or (usual is None and not value):
            raise fields.fault(key, f"must be {_KINDS[kind]}.")
        return value

    def table_of(key: str, kind: type, usual: object = None) -> Any:
        if not all(isinstance(value, kind) and value for value in given(key, dict, usual).values()):
            raise fields.fault(key, f"must have {_KINDS[kind]} for each name.")
        return given(key, dict, usual)

    cases = table_of("cases", list)
    if not all(isinstance(case, dict) for group in cases.values() for case in group):
        raise fields.fault("cases", "must list tables of keys, such as { drive.sugar.rate = 100 }.")
    readouts = {
        n: r if isinstance(r, dict) else {"neurons": r} for n, r in given("readouts", dict).items()
    }
    circuit = KnownCircuit(
        name=given("name", str),
        known=given("known", str),
        source=given("source", str, ""),
        fitted=given("fitted", list, []),
        needs=given("needs", list, []),
        download=given("download", str, "") or None,
        experiment=replace(file, keys=given("experiment", dict, {})),
        cross=table_of("cross", list, {}),
        cases={name: [dict(_flat(case)) for case in group] for name, group in cases.items()},
        readouts=readouts,
        values=table_of("values", str, {}),
        measured=given("measured", str),
        passes=given("passes", str),
        is_built_in=is_built_in,
    )
    count = sum(map(len, cases.values())) * math.prod(map(len, circuit.cross.values()))
    limits.refuse_above(limits.GRID_POINTS, count, "cases × crossed values", file.place)
    check_syntax(circuit.values, circuit.measured, circuit.passes, list(cases), file.place)
    return circuit


_KINDS: dict[type, str] = {str: "a text", list: "a list", dict: "a table"}


def _flat(case: Keys, before: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each value under its dotted key, since TOML makes tables of such keys."""
    for key, value in case.items():
        yield from (
            _flat(value, f"{before}{key}.") if isinstance(value, dict) else [(before + key, value)]
        )


def _source(value: object) -> Any:
    if value != _PHOTOGRAPH:
        return value
    from matplotlib.cbook import get_sample_data

    return get_sample_data("grace_hopper.jpg", asfileobj=False)
