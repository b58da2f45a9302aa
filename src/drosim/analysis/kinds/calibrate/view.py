"""A calibration in words, tables and plots: a sweep with an answer."""

from drosim.analysis.kinds.sweep.view import SweepPlots, SweepView
from drosim.base.arrays import Row
from drosim.base.words import counted


class CalibrationPlots(SweepPlots):
    def mark(self) -> tuple[str, float]:
        w_syn = self.data.record["calibration"]["w_syn"]
        return f"w_syn = {w_syn:g}", w_syn


class CalibrationView(SweepView):
    title = "Calibration"
    plots_type = CalibrationPlots

    def question(self) -> str:
        if (target := self.asked["target"]) is None:
            return (
                f"Sought the largest w_syn at which nothing spikes{self.stretch}, after the input."
            )
        wanted = self.in_unit(f"{target:g}")
        return f"Sought the w_syn that gives {self.readouts} {wanted}{self.stretch}."

    def answer(self) -> str:
        answer = self.record["calibration"]
        trials = self.record["experiment"]["trials"]
        found = f"w_syn = {answer['w_syn']:g} mV"
        if "rate" not in answer:
            return (
                f"{found} is the largest at which activity died out in all of "
                f"{counted(trials, 'trial')}; at {answer['high']:g} it did not. The chance that it "
                f"persists there is below {answer['persistence_chance_below']:.0%}, with 95% "
                "confidence; more trials lower that."
            )
        low, high = (
            "no bound" if end is None else f"{end:g}" for end in (answer["low"], answer["high"])
        )
        kind = (
            "95% interval" if answer["has_interval"] else "no interval; these trials cross it from"
        )
        value = self.in_unit(f"{answer['rate']:.3g}")
        return f"{found} gives {value} ({kind} {low} to {high})."

    def own_remarks(self, row: Row) -> dict[str, object]:
        active = row.get("active_trials", 0)
        return {f"persists in {counted(active, 'trial')}": active}


VIEW = CalibrationView
