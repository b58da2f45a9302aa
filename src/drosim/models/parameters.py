"""The values that all neurons share, in ms and mV."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parameters:
    """The defaults are those of Shiu et al. 2024."""

    dt: float = 0.1
    v_rest: float = -52.0
    v_reset: float = -52.0
    v_threshold: float = -45.0
    tau_membrane: float = 20.0
    tau_synapse: float = 5.0
    refractory: float = 2.2
    delay: float = 1.8
    w_syn: float = 0.275
    kick: float = 68.75

    @property
    def threshold_mv(self) -> float:
        """The threshold in mV above rest."""
        return self.v_threshold - self.v_rest

    @property
    def top_rate(self) -> float:
        """The highest rate in Hz, which is a kick in every step."""
        return 1000 / self.dt
