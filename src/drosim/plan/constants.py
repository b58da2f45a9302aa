"""The model's constants: worked out in float64, then rounded once to float32."""

import decimal
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from drosim.experiment.parameters import Parameters


@dataclass(frozen=True)
class Constants:
    membrane_decay: float  # A
    a: np.float32
    b: np.float32
    c: np.float32
    theta: np.float32
    u_reset: np.float32
    kick: np.float32
    v_rest: np.float32

    @classmethod
    def of(cls, model: Parameters) -> "Constants":
        membrane = _exp(-model.dt / model.tau_membrane)
        synapse = _exp(-model.dt / model.tau_synapse)
        if model.tau_membrane == model.tau_synapse:
            coupling = membrane * model.dt / model.tau_membrane
        else:
            coupling = (
                model.tau_synapse / (model.tau_membrane - model.tau_synapse) * (membrane - synapse)
            )
        return cls(
            membrane_decay=membrane,
            a=np.float32(membrane),
            b=np.float32(coupling),
            c=np.float32(synapse),
            theta=np.float32(model.v_threshold - model.v_rest),
            u_reset=np.float32(model.v_reset - model.v_rest),
            kick=np.float32(model.kick),
            v_rest=np.float32(model.v_rest),
        )

    def to_record(self) -> dict[str, Any]:
        """Those that depend on `exp`, to the bit."""
        bits = {name: f"{getattr(self, name).view(np.uint32):08x}" for name in "abc"}
        return {**bits, "A": self.membrane_decay}

    def with_record(self, record: Mapping[str, Any]) -> "Constants":
        a, b, c = (np.uint32(int(record[name], 16)).view(np.float32) for name in "abc")
        return replace(self, a=a, b=b, c=c, membrane_decay=float(record["A"]))


def _exp(power: float) -> float:
    """Correctly rounded, so the same on every platform, which the C library's is not."""
    context = decimal.Context(prec=60, rounding=decimal.ROUND_HALF_EVEN, traps=[])
    return float(context.exp(decimal.Decimal.from_float(power)))
