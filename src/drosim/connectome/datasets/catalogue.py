"""The known releases, and their import into the store."""

import contextlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from drosim.base.errors import DrosimError, InputError, suggest, warn
from drosim.connectome import store
from drosim.connectome.connectome import Connectome, assemble
from drosim.connectome.datasets import fetching, standin
from drosim.connectome.datasets.known import RELEASES
from drosim.connectome.datasets.release import Release, ReleaseFile

logger = logging.getLogger(__name__)

TITLES = {name: release.title for name, release in RELEASES.items()} | {standin.NAME: standin.TITLE}
_ROUGH_TOLERANCE = 0.03


def how_to_get(name: str) -> str:
    """Explains why a connectome that is not in the store cannot be opened, and what to do."""
    if name in RELEASES:
        return (
            f"{name} is not in the store yet. Download it with `drosim data get {name}`, or add "
            "--from FOLDER if you have its files.\n"
            "For a first try without a download, use the synthetic connectome standin."
        )
    known = sorted({*TITLES, *store.names()})
    return (
        f"There is no connectome named {name}.{suggest(name, known)}\n"
        f"The connectomes are: {', '.join(known)}."
    )


def get(
    name: str,
    folder: Path | None = None,
    *,
    mirror: str | None = None,
    accept_changed: bool = False,
    force: bool = False,
) -> Connectome:
    """Store a known dataset, from its published files in `folder` or else by download."""
    if name not in TITLES:
        raise InputError(
            f"{name} is not a dataset that drosim knows.{suggest(name, TITLES)}\n"
            f"It knows {', '.join(TITLES)}; for other data, see `drosim data import`."
        )
    store.check_replaceable(name, force)
    if name == standin.NAME:
        return _generate_standin(force)
    release = RELEASES[name]
    with contextlib.ExitStack() as stack:
        if folder is None:
            paths = stack.enter_context(fetching.downloaded(release, mirror, accept_changed))
        else:
            paths = fetching.in_folder(release, folder, accept_changed)
        changes = fetching.changes(release, paths, accept_changed)
        connectome = _import(name, release, paths, force, changes)
    for change in changes:
        warn(change)
    return connectome


def import_release(name: str, folder: Path, *, force: bool = False) -> Connectome:
    """Store any files that are laid out like a known release."""
    store.check_replaceable(name, force)
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Name the folder that holds the release's files."
        )

    def fit(release: Release) -> tuple[float, bool, int]:
        """Ranks how well a release fits the files.

        Layouts share files, so a complete one comes first, then the one named, then the larger.
        """
        needed = [file for file in release.files if not file.optional]
        present = sum(any(folder.glob(file.pattern)) for file in needed)
        return present / len(needed), release.name == name, present

    if fit(best := max(RELEASES.values(), key=fit))[0]:
        paths = [_only_match(folder, file) for file in best.files]
        return _import(name, best, paths, force)
    layouts = "".join(
        f"\n  {release.name}: {', '.join(file.pattern for file in release.files)}"
        for release in RELEASES.values()
    )
    raise InputError(f"{folder} is not laid out like a known release. These are:{layouts}")


def _only_match(folder: Path, file: ReleaseFile) -> Path | None:
    matches = sorted(folder.glob(pattern := file.pattern))
    if folder / file.name in matches:
        return folder / file.name
    if file.optional and not matches:
        return None
    if len(matches) != 1:
        found = ", ".join(path.name for path in matches) or "none"
        raise InputError(f"{folder} must have one file named like {pattern}, and has {found}.")
    return matches[0]


def _generate_standin(force: bool) -> Connectome:
    logger.info("generating the stand-in")
    connectome = assemble(standin.NAME, *standin.generate())
    if connectome.content_hash != standin.CONTENT_HASH:
        raise DrosimError(
            "The stand-in came out differently on this machine, so its results would not match "
            "anyone else's. Please report this, with the output of `drosim doctor`."
        )
    store.save(connectome, force=force)
    return connectome


def _import(
    name: str, release: Release, paths: fetching.Paths, force: bool, changes: Sequence[str] = ()
) -> Connectome:
    logger.info("importing %s from %s", name, ", ".join(map(str, paths)))
    connectome = assemble(name, *release.read(*paths))
    origin = connectome.origin
    if connectome.content_hash == standin.CONTENT_HASH or any(
        standin.NAME in p.name for p in paths if p
    ):
        origin = replace(origin, dataset=standin.NAME, citation=standin.CITATION, synthetic=True)
    notes = (*changes, *origin.import_notes, _compare_totals(connectome, release))
    connectome.origin = replace(origin, import_notes=notes)
    store.save(connectome, force=force)
    return connectome


def _compare_totals(connectome: Connectome, release: Release) -> str:
    totals = {
        "neurons": connectome.n_neurons,
        "edges": connectome.n_edges,
        "synapses": connectome.n_synapses,
    }
    differences = [
        f"{totals[what]:,} {what}, not "
        f"{'about ' if what in release.rounded_totals else ''}{published:,}"
        for what, published in release.totals.items()
        if abs(totals[what] / published - 1)
        > (_ROUGH_TOLERANCE if what in release.rounded_totals else 0)
    ]
    if differences:
        return (
            f"The totals differ from those published for {release.name}: {'; '.join(differences)}."
        )
    return f"The totals agree with those published for {release.name}."
