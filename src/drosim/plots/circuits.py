"""A circuit diagram, from the stimulus at the top down to the cells that it explains."""

import itertools
import textwrap
from typing import TYPE_CHECKING

import numpy as np

from drosim.base.arrays import Doubles
from drosim.base.words import counted
from drosim.plots import figures
from drosim.plots.figures import add_legend, as_text, axes_or_new, inches_of
from drosim.plots.layout import Point, lay_out
from drosim.results.analysis_data import SIGNIFICANT
from drosim.results.circuit import Circuit, CircuitEdge, CircuitNode

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.text import Text

USUAL_WIDTH = 7  # inches
_INCHES_ACROSS = 1.3
_INCHES_DOWN = 1.15  # for a node
_INCHES_OF_ENDS = 0.68  # over which the edges onto a node spread
_FILLS = {"stimulated": "#fbe6cf", "between": "#f1f3f5", "explained": "#d5e6f5"}
_OF_A_SET = {"stimulated": "the set", "explained": "the goal"}
_EXCITES, _INHIBITS = "#3d4852", "#8e44ad"
_ARROW = "-|>,head_length=0.35,head_width=0.18"
_BAR = "|-|,widthA=0,widthB=0.35"


def height_of(circuit: Circuit, width: float) -> float:
    """Returns a circuit's height in inches."""
    return 0.9 + _INCHES_DOWN * len(_rows(circuit, width))


def draw_circuit(circuit: Circuit, *, ax: "Axes | None" = None) -> "Axes":
    ax = axes_or_new(ax, (USUAL_WIDTH, height_of(circuit, USUAL_WIDTH)))
    rows = _rows(circuit, inches_of(ax)[0] * ax.get_position().width / 0.8)
    ax.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5))
    ax.set_axis_off()
    edges = sorted(circuit.edges, key=lambda edge: -abs(edge["mv"]))
    names = [[node["name"] for node in row] for row in rows]
    ends = [(edge["pre"], edge["post"]) for edge in edges]
    places, curves = lay_out(names, ends, _INCHES_OF_ENDS / _inches(ax)[0])
    boxes = {node["name"]: _draw_node(ax, node, places[node["name"]]) for node in circuit.nodes}
    spots = _label_spots(ax, curves, list(places.values()))
    for edge, curve, spot in zip(edges, curves, spots, strict=True):
        _draw_edge(ax, edge, curve, spot, boxes[edge["post"]], abs(edges[0]["mv"]))
    _add_key(ax, circuit)
    return figures.mark_origin(ax, circuit.synthetic, circuit.stormed)


def _rows(circuit: Circuit, width: float) -> list[list[CircuitNode]]:
    """Returns the nodes in rows by depth. A depth that is too wide takes several."""
    most = max(2, int(width / _INCHES_ACROSS))
    rows = []
    for _, group in itertools.groupby(circuit.nodes, lambda node: node["depth"]):
        nodes = list(group)
        count = -(-len(nodes) // most)
        rows += [nodes[part::count] for part in range(count)]
    return rows


def _draw_node(ax: "Axes", node: CircuitNode, place: Point) -> "Text":
    lines = textwrap.wrap(as_text(node.get("label", node["name"])), 18)
    lines.append(f"{counted(node['n_neurons'], 'cell')}, {node['rate']:.3g} Hz")
    if "effect" in node:
        ratio = node["ratio"]
        change = f"{node['effect']:+.2g} Hz" if ratio is None else f"{ratio - 1:+.0%}"
        is_unsure = node["q"] is not None and node["q"] >= SIGNIFICANT
        lines.append(f"silenced: {change.replace('-', '−')}{' n.s.' if is_unsure else ''}")
    is_needed = node.get("needed", False)
    box = {
        "boxstyle": "round,pad=0.35",
        "fc": _FILLS[node["role"]],
        "ec": "black" if is_needed else figures.FAINT,
        "lw": 2 if is_needed else 0.8,
    }
    text = ax.text(*place, "\n".join(lines), ha="center", va="center", size=8, bbox=box, zorder=2)
    text.set_in_layout(False)
    return text


def _label_spots(ax: "Axes", curves: list[Doubles], nodes: list[Point]) -> list[Point]:
    """Places each edge's label near its middle, but clear of the other edges, the labels and the
    nodes.
    """
    spots: list[Point] = []
    for curve in curves:
        others = np.vstack([(9, 9), *spots, *(each for each in curves if each is not curve)])
        room = np.minimum(_distances(ax, curve, others).min(axis=1), 0.3)
        room = np.minimum(room, _distances(ax, curve, np.array(nodes)).min(axis=1) - 0.65)
        x, y = curve[np.argmax(room - 0.1 * np.abs(np.linspace(-1, 1, len(curve))))]
        spots.append((x, y))
    return spots


def _draw_edge(
    ax: "Axes", edge: CircuitEdge, curve: Doubles, spot: Point, target: "Text", strongest: float
) -> None:
    colour, head = (_EXCITES, _ARROW) if edge["mv"] > 0 else (_INHIBITS, _BAR)
    line = {"color": colour, "lw": 0.6 + 1.8 * np.sqrt(abs(edge["mv"]) / strongest)}
    ax.plot(*curve.T, **line, zorder=1, clip_on=False)
    arrow = {"arrowstyle": head, "patchB": target.get_bbox_patch(), "shrinkA": 0, "shrinkB": 2}
    tip = curve[-1, 0], target.get_position()[1]
    ax.annotate("", tip, curve[-1], arrowprops=arrow | line, zorder=3).set_in_layout(False)
    label = f"{edge['mv']:.{2 if abs(edge['mv']) < 100 else 3}g}".replace("-", "−")
    ground = {"boxstyle": "round,pad=0.12", "fc": "white", "lw": 0}
    ax.text(*spot, label, ha="center", va="center", size=7, color=colour, bbox=ground, zorder=4)


def _inches(ax: "Axes") -> Doubles:
    """Returns the inches of a unit along each axis."""
    size = np.multiply(ax.get_position().size, figures.inches_of(ax))
    return np.asarray(size / [1, np.subtract(*ax.get_ylim())])


def _distances(ax: "Axes", points: Doubles, others: Doubles) -> Doubles:
    """Returns the distances between points, in inches across.

    A node is about twice as wide as it is high.
    """
    return np.asarray(np.hypot(*((points[:, np.newaxis] - others) * _inches(ax) * [1, 2]).T).T)


def _add_key(ax: "Axes", circuit: Circuit) -> None:
    def square(fill: str, edge: str, width: float) -> "Artist":
        return ax.plot([], [], "s", ms=9, mfc=fill, mec=edge, mew=width)[0]

    roles = {node["role"] for node in circuit.nodes}
    entries: list[tuple[Artist, str]] = [
        (square(_FILLS[role], figures.FAINT, 0.8), _OF_A_SET[role] if circuit.is_of_a_set else role)
        for role in _OF_A_SET
        if role in roles
    ]
    if any("needed" in node for node in circuit.nodes):
        entries.append((square("white", "black", 2), "needed"))
    up, down = ("above rest", "below rest") if circuit.is_at_rest else ("excites", "inhibits")
    if circuit.is_of_a_set:
        up, down = "more input", "less input"
    for colour, name, sign in ((_EXCITES, f"{up}, mV", 1), (_INHIBITS, f"{down}, mV", -1)):
        if any(edge["mv"] * sign > 0 for edge in circuit.edges):
            entries.append((ax.plot([], [], color=colour)[0], name))
    add_legend(ax, entries)
