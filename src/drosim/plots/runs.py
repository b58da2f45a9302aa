"""`result.plot`: a run on Matplotlib axes."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from drosim.base.arrays import find_sorted
from drosim.base.errors import InputError
from drosim.base.units import format_time, to_steps
from drosim.base.words import counted, spoken_time, with_side
from drosim.connectome.connectome import Selection, select_indices
from drosim.connectome.grouping import By, Grouping
from drosim.inputs.current import Current
from drosim.inputs.drive import Drive
from drosim.plots import behaviour, figures
from drosim.plots.brain import BrainPicture
from drosim.plots.figures import add_legend, as_text, axes_or_new, label_rows, row_count
from drosim.plots.ranking import ROLE_NAMES, Ranking
from drosim.plots.raster import Raster
from drosim.results.run_data import RunData
from drosim.results.time_courses import bin_edges, rates_over_time

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.container import Container

_LINES = 6
_BINS = 50
_TRACE_POINTS = 20_000
_Kept = TypeVar("_Kept")


class RunPlots:
    """The plots of a run.

    Each draws on `ax`, or on a new figure, and returns the axes. Times have a unit.
    """

    names = ("raster", "rates", "types", "voltage", "soma", "paths", "heading", "decoder")

    def __init__(self, run: RunData) -> None:
        self._run = run
        self._latest: tuple[Hashable, Any] = None, None

    def __repr__(self) -> str:
        return f"<Plots: {', '.join(f'{name}()' for name in self.names)}>"

    def __call__(self, neurons: Selection = "all", **options: Any) -> Any:
        """Draws the usual plot, which is `rates`."""
        return self.rates(neurons, **options)

    def paths(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draws a body's path in each trial, from above."""
        return behaviour.draw_paths(self._run, ax)

    def heading(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draws a body's heading against time, beside a drum's."""
        return behaviour.draw_heading(self._run, ax)

    def decoder(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draws the rates of the cells that move a body."""
        return behaviour.draw_decoder(self._run, ax)

    def raster(
        self,
        neurons: Selection = "all",
        *,
        by: By | None = None,
        top: int = 12,
        trial: int = 0,
        start: str | None = None,
        stop: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draws one trial's spikes, in a band for each of the `top` types.

        A large band is a sample.
        """
        chosen = select_indices(self._run.selecting, neurons)
        stretch = self._stretch(start, stop)
        asked = row_count(top), self._trial(trial), *stretch

        def raster() -> Raster:
            return Raster(self._run, chosen, Ranking(self._run, chosen, by, stretch), *asked)

        self._kept((asked, str(by), chosen.tobytes()), raster).draw(ax := axes_or_new(ax))
        return self._with_time_axis(ax, stretch)

    def rates(
        self,
        neurons: Selection = "all",
        *,
        by: By | None = None,
        top: int = 6,
        bin: str | None = None,
        start: str | None = None,
        stop: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draws the `top` types' mean rates over time, with a band of one standard error over
        trials.

        Stimulated cells are shown if `neurons` asks for them, or if nothing else fires.
        """
        run = self._run
        stretch = self._stretch(start, stop)
        chosen = run.read_out(neurons)
        ranking = Ranking(run, chosen, by, stretch)
        is_whole = len(chosen) == len(run.ids) and len(ranking.of_role(False))
        groups = (ranking.of_role(False) if is_whole else ranking.order)[: row_count(top)]
        rows = ranking.rows(groups)
        edges = bin_edges(run, bin or _round_bin(stretch, run.dt), stretch, len(rows), "plot")
        key = edges.tobytes(), rows.of_neuron.tobytes()
        rates, errors = self._kept(key, lambda: rates_over_time(run, rows, edges))
        ax = axes_or_new(ax)
        entries = []
        ms = (edges[:-1] + edges[1:]) / 2 * run.dt
        for row, (rate, error) in enumerate(zip(rates, errors, strict=True)):
            turn, colour = divmod(row, len(figures.LINES))
            style: dict[str, Any] = {"color": figures.LINES[colour], "zorder": 2 + 1 / (row + 1)}
            line = ax.plot(
                ms,
                rate,
                lw=1.3,
                ls=("-", "--", ":")[turn % 3],
                marker="o" if len(ms) < 2 else "",
                **style,
            )[0]
            ax.fill_between(ms, rate - error, rate + error, alpha=0.2, lw=0, **style)
            role = ranking.roles[groups[row]]
            kind = "release" if ranking.is_graded[groups[row]] else role and ROLE_NAMES[role]
            words = rows.names[row], kind, counted(rows.sizes[row], "cell")
            entries.append((line, ", ".join(filter(None, words))))
        add_legend(ax, entries + self._mark_events(ax))
        trials = len(run.trials)
        spread = f"± SEM, {trials:,} trials" if trials > 1 else "one trial"
        width = spoken_time(format_time((edges[1] - edges[0]) * run.dt))
        ax.set(ylabel=f"Rate in bins of {width}, Hz\n{spread}", ylim=(0, None))
        return self._with_time_axis(ax, stretch)

    def types(self, *, top: int = 15, ax: "Axes | None" = None) -> "Axes":
        """Draws the unstimulated types that respond most.

        With a baseline, each bar begins at it.
        """
        rows = self._run.responses.leading(row_count(top))
        colours = [figures.SILENCED if row["role"] else figures.RESPONSE for row in rows]
        spread = [row["rate_sd"] or 0 for row in rows]
        hz, before = (np.array([row[key] or 0 for row in rows]) for key in ("rate", "baseline"))
        ax = axes_or_new(ax)
        places = range(len(rows))
        entries: list[tuple[Artist | Container, str]] = []
        ax.barh(places, hz - before, left=before, color=colours)
        if len(self._run.trials) > 1:
            bars = ax.errorbar(hz, places, xerr=spread, fmt="none", color="black", lw=1)
            entries.append((bars, f"± SD, {len(self._run.trials):,} trials"))
        if self._run.responses.baseline:
            entries.append((ax.plot(before, places, "o", color="black", ms=4)[0], "baseline"))
        add_legend(ax, entries)
        names = [
            as_text(self._run.shown(with_side(r["type"], r["side"])))
            + (", silenced" if r["role"] else "")
            + (", release" if r["graded"] else "")
            for r in rows
        ]
        label_rows(ax, names)
        ax.set_xlabel("Mean rate, Hz")
        return self._marked(ax)

    def voltage(self, *, trial: int = 0, ax: "Axes | None" = None) -> "Axes":
        """Draws the voltage of the first six recorded neurons."""
        ids = self._run.protocol.require_traced_ids()
        trial = self._trial(trial)
        ax = axes_or_new(ax)
        step, traces = self._kept(("voltage", trial), lambda: self._traces(trial, len(ids)))
        lines = ax.plot(step * self._run.dt, traces, lw=1, rasterized=True)
        cells = find_sorted(self._run.ids, np.array(ids[:_LINES], np.int64))[0]
        names = Grouping(self._run.neurons, "id").names(cells)
        add_legend(ax, list(zip(lines, names, strict=True)))
        ax.set_ylabel("v, mV")
        return self._with_time_axis(ax, (0, self._run.steps))

    def soma(
        self, *, start: str | None = None, stop: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draws each neuron's mean rate at its soma, or at the best place that is known for it."""
        rates = self._run.activity.mean_rates(self._stretch(start, stop))
        ax = axes_or_new(ax)
        BrainPicture(ax, self._run, rates.max()).show(rates)
        return self._marked(ax)

    def _kept(self, key: Hashable, compute: Callable[[], _Kept]) -> _Kept:
        """Computes a value once, since a report draws each plot twice."""
        if self._latest[0] != key:
            self._latest = key, compute()
        kept: _Kept = self._latest[1]
        return kept

    def _mark_events(self, ax: "Axes") -> list[tuple["Artist", str]]:
        """Marks when the stimuli act. A stimulus that lasts throughout needs no mark."""
        run = self._run
        marks: dict[str, Artist] = {}
        for start, stop in np.multiply(
            sorted(run.protocol.timeline.spans[Drive] + run.protocol.timeline.spans[Current])[:20],
            run.dt,
        ):
            if start > 0 or stop < run.steps * run.dt:
                marks["stimulus"] = ax.axvspan(start, stop, color="#f3ece2", lw=0, zorder=0)
        if onsets := [ms for t in run.trials if (ms := t["storm_onset_ms"]) is not None]:
            marks["storm begins"] = ax.axvline(min(onsets), color=figures.STORM, ls="--")
        return [(handle, name) for name, handle in marks.items()]

    def _traces(self, trial: int, traced: int) -> tuple[Any, Any]:
        """Returns the steps, and v of the first few neurons.

        Of a long run, each stretch's least and most.
        """
        steps = self._run.steps
        lines = min(traced, _LINES)
        span = -(-steps // _TRACE_POINTS)
        least = np.full(-(-steps // span) * lines, np.inf, np.float32)
        most = -least
        done = 0
        for block in self._run.arrays.voltage(trial):
            for line in range(lines):
                at = np.arange((line - done) % traced, len(block), traced)
                cell = (done + at) // traced // span * lines + line
                np.minimum.at(least, cell, block[at])
                np.maximum.at(most, cell, block[at])
            done += len(block)
        starts = np.arange(0, steps, span)
        low = least.reshape(-1, lines)
        high = most.reshape(-1, lines)
        if span == 1:
            return starts, low
        return np.repeat(starts, 2), np.stack([low, high], axis=1).reshape(-1, lines)

    def _trial(self, trial: int) -> int:
        if trial not in range(len(self._run.trials)):
            raise InputError(f"trial = {trial} is not from 0 to {len(self._run.trials) - 1}.")
        return int(trial)

    def _stretch(self, start: str | None, stop: str | None) -> tuple[int, int]:
        return self._run.stretch(start, stop, "plot")

    def _with_time_axis(self, ax: "Axes", stretch: tuple[int, int]) -> "Axes":
        ax.set(xlabel="Time, ms", xlim=np.multiply(stretch, self._run.dt))
        return self._marked(ax)

    def _marked(self, ax: "Axes") -> "Axes":
        return figures.mark_origin(ax, self._run.synthetic, self._run.stormed)


def _round_bin(stretch: tuple[int, int], dt: float) -> str:
    least = (stretch[1] - stretch[0]) * dt / _BINS
    ms = next(ms for power in range(-1, 15) for m in (1, 2, 5) if (ms := m * 10.0**power) >= least)
    return format_time(max(1, to_steps(ms, dt)) * dt)
