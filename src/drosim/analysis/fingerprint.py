"""The hash of all that an analysis depends on. A folder is resumed only if it has the same.

An analysis keeps its hash from release to release. A folder's record also names a version, by which
one is refused whose answers meant something else when it was made.
"""

import hashlib

import numpy as np

from drosim.base.arrays import Arrays, Row, little_endian
from drosim.base.files import json_pieces
from drosim.connectome.groups import Groups
from drosim.experiment.stored import ExperimentRecord, entries_of
from drosim.inputs.drive import Drive
from drosim.inputs.fields import Keys
from drosim.inputs.pathway import Pathway
from drosim.inputs.rewiring import Rewiring
from drosim.results.readouts import Readouts
from drosim.results.timeline import Window

FINGERPRINT_VERSION = 3
_BLOCK_ROWS = 4096
_NOT_HASHED = ("sense", "credit", "of_body")  # keys of a drive, which follow from its origin


class Fingerprint:
    def __init__(self, kind: str, content_hash: str, version: int) -> None:
        self.version = version
        self._hash = hashlib.sha256(f"{kind} {content_hash}".encode())

    def __str__(self) -> str:
        return self._hash.hexdigest()

    def add(self, fact: object) -> None:
        """Takes anything that JSON can hold."""
        for piece in json_pieces(fact, sort_keys=True):
            self._hash.update(piece.encode())

    def changed_in(self, version: int) -> None:
        """Keeps an older folder from being resumed, since its answers meant something else."""
        if self.version < version:
            self.add(f"changed in version {version}")

    def add_groups(self, groups: Groups) -> None:
        self._hash.update(little_endian(groups.members))
        self.add([groups.names, groups.starts.tolist()])

    def add_readouts(self, readouts: Readouts) -> None:
        if not readouts.are_rates or any(readouts.spans) or any(readouts.by_cell):
            self.add([list(map(repr, readouts.measures)), readouts.spans, readouts.by_cell])
        if any(readouts.frames):
            self.add(readouts.frames)
        self.add_groups(readouts.groups)
        for batch in readouts.batches:
            self.changed_in(batch.measure.changed_in)

    def add_point(
        self, record: ExperimentRecord, tables: Arrays, values: Row, window: Window
    ) -> None:
        """Takes a stored experiment, with what was varied in it and when it is measured."""
        self.add([_hashed_keys(record), values, window])
        for table in tables.values():
            for first in range(0, len(table), _BLOCK_ROWS):
                rows = np.asarray(table[first : first + _BLOCK_ROWS], np.float32)
                self._hash.update(little_endian(rows))
        has_totals = any("total" in entry for entry in entries_of(record, Pathway))
        if has_totals and entries_of(record, Rewiring)[0]["min_synapses"] > 1:
            self.changed_in(2)


def _hashed_keys(record: ExperimentRecord) -> Keys:
    """Returns the record without what cannot change an answer, such as the connectome's name."""
    drives = [
        {key: value for key, value in drive.items() if key not in _NOT_HASHED}
        for drive in entries_of(record, Drive)
    ]
    return {**record, "connectome": None, "drive": drives}
