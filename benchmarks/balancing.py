"""Balancing, and what must hold of the brain that it gives, on all cores: FLYWIRE [PART ...]

The parts are flywire, standin, odours and screen. The odours need the download door.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import drosim
from drosim.senses.smell import door
from measuring import peak_bytes, timed

SENSORY_TRIALS = (
    "auditory-10hz", "auditory-100hz", "olfactory-50hz", "mechanosensory-50hz", "gustatory-50hz",
)  # fmt: skip
LOOMING = '[[drive]]\nneurons = "looming"\nrate = 20\n'
POOL_SHORTLIST, HITS = 40, 10


def from_the_shell(title: str, *words: object) -> None:
    seconds, peak = timed(lambda: peak_bytes(sys.executable, "-m", "drosim", *words))
    print(f"{title}: {seconds:.0f} s and {peak / 1e6:.0f} MB", flush=True)


def balanced(name: str, folder: Path) -> Path:
    """Returns the profile, which is made at the first call."""
    if not (out := folder / name).exists():
        from_the_shell(f"Balancing {name}", "balance", "-c", name, "-o", out)
    return out / "profile.toml"


def fresh_trials(name: str, profile: Path) -> None:
    cells = drosim.read_analysis(profile.parent).table.set_index("id")
    aims = cells["aim"][cells["aim"] >= 1]
    result = drosim.run(name, profile=profile, duration="5s", trials=4, seed=1)
    ratio = result.rates(by="id")["rate"].reindex(aims.index, fill_value=0) / aims
    print(f"Over 20 s, {ratio.between(0.5, 2).mean():.1%} are within a factor of two of the aim")


def sensory_trials(profile: Path) -> None:
    for preset in SENSORY_TRIALS:
        (trial,) = drosim.run("standin", preset, profile=profile, trials=1).record["trials"]
        print(f"{preset}: stormed {trial['stormed']}, self-sustained {trial['self_sustained']}")


def odours(name: str, profile: Path) -> None:
    responses, keys, _ = door._read(*door.DOOR.opened("the benchmark")[0])
    measured = sorted(key for key in set(keys.values()) if responses.get(key))
    table = drosim.sweep(
        name,
        {"profile": profile, "duration": "200ms", "trials": 1, "odour": {"name": "oil"}},
        vary={"odour.name": measured},
        readout="all",
        measure="lasting",
    ).table
    stormed = table["odour.name"][table["stormed"] | (table["rate"] > 0)]
    print(f"{len(stormed)} of {len(table)} odours storm", *stormed, flush=True)


def screen(name: str, profile: Path, folder: Path) -> None:
    """All types; and then the giant fibre's inputs, with and without a shortlist."""
    (file := folder / "looming.toml").write_text(f"profile = '{profile}'\n{LOOMING}")
    words = file, "-c", name, "--silence-each", "type", "--readout", "DNp01"
    from_the_shell("Silencing each type", "screen", *words, "-o", folder / "screen")
    whole = drosim.read_analysis(folder / "screen").table
    print(f"{len(whole):,} types; {whole['confirmed'].dropna().sum()} hits confirmed")

    pool = drosim.partners(name, "DNp01", direction="in")["type"].dropna()
    asked = {"silence_each": [f'type:"{each}"' for each in pool], "readout": "DNp01"}
    exhaustive, short = (
        drosim.screen(name, file, **asked, shortlist=most).table
        for most in (len(pool), POOL_SHORTLIST)
    )
    best = exhaustive[:HITS]
    found = best["candidate"].isin(short["candidate"][short["tested"]])
    print(
        f"A shortlist of {POOL_SHORTLIST} of {len(pool)} has {found.sum()} of the {HITS} strongest "
        f"hits, of which {(best['q'] < 0.05).sum()} have q < 0.05"
    )


def main(name: str, *parts: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        work = {
            "flywire": lambda: fresh_trials(name, balanced(name, folder)),
            "standin": lambda: sensory_trials(balanced("standin", folder)),
            "odours": lambda: odours(name, balanced(name, folder)),
            "screen": lambda: screen(name, balanced(name, folder), folder),
        }
        for part in parts or work:
            work[part]()


if __name__ == "__main__":
    warnings.simplefilter("ignore", drosim.DrosimWarning)
    main(*sys.argv[1:])
