"""Says how a table of recordings was read, and stops one that may mean something else."""

import re
from collections.abc import Collection, Hashable, Iterator, Sequence

import numpy as np

from drosim.analysis.kinds.score.layout import Columns
from drosim.analysis.kinds.score.subjects import Subject
from drosim.base.arrays import Longs
from drosim.base.errors import InputError, Note, Remark, shown
from drosim.experiment.parsing import readers
from drosim.senses.sense import Sense
from drosim.tables.table import Column, listed, plain_name

_TIME = re.compile(
    r"(t|time|times|timestamp|frame|frames|bin|onset)(in)?(s|ms|sec|secs|seconds|min)?|seconds|ms"
)
_CONDITIONS = {
    "genotype", "condition", "treatment", "drug", "stimulus", "stim", "odour", "odor", "odorant",
    "concentration", "intensity", "driver", "line", "strain", "group",
}  # fmt: skip
_OWN_MEANINGS = {
    "neurons": "names the cells",
    "value": "has the measurements",
    "repeat": "names the flies, which are averaged",
    "held_out": "marks the rows that are held out",
    "measure": "names the measure",
    "set": "names the sets that are scored apart",
    "scale": "says which factor is fitted",
    "weight": "weighs the rows in a fit",
    "input": "is the input alone, as a baseline",
    "start": "is when a row's stretch begins",
    "stop": "is when a row's stretch ends",
}
# Keys of the experiment that are also a lab's words for other things.
_EVERYDAY_WORDS = ("delay", "refractory", "dt")


def how_it_was_read(
    source: str,
    names: Sequence[str],
    kinds: Columns,
    of_values: dict[int, list[int]],
    unused: list[str],
) -> Iterator[Remark]:
    """Yields a note on what each column was taken for, and a warning on each that may surprise."""
    parts = [f"{names[index]} sets {_described(key)}" for key, index in kinds.keys.items()]
    parts += [
        f"{names[index]} sets the other condition's {key}" for key, index in kinds.versus.items()
    ]
    parts += [f"{names[index]} {_OWN_MEANINGS[own]}" for own, index in kinds.own.items()]
    if kinds.is_wide:
        parts.append(f"cells are measured in {listed([names[index] for index in of_values])}")
    if (most := max(map(len, of_values.values()))) > 1:
        parts.append(f"up to {most} columns side by side are repeats")
    yield Note(f"In {source}, {'; '.join(parts)}.")
    if unused:
        yield Note(f"These columns are notes, and set nothing: {listed(unused)}.")
    for key, index in kinds.keys.items():
        if key in _EVERYDAY_WORDS or (key == "duration" and names[index] != key):
            plain = f"model.{key}" if key in _EVERYDAY_WORDS else key
            yield (
                f"The column {names[index]} of {source} sets {_described(key)}. If that is meant, "
                f"name it {plain}; if it is a note, name it otherwise."
            )
    for name in unused:
        if reader := readers().get(name.lower().replace("odor", "odour")):
            key = reader.source_key if isinstance(reader, Sense) else reader.keys[0]
            yield (
                f"The column {name} of {source} is a note, and sets nothing. To set a condition, "
                f"name it for a key, such as {reader.name}.{key}."
            )


def refuse_keys_of_blocks(keys: Sequence[Column], others: Sequence[Column]) -> None:
    """Refuses a column that is filled only on the first row of each block.

    An empty key means that there is no such input, so the other rows would count as controls.
    """
    filled_keys = [np.asarray(column.values.is_valid()) for column in keys]
    for column in (*keys, *others):
        is_filled = np.asarray(column.values.is_valid())
        heads = np.flatnonzero(is_filled[:-1] & ~is_filled[1:])
        if not is_filled[0] or (~is_filled).sum() < 2 or 2 * len(heads) <= is_filled.sum():
            continue
        # Where rows take turns with two stimuli, the empty row has a key that its first lacks.
        if not any((~other[heads] & other[heads + 1]).any() for other in filled_keys):
            raise column.fault(
                heads[0] + 1,
                "follows a filled one, as in most blocks of rows. Is it the same as above?\n"
                "If so, fill the column down. If those rows have none, write NA there, or 0 for "
                "a rate.",
            )


def on_averaged_rows(
    averaged: Longs, rows: Longs, unused: Sequence[Column], repeats: Sequence[str | None]
) -> Iterator[Remark]:
    """Yields a remark on each unused column that differs among rows which are averaged.

    `averaged` has a code for each measurement, and `rows` its row. It raises for what looks
    like a time or a condition.
    """
    for column in unused:
        cells = column.values.to_pylist()
        texts = [cells[row] for row in rows.tolist()]
        if not _differs_within(averaged.tolist(), texts):
            continue
        name = plain_name(column.name)
        said = (
            f"{column.source}: rows that differ in the column {column.name} would be averaged, "
            "as repeats of one measurement."
        )
        if _TIME.fullmatch(name):
            raise InputError(
                f"{said}\nFor a time course, give numbers in a column time_s, or each row's "
                "stretch in the columns start_s and stop_s. To average over time, remove the "
                "column."
            )
        if name in _CONDITIONS:
            raise InputError(
                f"{said}\nSay what each of its labels does, as in --label {shown(texts[0])} "
                "silence.neurons=LC4, or name the column for such a key. To score its values "
                "apart, name it set. To average them, remove the column."
            )
        said = said.replace("would be", "are")
        if any(repeats) and not _differs_within([repeats[row] for row in rows.tolist()], texts):
            yield Note(f"{said} It is the same for each fly.")
        else:
            yield f"{said} If it names them, call it repeat; to score them apart, call it set."


def refuse_open_stretches(source: str, subjects: Sequence[Subject], own: Collection[str]) -> None:
    """Refuses frames that have only one end, since each would last to an end of the run."""
    for end, other in (("start", "stop"), ("stop", "start")):
        if end in own and other not in own:
            alike = [subject._replace(start=None, stop=None) for subject in subjects]
            if _differs_within(alike, [getattr(subject, end) for subject in subjects]):
                raise InputError(
                    f"{source} has several times in its column {end}, and no column {other}, so "
                    f"all those rows would share one {other}.\nAdd the column {other}, with each "
                    f"frame's own."
                )


def on_weights(source: str, subjects: Sequence[Subject]) -> Iterator[str]:
    """Yields a warning if a column called weight keeps repeats apart."""
    alike = [subject._replace(weight=1) for subject in subjects]
    if _differs_within(alike, [subject.weight for subject in subjects]):
        yield (
            f"The column weight of {source} weighs rows in a fit, so repeats that differ there are "
            "not averaged. If it is the fly's weight, name it otherwise."
        )


def _differs_within(groups: Sequence[Hashable], values: Sequence[Hashable]) -> bool:
    return len(set(zip(groups, values, strict=True))) > len(set(groups))


def _described(key: str) -> str:
    if key in _EVERYDAY_WORDS:
        return f"the model's {key}, in every neuron"
    return "the duration of the run" if key == "duration" else "that key"
