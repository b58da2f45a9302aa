"""What a body did, and the cells that moved it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from drosim.base.arrays import Doubles, Longs
from drosim.base.errors import InputError
from drosim.bodies.arenas import place_of
from drosim.inputs.fields import Keys
from drosim.plots import figures
from drosim.results.run_data import RunData, decoder_cells

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TRIALS = 30
_BINS = 100
_THINGS = {"post": ("o", "black"), "target": ("o", figures.STORM), "odour": ("*", figures.LINES[2])}


def arrow(heading: float) -> Doubles:
    """Returns a marker that points that way."""
    turned = np.array([1j, -0.6 - 1j, -0.5j, 0.6 - 1j, 1j]) * np.exp(-1j * np.radians(heading))
    return np.column_stack([turned.real, turned.imag])


def draw_paths(run: RunData, ax: "Axes | None", trial: int | None = None) -> "Axes":
    ax = figures.axes_or_new(ax)
    entries = {}
    for path in map(
        run.path_of, range(min(len(run.trials), _TRIALS)) if trial is None else [trial]
    ):
        x, y = (path[name].to_numpy() for name in "xy")
        entries["path"] = ax.plot(x, y, color=figures.RESPONSE, lw=1.2, alpha=0.8)[0]
        ax.plot(
            x[-1], y[-1], marker=arrow(path["heading"][-1].as_py()), ms=9, color=figures.RESPONSE
        )
    entries["start"] = ax.plot(0, 0, "+", color=figures.DRIVEN, ms=10, mew=2)[0]
    for name, (marker, colour) in _THINGS.items():
        for thing in _arena(run).get(name, ()):
            x, y = np.transpose([place_of(thing, at) for at in (0, run.steps * run.dt / 1000)])
            entries[name] = ax.plot(x, y, ":", marker=marker, markevery=[1], color=colour)[0]
    ax.set(xlabel="x, mm", ylabel="y, mm")
    ax.set_aspect("equal", "datalim")
    figures.add_legend(ax, [(handle, name) for name, handle in entries.items()])
    return figures.mark_origin(ax, run.synthetic, run.stormed)


def draw_heading(run: RunData, ax: "Axes | None") -> "Axes":
    ax = figures.axes_or_new(ax)
    entries = {}
    for path in map(run.path_of, range(min(len(run.trials), _TRIALS))):
        times = path["time"].to_numpy()
        entries["fly"] = ax.plot(times, path["heading"].to_numpy(), color=figures.RESPONSE, lw=1.2)[
            0
        ]
    if "drum" in _arena(run):
        entries["drum"] = ax.plot(times, times * _arena(run)["drum"], "--", color=figures.DRIVEN)[0]
    ax.set(xlabel="Time, s", ylabel="Heading, ° to the right")
    figures.add_legend(ax, [(handle, name) for name, handle in entries.items()])
    return figures.mark_origin(ax, run.synthetic, run.stormed)


def draw_decoder(run: RunData, ax: "Axes | None", trial: int | None = None) -> "Axes":
    """Draws the decoder's rates: the mean over trials, or one trial."""
    if not (len(run.trajectory) and decoder_cells(run)):
        raise InputError("This body's decoder has no cells.")
    edges = np.unique(
        np.linspace(0, run.steps, 1 + min(_BINS, round(run.steps * run.dt / 20) or 1)).astype(
            np.int64
        )
    )
    ax = figures.axes_or_new(ax)
    hz = _decoder_rates(run, edges, trial)
    rows = np.arange(len(hz) + 1) - 0.5
    cells = ax.pcolormesh(edges * run.dt / 1000, rows, hz, cmap="Blues", vmin=0, vmax=hz.max() or 1)
    ax.figure.colorbar(cells, ax=ax, label="Hz")
    is_cut = [run.protocol.silenced[members].all() for members in decoder_cells(run).values()]
    names = zip(decoder_cells(run), is_cut, strict=True)
    figures.label_rows(
        ax, [figures.as_text(name + (", silenced" if cut else "")) for name, cut in names]
    )
    ax.set_xlabel("Time, s")
    return figures.mark_origin(ax, run.synthetic, run.stormed)


def _decoder_rates(run: RunData, edges: Longs, trial: int | None) -> Doubles:
    """Returns the decoder's rates by group and bin."""
    groups = decoder_cells(run).values()
    trials = range(len(run.trials)) if trial is None else [trial]
    cells = np.unique(np.concatenate(list(groups)))
    slot = np.full(len(run.ids), len(cells))
    slot[cells] = np.arange(len(cells))
    counts = run.activity.binned_counts(trials, edges, slot, len(cells) + 1) / len(trials)
    rates: Doubles = np.array([counts[:, slot[own]].mean(axis=1) for own in groups]) / (
        np.diff(edges) * run.dt / 1000
    )
    return rates


def _arena(run: RunData) -> Keys:
    arena: Any = run.experiment.get("arena", {})
    return dict(arena)
