"""A cell's own values, and the constants that follow from them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drosim.base.units import to_steps
from drosim.models.constants import Constants, rounded_exp
from drosim.models.parameters import Parameters
from drosim.models.physiology.tables import KIND


@dataclass(frozen=True)
class CellValues:
    """One kind of cell's values, in ms, mV and Hz.

    Those without a default take it from the shared parameters.
    """

    v_threshold: float
    v_reset: float
    tau_membrane: float
    tau_synapse: float
    refractory: float
    v_release: float
    noise: float = 0.0
    adaptation: float = 0.0
    tau_adaptation: float = 100.0
    depression: float = 0.0
    tau_recovery: float = 300.0
    graded: float = 0.0
    max_release: float = 300.0

    @classmethod
    def usual(cls, shared: Parameters) -> "CellValues":
        return cls(
            shared.v_threshold,
            shared.v_reset,
            shared.tau_membrane,
            shared.tau_synapse,
            shared.refractory,
            shared.v_rest,
        )

    def constants(self, shared: Parameters) -> tuple[NDArray[Any], float]:
        """Returns a `KIND`, and A."""
        dt = shared.dt
        kind = np.zeros((), KIND)
        own = Constants.of(
            replace(
                shared,
                v_threshold=self.v_threshold,
                v_reset=self.v_reset,
                tau_membrane=self.tau_membrane,
                tau_synapse=self.tau_synapse,
            )
        )
        for name in ("a", "b", "c", "theta", "u_reset"):
            kind[name] = getattr(own, name)
        kind["refractory"] = to_steps(self.refractory, dt)
        kind["k_h"] = rounded_exp(-dt / self.tau_adaptation)
        kind["jump"] = self.adaptation
        kind["k_z"] = rounded_exp(-dt / self.tau_recovery)
        kind["use"] = self.depression
        if self.noise:
            kept = rounded_exp(-(to_steps(shared.delay, dt) * dt) / self.tau_membrane)
            kind["sigma"] = (
                self.noise * (1 - own.membrane_decay) * math.sqrt((1 + kept) / (1 - kept) / 21845)
            )
        if self.graded:
            kind["theta"] = np.inf
            kind["u_release"] = self.v_release - shared.v_rest
            kind["slope"] = self.graded * dt / 1000 * 256
            kind["cap"] = self.max_release * dt / 1000 * 256
        return kind, own.membrane_decay
