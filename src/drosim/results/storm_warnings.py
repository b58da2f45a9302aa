"""Storms and loops in words."""

from collections.abc import Iterable

from drosim.base.words import counted
from drosim.plan.caveats import NO_REFRACTORY
from drosim.results.records import SustainedBy, TrialSummary, TypeShare
from drosim.results.storms import WINDOW_MS

_LOOP_ADVICE = (
    "Their rates, and those of their targets, outlast the stimulus; others are unaffected."
)


class StormTally:
    """Takes trials' summaries in any order, and keeps what their warning needs."""

    def __init__(self, trials: Iterable[TrialSummary] = ()) -> None:
        self._trials = self._crowded = self._sustained = self._untested = 0
        self._earliest: tuple[float, str, list[TypeShare]] | None = None
        self._largest: tuple[int, str, SustainedBy] | None = None
        for trial in trials:
            self.add(trial)

    def add(self, trial: TrialSummary) -> None:
        self._trials += 1
        self._untested += trial["self_sustained"] is None
        if (onset := trial["storm_onset_ms"]) is not None:
            self._crowded += 1
            if not self._earliest or (onset, trial["spikes_sha256"]) < self._earliest[:2]:
                self._earliest = onset, trial["spikes_sha256"], trial["storm_types"]
        if cells := trial["sustained_by"]:
            self._sustained += 1
            if not self._largest or (cells["cells"], trial["spikes_sha256"]) > self._largest[:2]:
                self._largest = cells["cells"], trial["spikes_sha256"], cells

    @property
    def is_only_a_loop(self) -> bool:
        return bool(self._largest and self._largest[2]["kind"] == "loop" and not self._earliest)

    def warnings(self, profile: str | None, threshold_hz: float | None = None) -> list[str]:
        """Returns the warning about storms, if there is one."""
        sentences = []
        if self._earliest:
            rule = (
                f": its unstimulated neurons averaged over {threshold_hz:g} Hz for {WINDOW_MS} ms"
                if threshold_hz is not None
                else ""
            )
            sentences.append(
                f"The network stormed in {self._crowded:,} of {self._trials:,} trials, from "
                f"{self._earliest[0]:g} ms at the earliest{rule}."
                f"{describe_onset(self._earliest[2])}"
            )
        if self._largest:
            tested = (
                f"{self._trials - self._untested:,} {'tested ' if self._untested else ''}trials"
            )
            sentences.append(
                describe_sustained(self._largest[2], f"{self._sustained:,} of {tested}")
            )
        if not sentences:
            return []
        advice = _LOOP_ADVICE if self.is_only_a_loop else storm_advice(profile)
        return [" ".join([*sentences, advice])]


def storm_advice(profile: str | None) -> str:
    """Returns advice on avoiding a storm.

    A profile's values were fitted at one w_syn, so another would undo it.
    """
    meaning = "Rates in a storm reflect the network's own runaway activity more than the stimulus."
    if profile:
        return (
            f"{meaning} Try a weaker stimulus, or bring this brain to rest: "
            "`drosim balance --profile PROFILE -o DIR`."
        )
    return (
        f"{meaning} `drosim balance -o DIR` tunes each cell until the brain returns to rest; then "
        "run with --profile DIR/profile.toml. Or try a lower w_syn under [model]: "
        "`drosim calibrate` finds the largest at which activity dies out. On an adult brain, "
        "--profile adult-2 ends the storms that odours set off too."
    )


def describe_onset(leading: list[TypeShare]) -> str:
    """Describes a storm's onset in a sentence that is led by a space, or returns nothing."""
    named = ", ".join(f"{entry['type']} ({entry['share']:.1%})" for entry in leading)
    return f" At its onset the types with the most spikes were {named}." if named else ""


def describe_sustained(found: SustainedBy, trials: str) -> str:
    what = "A small loop" if found["kind"] == "loop" else "A storm"
    named = ", ".join(f"{entry['type']} ({entry['cells']:,})" for entry in found["types"])
    driven = f" {found['driven_cells']:,} of them are driven, and {NO_REFRACTORY}."
    return (
        f"{what} was self-sustained in {trials}: with all input off, "
        f"{counted(found['cells'], 'cell')} went on firing, at a mean of {found['rate']:.3g} Hz."
        + (f" Those with the most spikes were of the types {named}." if named else "")
        + (driven if found["driven_cells"] else "")
    )


def storm_label(trial: TrialSummary) -> str:
    """Returns one trial's verdict in a few words."""
    onset = trial["storm_onset_ms"]
    found = trial["sustained_by"]
    labels = [] if onset is None else [f"from {onset:g} ms"]
    if found:
        loop = "loop of " if found["kind"] == "loop" else ""
        labels.append(f"self-sustained: {loop}{counted(found['cells'], 'cell')}")
    return ", ".join(labels) or ("untested" if trial["self_sustained"] is None else "no")
