"""Calcium indicators. Each spike adds a difference of two exponentials to their ΔF/F."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass

import numpy as np

from drosim.base.arrays import Doubles, Ints, Longs
from drosim.base.errors import InputError, shown, suggest
from drosim.inputs.fields import Fields, Keys

USUAL_INDICATOR = "GCaMP6f"
INDICATOR_KEYS = ("peak", "time_to_peak", "half_decay", "saturation")
_DIMMEST = 0.05  # of a silent cell's fluorescence


@dataclass(frozen=True)
class Indicator:
    """A calcium indicator's answer to one spike."""

    peak: float  # ΔF/F
    time_to_peak: float  # ms
    half_decay: float  # ms from the peak
    saturation: float | None = None  # the ΔF/F, above a silent cell, that no cell can pass

    def saturated(self, dff: Doubles) -> Doubles:
        """Returns what a cell shows whose spikes add up to this ΔF/F."""
        return dff / (1 + np.abs(dff) / self.saturation) if self.saturation else dff

    def exponentials(self) -> tuple[float, float, float]:
        """Returns the amplitude of both exponentials, and the time constants of the decay and the
        rise.
        """
        from scipy.optimize import brentq

        def taus(ratio: float) -> tuple[float, float]:
            rise = self.time_to_peak * (ratio - 1) / (ratio * np.log(ratio))
            return ratio * rise, rise

        def shape(ms: float, ratio: float) -> float:
            return float(np.subtract(*np.exp(-ms / np.array(taus(ratio)))))

        def left_at_half(ratio: float) -> float:
            later = self.time_to_peak + self.half_decay
            return shape(later, ratio) / shape(self.time_to_peak, ratio) - 0.5

        ratio = brentq(left_at_half, 1.001, 1e9)
        return self.peak / shape(self.time_to_peak, ratio), *taus(ratio)


def relative(above_silence: Doubles, at_baseline: Doubles) -> Doubles:
    """Returns (F − F₀)/F₀ from both as ΔF/F of a silent cell."""
    # An indicator that dims with activity cannot go below darkness.
    return (above_silence - at_baseline) / np.maximum(1 + at_baseline, _DIMMEST)


def decayed_sums(
    events: Iterable[tuple[Ints, Ints, Doubles | None]], cells: int, ends: Longs, tau: float
) -> Doubles:
    """Returns, by end and cell, the sum of exp(−age/tau) over the cell's events before that end.

    An event has a step, a cell and a weight. `tau` is in steps.
    """
    sums = np.zeros((len(ends), cells))
    for step, cell, weight in events:
        at = np.searchsorted(ends, step, "right")
        left = np.exp((step - ends[at]) / tau)
        np.add.at(sums, (at, cell), left if weight is None else left * weight)
    for end, kept in enumerate(np.exp(-np.diff(ends) / tau)):
        sums[end + 1] += kept * sums[end]
    return sums


INDICATORS = {
    # Chen et al. 2013, Nature 499:295; in the mouse's cortex.
    "GCaMP6f": Indicator(0.19, 45, 142),
    "GCaMP6m": Indicator(0.13, 80, 270),
    "GCaMP6s": Indicator(0.23, 179, 550),
    # Janelia's web table of these sensors, in cultured neurons. Their authors' own means for one
    # spike decay more slowly: see docs/how-to/results.md.
    "jGCaMP7f": Indicator(0.21, 99.5, 181.9),
    "jGCaMP8f": Indicator(0.41, 24.8, 67.4),
    "jGCaMP8m": Indicator(0.76, 29.0, 118.3),
    "jGCaMP8s": Indicator(1.11, 57.0, 306.7),
}


def indicator_of(given: str | Keys) -> Indicator:
    """Returns an indicator by its name, or by its values. Those not given are of its `name`."""
    if not isinstance(given, Mapping):
        return _named(given)
    Fields(given, "indicator", ("name", *INDICATOR_KEYS))
    usual = asdict(_named(given.get("name", USUAL_INDICATOR)))
    keys = Fields({**usual, **given}, "indicator", ("name", *INDICATOR_KEYS))
    rise, fall = (keys.time_constant(key, None, 1) for key in ("time_to_peak", "half_decay"))
    if not 1.7 <= fall / rise <= 1e6:
        raise keys.fault(
            "half_decay", f"must be from 1.7 to a million times time_to_peak, of {rise:g} ms."
        )
    saturation = keys.amount("saturation", None) if "saturation" in keys else None
    if saturation == 0:
        raise keys.fault("saturation", "is the largest ΔF/F, and must be above 0.")
    return Indicator(keys.number("peak"), rise, fall, saturation)


def _named(given: object) -> Indicator:
    for name, indicator in INDICATORS.items():
        if name.lower().removeprefix("j") == str(given).lower().removeprefix("j"):
            return indicator
    raise InputError(
        f"indicator = {shown(given)} is not one of {', '.join(INDICATORS)}."
        f"{suggest(str(given), INDICATORS)}\nFor another, give its peak, time_to_peak and "
        "half_decay."
    )
