"""The model's constants: worked out in float64, then rounded once to float32."""

import decimal
import functools
from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

import numpy as np

from drosim.models.parameters import Parameters


class ConstantsRecord(TypedDict):
    a: str
    b: str
    c: str
    A: float
    cells: NotRequired[list[dict[str, str | float]]]  # in model 2: the same for each kind of cell
    k_e: NotRequired[list[str]]  # and for each plasticity entry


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
    def of(cls, parameters: Parameters) -> "Constants":
        membrane = rounded_exp(-parameters.dt / parameters.tau_membrane)
        synapse = rounded_exp(-parameters.dt / parameters.tau_synapse)
        if parameters.tau_membrane == parameters.tau_synapse:
            coupling = membrane * parameters.dt / parameters.tau_membrane
        else:
            coupling = (
                parameters.tau_synapse
                / (parameters.tau_membrane - parameters.tau_synapse)
                * (membrane - synapse)
            )
        return cls(
            membrane_decay=membrane,
            a=np.float32(membrane),
            b=np.float32(coupling),
            c=np.float32(synapse),
            theta=np.float32(parameters.v_threshold - parameters.v_rest),
            u_reset=np.float32(parameters.v_reset - parameters.v_rest),
            kick=np.float32(parameters.kick),
            v_rest=np.float32(parameters.v_rest),
        )

    def to_record(self) -> ConstantsRecord:
        """Returns the constants that depend on `exp`, to the bit."""
        a, b, c = (f"{value.view(np.uint32):08x}" for value in (self.a, self.b, self.c))
        return {"a": a, "b": b, "c": c, "A": self.membrane_decay}

    def with_record(self, record: ConstantsRecord) -> "Constants":
        bits = record["a"], record["b"], record["c"]
        a, b, c = (np.uint32(int(text, 16)).view(np.float32) for text in bits)
        return replace(self, a=a, b=b, c=c, membrane_decay=float(record["A"]))


@functools.lru_cache(maxsize=1024)
def rounded_exp(power: float) -> float:
    """Returns exp correctly rounded, and so the same on every platform, which the C library's is
    not.
    """
    context = decimal.Context(prec=60, rounding=decimal.ROUND_HALF_EVEN, traps=[])
    return float(context.exp(decimal.Decimal.from_float(power)))
