"""Each measure in a few plain lines: one `run`, and then pandas on its spikes and traces."""

import numpy as np
import pandas as pd
from scipy import stats

import drosim
from drosim.results.indicators import INDICATORS
from drosim.results.measures.registry import MEASURES

REST = -52


def ms(time):
    return float(time.removesuffix("ms"))


class Plain:
    """One condition of a case."""

    def __init__(self, case, keys):
        self.case, self.keys = case, keys
        self.result = drosim.run(case.fly, keys, record={"voltage": "out,edge"})
        self.start = ms(case.options.get("start", "0ms"))
        self.stop = ms(case.options.get("stop", keys["duration"]))
        self.trials = range(keys["trials"])

    def values(self, readout):
        """By trial. A measure without a plain twin here is held equal to a result's own."""
        name = self.case.measure.removeprefix("body.")
        if name not in vars(Plain):
            return self.result.measure(readout, **self.case.options)["value"].to_numpy()
        ids = None if readout.startswith("body.") else self.case.fly.select(readout)
        return np.array([getattr(self, name)(ids, trial) for trial in self.trials], float)

    def typical(self, readout):
        values = pd.Series(self.values(readout))
        return (
            values.dropna().median()
            if MEASURES[self.case.measure].may_be_missing
            else values.mean()
        )

    def holds(self, readout, other):
        """Whether this condition's finding holds in the other."""
        before, after = self.typical(readout), other.typical(readout)
        if self.case.measure == "latency":
            return np.isnan(after) if np.isnan(before) else after <= 2 * before
        if self.case.measure == "body.distance":
            return abs(after - before) <= before / 4
        silent = {"voltage": REST, "body.speed": self.keys.get("body", {}).get("walk", 10)}
        before, after = (round(x - silent.get(self.case.measure, 0), 6) for x in (before, after))
        return after / before >= 0.5 if before else after == 0

    def _own(self, frame, ids, trial, start=None):
        frame = frame.assign(ms=(1000 * frame["time"]).round(6))
        is_within = frame["ms"].between(self.start if start is None else start, self.stop, "left")
        return frame[frame["id"].isin(ids) & (frame["trial"] == trial) & is_within]

    def rate(self, ids, trial):
        return len(self._own(self.result.spikes, ids, trial)) / len(ids) / self._seconds

    def _baseline(self, ids, _):
        """Each cell's Hz at rest. Without a rest, these cases are silent before their stimulus."""
        if "rest" not in self.keys:
            return pd.Series(0.0, ids)
        table = pd.DataFrame(self.keys["rest"]["table"]).set_index("id")
        return table["rate"].reindex(ids, fill_value=0)

    def _answers(self, ids, trial):
        """Whether the spikes are more than those of 20 s at rest make likely."""
        spikes = len(self._own(self.result.spikes, ids, trial))
        if "rest" not in self.keys or not spikes:
            return spikes > 0
        both = spikes + round(20 * self._baseline(ids, trial).sum())
        share = self._seconds / (self._seconds + 20)
        return stats.binomtest(spikes, both, share, "greater").pvalue < 0.01

    def change(self, ids, trial):
        return self.rate(ids, trial) - self._baseline(ids, trial).mean()

    def release(self, ids, trial):
        step, neuron, amount = self.result.trials[trial].release.T
        frame = pd.DataFrame(
            {"trial": trial, "time": step / 1e4, "id": neuron, "spikes": amount / 256}
        )
        return self._own(frame, ids, trial)["spikes"].sum() / len(ids) / self._seconds

    def share(self, ids, trial):
        return np.mean([self._answers([each], trial) for each in ids])

    def yes_no(self, ids, trial):
        return self._answers(ids, trial)

    def voltage(self, ids, trial):
        return self._own(self.result.voltage, ids, trial)["v"].astype(float).mean()

    def latency(self, ids, trial):
        zero = self.start if "start" in self.case.options else ms(self.keys["drive"][0]["start"])
        return self._own(self.result.spikes, ids, trial, zero)["ms"].min() - zero

    def dff(self, ids, trial):
        size, decay, rise = INDICATORS[self.case.options.get("indicator", "GCaMP6f")].exponentials()
        times = np.arange(self.start + 0.005, self.stop, 0.01)
        values = []
        for cell, hz in self._baseline(ids, trial).items():
            spikes = self._own(self.result.spikes, [cell], trial, 0)["ms"].to_numpy()
            ages = np.maximum(np.subtract.outer(times, spikes), 0)
            own = (np.exp(-ages / decay) - np.exp(-ages / rise)).sum(axis=1)
            earlier = hz / 1000 * (decay * np.exp(-times / decay) - rise * np.exp(-times / rise))
            f_0 = 1 + size * hz / 1000 * (decay - rise)
            values.append((1 + size * (own + earlier).mean()) / f_0 - 1)
        return np.mean(values)

    def lasting(self, ids, trial):
        end = self.keys["duration"]
        drives = [{"stop": end, **drive} for drive in self.keys["drive"]]
        last = max(ms(end), 300 + max(ms(drive["stop"]) for drive in drives))
        spikes = drosim.run(self.case.fly, self.keys, drive=drives, duration=f"{last}ms").spikes
        return (1000 * spikes[spikes["trial"] == trial]["time"] > last - 100).any()

    def turning(self, _, trial):
        return self._path(trial)["heading"].diff().sum() / self._seconds

    def speed(self, _, trial):
        return (
            np.hypot(*self._path(trial)[["x", "y"]].diff().dropna().to_numpy().T).sum()
            / self._seconds
        )

    def distance(self, _, trial):
        path = self._path(trial)
        return np.hypot(path["x"] - 2, path["y"] - 40).mean()

    @property
    def _seconds(self):
        return (self.stop - self.start) / 1000

    def _path(self, trial):
        path = self.result.trajectory
        return path[
            (path["trial"] == trial) & (1000 * path["time"]).round().between(self.start, self.stop)
        ]
