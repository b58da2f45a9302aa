"""[[light]], and the eye of a `Simulation`."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base.arrays import Arrays, Floats, spooled_table
from drosim.base.errors import Remark
from drosim.base.memo import Cached, Memo, content_of
from drosim.connectome.connectome import Connectome
from drosim.inputs.drive import Drive
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.fields import Keys
from drosim.inputs.section import Context
from drosim.inputs.time_tables import TimeTable
from drosim.senses.sense import PLACING_KEYS, LiveSense, Sense, chosen_cells, length_of
from drosim.senses.sight.eye import ROW_MS, Scene, drive_rates, row_steps, watch
from drosim.senses.sight.live import LiveEye
from drosim.senses.sight.lobe.keys import LOBE_KEYS, parse_lobe
from drosim.senses.sight.lobe.live import LiveLobes
from drosim.senses.sight.lobe.lobes import outputs_of
from drosim.senses.sight.lobe.network import STEP_MS
from drosim.senses.sight.lobe.resource import FLYVIS
from drosim.senses.sight.lobe.watching import lobe_rates
from drosim.senses.sight.optics import View
from drosim.senses.sight.patterns import Pattern
from drosim.senses.sight.retina import MALECNS, Lattice, Retina, eye_columns, lit_cells
from drosim.senses.sight.scene_keys import SCENE_KEYS, VIEW_KEYS, parse_scene, parse_view

# Seeing takes seconds, and most points of a sweep or a fit see the same. A table stays while an
# experiment holds it, and the latest stay anyway.
_SEEN = Cached(lambda: weakref.WeakValueDictionary[Hashable, "_Seen"]())
_LATEST = Cached(lambda: Memo["_Seen"](2**26, lambda seen: seen.table.nbytes))
_KEEPERS = Cached(dict[object, list["_Seen"]])


@dataclass(frozen=True)
class _Seen:
    table: Floats
    remarks: list[Remark]


class Seeing(Sense):
    name = "light"
    keys = (*SCENE_KEYS, *PLACING_KEYS)
    organ = "eye"
    organ_keys = (*VIEW_KEYS, *(key for key in LOBE_KEYS if key != "before"))
    profile_keys = ("through",)
    credit = "Photoreceptors followed Song et al. 2012, Current Biology 22:1371."

    def credit_for(self, keys: Keys) -> str:
        if (through := keys.get("through", "photoreceptors")) == "photoreceptors":
            return self.credit
        sentences = [self.credit] if keys.get("input") == "photoreceptors" else []
        sentences.append(f"The optic lobe was the graded network of {FLYVIS.citation}.")
        if through == "medulla":
            sentences.append("Columnar types other than T4 and T5 were filters of the light.")
        return " ".join(sentences)

    def files_of(self, keys: Keys, place: str) -> list[Path]:
        if "checkpoint" in keys:
            return [Path(str(keys["checkpoint"]))]
        # The stored one may be a lab's own, too.
        return FLYVIS.opened(f"{place}: the optic lobe")[0][1:]

    def parse(self, entry: Entry, context: Context) -> Drive:
        scene = parse_scene(entry, entry.folder)
        top_rate = context.parameters.top_rate
        lobe = parse_lobe(entry, entry.folder, top_rate)
        row_ms = STEP_MS if lobe else ROW_MS
        rows = max(1, int(np.ceil(length_of(entry, context.duration) / row_ms - 1e-6)))
        row_steps(entry.place, context.parameters, row_ms)
        if lobe:
            outputs = outputs_of(
                entry.fly, lobe.model, chosen_cells(entry), entry.place, lobe.has_medulla
            )
            cells = Cells(outputs.neurons, "optic-lobe outputs")
            retina = outputs.retina
            blocks = functools.partial(lobe_rates, lobe, outputs, scene, rows, context)
        else:
            neurons, retina = lit_cells(entry.fly, chosen_cells(entry), entry.place)
            cells = Cells(neurons, "photoreceptors")
            blocks = functools.partial(_photoreceptor_rates, scene, retina, rows, context)
        eye = content_of(cells.indices, retina.ids, retina.columns, retina.column), retina.lattice
        identity = _identity(scene)
        way = lobe and (lobe, outputs)
        seed = None if lobe and not lobe.has_photoreceptors else context.seed
        key = identity and (identity, eye, way, rows, seed, context.parameters.dt)
        seen = _kept(entry.fly, key, blocks)
        rates = seen.table
        remarks = [*retina.remarks, *seen.remarks]
        if not lobe and rates.max() < 0.1 * scene.view.hz_per_mv:
            remarks.append(f"{entry.place}: the eye sees only darkness, so it drives nothing.")
        table = TimeTable(rates, row_ms, np.arange(len(cells.indices), dtype=np.int32), owner=seen)
        return self.drive(entry, cells, table, remarks, isolates=bool(lobe))

    def live(self, entry: Entry, context: Context, remarks: list[Remark]) -> LiveSense:
        if lobe := parse_lobe(entry, Path(), context.parameters.top_rate):
            outputs = outputs_of(
                entry.fly, lobe.model, chosen_cells(entry), entry.place, lobe.has_medulla
            )
            remarks += outputs.retina.remarks
            return LiveLobes(lobe, outputs, parse_view(entry), context)
        neurons, retina = lit_cells(entry.fly, chosen_cells(entry), entry.place)
        remarks += retina.remarks
        return LiveEye(neurons, retina, parse_view(entry), context)

    def unpack(self, packed: Arrays, context: Context) -> LiveSense:
        if "transfer" in packed:
            return LiveLobes.unpacked(packed, context)
        fly = context.fly
        neurons = packed["neurons"]
        retina = Retina.of(fly.graph.ids[neurons], packed["places"], _lattice(fly, packed))
        eye = LiveEye(neurons, retina, View(*packed["view"].tolist()), context)
        eye.unpack(packed)
        return eye


def _photoreceptor_rates(
    scene: Scene, retina: Retina, rows: int, context: Context, remarks: list[Remark]
) -> Iterator[Floats]:
    for _, voltage in watch(scene, retina, rows, context.seed, context.threads, remarks):
        yield drive_rates(voltage, scene.view, context.parameters.top_rate)


def _kept(
    fly: Connectome, key: Hashable, blocks: Callable[[list[Remark]], Iterator[Floats]]
) -> _Seen:
    """Returns what is seen, which is worked out only if it is not kept under `key`."""
    if (seen := fly.cache[_SEEN].get(key)) is None:
        remarks: list[Remark] = []
        seen = _Seen(spooled_table(blocks(remarks)), remarks)
        if key:
            fly.cache[_SEEN][key] = seen
            for kept in list(fly.cache[_KEEPERS].values()):
                kept.append(seen)
    return fly.cache[_LATEST].get(key, lambda: seen) if key else seen


@contextlib.contextmanager
def keeping_all_that_is_seen(fly: Connectome) -> Iterator[None]:
    """Keeps every table of light until the block ends, for several analyses of the same stimuli."""
    keepers = fly.cache[_KEEPERS]
    own = object()
    keepers[own] = []
    try:
        yield
    finally:
        del keepers[own]


def _lattice(fly: Connectome, eye: Arrays) -> Lattice:
    if "lattice" in eye:
        return Lattice(*eye["lattice"].tolist())
    # An earlier checkpoint has MaleCNS's coordinates, or those that the model eye had then.
    return MALECNS if eye_columns(fly)[0] is MALECNS else Lattice(19, 20, -1, 5, 65)


def _identity(scene: Scene) -> Any:
    """Returns a key that is equal for scenes that look the same, or None for the caller's arrays,
    which may change.
    """
    if isinstance(scene.source, Pattern):
        return scene
    if not isinstance(scene.source, Path):
        return None
    source = scene.source
    folder = source if source.is_dir() else source.parent
    files = [source] if source.is_file() else sorted(folder.glob("*"))
    found = ((path.resolve(), path.stat()) for path in files if path.is_file())
    return scene, *((path, status.st_size, status.st_mtime_ns) for path, status in found)
