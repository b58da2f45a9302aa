"""The rounds of a balance. Each is a few plain trials, so a study's journal can resume it."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from drosim.analysis.columns import labelled
from drosim.analysis.kinds.balance.rule import LEAST_NEAR_AIM, Tuning
from drosim.analysis.study import Study
from drosim.analysis.trial_table import TrialTable
from drosim.base import limits
from drosim.base.arrays import Doubles, Mask, Row
from drosim.base.progress import Advance, showing_progress
from drosim.base.units import format_time
from drosim.experiment.experiment import Experiment
from drosim.inputs.drive import Drive
from drosim.inputs.entry import Cells
from drosim.inputs.rest import Rest
from drosim.results.measures.rate import Rate
from drosim.results.readouts import Readout, Readouts, Span

# The ms of each trial, their count, and the step of the rule.
_QUICK = [(150, 2, 0.25)] * 10
_WITH_KICKS = (300, 2, 0.25)
_FINE = [(1000, 2, 0.2)] * 6 + [(1000, 4, 0.15)] * 4 + [(2000, 4, 0.1)] * 2
_FEWEST_KICKS = 14
_MOST_KICKS = 60
_CALM_KICKS = 5  # in a row, after which no more are needed
_MEASURING = (5000, 4)
MEASURED_MS = _MEASURING[0] * _MEASURING[1]
_ATTEMPTS = 3
USUAL_ROUNDS = len(_QUICK) + 2 * _FEWEST_KICKS + len(_FINE) + 1

# A kick drives a random fifth of the cells, and then those are watched.
_KICKED_SHARE = 5
_KICK_HZ = 200
_KICK_MS = 30
_WATCHED_MS = (200, 300)
_EARLY_SETTLING_MS = 50
_STREAM = 4  # beside those of the control wirings
# The trials of users count from 0, and must not be those that the rates were measured in.
_FIRST_TRIAL = limits.TRIALS - 2**12


@dataclass(frozen=True)
class Outcome:
    """The last measurement, which no value has seen. The arrays are by neuron."""

    hz: Doubles
    is_near_aim: Mask
    runs_away: Mask
    lasts: Mask  # after a kick
    share_near_aim: float  # of the tuned cells

    @property
    def has_settled(self) -> bool:
        is_calm = not (self.runs_away.any() or self.lasts.any())
        return is_calm and self.share_near_aim >= LEAST_NEAR_AIM


class Rounds:
    """Tunes an experiment's [[rest]], which has a row for every neuron."""

    def __init__(self, study: Study, base: Experiment, tuning: Tuning, advance: Advance) -> None:
        self.history: list[Row] = []
        self._study = study
        self._base = replace(base, storm_threshold=limits.MAGNITUDE)
        self._tuning = tuning
        self._advance = advance
        self._cells = base.only(Rest).cells.indices
        self._drivable = np.setdiff1d(self._cells, study.setups.undrivable).astype(np.int32)
        self._readouts = Readouts.of([Readout("all", self._cells, Rate(), by_cell=True)])
        self._next_trial = _FIRST_TRIAL
        self._trials: list[pa.Table] = []

    def run(self) -> Outcome:
        for each in _QUICK:
            self._tune(*each, settle=_EARLY_SETTLING_MS)
        for attempt in range(_ATTEMPTS):
            self._kick_until_calm(0 if attempt else _FEWEST_KICKS)
            for each in _FINE:
                self._tune(*each)
            if (outcome := self._measure()).has_settled:
                break
            if attempt < _ATTEMPTS - 1:
                self._tuning.calm(outcome.lasts | outcome.runs_away)
        return outcome

    def rest(self) -> Rest:
        """Returns the entry with the values as they are now."""
        return self._base.only(Rest).with_columns(mv=self._tuning.mv, gain=self._tuning.gain)

    def trials(self) -> pa.Table:
        return labelled(self._trials, [{"round": row["round"]} for row in self.history], 0)

    def _tune(self, ms: float, trials: int, step: float, settle: float | None = None) -> None:
        hz = self._rates("tuning", self._experiment(ms, trials, settle))
        self._tuning.follow(hz, ms * trials / 1000, step)

    def _kick_until_calm(self, fewest: int) -> None:
        calm = 0
        for kicks in range(_MOST_KICKS):
            if kicks >= fewest and calm >= _CALM_KICKS:
                return
            self._tune(*_WITH_KICKS, settle=2 * _EARLY_SETTLING_MS)
            self._tuning.calm(lasting := self._kick())
            calm = 0 if lasting.any() else calm + 1

    def _kick(self) -> Mask:
        """Returns the cells that go on firing after a kick."""
        base = self._base
        draws = np.random.PCG64([base.seed, _STREAM, len(self.history)])
        kicked = self._drivable[draws.random_raw(len(self._drivable)) % _KICKED_SHARE == 0]
        rate = min(_KICK_HZ, base.parameters.top_rate)
        experiment = self._experiment(_WATCHED_MS[1], 2, _EARLY_SETTLING_MS)
        if len(kicked):
            experiment = experiment.adding(Drive("a kick", Cells(kicked), 0.0, _KICK_MS, rate))
        hz = self._rates("kick", experiment, _WATCHED_MS[0])
        return self._tuning.runs_away(hz)

    def _measure(self) -> Outcome:
        hz = self._rates("measuring", self._experiment(*_MEASURING))
        # A cell may have a burst by chance, and one that a kick sets off has it again.
        lasts = np.sum([self._kick() for _ in range(_CALM_KICKS)], axis=0) > 1
        near = self._tuning.is_near_aim(hz, MEASURED_MS / 1000)
        share = float(near[self._tuning.is_tuned].mean())
        return Outcome(hz, near, self._tuning.runs_away(hz), lasts, share)

    def _experiment(self, ms: float, trials: int, settle: float | None = None) -> Experiment:
        rest = self.rest() if settle is None else replace(self.rest(), settle=settle)
        return replace(self._base.changing(Rest, lambda _: rest), duration=ms, trials=trials)

    def _rates(self, stage: str, experiment: Experiment, start_ms: float = 0) -> Doubles:
        """Runs one round, and returns each neuron's mean rate."""
        study = self._study
        number = len(self.history) + 1
        span = Span(format_time(start_ms))
        setup = study.setups.setup(str(number), experiment, self._readouts, span)
        setup = replace(setup, first_trial=self._next_trial, tested_trials=0)
        self._next_trial += experiment.trials
        with showing_progress(False):
            (measured,) = study.runner.run_controls("Balancing", [setup])
        hz = setup.typical_by_cell(measured)[0]
        tuned, aims = (each[self._tuning.is_tuned] for each in (hz, self._tuning.aims))
        low, median, high = np.percentile(tuned / aims, [10, 50, 90]).tolist()
        self.history.append(
            {
                "round": number,
                "stage": stage,
                "seconds": experiment.trials * (experiment.duration - start_ms) / 1000,
                "mean_rate": float(tuned.mean()),
                "mean_aim": float(aims.mean()),
                "ratio_low": low,
                "ratio_median": median,
                "ratio_high": high,
                "running_away": int(self._tuning.runs_away(hz).sum()),
            }
        )
        self._trials.append(TrialTable.of(measured).to_arrow(setup))
        self._advance(1)
        return hz
