"""`drosim.explain`: who excited and who inhibited some cells in a run."""

import os
import warnings
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import numpy as np
import pyarrow as pa

from drosim.analysis.analysis import analysis_data
from drosim.analysis.influence import Influence, plan_of
from drosim.analysis.kinds.screen.screening import screen
from drosim.analysis.tracing import trace
from drosim.base.arrays import Doubles, Ints
from drosim.base.errors import DrosimWarning, warn
from drosim.base.keywords import explaining_keywords
from drosim.base.notebooks import SHOWN_ROWS, notebook_html
from drosim.base.progress import showing_progress
from drosim.base.words import counted
from drosim.connectome.connectome import Connectome, Selection, to_frame
from drosim.connectome.grouping import By, Grouping, beside
from drosim.engine.result import Result, run_data
from drosim.inputs.gap import Gap
from drosim.plan.plan import Plan
from drosim.plots.circuits import draw_circuit
from drosim.queries.graphs import new_graph
from drosim.results.analysis_data import SIGNIFICANT
from drosim.results.circuit import Circuit
from drosim.results.run_data import RunData

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_TEST_TRIALS = 10
_NEEDED_RATIO = 0.75


class Totals(TypedDict):
    neurons: str
    n_neurons: int
    start_ms: float
    stop_ms: float
    rate: float
    excitation_mv: float
    inhibition_mv: float
    mv: float
    held: float  # the share of the stretch, as a mean over them
    graded: int
    baseline: NotRequired[float]  # Hz, of a brain at rest; its mV are then changes from that


class Explanation:
    """Why some neurons fired. Get one from `explain`.

    Attributes:
        totals: Their `rate` in Hz; and over all inputs, `excitation_mv`, `inhibition_mv` and their
            sum, `mv`.
        stormed: Whether the run did.
        synthetic: Whether its connectome is generated, and so says nothing about a fly.

    Examples:
        >>> why = drosim.explain(drosim.run("flywire", drive={"looming": 20}), "DNp01")
        >>> why.totals["excitation_mv"] > 0
        True
    """

    def __init__(self, totals: Totals, inputs: pa.Table, circuit: Circuit) -> None:
        self.totals = totals
        self.synthetic = circuit.synthetic
        self.stormed = circuit.stormed
        self._inputs = inputs
        self._circuit = circuit

    def __repr__(self) -> str:
        remarks = (", synthetic" if self.synthetic else "") + (", stormed" if self.stormed else "")
        return f"<Explanation of {self.totals['neurons']}{remarks}: {len(self._inputs):,} inputs>"

    def _repr_html_(self) -> str:
        rows = self._inputs.slice(0, SHOWN_ROWS).to_pylist()
        return notebook_html(self, [describe_totals(self.totals)], rows)

    @property
    def inputs(self) -> "pd.DataFrame":
        """The largest first: `mv`, its `share` of the excitation or of the inhibition, and the
        `n_neurons` that gave any, with the mean `rate` at which they released.
        """
        return to_frame(self._inputs, self.synthetic)

    @property
    def nodes(self) -> "pd.DataFrame":
        """Of the circuit, from the stimulus on. Tested, they have `effect`, `q` and `needed`."""
        import pandas as pd

        return pd.DataFrame(self._circuit.nodes)

    @property
    def edges(self) -> "pd.DataFrame":
        """Of the circuit: `pre`, `post` and `mv`."""
        import pandas as pd

        return pd.DataFrame(self._circuit.edges, columns=["pre", "post", "mv"])

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the circuit.

        Args:
            ax: Matplotlib axes to draw on. By default a new figure's.

        Returns:
            The axes.

        Examples:
            >>> why = drosim.explain(drosim.run("flywire", drive={"looming": 20}), "DNp01")
            >>> why.plot().figure.savefig("circuit.svg")
        """
        return draw_circuit(self._circuit, ax=ax)

    def to_networkx(self) -> Any:
        """Give the circuit as a graph. It needs the `graphs` extra.

        Returns:
            A `DiGraph` with the columns of `nodes` and `edges` as its attributes.

        Examples:
            >>> why = drosim.explain(drosim.run("flywire", drive={"looming": 20}), "DNp01")
            >>> "LC4" in why.to_networkx()
            True
        """
        graph = new_graph()
        for node in self._circuit.nodes:
            graph.add_node(node["name"], **{k: v for k, v in node.items() if v is not None})
        graph.add_edges_from((e["pre"], e["post"], {"mv": e["mv"]}) for e in self._circuit.edges)
        return graph


def parts_of(explanation: Explanation) -> tuple[pa.Table, Circuit]:
    return explanation._inputs, explanation._circuit


@explaining_keywords()
def explain(
    result: Result | str | os.PathLike[str],
    neurons: Selection,
    *,
    by: By = "type",
    start: str | None = None,
    stop: str | None = None,
    test: bool = False,
    connectome: Connectome | str | None = None,
    progress: bool = False,
) -> Explanation:
    """Find who excited and who inhibited some neurons in a run, and the circuit behind them.

    Args:
        result: A `Result`, or its folder.
        neurons: A selector, or a list of IDs.
        by: The columns that group the neurons, such as "type", "type,side" or "id".
        start: The time from which to measure, with its unit, as in "200ms". By default 0.
        stop: The time before which to measure. By default the end.
        test: Also silence each node of the circuit in turn, to see which are needed.
        connectome: The run's. By default it is found in the store by its content.
        progress: Show a progress bar.

    Returns:
        The mean depolarisation that each input gave them, in mV, and the circuit.

    Examples:
        >>> loom = drosim.run("flywire", drive={"looming": 20})
        >>> "LPLC2" in drosim.explain(loom, "DNp01").inputs["type"].tolist()[:3]
        True
    """
    run = run_data(result)
    run.connectome(connectome)
    cells = run.read_out(neurons)
    grouping = Grouping(run.neurons, by)
    stretch = run.stretch(start, stop, "explain")
    name = _name_of(run, neurons, cells)
    with showing_progress(progress):
        plan = plan_of(run)
        influence = Influence(run, plan, stretch, range(len(run.trials)))
    hz = run.activity.mean_rates(stretch)
    mv = influence.onto(cells)
    circuit, members = trace(run, influence, {name: cells}, grouping.is_by_id, hz)
    for caveat in _caveats(run, plan, cells):
        warn(caveat)
    if test:
        _test_by_silencing(run, circuit, members, cells, start=start, stop=stop, progress=progress)
    totals: Totals = {
        "neurons": name,
        "n_neurons": len(cells),
        "start_ms": round(stretch[0] * run.dt, 9),
        "stop_ms": round(stretch[1] * run.dt, 9),
        "rate": float(hz[cells].mean()),
        "excitation_mv": float(mv[mv > 0].sum()),
        "inhibition_mv": float(mv[mv < 0].sum()),
        "mv": float(mv.sum()),
        "held": float(influence.held_share[cells].mean()),
        "graded": int(run.protocol.graded[cells].sum()),
    }
    if run.responses.is_at_rest:
        totals["baseline"] = float(run.responses.before.hz[cells].mean())
    return Explanation(totals, _input_table(grouping, mv, influence.hz), circuit)


def describe_totals(totals: Totals) -> str:
    how_far = " in part" if totals["held"] < 1 else ""
    held = f"was held at rest{how_far}, and a held cell takes no input"
    verb = "released as if firing" if totals["graded"] else "fired"
    if "baseline" in totals:
        return (
            f"From {totals['start_ms']:g} to {totals['stop_ms']:g} ms, {totals['neurons']} "
            f"({counted(totals['n_neurons'], 'neuron')}) {verb} at {totals['rate']:.3g} Hz, "
            f"against {totals['baseline']:.3g} at rest. Changes of input from rest raised the "
            f"voltage by {totals['excitation_mv']:.3g} mV, and lowered it by "
            f"{abs(totals['inhibition_mv']):.3g}." + (f" It {held}." if totals["held"] else "")
        )
    return (
        f"From {totals['start_ms']:g} to {totals['stop_ms']:g} ms, {totals['neurons']} "
        f"({counted(totals['n_neurons'], 'neuron')}) "
        f"{verb} at {totals['rate']:.3g} Hz, with a mean "
        f"of {totals['excitation_mv']:.3g} mV of excitation and {abs(totals['inhibition_mv']):.3g} "
        "mV of inhibition." + (f" It {held}." if totals["held"] else "")
    )


def _name_of(run: RunData, neurons: Selection, cells: Ints) -> str:
    if len(cells) == 1 and not (isinstance(neurons, str) and str(run.ids[cells[0]]) not in neurons):
        return Grouping(run.neurons, "id").names(cells)[0]
    return neurons if isinstance(neurons, str) else counted(len(cells), "neuron")


def _input_table(grouping: Grouping, mv: Doubles, hz: Doubles) -> pa.Table:
    totals = grouping.totals(mv)
    sizes = grouping.totals(mv != 0)
    rows = np.lexsort((sizes == 0, -np.abs(totals)))[: np.count_nonzero(sizes)]
    of_its_sign = np.where(totals > 0, totals[totals > 0].sum(), totals[totals < 0].sum() or 1)
    columns = {
        "mv": totals[rows],
        "share": (totals / of_its_sign)[rows],
        "n_neurons": sizes[rows].astype(np.int64),
        "rate": grouping.totals(hz * (mv != 0))[rows] / sizes[rows],
    }
    return beside(grouping.labels(rows), columns)


def _caveats(run: RunData, plan: Plan, cells: Ints) -> list[str]:
    injected = (current.neurons for current in plan.schedule.draft.currents)
    direct = np.isin(cells, np.concatenate([plan.network.driven, *injected])).sum()
    ends = [
        end.indices for gap in plan.experiment.each(Gap) for end in (gap.senders, gap.receivers)
    ]
    said = {
        f"{direct:,} of these neurons have a drive or a current too, which is not among the "
        "inputs.": direct,
        "What comes through gaps is not among the inputs, nor in the circuit.": bool(ends),
        "The network stormed, so this is not a response to the stimulus alone.": run.stormed,
    }
    return [caveat for caveat, applies in said.items() if applies]


def _test_by_silencing(
    run: RunData, circuit: Circuit, members: dict[str, Ints], cells: Ints, **options: Any
) -> None:
    """Adds what it finds to the nodes."""
    nodes = {node["name"]: node for node in circuit.nodes if node["role"] != "explained"}
    if not nodes:
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DrosimWarning)  # the run has given them
        effects = screen(
            run.connectome(),
            run.request,  # type: ignore[arg-type]
            silence_each={name: run.ids[members[name]] for name in nodes},
            readout={"explained": run.ids[cells]},
            trials=max(_TEST_TRIALS, len(run.trials)),
            **options,
        )
    for row in analysis_data(effects).table.to_pylist():
        falls = row["ratio"] is not None and row["ratio"] <= _NEEDED_RATIO
        is_sure = row["q"] is None or row["q"] < SIGNIFICANT  # without noise it is exact
        nodes[row["candidate"]].update(
            {
                "effect": row["effect"],
                "ratio": row["ratio"],
                "q": row["q"],
                "needed": falls and is_sure,
            }
        )
