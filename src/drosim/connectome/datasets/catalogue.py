"""The known releases, and their import into the store."""

import logging
from dataclasses import replace
from pathlib import Path

from drosim.base.errors import DrosimError, InputError, suggest
from drosim.base.files import sha256_of
from drosim.base.tables.reader import reading
from drosim.connectome import store
from drosim.connectome.connectome import Connectome, assemble
from drosim.connectome.datasets import larva, malecns, standin
from drosim.connectome.datasets.release import Release

logger = logging.getLogger(__name__)

RELEASES = {release.name: release for release in (malecns.RELEASE, larva.RELEASE)}
TITLES = {name: release.title for name, release in RELEASES.items()} | {standin.NAME: standin.TITLE}


def how_to_get(name: str) -> str:
    """Why a connectome that is not in the store cannot be opened, and what to do."""
    if name not in RELEASES:
        known = sorted({*TITLES, *store.names()})
        return (
            f"There is no connectome named {name}.{suggest(name, known)}\n"
            f"The connectomes are: {', '.join(known)}."
        )
    urls = "".join(f"\n  {file.url}" for file in RELEASES[name].files)
    return (
        f"{name} is not in the store yet. Download these files into one folder:{urls}\n"
        f"Then run `drosim data get {name} --from FOLDER`. "
        "For a first try without a download, use the connectome standin."
    )


def get(name: str, folder: Path | None, *, force: bool = False) -> Connectome:
    """Store a known dataset. A release's files must be exactly the published ones."""
    if name not in TITLES:
        raise InputError(
            f"{name} is not a dataset that drosim knows.{suggest(name, TITLES)}\n"
            f"It knows {', '.join(TITLES)}; for other data, see `drosim data import`."
        )
    store.check_replaceable(name, force)
    if name == standin.NAME:
        return _generate_standin(force)
    if folder is None:
        raise InputError(how_to_get(name))
    release = RELEASES[name]
    paths = [folder / file.name for file in release.files]
    for path, file in zip(paths, release.files, strict=True):
        if not path.is_file():
            raise InputError(f"{folder} has no file {file.name}.\nDownload it from {file.url}")
    for path, file in zip(paths, release.files, strict=True):
        with reading(path):
            if (found := sha256_of(path)) != file.sha256:
                raise InputError(
                    f"{path} is not the published file: its SHA-256 is {found}, "
                    f"not {file.sha256}.\n"
                    f"Download it again from {file.url}\nTo take these files as they are, run "
                    f"`drosim data import NAME --release {folder}`."
                )
    return _import(name, release, paths, force)


def import_release(name: str, folder: Path, *, force: bool = False) -> Connectome:
    """Store any files that are laid out like a known release."""
    store.check_replaceable(name, force)
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Name the folder that holds the release's files."
        )
    for release in RELEASES.values():
        if any(folder.glob(release.files[0].pattern)):
            paths = [_only_match(folder, file.name, file.pattern) for file in release.files]
            return _import(name, release, paths, force)
    layouts = "".join(
        f"\n  {release.name}: {', '.join(file.pattern for file in release.files)}"
        for release in RELEASES.values()
    )
    raise InputError(f"{folder} is not laid out like a known release. These are:{layouts}")


def _only_match(folder: Path, usual_name: str, pattern: str) -> Path:
    matches = sorted(folder.glob(pattern))
    if folder / usual_name in matches:
        return folder / usual_name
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


def _import(name: str, release: Release, paths: list[Path], force: bool) -> Connectome:
    logger.info("importing %s from %s", name, ", ".join(map(str, paths)))
    connectome = assemble(name, *release.read(*paths))
    origin = connectome.origin
    if connectome.content_hash == standin.CONTENT_HASH or any(
        standin.NAME in p.name for p in paths
    ):
        origin = replace(origin, dataset=standin.NAME, citation=standin.CITATION, synthetic=True)
    notes = (*origin.import_notes, _compare_totals(connectome, release))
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
        f"{totals[what]:,} {what}, not {published:,}"
        for what, published in release.totals.items()
        if totals[what] != published
    ]
    if differences:
        return (
            f"The totals differ from those published for {release.name}: {'; '.join(differences)}."
        )
    return f"The totals agree with those published for {release.name}."
