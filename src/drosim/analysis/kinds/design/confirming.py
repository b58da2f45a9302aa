"""The fresh trials of a design, from which all that it reports comes."""

import itertools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from drosim.analysis.columns import labelled
from drosim.analysis.kinds.design.bench import Bench, Verdict
from drosim.analysis.kinds.design.pool import Members, Pool, Treatment
from drosim.analysis.lines import covering
from drosim.base.arrays import Ints, Row
from drosim.connectome.groups import Groups

_SETS_WITH_LINES = 3
_LINES_OF_A_MEMBER = 2
_CROSSES_OF_A_SET = 6
_TYPES = {
    "members": pa.string(), "readout": pa.string(), "effect": pa.float64(), "low": pa.float64(),
    "high": pa.float64(), "rate": pa.float64(), "control_rate": pa.float64(), "spares": pa.bool_(),
    "changes": pa.string(), "stormed": pa.bool_(),
}  # fmt: skip
_OF_SETS = {
    "size": pa.int64(),
    "activated": pa.string(),
    "silenced": pa.string(),
    "n_neurons": pa.int64(),
}
_OF_THE_SINGLE = {"best_single": pa.string(), "best_single_effect": pa.float64()}
_OF_FINALISTS = {"goal": pa.string(), "confirmed": pa.bool_()}
_OF_LINES = {
    "line": pa.string(),
    "covers": pa.float64(),
    "other_cells": pa.int64(),
    "lacking": pa.string(),
}


class Confirmation:
    """Its intervals hold for all the finalists together, so choosing among them costs nothing."""

    def __init__(self, bench: Bench, pool: Pool, finalists: list[Members]) -> None:
        self._bench = bench
        self._pool = pool
        # Two sets may have the very same cells.
        distinct = {pool.treatment(members).key: members for members in reversed(finalists)}
        finalists = list(distinct.values())[::-1]
        treatments = list(map(pool.treatment, finalists))
        self.measured = dict(zip(finalists, bench.measure(treatments), strict=True))
        verdicts = zip(finalists, bench.verdicts(treatments, len(finalists)), strict=True)
        self.verdicts = dict(sorted(verdicts, key=lambda pair: (pair[1].rank, len(pair[0]))))
        self.best = [members for members, verdict in self.verdicts.items() if verdict.works]
        self.single = next((members for members in self.best if len(members) == 1), None)

    def table(self) -> pa.Table:
        """Returns a row for each confirmed set, with the goal that it meets least."""
        rows = []
        for members in self.best:
            place = self.verdicts[members].weakest
            rows.append(dict(self._row(members, place)))
            if self.single:
                rows[-1]["best_single"] = self._pool.name(self.single)
                rows[-1]["best_single_effect"] = self.verdicts[self.single].effects[place]
        return pa.Table.from_pylist(rows, pa.schema(_TYPES | _OF_SETS | _OF_THE_SINGLE))

    def finalists(self) -> pa.Table:
        words = {1: "increase", -1: "decrease", 0: "spare"}
        rows = [
            {**self._row(members, place), "goal": words[sign], "confirmed": verdict.works}
            for members, verdict in self.verdicts.items()
            for place, sign in enumerate(self._bench.goals.signs.tolist())
        ]
        return pa.Table.from_pylist(rows, pa.schema(_TYPES | _OF_SETS | _OF_FINALISTS))

    def trials(self) -> pa.Table:
        bench = self._bench
        parts = map(bench.trials_table, (bench.control_trials, *self.measured.values()))
        table = labelled(
            list(parts),
            [{"members": None}, *({"members": self._pool.name(m)} for m in self.measured)],
            0,
        )
        return table.set_column(0, "members", table["members"].cast(pa.string()))

    def of_lines(self, lines: Groups, undrivable: Ints, neurons: int) -> pa.Table:
        """Returns what the best sets would do if the closest lines stood for their members."""
        rows = []
        is_barred = lines.overlap(undrivable)
        for members in self.best[:_SETS_WITH_LINES]:
            wanted = self._pool.cells(members)
            for cross in self._crosses(members, lines, is_barred, neurons):
                parts = [(lines[line], bool(self._pool.is_driven[m])) for m, line in cross.items()]
                treatment = Treatment.of(parts, self._pool.rate)
                (verdict,) = self._bench.verdicts([treatment])
                cells = np.union1d(treatment.driven, treatment.silenced)
                rows.append(
                    {
                        **self._numbers(treatment, verdict, verdict.weakest),
                        "members": self._pool.name(members),
                        "line": " + ".join(dict.fromkeys(lines.names[n] for n in cross.values())),
                        "covers": np.isin(wanted, cells).mean(),
                        "other_cells": len(np.setdiff1d(cells, wanted)),
                        "lacking": self._pool.name(m for m in members if m not in cross),
                    }
                )
        return pa.Table.from_pylist(rows, pa.schema(_TYPES | _OF_LINES))

    def _crosses(
        self, members: Members, lines: Groups, is_barred: np.ndarray, neurons: int
    ) -> Iterator[dict[int, int]]:
        """Yields a line for each member that has any, in a few combinations."""
        choices = {}
        for member in members:
            covers = covering(lines, self._pool.groups[member], neurons)
            own = [
                c.line for c in covers if not (self._pool.is_driven[member] and is_barred[c.line])
            ]
            if own:
                choices[member] = own[: _LINES_OF_A_MEMBER if len(members) > 1 else None]
        for chosen in itertools.islice(itertools.product(*choices.values()), _CROSSES_OF_A_SET):
            if chosen:
                yield dict(zip(choices, chosen, strict=True))

    def _row(self, members: Members, place: int) -> Row:
        pool = self._pool
        treatment = pool.treatment(members)
        return {
            **self._numbers(treatment, self.verdicts[members], place),
            "members": pool.name(members),
            "size": len(members),
            "activated": pool.name(m for m in members if pool.is_driven[m]),
            "silenced": pool.name(m for m in members if not pool.is_driven[m]),
            "n_neurons": len(pool.cells(members)),
        }

    def _numbers(self, treatment: Treatment, verdict: Verdict, place: int) -> Row:
        bench = self._bench
        names = bench.goals.readouts.names
        (outcome,) = bench.outcomes([treatment])
        effect = verdict.effects[place]
        return {
            "readout": names[place],
            "effect": effect,
            "low": effect - verdict.margins[place],
            "high": effect + verdict.margins[place],
            "rate": outcome.values[place].mean(),
            "control_rate": bench.control.values[place].mean(),
            "spares": not verdict.harmed.any(),
            "changes": ", ".join(
                f"{names[own]} by {verdict.effects[own]:+.3g}"
                for own in np.flatnonzero(verdict.harmed)
            ),
            "stormed": outcome.stormed or bench.control.stormed,
        }
