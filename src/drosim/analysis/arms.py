"""A screen's candidates under one condition: the runs that they need, and their effects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drosim.analysis.groups import Groups
from drosim.analysis.statistics import paired_effects
from drosim.analysis.study import Study
from drosim.analysis.tasks import Outcome, Run, Setup, key_of


@dataclass
class Arm:
    """Every candidate at one point of the grid, and at one rate if they are activated."""

    study: Study
    candidates: Groups
    setup: Setup
    point: dict[str, Any]
    rate: float | None
    control: list[Outcome]

    @property
    def labels(self) -> dict[str, Any]:
        return self.point | ({} if self.rate is None else {"activation_rate": self.rate})

    def runs(self) -> list[list[Run]]:
        """In lists that each share a network."""
        if self.rate is not None:
            return [
                [Run(trial, index, cells, self.rate) for trial in range(len(self.control))]
                for index, cells in enumerate(self.candidates)
            ]
        # Conditions share their random input, so a silencing changes nothing before the first
        # spike that it cuts. Without one, the trial is the control's.
        runs, never = [], np.iinfo(np.int32).max
        for trial, control in enumerate(self.control):
            first_spike = np.full(self.study.fly.n_neurons, never)
            first_spike[control["first_spikes"][0]] = control["first_spikes"][1]
            first = self.candidates.reduce(np.minimum, first_spike)
            for index in np.argsort(first, kind="stable")[: np.sum(first < never)].tolist():
                cells = self.candidates[index]
                runs.append(Run(trial, index, cells, None, int(first[index]), control["lazy"]))
        return [runs]

    def tabulate(self, trials: list[dict[str, Any]]) -> dict[str, Any]:
        """The columns of its effects. It adds its simulated trials to `trials`."""
        study, candidates = self.study, self.candidates
        control = study.rates(self.setup, self.control)
        control_storms = [outcome["storm_onset_ms"] is not None for outcome in self.control]
        rates = np.repeat(control[:, np.newaxis], len(candidates), axis=1)
        storms = np.tile(control_storms, (len(candidates), 1))
        tested = np.zeros(len(candidates), bool)
        for outcome in self.control:
            trials += study.trial_rows(self.setup, {"candidate": None, **self.labels}, outcome)
        runs = (run for runs in self.runs() for run in runs)
        for index, trial, run in sorted((r.candidate or 0, r.trial, r) for r in runs):
            outcome = study.outcomes[key_of(self.setup, run)]
            rates[:, index, trial] = study.rates(self.setup, [outcome])[:, 0]
            storms[index, trial], tested[index] = outcome["storm_onset_ms"] is not None, True
            labels = {"candidate": candidates.names[index], **self.labels}
            trials += study.trial_rows(self.setup, labels, outcome)
        parts = [
            {
                "candidate": np.array(candidates.names, object),
                "readout": np.full(len(candidates), name, object),
                **paired_effects(before, after, tested),
                "stormed": storms.any(axis=1) | any(control_storms),
                "storm_trials": storms.sum(axis=1),
                "control_storm_trials": np.full(len(candidates), sum(control_storms)),
                "n_neurons": candidates.sizes,
                "tested": tested,
                "in_readout": candidates.overlap(cells),
            }
            for name, cells, before, after in zip(
                study.readouts.names, study.readouts, control, rates, strict=True
            )
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
