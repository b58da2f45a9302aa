"""The measurements of many trials, in some 70 bytes each."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from drosim.analysis.tasks import Measurement, Setup
from drosim.base.arrays import Longs, Mask

_UNTESTED = -1
_HEX = np.frombuffer(bytes(range(256)).hex().encode(), np.uint16)


class TrialTable:
    def __init__(self, rows: int, readouts: int) -> None:
        self.counts = np.zeros((rows, readouts))
        self.digests = np.zeros(rows, "V32")
        self._trial, self._spikes = np.zeros((2, rows), np.int64)
        self._onset_ms = np.zeros(rows)
        self._sustained = np.zeros(rows, np.int8)

    @classmethod
    def of(cls, measurements: Sequence[Measurement]) -> "TrialTable":
        table = cls(len(measurements), len(measurements[0]["counts"]))
        for row, measured in enumerate(measurements):
            table.put(row, measured)
        return table

    def put(self, row: int, measured: Measurement) -> None:
        onset = measured["storm_onset_ms"]
        sustained = measured["self_sustained"]
        self.counts[row] = measured["counts"]
        self.digests[row] = bytes.fromhex(measured["spikes_sha256"])
        self._trial[row] = measured["trial"]
        self._spikes[row] = measured["n_spikes"]
        self._onset_ms[row] = np.nan if onset is None else onset
        self._sustained[row] = _UNTESTED if sustained is None else sustained

    def stormed_by_test(self) -> Mask:
        return self._sustained > 0

    def stormed(self, presumed: Mask | bool = False) -> Mask:
        """Returns which trials stormed.

        `presumed` stands in for the verdict of a trial that was not tested.
        """
        sustained = np.where(self._sustained == _UNTESTED, presumed, self.stormed_by_test())
        return sustained | ~np.isnan(self._onset_ms)

    def to_arrow(self, setup: Setup, order: Longs | None = None) -> pa.Table:
        """Returns a row for each trial and read-out."""
        order = np.arange(len(self._trial)) if order is None else order
        readouts = setup.readouts
        rows = np.repeat(order, len(setup.readouts))
        text = _HEX[self.digests[rows].view(np.uint8)].view("S64")
        sustained = self._sustained[rows]
        return pa.table(
            {
                "readout": pa.array(readouts.names).take(np.arange(len(rows)) % len(readouts)),
                "trial": self._trial[rows],
                "rate": pa.array(
                    (self.counts[order] / setup.measuring.divisors).ravel(), from_pandas=True
                ),
                "storm_onset_ms": pa.array(self._onset_ms[rows], from_pandas=True),
                "n_spikes": self._spikes[rows],
                "spikes_sha256": pa.array(text, pa.string()),
                "self_sustained": pa.array(sustained > 0, mask=sustained == _UNTESTED),
            }
        )
