"""`drosim.validate`: known circuits with their controls, and a scoreboard of public recordings."""

import contextlib
import functools
import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from drosim.analysis.analysis import Analysis, analysis_data
from drosim.analysis.journal import OtherAnalysisError
from drosim.analysis.kinds.balance.balancing import balance
from drosim.analysis.kinds.circuits.checking import check_circuits
from drosim.analysis.kinds.circuits.known import KnownCircuit, read_circuit
from drosim.analysis.kinds.score.scoring import FILES
from drosim.analysis.running import Options
from drosim.base.atomic import AlreadyThereError, remove_folder
from drosim.base.errors import DrosimError, DrosimWarning, InputError
from drosim.base.files import seal_of
from drosim.base.folders import (
    ANALYSIS_RECORD,
    JOURNAL,
    LOCK,
    DamagedResultError,
    check_replaceable,
)
from drosim.base.ids import is_list
from drosim.base.keywords import explaining_keywords
from drosim.base.progress import showing_progress
from drosim.connectome.connectome import Connectome
from drosim.connectome.loading import DEFAULT_CONNECTOME, opened
from drosim.connectome.naming.vocabulary import checked_names
from drosim.connectome.provenance import describe_origin
from drosim.engine.runs import parse
from drosim.experiment.profile import PROFILES, USUAL_PROFILE, profile_label, with_profile
from drosim.experiment.resting import brain_digest
from drosim.experiment.sources import Request, read_request
from drosim.inputs.fields import Fields, Keys, plain_values
from drosim.inputs.rest import Rest
from drosim.results.analysis_data import TRIALS, AnalysisData, read_analysis_record
from drosim.senses.sight.lobe.resource import FLYVIS
from drosim.senses.sight.retina import eye_columns
from drosim.senses.sight.sense import keeping_all_that_is_seen
from drosim.validation.data_sets import DATA_SETS
from drosim.validation.downloads import RESOURCES
from drosim.validation.scoreboard import PLAIN, score_rows, scored
from drosim.validation.validation import FORMAT, CheckRow, Validation, ValidationRecord

CIRCUITS = sorted(Path(__file__).with_name("circuits").glob("*.toml"))
# A screen's positive controls. They test the download, and do not decide whether a profile passes.
LINKS = sorted(Path(__file__).with_name("links").glob("*.toml"))
_CONTROLS = {"shuffled": "shuffle", "relabelled": "relabel"}
_CIRCUITS_PART = "circuits"
_BALANCE_PART = "shuffled-at-rest"
_PARTS_FILES = {ANALYSIS_RECORD, JOURNAL, LOCK, TRIALS, "checks.parquet", *FILES}
_Found = TypeVar("_Found")


@explaining_keywords()
def validate(
    connectome: Connectome | str = DEFAULT_CONNECTOME,
    *,
    profile: str | os.PathLike[str] | Keys = USUAL_PROFILE,
    circuits: Any = (),
    scoreboard: bool = True,
    backend: str = "auto",
    threads: int | None = None,
    scheduler: object = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: bool = False,
) -> Validation:
    """Check the model against known circuits, and score it on public recordings.

    Args:
        connectome: A `Connectome`, or its name in the store.
        profile: The one whose known circuits decide whether it passes: a name, a file or a dict.
            The scoreboard has the plain model and every named profile too.
        circuits: Files with known circuits of your own, to run as well.
        scoreboard: False runs only the known circuits.
        backend: "auto", "cpu", "cuda" or "reference". They all give the same spikes.
        threads: How many cores to use; by default all. It never changes a result.
        scheduler: A Dask cluster to run on: its address, or a `Client`.
        out: A folder for each part's analysis. The same call resumes there after an interruption.
        force: Make a part again if `out` holds a damaged one, or another analysis in its place.
        progress: Show a progress bar.

    Returns:
        The verdicts and the scoreboard. `report` takes it.

    Examples:
        >>> drosim.validate("flywire", profile="adult-2", scoreboard=False, out="checks").passed
        True
    """
    has_scoreboard = Fields({"scoreboard": scoreboard}, "validate", ["scoreboard"]).flag(
        "scoreboard"
    )
    known = _known_circuits(circuits)
    with_profile(Request({"profile": profile}, "validate"))  # so that a wrong one is found at once
    fly = opened(connectome)
    options = Options(backend, threads, scheduler, out, force)
    with showing_progress(progress):
        links = [read_circuit(path, is_built_in=True) for path in LINKS]
        rows, link_rows = _circuit_rows(fly, known, links, profile, options)
        scores = _scores(fly, profile, options) if has_scoreboard else {}
    verdicts = {row["verdict"] for row in rows if row["condition"] == "profile"}
    figures = [score_rows(DATA_SETS[name], model, found) for (name, model), found in scores.items()]
    record: ValidationRecord = {
        "fingerprint": request_fingerprint(fly, profile, circuits, has_scoreboard),
        "format": FORMAT,
        **describe_origin(fly, 2),
        "profile": profile_label(profile),
        "passed": verdicts - {"skipped"} == {"pass"},
        "table": [row for row in rows if row["condition"] != "relabelled"],
        "relabelled": [row for row in rows if row["condition"] == "relabelled"],
        "links": link_rows,
        "scoreboard": [own[0] for own in figures],
        "further_scores": [row for own in figures for row in own[1:]],
    }
    return Validation(
        record, {key: found for key, found in scores.items() if not isinstance(found, str)}
    )


def request_fingerprint(
    fly: Connectome, profile: object, circuits: object, scoreboard: bool
) -> str:
    """Returns what is equal for the same validation, so that only its own report is replaced."""
    merged = with_profile(Request({"profile": profile}, "validate")).profile
    asked = {
        **_rest_of(fly, profile),
        "connectome": fly.content_hash,
        "profile": merged and plain_values(merged.keys),
        "circuits": [plain_values(read_request(path).keys) for path in _own_files(circuits)],
        "scoreboard": scoreboard,
    }
    return seal_of(asked)


def _rest_of(fly: Connectome, profile: object) -> dict[str, str]:
    """Returns a digest of a balanced profile's table, which its keys only name."""
    with contextlib.suppress(InputError):  # it may not fit this connectome
        if _is_balanced(profile):
            return {"rest": brain_digest(parse(Request({"profile": profile}), fly, 1)[1])}
    return {}


def remove_parts(folder: Path) -> None:
    """Removes the analyses that a validation has made there, and the folder if that empties it."""
    models = (PLAIN, *PROFILES, "own")
    scores = (f"{each}-{model}" for each in DATA_SETS for model in models)
    for name in (_CIRCUITS_PART, _BALANCE_PART, *scores):
        with contextlib.suppress(DrosimError):
            if read_analysis_record(folder / name)["kind"] in ("circuits", "balance", "score"):
                check_replaceable(folder / name, force=True)
                remove_folder(folder / name)
    with contextlib.suppress(OSError):
        folder.rmdir()


def _own_files(circuits: Any) -> list[Any]:
    return list(circuits) if is_list(circuits) else [circuits]


def _known_circuits(circuits: object) -> list[KnownCircuit]:
    known = [read_circuit(path, is_built_in=True) for path in CIRCUITS]
    known += map(read_circuit, _own_files(circuits))
    if len({circuit.name for circuit in known}) < len(known):
        raise InputError("Two known circuits have the same name. Give yours another.")
    return known


def _circuit_rows(
    fly: Connectome,
    known: list[KnownCircuit],
    links: list[KnownCircuit],
    profile: object,
    options: Options,
) -> tuple[list[CheckRow], list[CheckRow]]:
    """Returns the rows of the circuits, and those of the links, which have no controls."""
    obstacles = {
        circuit: _lacking_cells(fly, circuit) or _lacking(fly, [circuit.download])
        for circuit in (*known, *links)
    }
    if all(obstacles[circuit] for circuit in known):
        raise InputError(
            f"None of the known circuits fits {fly.name}. They are of the adult brain, with "
            "FlyWire's names. Add your own with --circuit."
        )
    misfit = _misfit(fly, profile, options)
    tuned = {} if misfit else {"profile": profile}
    conditions = {PLAIN: {}, "profile": tuned} | {
        n: {**tuned, "wiring": {key: 1}} for n, key in _CONTROLS.items()
    }
    misfits = {"profile": misfit}
    if not misfit and _is_balanced(profile):
        shuffled = _balanced_again(fly, profile, options)
        conditions["shuffled"] = shuffled or {}
        misfits["shuffled"] = None if shuffled else "the shuffled wiring did not come to rest"
    why_not = {(c, name): obstacles[c] or misfits.get(name) for c in known for name in conditions}
    why_not |= {(c, n): obstacles[c] or misfits.get(n) for c in links for n in (PLAIN, "profile")}
    checks = [check for check, why in why_not.items() if not why]
    found = _in_folder(
        options, _CIRCUITS_PART, lambda own: check_circuits(fly, checks, conditions, own)
    )
    results = dict(zip(checks, analysis_data(found).table.to_pylist(), strict=True))
    rows: list[CheckRow] = [
        {
            "check": circuit.name,
            "condition": name,
            "known": circuit.known,
            "source": circuit.source,
            "measured": why or results[circuit, name]["measured"],
            "verdict": "skipped" if why else _verdict(results[circuit, name], name in _CONTROLS),
            "stormed": not why and results[circuit, name]["stormed"],
            "fitted": name == "profile" and profile_label(profile) in circuit.fitted,
        }
        for (circuit, name), why in why_not.items()
    ]
    count = len(known) * len(conditions)
    return rows[:count], rows[count:]


def _is_balanced(profile: object) -> bool:
    return Rest.name in with_profile(Request({"profile": profile}, "validate")).keys


def _balanced_again(fly: Connectome, profile: Any, options: Options) -> dict[str, Any] | None:
    """Returns the keys of a shuffled wiring that was brought to the same rest, if it can be.

    A relabelled one needs no such work, since its cells take their values along.
    """

    def work(own: Options) -> Analysis:
        return balance(fly, profile=profile, wiring={"shuffle": 1}, **vars(own), progress=False)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DrosimWarning)  # it is meant to be a control
        found = _in_folder(options, _BALANCE_PART, work)
    return {"profile": found.profile} if found.record["balance"]["settled"] else None


def _verdict(result: Keys, is_control: bool) -> str:
    if not is_control:
        return "pass" if result["passed"] else "FAIL"
    return "KEPT" if result["passed"] else "silent" if result["silent"] else "lost"


def _scores(
    fly: Connectome, profile: object, options: Options
) -> dict[tuple[str, str], AnalysisData | str]:
    """Returns the scores by data set and model. A text is the reason why one was skipped."""
    models = {PLAIN: None, **{name: name for name in PROFILES}, profile_label(profile): profile}
    misfits = {name: _misfit(fly, each, options) for name, each in models.items()}
    scores: dict[tuple[str, str], AnalysisData | str] = {}
    for data_set in DATA_SETS.values():
        why = _lacking(fly, data_set.downloads)
        if not why and (table := data_set.table(fly)).empty:
            why = f"{fly.name} lacks its cells"
        with keeping_all_that_is_seen(fly):
            for name, each in models.items():
                folder = f"{data_set.name}-{name if name in (PLAIN, *PROFILES) else 'own'}"
                work = functools.partial(scored, fly, data_set, None if why else table, each)
                scores[data_set.name, name] = (
                    why or misfits[name] or _score_or_reason(options, folder, work)
                )
    return scores


def _score_or_reason(
    options: Options, folder: str, work: Callable[[Options], AnalysisData]
) -> AnalysisData | str:
    try:
        return _in_folder(options, folder, work)
    except AlreadyThereError:
        raise
    except InputError as error:  # such as cells of its input that this connectome lacks
        return str(error).partition("\n")[0]


def _in_folder(options: Options, name: str, work: Callable[[Options], _Found]) -> _Found:
    """Returns one part's answer. Even with `force`, a sound part of the same request is kept."""
    folder = None if options.out is None else Path(options.out, name).expanduser()
    own = replace(options, out=folder, force=False)
    try:
        return work(own)
    except OtherAnalysisError:
        if not options.force:
            raise
    except DamagedResultError:
        if not (options.force and folder):
            raise
        # With its record damaged, only its files' names tell that it holds nothing of the user's.
        if {path.name for path in folder.iterdir()} <= _PARTS_FILES:
            remove_folder(folder)
    return work(replace(own, force=True))


def _misfit(fly: Connectome, profile: object, options: Options) -> str | None:
    try:
        parse(Request({"profile": profile}, "validate"), fly, options.threads)
    except InputError as error:
        return str(error).partition("\n")[0]
    return None


def _lacking_cells(fly: Connectome, circuit: KnownCircuit) -> str | None:
    selecting = fly.selecting.with_names(
        checked_names(circuit.experiment.keys.get("names"), "names")
    )
    return next(
        (f"{fly.name} has no {s}" for s in circuit.needs if not len(selecting.first_match([s]))),
        None,
    )


def _lacking(fly: Connectome, downloads: Iterable[str | None]) -> str | None:
    for name in filter(None, downloads):
        if name not in RESOURCES:
            raise InputError(f"There is no download {name}. There are: {', '.join(RESOURCES)}.")
        if name == FLYVIS.name and eye_columns(fly)[1] is None:
            return f"{fly.name} has no eye columns"
        if not RESOURCES[name].is_stored:
            return f"it needs `drosim data get {name}`"
    return None
