"""From the shell to files on disk with adult-2, beside an earlier commit: FLYWIRE [SAMPLES]

It needs the downloads door and flyvis. Every sample has a stimulus that the store has not seen, and
the two commits take turns, on one thread. Each must give the other's spikes.
"""

import shutil
import sys
import tomllib
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

import tomli_w

from drosim.base.disk_cache import cache_folder
from drosim.base.home import home
from measuring import peak_bytes, scratch_store
from workloads import BASELINE, command_of, from_the_shell, released

ODOURS = ("ethyl acetate", "1-hexanol", "3-octanol", "linalool", "geosmin", "benzaldehyde")
DRUM = tomllib.loads((Path(__file__).parents[1] / "examples" / "drum.toml").read_text())


def experiments(sample: int) -> dict[str, dict[str, Any]]:
    grating = {"source": "grating", "direction": 25 * sample, "speed": 90 + sample}
    return {
        "A grating": {"profile": "adult-2", "light": [grating]},
        "An odour": {"profile": "adult-2", "odour": [{"name": ODOURS[sample % len(ODOURS)]}]},
        "The drum": DRUM | {"arena": {"drum": 60 + sample}},
    }


def main(name: str, samples: str = "5") -> None:
    own_store = home()
    with scratch_store() as folder:
        for part in (f"connectomes/{name}", "resources"):
            shutil.copytree(own_store / part, home() / part)
        file = folder / "x.toml"
        command = [sys.executable, "-m", "drosim", "run", file, "-c", name, "--threads", 1]
        seconds = defaultdict(list)
        for sample in range(int(samples)):
            for work in experiments(0):
                shutil.rmtree(cache_folder(), ignore_errors=True)
                for turn, when in enumerate(("on a new store", "after another")):
                    file.write_text(tomli_w.dumps(experiments(2 * sample + turn)[work]))
                    old, theirs = from_the_shell(command, released(BASELINE))
                    new, ours = from_the_shell(command)
                    assert ours[0]["spikes_sha256"] == theirs[0]["spikes_sha256"]
                    seconds[work, when].append((new, old))
        for (work, when), pairs in seconds.items():
            new, old = map(median, zip(*pairs, strict=True))
            print(f"{work}, {when}: {new:.2f} s, against {old:.2f} s: {old / new:.2f}×")
        for work, keys in experiments(0).items():
            file.write_text(tomli_w.dumps(keys))
            new, old = (
                peak_bytes(*command_of([*command, "-o", folder / "out", "--force"], env), env=env)
                for env in (None, released(BASELINE))
            )
            print(f"{work}: {new / 1e6:.0f} MB, against {old / 1e6:.0f} at {BASELINE}")
        kept = sum(path.stat().st_size for path in cache_folder().iterdir())
        print(f"The cache holds {kept / 1e6:.0f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
