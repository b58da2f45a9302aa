"""A finished run, as the rest of drosim reads it. Users get it wrapped in a `Result`."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Ints, Longs, to_numpy
from drosim.base.errors import InputError, warn
from drosim.base.folders import RECORD, RELEASE
from drosim.base.units import stretch_of_run
from drosim.base.words import counted, with_paper_name
from drosim.connectome.connectome import Connectome, Selection, select_indices
from drosim.connectome.graph import Graph
from drosim.connectome.loading import same_connectome
from drosim.connectome.selectors import Selecting
from drosim.experiment.profile_limits import profile_limits
from drosim.experiment.sources import Request
from drosim.results.activity import RunActivity
from drosim.results.arrays import Spikes, TrialArrays
from drosim.results.folder_reader import ArraysInFolder
from drosim.results.readouts import NOT_SIMULATED, Measuring, Readouts, Span
from drosim.results.records import RunRecord
from drosim.results.responses import Responses
from drosim.results.run_protocol import RunProtocol
from drosim.results.storms import has_stormed
from drosim.results.timeline import Window
from drosim.results.trial_views import StoredTrial, TrialView
from drosim.results.upgrading import upgrade

if TYPE_CHECKING:
    from drosim.anatomy.places import Places

_CHECKED_READOUTS = 20  # more are a table of all types, and not cells that were asked about


class RunData:
    """A finished run.

    Its `protocol` is what was done, its `activity` what fired, and its `responses` who answered.

    Nothing here is copied, so none of it may be written to.
    """

    def __init__(
        self,
        record: RunRecord,
        neurons: pa.Table,
        arrays: TrialArrays,
        request: Request,
        fly: Connectome | None = None,
    ) -> None:
        """`request` repeats it."""
        self.record = record
        self.neurons = neurons
        self.arrays = arrays
        self.request = request
        self._fly = self._ran_on = fly
        self.experiment = record["experiment"]
        self.trials = record["trials"]
        self.steps = record["steps"]
        self.ids: Longs = to_numpy(neurons["id"])
        self.dt = self.experiment["model"]["dt"]
        self.synthetic = record["connectome"]["synthetic"]
        self.stormed = any(map(has_stormed, self.trials))
        self.protocol = RunProtocol(self.experiment, self.ids, request)
        self.activity = RunActivity(self.trial, len(self.trials), self.protocol)

    @classmethod
    def in_folder(
        cls, folder: Path, record: RunRecord, neurons: pa.Table, fly: Connectome | None = None
    ) -> "RunData":
        record = upgrade(record)
        arrays = ArraysInFolder(folder, record, to_numpy(neurons["id"]))
        request = Request(record["experiment"], str(folder / RECORD), folder.resolve())
        return cls(record, neurons, arrays, request, fly)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_fly": None, "_ran_on": None}  # the store has it

    def connectome(self, given: Connectome | str | None = None) -> Connectome:
        """Returns the connectome that it ran on, which most uses of a result do without."""
        self._fly = same_connectome(self.record["connectome"], given or self._fly, "This result")
        return self._fly

    def _graph(self) -> Graph:
        return self.connectome().graph

    @functools.cached_property
    def selecting(self) -> Selecting:
        if self._ran_on:  # which has indexed its names already
            return self._ran_on.selecting.with_names(self.experiment.get("names"))
        fly = self.record["connectome"]
        own = Selecting(
            fly["name"], self.ids, self.neurons, fly["groups"], self._graph, fly["dataset"]
        )
        return own.with_names(self.experiment.get("names"))

    def read_out(self, neurons: Selection) -> Ints:
        """Returns these neurons' indices, with a warning if the run's profile is known to be wrong
        for them.
        """
        cells = select_indices(self.selecting, neurons)
        if outside := np.count_nonzero(~self.protocol.simulated[cells]):
            warn(f"{outside:,} of these {len(cells):,} neurons {NOT_SIMULATED}")
        if profile := self.experiment.get("expanded_profile"):
            for limit in profile_limits(profile, self.selecting, self.protocol.uses, cells):
                if limit not in self.record["warnings"]:
                    warn(limit)
        return cells

    @functools.cached_property
    def places(self) -> "Places":
        from drosim.anatomy.places import places_of  # late: it imports the table readers

        return places_of(self.neurons, self.record["connectome"]["dataset"])

    def shown(self, name: str) -> str:
        """Returns a name that begins with a type, with the name that papers have for that."""
        return with_paper_name(name, self.selecting.lexicon.paper_names)

    @functools.cached_property
    def lacks_release(self) -> bool:
        """Whether it has graded cells, and was stored before their release was kept."""
        files = self.record["files"]
        return bool(files and RELEASE not in files and self.protocol.graded.any())

    @functools.cached_property
    def trajectory(self) -> pa.Table:
        if not self.protocol.has_body:
            raise InputError("This run had no body. Give it one with [body].")
        return self.arrays.trajectory()

    def path_of(self, trial: int) -> pa.Table:
        rows = len(self.trajectory) // len(self.trials)
        return self.trajectory.slice(trial * rows, rows)

    @functools.cached_property
    def responses(self) -> Responses:
        return Responses(self.neurons, self.protocol, self.activity, self.views)

    def trial(self, number: int) -> TrialView:
        if self.lacks_release:
            warn(
                "An earlier drosim did not keep the release of graded cells. Run it again for that."
            )
        return StoredTrial(
            self.protocol, self.arrays, self.trials[number], self._graph, self.path_of
        )

    def views(self) -> Iterator[TrialView]:
        return map(self.trial, range(len(self.trials)))

    def measuring(self, readouts: Readouts, span: Span, place: str) -> Measuring:
        """Returns the read-outs in this run's steps, or raises if it lacks what they need."""
        setting = self.protocol.setting(lambda: self.trajectory["distance"].null_count == 0)
        readouts.check(setting, self.protocol.graded)
        if len(readouts) <= _CHECKED_READOUTS:
            for remark in readouts.outside_of(self.protocol.simulated):
                warn(remark)
        if lacking := len(np.setdiff1d(readouts.traced, self.protocol.traced)):
            raise InputError(
                f"{place}: the run recorded no voltage in {counted(lacking, 'neuron')} of these. "
                'Ask with record={"voltage": SELECTOR}.'
            )
        return Measuring(readouts, span, setting, place)

    def spike_blocks(self, trial: int) -> Iterator[Spikes]:
        # To the last possible step, so that `verify` sees a spike that cannot be.
        return self.arrays.spikes(trial, 0, np.iinfo(np.int32).max)

    def counts(self, trials: Iterable[int]) -> Longs:
        """Returns the spikes of each neuron in these trials."""
        counts = np.zeros(len(self.ids), np.int64)
        for trial in trials:
            for _, neuron in self.spike_blocks(trial):
                np.add.at(counts, neuron[neuron >= 0], 1)
        return counts

    def stretch(self, start: str | None, stop: str | None, place: str) -> Window:
        return stretch_of_run(start, stop, self.steps, self.dt, place)


def decoder_cells(run: RunData) -> dict[str, Ints]:
    """Returns the cells of each command by name; those that turn the body, for each side."""
    groups: dict[str, Ints] = {}
    for command in run.protocol.commands:
        cells = np.unique(command.cells.indices)
        name = run.shown((command.cells.selector or "cells").removeprefix("type:"))
        sides = np.array(run.neurons["side"].take(cells).to_pylist(), object)
        parts = (
            {f" {s}": cells[sides == s] for s in "LR"} if command.does == "turn" else {"": cells}
        )
        groups |= {f"{name}{side}: {command.does}": own for side, own in parts.items() if len(own)}
    return groups
