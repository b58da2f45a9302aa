"""A comparison in words, tables and plots."""

import itertools
from typing import TYPE_CHECKING

from drosim.analysis.effects_view import EffectsView
from drosim.analysis.view import BARS, Figure
from drosim.base.words import counted
from drosim.experiment.stored import describe_experiment
from drosim.plots import analyses

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ComparisonPlots(analyses.AnalysisPlots):
    names = ("effects",)

    def effects(
        self, readout: str | None = None, *, top: int = 15, ax: "Axes | None" = None
    ) -> "Axes":
        """Draws the largest changes, with their 95% intervals."""
        return analyses.draw_effects(self.data, readout, top, ax)


class ComparisonView(EffectsView):
    title = "Comparison"
    plots_type = ComparisonPlots

    def question(self) -> str:
        if control := self.record.get("control_connectome"):
            return (
                f"Compared the {self.data.quantity()} of a run on {control['name']} with that "
                "of one on "
                f"{self.record['connectome']['name']}{self.stretch}, by FlyWire's names of types."
            )
        pairs = counted(len(self.record["digests"][0]), "paired trial")
        return f"Compared the {self.data.quantity()} in two runs{self.stretch}, in {pairs}."

    def experiments(self) -> list[str]:
        both = {"Control": self.record["control_experiment"], "Changed": self.record["experiment"]}
        return [f"{name}: {describe_experiment(each)}" for name, each in both.items()]

    def digests(self) -> list[str]:
        pairs = enumerate(itertools.zip_longest(*self.record["digests"], fillvalue="none"))
        return [f"trial {number}: {one}, {other}" for number, (one, other) in pairs]

    def figures(self) -> list[Figure]:
        return [Figure("The largest changes", BARS, self.plots.effects)]


VIEW = ComparisonView
