"""Keeps the spikes and traces of one trial as it runs: on disk, so that memory does not grow."""

import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from drosim.base.arrays import Arrays, Floats, Ints, little_endian, sha256_of_arrays
from drosim.models.stimulus import Activity, Released
from drosim.plan.plan import Plan
from drosim.results.behaviour import BehaviourLog
from drosim.results.learning import learning_table
from drosim.results.records import TrialSummary
from drosim.results.returning import sustain_watch
from drosim.results.spool import Spool
from drosim.results.storms import Background, RateWatch, has_stormed


class TrialLog:
    def __init__(
        self,
        plan: Plan,
        trial: int,
        folder: Path | None,
        is_counted: bool,
        background: Background | None,
    ) -> None:
        """`is_counted` says that `finish` will be given each neuron's count of spikes."""
        network = plan.network
        experiment = plan.experiment
        self.trial = trial
        self.step = Spool(np.int32, folder)
        self.neuron = Spool(np.int32, folder)
        self.voltage = Spool(np.float32, folder)
        self._factors = Spool(np.float32, folder)
        self.released = [Spool(np.int32, folder) for _ in Released._fields]
        self._factors_sha256: str | None = None
        self.counts = np.zeros(network.size, np.int32)
        self._is_counted = is_counted
        self._spikes = 0
        self._digest = hashlib.sha256()
        self.state: Arrays = {}
        self._types = plan.connectome.annotations["type"]
        self._v_rest = network.constants.v_rest
        self.plan = plan
        self.behaviour = BehaviourLog(trial, folder) if experiment.has_body else None
        self._storm = RateWatch(
            plan.stimulated, experiment.parameters.dt, experiment.storm_threshold, background
        )
        self.sustain = sustain_watch(plan, plan.schedule.input_ends, plan.steps, background)

    def add(self, activity: Activity) -> None:
        self.step.append(activity.step)
        self.neuron.append(activity.neuron)
        self._digest.update(little_endian(activity.step))
        self._spikes += len(activity.step)
        for spool, values in zip(self.released, activity.released, strict=True):
            spool.append(values)
        if activity.trace.size:
            self.voltage.append(activity.trace + self._v_rest)
        if not self._is_counted:
            np.add.at(self.counts, activity.neuron, np.int32(1))
        self._storm.add(activity.step, activity.neuron)
        self.sustain.add(activity.step, activity.neuron)

    def add_factors(self, factors: Floats) -> None:
        """Keeps the plastic edges' factors, after each of the plan's `learning_steps`."""
        self._factors.append(factors)
        self._factors_sha256 = sha256_of_arrays(factors)

    def learning(self) -> Iterator[pa.Table]:
        physiology = self.plan.network.physiology
        blocks = self._factors.blocks(len(physiology.first_factors) if physiology else 0)
        for step in self.plan.learning_steps:
            yield learning_table(self.plan, self.trial, step, next(blocks, np.empty(0, np.float32)))

    def finish(self, seconds: float, final: Arrays, counts: Ints | None) -> None:
        """Ends the trial. `final` is the model's state, if the experiment keeps it."""
        if final:
            self.state = self.plan.network.model.reported(self.plan.network, final)
        if counts is not None:
            self.counts = counts
        self.summary: TrialSummary = {
            "trial": self.trial,
            "n_spikes": self._spikes,
            "n_active": int(np.count_nonzero(self.counts > 0)),
            "spikes_sha256": "",  # until `seal`
            "state_sha256": sha256_of_arrays(self.state["v"], self.state["g"])
            if self.state
            else None,
            "storm_onset_ms": self._storm.onset_ms,
            "storm_types": self._storm.leading_types(self._types),
            "seconds": seconds,
            "self_sustained": None,  # these three until `note_verdict`
            "sustained_by": None,
            "stormed": False,
        }
        if self._factors_sha256:
            self.summary["factors_sha256"] = self._factors_sha256
        self.sustain.end_trial(self.plan.steps)
        self.note_verdict(self.sustain.verdict)

    def seal(self) -> None:
        """Ends the digest, which takes time and which nothing waits for until it is stored."""
        for block in self.neuron.blocks():
            self._digest.update(block.data)
        self.summary["spikes_sha256"] = self._digest.hexdigest()

    @property
    def needs_verdict(self) -> bool:
        """Whether its rates are a storm only if the activity goes on without input."""
        return self._storm.needs_confirming

    def note_verdict(self, self_sustained: bool | None) -> None:
        if self_sustained is False and self.needs_verdict:
            self.summary["storm_onset_ms"] = None
            self.summary["storm_types"] = []
        self.summary["self_sustained"] = self_sustained
        self.summary["sustained_by"] = self.sustain.sustained_by() if self_sustained else None
        self.summary["stormed"] = has_stormed(self.summary)

    @functools.cached_property
    def response_spikes(self) -> int:
        """The spikes of the unstimulated neurons, or of all if there are none."""
        stimulated = self.plan.stimulated
        forced = (
            0
            if stimulated.all()
            else int(self.counts[np.flatnonzero(stimulated)].sum(dtype=np.int64))
        )
        return self.summary["n_spikes"] - forced

    def close(self) -> None:
        for spool in (self.step, self.neuron, self.voltage, self._factors, *self.released):
            spool.close()
        if self.behaviour:
            self.behaviour.close()
