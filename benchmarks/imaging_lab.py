"""An imaging lab that records planted flies. Its indicator is its own, and shares no code with
drosim's.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.signal import lfilter

import drosim

FRAME_MS = 25
PEAK, TIME_TO_PEAK = 0.19, 45  # GCaMP6f's


def one_spike(half_decay):
    """The ΔF/F after a spike, for each ms: a difference of two exponentials with this shape."""

    def shape(ratio, ms):
        rise = TIME_TO_PEAK * (ratio - 1) / (ratio * np.log(ratio))
        return np.exp(-ms / (ratio * rise)) - np.exp(-ms / rise)

    ratio = brentq(
        lambda r: shape(r, TIME_TO_PEAK + half_decay) / shape(r, TIME_TO_PEAK) - 0.5, 1.01, 1e6
    )
    return PEAK * shape(ratio, np.arange(12 * half_decay) + 0.5) / shape(ratio, TIME_TO_PEAK)


def imaged(fly, result, neurons, onset_ms, half_decay=142, saturation=None):
    """The mean (F − F₀)/F₀ of some cells in each frame of a result's first trial."""
    kernel, spikes = one_spike(half_decay), result.spikes
    length = round(float(result.record["experiment"]["duration"].removesuffix("ms")))
    traces = []
    for cell in fly.select(neurons):
        ms = (1000 * spikes["time"][(spikes["id"] == cell) & (spikes["trial"] == 0)]).to_numpy()
        counts = np.bincount((ms + 1e-6).astype(int), minlength=length)
        # The cell has fired at its resting rate since long before the recording.
        resting = counts[50:onset_ms].mean()
        summed = lfilter(kernel, 1, np.append(np.full(len(kernel), resting), counts))
        shown = summed / (1 + summed / saturation) if saturation else summed
        traces.append((1 + shown[len(kernel) :]) / (1 + shown[len(kernel) - 1]) - 1)
    return np.mean(traces, axis=0).reshape(-1, FRAME_MS).mean(axis=1)


def recorded(
    fly, experiment_of, conditions, cells, onset_ms, random, flies=5, noise=0.03, **indicator
):
    """A row for each frame, and a column for each type of cell.

    `experiment_of` gives a fly's experiment in a condition. Each fly has its own brightness, and
    noise that is partly a slow drift.
    """
    parts = []
    for number in range(flies):
        brightness = np.exp(random.normal(0, 0.15))
        for condition in conditions:
            seed = int(random.integers(1, 2**31))
            result = drosim.run(fly, experiment_of(number, condition), seed=seed)
            columns = {}
            for name in cells:
                clean = imaged(fly, result, name, onset_ms, **indicator)
                white, slow = random.normal(0, noise, (2, len(clean)))
                columns[name] = brightness * clean + white + lfilter([0.4], [1, -0.9], slow)
            times = np.arange(len(clean)) * FRAME_MS / 1000
            parts.append(pd.DataFrame({**condition, "fly": number, "time_s": times, **columns}))
    return pd.concat(parts, ignore_index=True)
