"""The rows of a comparison: the same read-outs in the trials of two results."""

import numpy as np
import pyarrow as pa

from drosim.analysis.columns import column_of, with_columns, with_units
from drosim.analysis.statistics import (
    PairedSums,
    effect_columns,
    paired_test,
    share_with_a_value,
    size_of_effects,
    unpaired_test,
)
from drosim.base import limits
from drosim.base.arrays import Doubles, Longs, find_sorted
from drosim.results.measures.measure import Measure
from drosim.results.readouts import Readouts, Span
from drosim.results.run_data import RunData
from drosim.results.storms import has_stormed


class Side:
    """One result's raw values. Most are those of silence, so only the others are kept."""

    def __init__(self, result: RunData, readouts: Readouts, span: Span, trials: int) -> None:
        self.result = result
        self.readouts = readouts
        self.trials = result.trials[:trials]
        self.measuring = result.measuring(readouts, span, "compare")
        self.is_active = np.array([m.needs_voltage or not m.needs_cells for m in readouts.measures])
        self._blank = np.where([each.may_be_missing for each in readouts.measures], np.nan, 0)
        self._values: list[tuple[Longs, Doubles]] = []
        for number in range(trials):
            raw = self.measuring.raw(result.trial(number))
            rows = np.flatnonzero((raw != self._blank) & ~np.isnan(raw))
            self._values.append((rows, raw[rows]))
            self.is_active[rows] = True

    def raw(self, rows: Longs) -> Doubles:
        """Returns the values of these ascending rows, by row and trial."""
        values = np.repeat(self._blank[rows, np.newaxis], len(self.trials), axis=1)
        for trial, (own, raw) in enumerate(self._values):
            places, is_wanted = find_sorted(rows, own)
            values[places[is_wanted], trial] = raw[is_wanted]
        return values


def effect_tables(
    before: Side, after: Side, is_paired: bool, copies: bool
) -> tuple[pa.Table, pa.Table]:
    """Returns a comparison's table, the largest effect first, and that of its trials."""
    readouts = after.readouts
    tested = before.is_active | after.is_active
    values = int(tested.sum()) * max(len(before.trials), len(after.trials))
    limits.refuse_above(limits.BINNED_VALUES, values, "active groups × trials", "compare")
    effects: dict[str, Doubles] = {}
    batch_of = np.empty(len(readouts), np.int64)
    for number, (measure, _, places, *_) in enumerate(readouts.batches):  # each is a family for q
        batch_of[places] = number
        rows = places[tested[places]]
        own = _effects(before, after, rows, measure, is_paired, copies)
        for name, column in own.items():
            if name not in effects:
                effects[name] = np.full(len(readouts), np.nan)
            is_zero = name not in ("p", "q", "ratio") and not measure.may_be_missing
            effects[name][places] = 0 if is_zero or "share" in name else np.nan
            effects[name][rows] = column
    columns = {
        "readout": readouts.names,
        **effects,
        "stormed": np.full(len(tested), any(map(has_stormed, (*before.trials, *after.trials)))),
        "n_neurons": readouts.groups.sizes,
        **({} if is_paired else {"control_neurons": before.readouts.groups.sizes}),
        "tested": tested,
        **_roles(before, after, is_paired),
    }
    table = pa.table({name: column_of(cells) for name, cells in columns.items()})
    if is_paired:
        table = with_columns(table, readouts.groups.details(before.result.neurons))
    order = np.lexsort((~tested, -size_of_effects(effects), batch_of))
    return with_units(table.take(order), readouts), _trials(before, after, np.flatnonzero(tested))


def _effects(
    before: Side, after: Side, rows: Longs, measure: Measure, is_paired: bool, copies: bool
) -> dict[str, Doubles]:
    divisors = np.array([side.measuring.divisors[rows] for side in (before, after)])
    # Both are taken to the scale of the shorter stretch, or of the smaller group.
    divisor = divisors.min(axis=0)
    scales = divisor / divisors
    first, second = (
        side.raw(rows) * scale[:, np.newaxis]
        for side, scale in zip((before, after), scales, strict=True)
    )
    one_spike = np.array([side.measuring.one_spike[rows] for side in (before, after)]) * scales
    if is_paired:
        sums = PairedSums.zeros(*first.shape)
        sums.add_differences(np.arange(len(rows)).repeat(first.shape[1]), (second - first).ravel())
        test = paired_test(sums, one_spike.max(axis=0), np.ones(len(rows), bool), copies)
    else:
        distinct = slice(1 if copies else None)
        test = unpaired_test(first[:, distinct], second[:, distinct], one_spike)
    columns = effect_columns(test, measure.typical(first), measure.typical(second), divisor)
    if after.readouts.may_be_missing:
        columns |= {"share": share_with_a_value(second), "control_share": share_with_a_value(first)}
    return columns


def _roles(before: Side, after: Side, is_paired: bool) -> dict[str, Longs]:
    """Returns how many of each group's cells are driven, silenced and graded in either run."""
    columns = {}
    for role in ("driven", "silenced", "graded"):
        masks = [getattr(side.result.protocol, role) for side in (before, after)]
        if is_paired:
            masks = [masks[0] | masks[1]] * 2
        counts = []
        for side, mask in zip((before, after), masks, strict=True):
            groups = side.readouts.groups  # of which those of a behaviour are empty
            counts.append(np.diff(np.append(0, np.cumsum(mask[groups.members]))[groups.starts]))
        if role != "graded" or np.any(counts):
            columns[role] = np.maximum(*counts)
    return columns


def _trials(before: Side, after: Side, rows: Longs) -> pa.Table:
    most = max(len(before.trials), len(after.trials))

    def in_unit(side: Side) -> pa.Array:
        values = np.full((len(rows), most), np.nan)
        values[:, : len(side.trials)] = side.raw(rows) / side.measuring.divisors[rows, np.newaxis]
        return column_of(values.ravel())

    columns = {
        "readout": pa.array(after.readouts.names).take(np.repeat(rows, most)),
        "trial": np.tile(np.arange(most), len(rows)),
        "rate": in_unit(after),
        "control_rate": in_unit(before),
    }
    return pa.table(columns)
