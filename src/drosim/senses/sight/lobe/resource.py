"""`drosim data get flyvis`."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from drosim.base.errors import InputError
from drosim.base.files import sha256_of
from drosim.connectome.datasets.release import ReleaseFile
from drosim.connectome.resources import Resource
from drosim.senses.sight.lobe.model import read_model

_GITHUB = "https://raw.githubusercontent.com/"
_COPY = (
    "This is a flyvis checkpoint in a third party's copy. It is not the same file as its authors' "
    "model 000, and its weights were not compared with theirs. `flyvis download-pretrained` gets "
    "their 50, and `drosim data get flyvis --from FILE --force` takes any."
)


class _Flyvis(Resource):
    @contextlib.contextmanager
    def fetched(self, source: Path | None, mirror: str | None) -> Iterator[tuple[list[Path], str]]:
        """Yields the model's files.

        The wiring's file comes from beside the checkpoint, the store, or a download.
        """
        if source is None:
            with super().fetched(None, mirror) as (paths, _):
                yield paths, _COPY
            return
        checkpoint = _checkpoint_in(source)
        wiring = self.files[0]
        folders = source, checkpoint.parent, self.folder
        folder = next((folder for folder in folders if (folder / wiring.name).is_file()), None)
        with Resource.fetched(replace(self, files=(wiring,)), folder, mirror) as ((path,), _):
            read_model(path, checkpoint)
            is_copy = sha256_of(checkpoint) == self.files[1].sha256
            yield (
                [path, checkpoint],
                _COPY
                if is_copy
                else (
                    f"Its model is {checkpoint.name}, with the SHA-256 "
                    f"{sha256_of(checkpoint)[:16]}."
                ),
            )

    def note(self, place: str) -> str:
        """Returns today's note on the files. An earlier drosim stored one that claimed more."""
        (_, checkpoint), stored = self.opened(place)
        return _COPY if sha256_of(checkpoint) == self.files[1].sha256 else stored


def _checkpoint_in(source: Path) -> Path:
    if source.is_file():
        return source
    found = sorted(source.glob("best_chkpt")) or sorted(
        p for p in source.rglob("*chkpt*") if p.is_file() and not p.suffix
    )
    if len(found) != 1:
        example = f", such as {found[0]}" if found else ""
        raise InputError(
            f"{source} has {len(found)} checkpoints, named like chkpt_00000. Name the file of "
            f"one{example}."
        )
    return found[0]


FLYVIS = _Flyvis(
    name="flyvis",
    title="A trained graded optic lobe, for [[light]]",
    files=(
        ReleaseFile(
            f"{_GITHUB}TuragaLab/flyvis/b0b3365d722fcea0b88669ebc0ebd2914023efd6/flyvis/"
            "connectome/fib25-fib19_v2.2.json",
            "bfbb0766251ff09e22723d0ebbf7b14793e70b3ae8ad0eea64eac9d28223351a",
            618_148,
            "fib25*.json",
        ),
        ReleaseFile(
            f"{_GITHUB}eudald-seeslab/connectome/669647fa9ebd8d2719e41d312a668c15f22c325e/flyvis/"
            "data/results/opticflow/000/0000/best_chkpt",
            "f9fffc22001405499eb1d291291efaf1236431eaa35df7b330e714169e493507",
            48_955,
            "*chkpt*",
        ),
    ),
    disk_bytes=2_000_000,
    citation="Lappalainen et al. 2024, Nature 634:1132; MIT licence",
)
