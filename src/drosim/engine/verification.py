"""`drosim.verify`: runs something again, and compares every bit."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from drosim.backends.choice import BACKENDS, Choice, choose, obstacle
from drosim.base.atomic import scratch_folder
from drosim.base.errors import DrosimError, InputError, warn
from drosim.base.folders import RECORD, SENSED, changed_files
from drosim.base.keywords import explaining_keywords
from drosim.base.progress import showing_progress
from drosim.connectome.connectome import Connectome
from drosim.connectome.loading import DEFAULT_CONNECTOME, opened, same_connectome
from drosim.engine.differences import Side, TrialCheck, compare_trials
from drosim.engine.result import Result, run_data
from drosim.engine.runs import execute, prepare
from drosim.experiment.sources import SENSORY_TRIALS, ExperimentSource, read_request
from drosim.plan.plan import Plan
from drosim.results.folder_reader import read_record
from drosim.results.run_data import RunData


@dataclass
class Verification:
    """What `verify` has found. It is true if everything was equal.

    Attributes:
        connectome: Its name.
        synthetic: Whether that is generated.
        trials: A dict for each comparison, as `drosim verify --json` prints them.
        changed_files: Those of the folder that no longer match their checksums.
        skipped: The back ends that could not be checked, and why.

    Examples:
        >>> short = {"drive": {"sugar": 100}, "duration": "10ms"}
        >>> bool(drosim.verify(short, connectome="standin"))
        True
    """

    connectome: str
    synthetic: bool
    trials: list[TrialCheck] = field(default_factory=list)
    changed_files: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """Whether every trial was equal, and no file has changed."""
        return all(trial["equal"] for trial in self.trials) and not self.changed_files

    def __repr__(self) -> str:
        return f"<Verification: {verdict(self)}>"

    def __bool__(self) -> bool:
        return self.passed


def verdict(verification: Verification) -> str:
    total = len(verification.trials)
    changed = verification.changed_files
    where = f"on {verification.connectome}{' (synthetic)' if verification.synthetic else ''}"
    if verification.passed:
        return f"Passed: {total} of {total} trials are exactly equal {where}"
    different = sum(not trial["equal"] for trial in verification.trials)
    failures = {
        f"{different} of {total} trials differ {where}": different,
        f"the stored {', '.join(changed)} is missing or has changed": changed,
    }
    return f"FAILED: {'; '.join(text for text, applies in failures.items() if applies)}"


@explaining_keywords()
def verify(
    target: Result | ExperimentSource | None = None,
    *,
    connectome: Connectome | str | None = None,
    backend: str | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Verification:
    """Run again, and compare every bit.

    Args:
        target: A `Result`, or its folder, is compared with what it holds. An experiment file, a
            preset or a dict is run on the reference and on each other back end. By default, so are
            the five sensory trials.
        connectome: A `Connectome`, or its name in the store. A folder's is found by its content.
        backend: Check only this one: "cpu", "cuda" or "reference".
        threads: How many cores to use; by default all. It never changes a result.
        progress: Show a progress bar.

    Returns:
        What was compared, and whether it `passed`.

    Examples:
        >>> _ = drosim.run("standin", "sugar-100hz", out="runs/sugar")
        >>> drosim.verify("runs/sugar").passed
        True
    """
    with showing_progress(progress):
        if isinstance(target, Result):
            run = run_data(target)
            return _verify_run(run, run.connectome(connectome), backend or "auto", threads, [])
        if isinstance(target, str | os.PathLike):
            path = Path(target).expanduser()
            if path.is_dir() or path.name == RECORD:
                folder = path if path.is_dir() else path.parent
                return _verify_stored(folder, connectome, backend or "auto", threads)
        if target is None:
            return _verify_sensory_trials(
                opened(connectome or DEFAULT_CONNECTOME), backend, threads
            )
        plan = prepare(read_request(target).keeping_state(True), connectome)
        trials = list(_against_reference(plan, backend, threads))
        return Verification(plan.connectome.name, plan.connectome.synthetic, trials)


def _verify_sensory_trials(
    fly: Connectome, backend: str | None, threads: int | None
) -> Verification:
    verification = Verification(fly.name, fly.synthetic)
    for preset in SENSORY_TRIALS:
        if (group := preset.partition("-")[0]) in fly.groups:
            plan = prepare(read_request(preset).keeping_state(True), fly)
            verification.trials.extend(_against_reference(plan, backend, threads))
        else:
            verification.skipped.append(f"{preset}: {fly.name} has no group {group}")
    if not verification.trials:
        raise InputError(
            f"{fly.name} has none of the groups that the five sensory trials drive.\n"
            "Name an experiment file or a result folder to verify."
        )
    return verification


def _against_reference(
    plan: Plan, backend: str | None, threads: int | None
) -> Iterator[TrialCheck]:
    names = [name for name in BACKENDS if name != "reference" and not obstacle(name)]
    if not backend and not names:
        raise DrosimError(f"There is no back end to check against the reference. {obstacle('cpu')}")
    choices = [_choose(plan, name, threads) for name in ([backend] if backend else names)]
    if any(choice.name == "reference" for choice in choices):
        raise InputError("The reference cannot be checked against itself. Choose --backend cpu.")
    with _on_disk(plan, _choose(plan, "reference", threads)) as expected:
        for choice in choices:
            yield from _compare(plan, "reference", expected, choice)


def _verify_stored(
    folder: Path, connectome: Connectome | str | None, backend: str, threads: int | None
) -> Verification:
    record = read_record(folder)
    fly = same_connectome(record["connectome"], connectome, folder)
    changed = changed_files(folder, record, RECORD)
    if any(
        name.endswith(".npy") or name == SENSED for name in changed
    ):  # its input, so nothing can be repeated
        return Verification(fly.name, fly.synthetic, [], changed)
    return _verify_run(
        RunData.in_folder(folder, record, fly.annotations), fly, backend, threads, changed
    )


def _verify_run(
    run: RunData, fly: Connectome, backend: str, threads: int | None, changed: list[str]
) -> Verification:
    record = run.record
    plan = prepare(run.request, fly, record["constants"])
    stored = Result(run)
    plan = replace(plan, replay=run.arrays.sensed())
    trials = list(
        _compare(plan, f"stored ({record['backend']})", stored, _choose(plan, backend, threads))
    )
    return Verification(fly.name, fly.synthetic, trials, changed)


def _choose(plan: Plan, backend: str, threads: int | None) -> Choice:
    choice = choose(backend, threads, plan)
    for warning in choice.warnings:
        warn(warning)
    return choice


@contextlib.contextmanager
def _on_disk(plan: Plan, choice: Choice) -> Iterator[Result]:
    """Yields a result that is kept on disk, so that only one trial is in memory at a time."""
    with scratch_folder() as scratch:
        yield Result(execute(plan, choice, scratch / "result", tests_storms=False))


def _compare(plan: Plan, source: str, expected: Result, choice: Choice) -> Iterator[TrialCheck]:
    with _on_disk(plan, choice) as actual:
        for number, (left, right) in enumerate(zip(expected.trials, actual.trials, strict=True)):
            before = Side(source, left, not run_data(expected).lacks_release)
            yield compare_trials(plan, number, before, Side(choice.name, right))
