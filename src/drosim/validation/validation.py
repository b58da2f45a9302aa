"""What `drosim.validate` has found."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypedDict

from drosim.base.notebooks import notebook_html
from drosim.base.words import counted
from drosim.connectome.provenance import Provenance
from drosim.results.analysis_data import AnalysisData
from drosim.validation.scoreboard import ScoreRow

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1


class CheckRow(TypedDict):
    check: str
    condition: str
    known: str
    source: str
    measured: str
    verdict: str  # pass, FAIL or skipped; of a control, lost, silent or KEPT
    stormed: bool  # in some trial, so the verdict may be of the storm and not of the circuit
    fitted: bool  # the profile was made to pass it, so a pass is no prediction


class ValidationRecord(Provenance):
    format: int
    profile: str
    passed: bool
    table: list[CheckRow]  # plain, profile and shuffled
    relabelled: list[CheckRow]
    links: list[CheckRow]  # plain and profile
    fingerprint: str  # of what was asked
    scoreboard: list[ScoreRow]  # each data set's main figure
    further_scores: list[ScoreRow]


class Validation:
    """What `validate` has found.

    Attributes:
        passed: Whether the profile passed every known circuit that could be run.
        record: All of it, as `drosim validate --json` prints it.

    Examples:
        >>> found = drosim.validate("flywire", profile="adult-2", scoreboard=False, out="checks")
        >>> drosim.report(found, "validation.html").name
        'validation.html'
    """

    def __init__(
        self, record: ValidationRecord, scores: Mapping[tuple[str, str], AnalysisData] | None = None
    ) -> None:
        self.record = record
        self.passed = record["passed"]
        self._scores = scores or {}

    def __repr__(self) -> str:
        return f"<Validation: {summary_of(self.record)}>"

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each check and condition: what is `known` and `measured`, and a `verdict`."""
        import pandas as pd

        return pd.DataFrame(self.record["table"])

    @property
    def links(self) -> "pd.DataFrame":
        """The same for the known links, which are a screen's positive controls."""
        import pandas as pd

        return pd.DataFrame(self.record["links"])

    @property
    def scoreboard(self) -> "pd.DataFrame":
        """A row for each data set and model: its `score`, on `held_out` rows too, and baselines."""
        import pandas as pd

        return pd.DataFrame(self.record["scoreboard"])

    def _repr_html_(self) -> str:
        return notebook_html(self, [], self.record["table"])


def scores_of(validation: Validation) -> Mapping[tuple[str, str], AnalysisData]:
    """Returns the scores by data set and model."""
    return validation._scores


def by_check(record: ValidationRecord) -> list[list[CheckRow]]:
    checks: dict[str, list[CheckRow]] = {}
    for row in (*record["table"], *record["relabelled"], *record["links"]):
        checks.setdefault(row["check"], []).append(row)
    return list(checks.values())


def by_figure(record: ValidationRecord) -> list[list[ScoreRow]]:
    sets: dict[str, list[ScoreRow]] = {}
    order = [row["data_set"] for row in record["scoreboard"]]
    rows = [*record["scoreboard"], *record["further_scores"]]
    for row in sorted(rows, key=lambda row: order.index(row["data_set"])):
        sets.setdefault(row["title"], []).append(row)
    return list(sets.values())


def verdict_text(row: CheckRow) -> str:
    marks = [
        name for name, applies in (("fitted", row["fitted"]), ("STORM", row["stormed"])) if applies
    ]
    return f"{row['verdict']} ({', '.join(marks)})" if marks else row["verdict"]


def summary_of(record: ValidationRecord) -> str:
    def count(condition: str, verdict: str) -> tuple[int, int]:
        rows = (*record["table"], *record["relabelled"])
        verdicts = [row["verdict"] for row in rows if row["condition"] == condition]
        return verdicts.count(verdict), len(verdicts) - verdicts.count("skipped")

    def control(name: str) -> str:
        (lost, checks) = count(name, "lost")
        (silent, _) = count(name, "silent")
        return f"{name.title()} wiring loses {lost} of {checks}" + (
            f", and is silent in {silent}" if silent else ""
        )

    fitted = sum(row["fitted"] and row["verdict"] == "pass" for row in record["table"])
    storms = sum(row["stormed"] for row in record["table"] if row["condition"] == "profile")
    (plain, checks) = count("plain", "pass")
    (passed, tried) = count("profile", "pass")
    links = [row["verdict"] for row in record["links"] if row["condition"] == "plain"]
    present = len(links) - links.count("skipped")
    of_links = f" The plain model reproduces {links.count('pass')} of {present} known links."
    was_fitted = f"; it was fitted to pass {fitted} of those" if fitted else ""
    stormed = (
        f" With the profile, the network stormed in {counted(storms, 'check')}." if storms else ""
    )
    return (
        f"On {record['connectome']['name']} the plain model passes {plain} of {checks} checks, and "
        f"the profile {record['profile']} passes {passed} of {tried}{was_fitted}.{stormed} "
        f"{control('shuffled')}. {control('relabelled')}.{of_links if present else ''}"
    )
