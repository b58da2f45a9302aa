"""Places a graph's nodes in rows, with a lane for each edge through the rows that it passes.

x runs from 0 to 1, and y is the row.
"""

import collections
import itertools
from collections.abc import Hashable

import numpy as np

from drosim.base.arrays import Doubles

_LANE = 0.2  # of a node's width
_LEAVES_AT = 0.17
_ARRIVES_AT = 0.36  # rows from a node's centre
Point = tuple[float, float]


def lay_out(
    rows: list[list[str]], edges: list[tuple[str, str]], port_width: float
) -> tuple[dict[str, Point], list[Doubles]]:
    """Returns the nodes' centres, and points along each edge, up to where its arrow begins."""
    row_of: dict[Hashable, int] = {name: y for y, row in enumerate(rows) for name in row}
    chains: list[list[Hashable]] = []
    for number, (pre, post) in enumerate(edges):
        step = 1 if row_of[pre] < row_of[post] else -1
        lanes = {(number, y): y for y in range(row_of[pre] + step, row_of[post], step)}
        row_of.update(lanes.items())
        chains.append([pre, *lanes, post])
    x = _across(row_of, chains)
    courses = [np.array([(x[item], row_of[item]) for item in chain], float) for chain in chains]
    _spread_ends(courses, port_width)
    centres = {name: (x[name], float(y)) for y, row in enumerate(rows) for name in row}
    return centres, [_smooth(course) for course in courses]


def _across(row_of: dict[Hashable, int], chains: list[list[Hashable]]) -> dict[Hashable, float]:
    """Places the nodes across their rows.

    Each row is sorted by where its neighbours are. The sweep with the fewest crossings wins.
    """
    links = [link for chain in chains for link in itertools.pairwise(chain)]
    links = [(a, b) if row_of[a] < row_of[b] else (b, a) for a, b in links]
    rows = [[item for item in row_of if row_of[item] == y] for y in range(max(row_of.values()) + 1)]
    x: dict[Hashable, float] = dict.fromkeys(row_of, 0.5)

    def pull(item: Hashable, end: int) -> float:
        return float(np.mean([x[link[1 - end]] for link in links if link[end] == item] or x[item]))

    def crossings() -> int:
        return sum(
            (row_of[a], row_of[b]) == (row_of[c], row_of[d]) and (x[a] - x[c]) * (x[b] - x[d]) < 0
            for (a, b), (c, d) in itertools.combinations(links, 2)
        )

    tried = []
    for end in (1, 0) * 4:
        for row in rows if end else rows[::-1]:
            row.sort(key=lambda item: pull(item, end))
            widths = np.array([1 if isinstance(item, str) else _LANE for item in row])
            room = widths + (max(len(row), 4) - widths.sum()) * 0.25 / len(row)
            middles = (np.cumsum(room) - room / 2 - room.sum() / 2) / max(room.sum(), 3) + 0.5
            x.update(zip(row, middles.tolist(), strict=True))
        tried.append((crossings(), dict(x)))
    return min(tried, key=lambda each: each[0])[1]


def _spread_ends(courses: list[Doubles], width: float) -> None:
    """Spreads the edges' ends, so that they meet a node side by side, at its top or bottom.

    Within a row they pass below.
    """
    sides = collections.defaultdict(list)
    for course in courses:
        for end, toward, reach in ((0, 1, _LEAVES_AT), (-1, -2, _ARRIVES_AT)):
            down = 1 if course[toward, 1] >= course[end, 1] else -1
            sides[*course[end], down].append((course[toward, 0], course[end], down * reach))
    for ends in sides.values():
        for order, (_, point, reach) in enumerate(sorted(ends, key=lambda each: each[0])):
            point += width * ((order + 0.5) / len(ends) - 0.5), reach


def _smooth(course: Doubles) -> Doubles:
    """Returns cubic Béziers that are upright at their ends. A lane is straight beside the nodes."""
    ahead = np.array([0, np.sign(course[1, 1] - course[0, 1])])
    lanes = [point + side * 0.25 * ahead for point in course[1:-1] for side in (-1, 1)]
    t = np.linspace(0, 1, 15)[:, np.newaxis]
    parts = []
    is_in_row = round(course[0, 1]) == round(course[-1, 1])
    for a, b in itertools.pairwise([course[0], *lanes, course[-1]]):
        leave = np.array([0, 0.45 if is_in_row else (b[1] - a[1]) * 0.6])
        arrive = np.array([0, 0.2]) if is_in_row else -leave
        weights = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3
        parts.append(sum(map(np.multiply, weights, (a, a + leave, b + arrive, b))))
    return np.vstack(parts)
