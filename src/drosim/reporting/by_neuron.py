"""Sorts a result's spikes by neuron through a scratch file, so that memory stays flat."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from drosim.base.arrays import Longs
from drosim.results.run_data import RunData

BUCKET_SPIKES = 2**20
_ENTRY = np.dtype([("neuron", "<i4"), ("step", "<i8")])


def steps_by_neuron(result: RunData, counts: Longs, folder: Path) -> Iterator[Longs]:
    """Yields blocks of the spikes' steps, with the trials end to end.

    `counts` are each neuron's.
    """
    starts = np.cumsum(counts) - counts
    # A bucket is a run of neurons that can be sorted in memory, or one neuron, which needs no sort.
    is_large = counts > BUCKET_SPIKES
    opens = (np.diff(starts // BUCKET_SPIKES, prepend=-1) > 0) | is_large
    bucket_of = np.cumsum(opens) - 1
    bucket_starts = starts[opens]
    with tempfile.TemporaryFile(dir=str(folder)) as scratch:
        filled = bucket_starts.copy()
        for entries in _entries(result):
            buckets = bucket_of.astype(np.min_scalar_type(len(filled)))[entries["neuron"]]
            sizes = np.bincount(buckets, minlength=len(filled))
            entries = entries[np.argsort(buckets, kind="stable")]
            ends = np.cumsum(sizes)
            for bucket in np.flatnonzero(sizes):
                scratch.seek(filled[bucket] * _ENTRY.itemsize)
                scratch.write(entries[ends[bucket] - sizes[bucket] : ends[bucket]].tobytes())
            filled += sizes
        scratch.seek(0)
        for size in (filled - bucket_starts).tolist():
            for first in range(0, size, 2 * BUCKET_SPIKES):
                data = scratch.read(min(size - first, 2 * BUCKET_SPIKES) * _ENTRY.itemsize)
                entries = np.frombuffer(data, _ENTRY)
                yield entries["step"][np.argsort(entries["neuron"], kind="stable")]


def _entries(result: RunData) -> Iterator[np.ndarray]:
    """Yields the spikes in blocks.

    Short trials are joined, so that each write is worth its seek.
    """
    waiting = []
    size = 0
    for number in range(len(result.trials)):
        for step, neuron in result.spike_blocks(number):
            waiting.append(entries := np.empty(len(step), _ENTRY))
            entries["neuron"] = neuron
            entries["step"] = step.astype(np.int64) + number * result.steps
            if (size := size + len(step)) >= BUCKET_SPIKES:
                yield np.concatenate(waiting)
                waiting = []
                size = 0
    if waiting:
        yield np.concatenate(waiting)
