"""A screen's candidates under one condition: the runs that they need, and their effects."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.analysis.kinds.screen.pairs import Pairs
from drosim.analysis.statistics import (
    PairedSums,
    are_copies,
    effect_columns,
    paired_test,
    share_with_a_value,
)
from drosim.analysis.tasks import Measurement, Run, Setup
from drosim.analysis.trial_table import TrialTable
from drosim.backends.choice import MOST_LANES
from drosim.base import limits
from drosim.base.arrays import Arrays, Doubles, Longs, Mask, Row
from drosim.connectome.groups import Groups
from drosim.inputs.cells import OwnValues, by_neuron
from drosim.inputs.gap import Gap
from drosim.results.storms import has_stormed

_NEVER = np.iinfo(np.int32).max
_UNKNOWN_WITHOUT_TRIALS = ("effect", "ci_low", "ci_high", "ratio", "rate")


class Arm:
    """Every candidate at one point of the grid, and at one rate if they are activated.

    A screen may have millions of runs, so they are rows of arrays and not objects.
    """

    def __init__(
        self,
        candidates: Groups,
        setup: Setup,
        point: Row,
        rate: float | None,
        control: list[Measurement],
        neurons: int,
        chosen: Mask | None = None,
    ) -> None:
        """`chosen` are the candidates to simulate, if not all."""
        self.setup = setup
        self.rate = rate
        self.labels = point if rate is None else {**point, "activation_rate": rate}
        self._candidates = candidates
        self._control = control
        # A hold changes a voltage without a spike, and a cell may first fire after the trial.
        acts_unseen = (
            setup.holds and len(setup.readouts.traced)
        ) or setup.readouts.need_storm_tests
        if rate is None and setup.experiment.model.shortcuts.skipping_silent and not acts_unseen:
            self._candidate, self._trial, self._same_until = self._silencings(neurons)
        else:
            shape = len(candidates), len(control)
            self._candidate, self._trial = np.indices(shape, np.int32).reshape(2, -1)
            self._same_until = np.zeros(len(self._trial), np.int32)
        self._is_left_out = np.zeros(len(candidates), bool)
        if chosen is not None:
            kept = chosen[self._candidate]
            self._is_left_out[self._candidate[~kept]] = True
            self._candidate = self._candidate[kept]
            self._trial = self._trial[kept]
            self._same_until = self._same_until[kept]
        keys = self._candidate.astype(np.int64) * len(control) + self._trial
        self._by_key = np.argsort(keys)
        self._keys = keys[self._by_key]
        self._done = np.zeros(len(keys), bool)
        self._table = TrialTable(len(keys), len(setup.readouts))

    def __len__(self) -> int:
        return len(self._done)

    @property
    def undone(self) -> int:
        return len(self) - int(np.count_nonzero(self._done))

    def undone_runs(self) -> Iterator[list[Run]]:
        """Yields the runs that are still to do, in groups that stay together: an activation's
        trials are tested for storms in turn.
        """
        share, size = (
            (max(1, len(self)), 1) if self.rate is None else (len(self._control), MOST_LANES)
        )
        for first in range(0, len(self), share):
            rows = first + np.flatnonzero(~self._done[first : first + share])
            for at in range(0, len(rows), size):
                yield [self._run(row) for row in rows[at : at + size].tolist()]

    def keep(self, candidate: int, measured: Measurement) -> bool:
        """Keeps a run's measurement, and returns False if that run is done or is not its own."""
        key = candidate * len(self._control) + measured["trial"] - self.setup.first_trial
        place = np.searchsorted(self._keys, key)
        if place == len(self._keys) or self._keys[place] != key:  # from another shortlist
            return False
        row = self._by_key[place]
        is_new = not self._done[row]
        self._done[row] = True
        self._table.put(row, measured)
        return is_new

    def effects(self, pairs: Pairs | None = None) -> Arrays:
        """Returns the columns of its part of the table, and `copies`."""
        candidates = self._candidates
        readouts = self.setup.readouts
        trials = len(self._control)
        control = TrialTable.of(self._control)
        tested = np.bincount(self._candidate, minlength=len(candidates)) > 0
        # A trial that was not simulated, or not tested, is taken to storm if the control's did.
        was_storm = np.array([has_stormed(measured) for measured in self._control])
        is_storm = self._table.stormed(presumed=control.stormed_by_test()[self._trial])
        changes = is_storm.astype(np.int64) - was_storm[self._trial]
        storms = was_storm.sum() + np.bincount(self._candidate, changes, len(candidates))
        copies = self._copies(control)
        parts = []
        for index, (name, cells) in enumerate(zip(readouts.names, readouts.groups, strict=True)):
            before = control.counts[:, index]
            divisor = self.setup.measuring.divisors[index]
            one_spike = self.setup.measuring.one_spike[index]
            whose, when, differences = self._differences(index, before, tested)
            sums = PairedSums.zeros(len(candidates), trials)
            sums.add_differences(whose, differences)
            test = paired_test(sums, one_spike, tested, copies)
            typical, shares = self._typical(index, before, sums, tested)
            parts.append(
                {
                    "candidate": np.array(candidates.names, object),
                    "readout": np.full(len(candidates), name, object),
                    **effect_columns(test, *typical, divisor),
                    **shares,
                    "stormed": (storms > 0) | was_storm.any(),
                    "storm_trials": storms.astype(np.int64),
                    "control_storm_trials": np.full(len(candidates), was_storm.sum()),
                    "n_neurons": candidates.sizes,
                    "tested": tested,
                    "in_readout": candidates.overlap(cells),
                    "copies": copies & tested,
                }
            )
            for column in _UNKNOWN_WITHOUT_TRIALS:
                parts[-1][column][self._is_left_out] = np.nan
            if pairs:
                from scipy.sparse import csr_array

                by_trial = csr_array((differences, (whose, when)), (len(candidates), trials))
                parts[-1] |= pairs.interactions(by_trial, divisor, tested, copies, one_spike)
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def trials(self) -> pa.Table:
        """Returns a row for each simulated trial and read-out: the control's, then each
        candidate's.
        """
        control = TrialTable.of(self._control).to_arrow(self.setup)
        changed = self._table.to_arrow(self.setup, self._by_key)
        whose = np.repeat(self._candidate[self._by_key], len(self.setup.readouts))
        names = pa.array(self._candidates.names, pa.string()).take(whose)
        return pa.concat_tables(
            [
                control.add_column(0, "candidate", pa.nulls(len(control), pa.string())),
                changed.add_column(0, "candidate", names),
            ]
        )

    def _differences(
        self, index: int, before: Doubles, tested: Mask
    ) -> tuple[Longs, Longs, Doubles]:
        """Returns candidates, trials and their changes in a read-out. Others have not changed."""
        if not self.setup.readouts.measures[index].may_be_missing:
            changes = self._table.counts[:, index] - before[self._trial]
            return self._candidate, self._trial, changes
        # A trial without a value is missing from the test, also where it is the control's.
        whose, when = np.nonzero(np.broadcast_to(tested[:, np.newaxis], (len(tested), len(before))))
        return whose, when, (self._all_trials(index, before, tested) - before).ravel()

    def _typical(
        self, index: int, before: Doubles, sums: PairedSums, tested: Mask
    ) -> tuple[tuple[Doubles, Doubles], dict[str, Doubles]]:
        """Returns the typical raw values without and with each candidate, and columns of shares."""
        measure = self.setup.readouts.measures[index]
        size = len(tested)
        usual = np.full(size, measure.typical(before))
        shares = {
            name: np.full(size, share_with_a_value(before)) for name in ("share", "control_share")
        }
        if measure.may_be_missing:
            changed = usual.copy()
            after = self._all_trials(index, before, tested)
            changed[tested] = measure.typical(after)
            shares["share"][tested] = share_with_a_value(after)
        else:
            changed = (before.sum() + sums.difference) / len(before)
        return (usual, changed), shares if self.setup.readouts.may_be_missing else {}

    def _all_trials(self, index: int, before: Doubles, tested: Mask) -> Doubles:
        """Returns raw values by tested candidate and trial; the control's where none was run."""
        after = np.tile(before, (int(tested.sum()), 1))
        after[(np.cumsum(tested) - 1)[self._candidate], self._trial] = self._table.counts[:, index]
        return after

    def _silencings(self, neurons: int) -> Any:
        """Returns the candidates, trials and first spikes, by trial and then by that spike.

        Conditions share their random input, so a silencing changes nothing before the first spike
        that it cuts. Without one, the trial is the control's.
        """
        parts = []
        count = 0
        unseen = acting_without_spikes(self.setup, neurons)
        for trial, control in enumerate(self._control):
            first_spike = np.full(neurons, _NEVER, np.int32)
            first_spike[control["first_spikes"][0]] = control["first_spikes"][1]
            first_spike[unseen] = 0
            first = self._candidates.reduce(np.minimum, first_spike)
            fired = np.flatnonzero(first < _NEVER)
            fired = fired[np.argsort(first[fired], kind="stable")]
            parts.append(np.array([fired, np.full(len(fired), trial), first[fired]], np.int32))
            count += len(fired) * len(self.setup.readouts)
            refuse_too_many_trials(count)
        return np.hstack(parts)

    def _run(self, row: int) -> Run:
        candidate = int(self._candidate[row])
        trial = int(self._trial[row])
        control = self._control[trial]
        return Run(
            self.setup,
            self.setup.first_trial + trial,
            candidate,
            self._candidates[candidate],
            self.rate,
            int(self._same_until[row]),
            self.rate is None and control["lazy"],
            control.get("response_spikes"),
            bool(control["self_sustained"]),
        )

    def _copies(self, control: TrialTable) -> Mask:
        """Returns whether each candidate's trials are all alike, as the control's are."""
        size = len(self._candidates)
        if not are_copies([measured["spikes_sha256"] for measured in self._control]):
            return np.zeros(size, bool)
        example = np.repeat(control.digests[:1], size)
        example[self._candidate] = self._table.digests
        differs = self._table.digests != example[self._candidate]
        alike: Mask = np.bincount(self._candidate[differs], minlength=size) == 0
        return alike


def acting_without_spikes(setup: Setup, neurons: int) -> Mask:
    """Returns which neurons can act without a spike.

    A graded cell's output needs no spike. Nor does a gap, which only a hold changes.
    """
    own = [(entry.cells.indices, entry.values) for entry in setup.experiment.each(OwnValues)]
    acting = by_neuron(neurons, "graded", 0.0, own) > 0
    for gap in setup.experiment.each(Gap) if setup.holds else ():
        acting[gap.senders.indices] = acting[gap.receivers.indices] = True
    return acting


def refuse_too_many_trials(count: int) -> None:
    what = "trials to simulate × read-outs"
    limits.refuse_above(limits.SCREEN_TRIALS, count, what, "screen")
