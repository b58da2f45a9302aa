import numpy as np
from numpy.typing import NDArray

from drosim.base.arrays import Floats, Ints, Mask

IEEE_FLOAT_MODE: int

def float_mode() -> int: ...
def set_float_mode(mode: int, /) -> None: ...
def instruction_sets() -> list[str]: ...

class Kernel:
    def __init__(self, neurons: int, has_physiology: bool, settings: object, /) -> None: ...
    def prepare(self, network: object, state: object, may_be_lazy: bool, /) -> None: ...
    @property
    def is_lazy(self) -> bool: ...
    def catch_up(self) -> bool: ...
    @property
    def step(self) -> int: ...
    def start(self, trial: int, /) -> None: ...
    def advance(
        self,
        first_step: int,
        steps: int,
        chance: NDArray[np.int64],
        current: Floats,
        kick_step: Ints,
        kick_neuron: Ints,
        silenced: NDArray[np.uint8],
        held: Ints,
        is_noisy: bool,
        trace: Floats,
    ) -> tuple[Ints, Ints, Ints, Ints, Ints] | None: ...
    def read(self, neurons: Ints, states: Ints) -> None: ...
    def in_flight(self) -> tuple[Ints, Ints, Ints]: ...
    def restore(
        self,
        trial: int,
        step: int,
        neurons: Ints,
        states: Ints,
        flight_step: Ints,
        flight_neuron: Ints,
        flight_amount: Ints,
        /,
    ) -> None: ...

LATTICE_BLOCK: int

SPARSE_BLOCK: int

class SparseRows:
    def __init__(
        self, row_start: Ints, column: Ints, weight: Floats, width: int, instruction_set: str, /
    ) -> None: ...
    def multiply(self, given: Floats, product: Floats) -> None: ...

def lattice_step(
    activity: Floats,
    term_start: Ints,
    offset: Ints,
    weight: Floats,
    blocks: Ints,
    sees: Mask,
    bias: Floats,
    share: Floats,
    light: Floats,
    voltage: Floats,
    instruction_set: str,
    /,
) -> None: ...

FAST_STATE_BYTES: int

class ExactCell:
    def __init__(self, seed: int, id: int, /) -> None: ...
    @property
    def ns(self) -> float: ...
    def advance(self, light: Floats, hold: int, voltage: Floats, open: Floats) -> None: ...

class BumpTables:
    def __init__(
        self,
        nodes: NDArray[np.uint8],
        drives: NDArray[np.float64],
        stage_ms: NDArray[np.float64],
        /,
    ) -> None: ...
    def advance(
        self,
        seed: int,
        ids: NDArray[np.int64],
        states: NDArray[np.uint8],
        light: Floats,
        hold: int,
        voltage: Floats,
        open: Floats,
    ) -> None: ...

def run_clamped(
    seed: int,
    v: float,
    ns: float,
    first_photons: int,
    photons_per_second: float,
    traces: NDArray[np.int16],
) -> None: ...
