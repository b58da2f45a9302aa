"""Writes a live session as an ordinary experiment and its result."""

import itertools
import re
import shutil
from pathlib import Path

import tomli_w
import xxhash

from drosim.base.atomic import new_file
from drosim.base.errors import DrosimError, InputError, hearing_remarks
from drosim.connectome.connectome import Connectome
from drosim.engine.result import run_data
from drosim.engine.runs import run
from drosim.live_view.session import Recording, spike_bytes

EXPERIMENT = "experiment.toml"
RESULT = "result"
ENDINGS = {
    "light": (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff"),
    "sound": (".wav", ".flac", ".ogg", ".mp3"),
}
MOST_UPLOAD_BYTES = 2**25
_NAME = re.compile(r"\w[\w -]{0,59}(?<! )")


def write_experiment(out: Path, name: str, recording: Recording) -> Path:
    """Writes the experiment into a new folder within `out`, and returns that folder."""
    if not _NAME.fullmatch(name):
        raise InputError("A name has up to 60 letters, digits, spaces, - and _. It is not a path.")
    out.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = out / (name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    with new_file(folder / EXPERIMENT) as path:
        path.write_text(f"# Saved from drosim live.\n{tomli_w.dumps(recording.keys)}", "utf-8")
    return folder


def write_result(folder: Path, fly: Connectome, recording: Recording, backend: str) -> None:
    """Runs the written experiment, and checks that it gives the spikes that were shown."""
    with hearing_remarks():  # the result keeps them
        result = run(fly, folder / EXPERIMENT, out=folder / RESULT, backend=backend, threads=1)
    digest = xxhash.xxh3_128()
    for step, neuron in run_data(result).spike_blocks(0):
        digest.update(spike_bytes(step, neuron))
    if digest.hexdigest() != recording.digest:
        shutil.rmtree(folder / RESULT)
        raise DrosimError(
            f"{folder / EXPERIMENT} does not give the spikes that were shown, so it has no result. "
            "A file that it names may have changed since the brain started."
        )


def keep_upload(out: Path, section: str, name: str, content: bytes) -> Path:
    """Keeps a picture or a sound within `out`, under a name that comes from its content."""
    if (ending := Path(name).suffix.lower()) not in ENDINGS[section]:
        raise InputError(f"That file does not end in one of {', '.join(ENDINGS[section])}.")
    path = out / "uploads" / f"{xxhash.xxh3_64_hexdigest(content)}{ending}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with new_file(path) as temporary:
            temporary.write_bytes(content)
    return path.resolve()
