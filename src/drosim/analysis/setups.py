"""The setups of an analysis. All are checked before any work is done."""

import itertools

import numpy as np

from drosim.analysis.fingerprint import Fingerprint
from drosim.analysis.grid import Point
from drosim.analysis.remarks import Remarks
from drosim.analysis.tasks import Setup
from drosim.base import limits
from drosim.base.arrays import NOBODY, Row
from drosim.base.errors import Remark
from drosim.base.units import stretch_of_run
from drosim.connectome.connectome import Connectome
from drosim.connectome.provenance import ConnectomeIdentity
from drosim.experiment.experiment import Experiment
from drosim.experiment.profile_limits import profile_limits
from drosim.experiment.stored import to_record
from drosim.inputs.cells import OwnValues
from drosim.inputs.entry import Cells
from drosim.inputs.probes import Probes
from drosim.inputs.rewiring import Rewiring
from drosim.plan.caveats import NOISE_AND_DELAY, caveats, uses_of
from drosim.plan.physiology import undrivable
from drosim.plan.plan import Plan, make_plan
from drosim.results.readouts import Measuring, Readouts, Span
from drosim.results.setting import Setting

_CHECKED_READOUTS = 200  # against a profile's limits


class Setups:
    """The setups of an analysis.

    It adds each to the fingerprint, and what users should know to the remarks.
    """

    def __init__(self, fly: Connectome, fingerprint: Fingerprint, remarks: Remarks) -> None:
        self.undrivable = NOBODY  # in any setup
        self.graded = np.zeros(fly.n_neurons, bool)  # in any setup
        self.simulated = np.zeros(fly.n_neurons, bool)  # in any setup
        self.latest_plan: Plan | None = None
        self._fly = fly
        self._fingerprint = fingerprint
        self._remarks = remarks

    def setup(self, name: str, experiment: Experiment, readouts: Readouts, span: Span) -> Setup:
        """Returns one, unchecked, that records what its read-outs need and nothing else."""
        traced = Cells(readouts.traced) if len(readouts.traced) else None
        probed = experiment.changing(Probes, lambda probes: Probes(probes.place, traced))
        measuring = Measuring(readouts, span, Setting.of(experiment, self._fly))
        identity: ConnectomeIdentity = {
            "name": self._fly.name,
            "content_hash": self._fly.content_hash,
        }
        return Setup(name, identity, probed, measuring, span)

    def add_points(
        self, points: list[Point], readouts: Readouts, span: Span, may_be_idle: bool = False
    ) -> list[Setup]:
        """Returns a checked setup for each point. They share their read-outs."""
        self._fingerprint.add_readouts(readouts)
        setups = []
        for number, point in enumerate(points):
            setups.append(self.setup(str(number), point.experiment, readouts, span))
            self._remarks.hold(self._checked(setups[-1], point.values, may_be_idle))
        timings = {(s.experiment.parameters.delay, s.experiment.parameters.dt) for s in setups}
        entries = (entry for setup in setups for entry in setup.experiment.each(OwnValues))
        if len(timings) > 1 and any(entry.values.get("noise") for entry in entries):
            self._remarks.hold([NOISE_AND_DELAY])
        return setups

    def add(self, setup: Setup, values: Row, may_be_idle: bool) -> list[Remark]:
        """Checks a setup that has read-outs of its own, and returns the remarks on it."""
        self._fingerprint.add_readouts(setup.readouts)
        return self._checked(setup, values, may_be_idle)

    def _checked(self, setup: Setup, values: Row, may_be_idle: bool) -> list[Remark]:
        fly = self._fly
        experiment = setup.experiment
        readouts = setup.readouts
        # Drawing a wiring takes seconds, and can raise nothing of its own.
        plan = make_plan(fly, experiment.changing(Rewiring, Rewiring.without_draws))
        self.latest_plan = plan
        graded = np.zeros(fly.n_neurons, bool)
        if cells := plan.network.physiology:
            graded[cells.tables["graded"]] = True
            self.graded |= graded
            barred = undrivable(plan.schedule.draft, cells)
            self.undrivable = np.union1d(self.undrivable, barred).astype(np.int32)
        readouts.check(Setting.of(experiment, fly), graded)
        traced = len(readouts.traced) * plan.steps
        limits.refuse_above(limits.TRACE_VALUES, traced, "voltage values a trial", "read-out")
        window = stretch_of_run(*setup.span, plan.steps, experiment.parameters.dt, "read-out")
        self._fingerprint.add_point(*to_record(experiment, fly), values, window)
        if self.graded[readouts.groups.members].any():
            self._fingerprint.add("release")  # an earlier drosim took that for 0
        remarks = [
            *caveats(fly, plan.experiment, plan.network, may_be_idle),
            *plan.remarks,
            *experiment.only(Rewiring).caveats(),
            *readouts.remarks,
        ]
        inside = plan.schedule.draft.inside
        self.simulated |= True if inside is None else inside
        if inside is not None:
            remarks += itertools.islice(readouts.outside_of(inside), _CHECKED_READOUTS)
        uses = uses_of(experiment)
        for members in itertools.islice(filter(len, readouts.groups), _CHECKED_READOUTS):
            remarks += profile_limits(experiment.profile, fly.selecting, uses, members)
        return remarks
