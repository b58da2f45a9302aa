"""The known circuits of a validation, as their own folder shows them."""

from drosim.analysis.view import Figure, Listing, View
from drosim.base.words import counted
from drosim.plots.analyses import AnalysisPlots


class NoPlots(AnalysisPlots):
    names = ()


class CircuitsView(View):
    title = "Known circuits"
    plots_type = NoPlots
    is_ranked = False

    def question(self) -> str:
        return f"Ran {counted(len(self.table['check'].unique()), 'known circuit')}, with controls."

    def answer(self) -> str:
        return (
            f"{sum(self.table['passed'].to_pylist())} of "
            f"{counted(len(self.table), 'check')} passed."
        )

    def listings(self) -> list[Listing]:
        return [
            Listing(self.table.column_names, [list(row.values()) for row in self.table.to_pylist()])
        ]

    def label_headings(self) -> dict[str, str]:
        return {"check": "Check", "condition": "Condition"}

    def number_headings(self) -> tuple[dict[str, str], str]:
        return {"measured": "Measured", "passed": "Passed"}, "Each circuit under each condition."

    def experiments(self) -> list[str]:
        return []

    def figures(self) -> list[Figure]:
        return []


VIEW = CircuitsView
