"""`result.plot`: a run on Matplotlib axes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from drosim.base.arrays import Doubles, Ints
from drosim.base.errors import InputError
from drosim.base.units import stretch_of_run
from drosim.connectome.annotations import coded, column_named
from drosim.connectome.connectome import Selection, select_indices
from drosim.results import figures
from drosim.results.describing import stimulus_spans
from drosim.results.figures import add_legend, as_text, axes_or_new
from drosim.results.somata import draw_somata, show_rates, soma_positions

if TYPE_CHECKING:
    from drosim.results.result import Result

_RASTER_NEURONS, _RASTER_SPIKES, _LINES, _BINS = 400, 100_000, 6, 60


class RunPlots:
    """Each draws on `ax`, or on a new figure, and returns the axes. Times have a unit."""

    def __init__(self, result: "Result") -> None:
        self._result = result
        self._record = result._record

    def __repr__(self) -> str:
        return "<Plots: raster(), rates(), types(), voltage(), soma()>"

    def raster(
        self,
        neurons: Selection = "all",
        *,
        trial: int = 0,
        start: str | None = None,
        stop: str | None = None,
        ax: Any = None,
    ) -> Any:
        """One trial's spikes, a row a neuron, in order of first spike. Of many, a sample."""
        step, neuron = self._spikes(trial, start, stop)
        chosen = np.isin(neuron, select_indices(self._result._selecting, neurons))
        step, neuron = step[chosen], neuron[chosen]
        fired, first = np.unique(neuron, return_index=True)
        driven, silenced = (self._result._named_in(name) for name in ("drive", "silence"))
        ordered = fired[np.lexsort((first, ~driven[fired]))]
        shown = ordered[:: max(1, -(-len(fired) // _RASTER_NEURONS), len(step) // _RASTER_SPIKES)]
        row = np.full(len(driven), -1)
        row[shown] = np.arange(len(shown))
        ax, entries = axes_or_new(ax), []
        for name, colour, cells in (
            ("responding", figures.RESPONSE, ~driven & ~silenced),
            ("driven", figures.DRIVEN, driven & ~silenced),
            ("silenced (output cut)", figures.SILENCED, silenced),
        ):
            if (drawn := (cells & (row >= 0))[neuron]).any():
                size = float(np.clip(200 / len(shown), 2, 9))
                points = step[drawn] * self._result._dt, row[neuron[drawn]]
                ax.plot(*points, "|", color=colour, ms=size, mew=0.9, rasterized=True)
                entries.append((ax.plot([], [], "s", color=colour)[0], name))
        add_legend(ax, entries)
        sample = f"{len(shown):,} of " * (len(shown) < len(fired))
        ax.set(ylim=(max(1, len(shown)) - 0.5, -0.5), yticks=[])
        ax.set_ylabel(f"{sample}{len(fired):,} neurons that fired")
        return self._with_time_axis(ax, start, stop)

    def rates(self, neurons: Selection = "all", *, by: str | None = None, ax: Any = None) -> Any:
        """Mean rate over time of the six groups with the most spikes, each on its own scale.

        `by` is a column: by default superclass, or else type.
        """
        annotations, steps = self._result._neurons, self._record["steps"]
        by = by or (
            "superclass" if annotations["superclass"].null_count < len(annotations) else "type"
        )
        codes, labels = coded(annotations[column_named(annotations, by)])
        group = np.full(len(codes), len(labels) + 1)
        chosen = select_indices(self._result._selecting, neurons)
        group[chosen] = codes[chosen]
        edges = np.unique(np.linspace(0, steps, _BINS + 1).astype(np.int64))
        counts = np.zeros((len(edges) - 1, len(labels) + 2))
        for trial in range(len(self._result.trials)):
            step, neuron = self._spikes(trial)
            for row, part in zip(
                counts, np.split(neuron, np.searchsorted(step, edges[1:-1])), strict=True
            ):
                row += np.bincount(group[part], minlength=len(row))
        seconds = np.diff(edges) * self._result._dt / 1000 * len(self._result.trials)
        totals, ax = counts.sum(axis=0)[:-1], axes_or_new(ax)
        entries: list[tuple[Any, str]] = []
        ranked, names = np.argsort(-totals, kind="stable")[:_LINES], []
        for lane, code in enumerate(ranked[totals[ranked] > 0]):
            rate = counts[:, code] / seconds / np.count_nonzero(group == code)
            heights = 0.8 * rate / rate.max() - lane
            ax.stairs(
                heights, edges * self._result._dt, baseline=-lane, fill=True, fc=figures.RESPONSE
            )
            names.append(f"{as_text([*labels, f'no {by}'][code])}\n0 to {rate.max():.3g} Hz")
        ax.set_yticks(0.4 - np.arange(len(names)), names, size="small")
        ax.tick_params("y", length=0)
        ax.set_ylim(1 - max(1, len(names)), 1)
        for start, stop in stimulus_spans(self._record["experiment"])[:20]:
            shade = ax.axvspan(start, stop, color=figures.DRIVEN, alpha=0.12, zorder=0)
            entries += [(shade, "stimulus")] * all(name != "stimulus" for _, name in entries)
        onsets = [t.storm_onset_ms for t in self._result.trials if t.storm_onset_ms is not None]
        if onsets:
            entries.append((ax.axvline(min(onsets), color=figures.STORM, ls="--"), "storm begins"))
        add_legend(ax, entries)
        return self._with_time_axis(ax)

    def types(self, *, top: int = 15, ax: Any = None) -> Any:
        """The undriven types with the highest rates, with their SD over trials."""
        rows = [row for row in self._result._responses if not row["role"].startswith("driven")][
            :top
        ]
        colours = [figures.SILENCED if row["role"] else figures.RESPONSE for row in rows]
        spread = [row["rate_sd"] or 0 for row in rows]
        ax = axes_or_new(ax)
        ax.barh(range(len(rows)), [row["rate"] for row in rows], xerr=spread or None, color=colours)
        names = [as_text(row["type"]) + " (silenced)" * bool(row["role"]) for row in rows]
        ax.set_yticks(range(len(rows)), names)
        ax.set(xlabel="Mean rate, Hz", ylim=(max(1, len(rows)) - 0.4, -0.6))
        return self._marked(ax)

    def voltage(self, *, trial: int = 0, ax: Any = None) -> Any:
        """The first six recorded neurons."""
        if (traces := self._result.trials[self._trial(trial)].voltage) is None:
            raise InputError('This run recorded no voltage. Ask with record={"voltage": SELECTOR}.')
        ax = axes_or_new(ax)
        lines = ax.plot(
            np.arange(len(traces)) * self._result._dt, traces[:, :_LINES], lw=1, rasterized=True
        )
        add_legend(
            ax, list(zip(lines, self._record["experiment"]["record"]["voltage"], strict=False))
        )
        ax.set_ylabel("v, mV")
        return self._with_time_axis(ax)

    def soma(self, *, start: str | None = None, stop: str | None = None, ax: Any = None) -> Any:
        """Each neuron's mean rate at its soma, if the connectome has positions."""
        if (positions := soma_positions(self._result._neurons)) is None:
            raise InputError(f"{self._record['connectome']['name']} has no soma positions to plot.")
        rates = self._binned_rates(np.array(self._stretch(start, stop)))[0]
        ax = axes_or_new(ax)
        show_rates(draw_somata(ax, positions, rates.max()), positions, rates)
        return self._marked(ax)

    def _binned_rates(self, edges: Any) -> Doubles:
        """Each neuron's Hz between each two of these steps."""
        counts = np.zeros((len(edges) - 1, len(self._result._ids)))
        for trial in range(len(self._result.trials)):
            for row, first, stop in zip(counts, edges, edges[1:], strict=False):
                row += self._result._counts(trial, first, stop)
        seconds = np.diff(edges) * self._result._dt / 1000 * len(self._result.trials)
        rates: Doubles = counts / seconds[:, np.newaxis]
        return rates

    def _trial(self, trial: int) -> int:
        if trial not in range(len(self._result.trials)):
            raise InputError(f"trial = {trial} is not from 0 to {len(self._result.trials) - 1}.")
        return int(trial)

    def _stretch(self, start: str | None, stop: str | None) -> tuple[int, int]:
        return stretch_of_run(start, stop, self._record["steps"], self._result._dt, "plot")

    def _spikes(
        self, trial: int, start: str | None = None, stop: str | None = None
    ) -> tuple[Ints, Ints]:
        step, neuron = self._result._arrays.spikes(self._trial(trial))
        within = slice(*np.searchsorted(step, self._stretch(start, stop)))
        return step[within], neuron[within]

    def _with_time_axis(self, ax: Any, start: str | None = None, stop: str | None = None) -> Any:
        ax.set(xlabel="Time, ms", xlim=np.multiply(self._stretch(start, stop), self._result._dt))
        return self._marked(ax)

    def _marked(self, ax: Any) -> Any:
        return figures.mark_origin(ax, self._result.synthetic, self._result.stormed)
