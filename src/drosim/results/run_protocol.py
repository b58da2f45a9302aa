"""What was done in a stored run, to which cells and when. It needs no connectome."""

import functools
from collections.abc import Callable

import numpy as np

from drosim.base.arrays import Floats, Ints, Longs, Mask, find_sorted, marking
from drosim.base.errors import InputError
from drosim.base.folders import check_if_stored
from drosim.base.units import parse_time, to_steps
from drosim.experiment.profile_limits import Use
from drosim.experiment.sources import Request
from drosim.experiment.stimulated import needing_no_input, stimulated_by, thresholds_of
from drosim.experiment.stored import ExperimentRecord, entries_of
from drosim.inputs.body import BodyKeys
from drosim.inputs.cells import OwnValues, by_neuron
from drosim.inputs.current import Current
from drosim.inputs.decoder import Command
from drosim.inputs.drive import Drive
from drosim.inputs.entry import Cells
from drosim.inputs.fields import Keys
from drosim.inputs.plasticity import Plasticity
from drosim.inputs.probes import Probes
from drosim.inputs.rest import Rest
from drosim.inputs.rewiring import Rewiring
from drosim.inputs.section import Section
from drosim.inputs.silence import Silencing
from drosim.models.parameters import Parameters
from drosim.results.setting import BodySetting, Setting
from drosim.results.timeline import Timeline


class RunProtocol:
    """The one reader of a run's stored experiment. The masks are by neuron."""

    def __init__(self, record: ExperimentRecord, ids: Longs, request: Request) -> None:
        """`request` repeats the run, and so has its tables."""
        self._record = record
        self._ids = ids
        self._request = request
        self.parameters = Parameters(**record["model"])
        self.size = len(ids)
        self.dt = self.parameters.dt
        self.steps = to_steps(parse_time(record["duration"], "duration"), self.dt)
        self.traced_ids: list[str] = entries_of(record, Probes)[0].get("voltage", [])
        self.learns = bool(entries_of(record, Plasticity))
        self.holds = any("method" in entry for entry in entries_of(record, Silencing))
        self.has_body = "body" in record
        measured = (parse_time(rest["measured_for"], "rest") for rest in entries_of(record, Rest))
        self.rest_seconds = next((ms / 1000 for ms in measured), None)  # None unless it is at rest

    @functools.cached_property
    def traced(self) -> Ints:
        return self._indices({"neurons": self.traced_ids})

    @functools.cached_property
    def simulated(self) -> Mask:
        part = entries_of(self._record, Rewiring)[0].get("only")
        if part is None:
            return np.ones(self.size, bool)
        return marking(self.size, self._indices({"neurons": part}))

    @functools.cached_property
    def graded(self) -> Mask:
        return self.simulated & (by_neuron(self.size, "graded", 0, self._own_values) > 0)

    @functools.cached_property
    def driven(self) -> Mask:
        return self.simulated & self._named_in(Drive)

    @functools.cached_property
    def silenced(self) -> Mask:
        return self._named_in(Silencing)

    @functools.cached_property
    def stimulated(self) -> Mask:
        drives, currents = (
            [
                (self._indices(entry), entry.get(str(section.level_key)))
                for entry in entries_of(self._record, section)
            ]
            for section in (Drive, Current)
        )
        threshold_mv = thresholds_of(self.size, self.parameters, self._own_values)
        return self.simulated & stimulated_by(self.size, drives, currents, threshold_mv)

    @functools.cached_property
    def needs_no_input(self) -> Mask:
        return self.simulated & needing_no_input(self.size, self.parameters, self._own_values)

    @functools.cached_property
    def timeline(self) -> Timeline:
        return Timeline(self._record, self._table_named)

    @property
    def uses(self) -> list[Use]:
        drives = [entry for entry in entries_of(self._record, Drive) if entry.get("rate") != 0]
        return [Use(self._indices(entry), entry.get("sense")) for entry in drives]

    @property
    def commands(self) -> list[Command]:
        """The commands of its body's decoder. Their smoothing is not needed afterwards."""
        return [
            Command(
                keys["does"],
                Cells(self._indices(keys), keys.get("neurons_selector")),
                keys["gain"],
                0,
            )
            for body in entries_of(self._record, BodyKeys)
            for keys in body["decoder"]
        ]

    def setting(self, has_target: Callable[[], bool]) -> Setting:
        bodies = entries_of(self._record, BodyKeys)
        body = BodySetting(bodies[0]["walk"], self.commands, has_target) if bodies else None
        return Setting(self.parameters, self.steps, lambda: self.timeline, body, self.rest_seconds)

    def require_traced_ids(self) -> list[str]:
        if not self.traced_ids:
            raise InputError('This run recorded no voltage. Ask with record={"voltage": SELECTOR}.')
        return self.traced_ids

    @functools.cached_property
    def _own_values(self) -> list[tuple[Ints, Keys]]:
        return [(self._indices(entry), entry) for entry in entries_of(self._record, OwnValues)]

    def _table_named(self, section: type[Section], number: int) -> Floats:
        table: Floats | str = self._request.keys[section.name][number]["table"]
        if not isinstance(table, str):
            return table
        check_if_stored(path := self._request.folder / table)
        values: Floats = np.load(path, "r", allow_pickle=False)
        return values

    def _indices(self, entry: Keys) -> Ints:
        return find_sorted(self._ids, np.array(entry["neurons"], np.int64))[0]

    def _named_in(self, section: type[Section]) -> Mask:
        named = np.zeros(self.size, bool)
        for entry in entries_of(self._record, section):
            named[self._indices(entry)] = True
        return named
