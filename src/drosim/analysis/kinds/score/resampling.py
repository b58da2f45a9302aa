"""What is done to a lab's traces before they are scored."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from drosim.analysis.kinds.score.clock import EVEN_WITHIN
from drosim.analysis.kinds.score.subjects import Trace
from drosim.base.arrays import Doubles
from drosim.base.errors import InputError, Note, Remark
from drosim.results.frames import Frames

_LEAST_RAW = 0.5  # F/F₀ is about 1 before a stimulus, and a camera's counts are more
_RESAMPLED = Note(
    "Some repeats of one trace have other frames. Each is averaged onto the frames of the slowest."
)


def cropped(trace: Trace, start: float, stop: float) -> Trace:
    """Returns the frames of a trace that lie whole between two times, in ms."""
    frames = trace.frames
    places = np.clip((np.array([start, stop]) - frames.first) / frames.period, 0, frames.size)
    first = math.ceil(places[0] - 1e-3)
    values = trace.values[first : math.floor(places[1] + 1e-3)]
    own = Frames(frames.first + first * frames.period, frames.period, len(values))
    return trace._replace(frames=own, values=values)


def looks_raw(baselines: Sequence[Doubles]) -> bool:
    """Returns whether traces with these values before the stimulus cannot be ΔF/F."""
    is_bright = [own.mean() > max(_LEAST_RAW, 3 * own.std()) for own in baselines if len(own)]
    return bool(is_bright) and bool(np.mean(is_bright) >= 0.9)


def as_dff(trace: Trace, baseline: Doubles, place: str) -> Trace:
    if not len(baseline):
        raise InputError(
            f"{place}: this trace is fluorescence, and has no time before the stimulus to give its "
            "F₀.\nStart the stimulus later, or name a stretch as the baseline."
        )
    if (resting := baseline.mean()) <= 0:
        raise InputError(
            f"{place}: this trace's fluorescence is {resting:.3g} before the stimulus, so it has "
            "no ΔF/F. Subtract less background, or say --measure dff if it is that already."
        )
    return Trace(trace.frames, trace.values / resting - 1)


def on_shared_frames(traces: list[Trace], tell: Callable[[Remark], None]) -> list[Trace]:
    """Returns the repeats of one trace with the same frames, so that they can be averaged."""
    each = {trace.frames for trace in traces}
    if len(each) == 1:
        return traces
    slowest = max(each, key=lambda frames: (round(frames.period, 1), frames.size, frames))
    period = slowest.period
    earlier = math.floor((slowest.first - min(f.first for f in each)) / period + EVEN_WITHIN)
    first = slowest.first - earlier * period
    size = math.floor((max(frames.stop for frames in each) - first) / period + 1e-3)
    return [_on_frames(trace, Frames(first, period, size), tell) for trace in traces]


def _on_frames(trace: Trace, frames: Frames, tell: Callable[[Remark], None]) -> Trace:
    own = trace.frames
    # The new frames' edges, as places among the trace's own.
    edges = (frames.first + np.arange(frames.size + 1) * frames.period - own.first) / own.period
    whole = round(edges[0]) + np.arange(frames.size + 1)
    within = (edges >= 0) & (edges <= own.size)
    if np.abs(edges - whole)[within].max(initial=0) <= EVEN_WITHIN:
        places = whole[:-1]
        is_there = (places >= 0) & (places < own.size)
        return Trace(frames, np.where(is_there, trace.values.take(places, mode="clip"), np.nan))
    tell(_RESAMPLED)

    def summed(values: Doubles) -> Any:
        return np.diff(np.interp(edges, np.arange(own.size + 1), np.append(0, values.cumsum())))

    covered = summed(1.0 - np.isnan(trace.values))
    is_there = covered > np.diff(edges) / 2
    return Trace(frames, summed(np.nan_to_num(trace.values)) / np.where(is_there, covered, np.nan))
