"""The level and the power of the paired test, on simulated counts and on real pairs of seeds."""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import drosim
from drosim.analysis.statistics import PairedSums, effect_columns, paired_test
from drosim.cli.output import say_table
from drosim.results.analysis_data import SIGNIFICANT

TRIALS, ROWS = (3, 5, 10, 30), 200
# Differences of spike counts with a mean of 0.
NOISES: dict[str, Callable[[np.random.Generator, tuple[int, int]], Any]] = {
    "sparse": lambda rng, shape: rng.choice([-1, 0, 1], shape),
    "poisson": lambda rng, shape: np.subtract(
        *rng.poisson(np.geomspace(0.1, 100, shape[0])[:, np.newaxis], (2, *shape))
    ),
    "chaotic": lambda rng, shape: np.subtract(*rng.negative_binomial(1, 0.01, (2, *shape))),
}


def effects_of(differences: Any) -> dict[str, Any]:
    rows, trials = differences.shape
    sums = PairedSums.zeros(rows, trials)
    sums.add_differences(np.repeat(np.arange(rows), trials), differences.ravel())
    test = paired_test(sums, 1, np.ones(rows, bool))
    return effect_columns(test, np.zeros(rows), test.mean, 1)


def share_with_discoveries(noise: str, trials: int, screens: int) -> float:
    rng = np.random.default_rng(trials)
    tables = (effects_of(NOISES[noise](rng, (ROWS, trials))) for _ in range(screens))
    return sum((table["q"] < SIGNIFICANT).any() for table in tables) / screens


def power(trials: int, spikes: int, screens: int) -> float:
    """The share found of a tenth of the rows, whose count of 40 rises by `spikes`."""
    rng, shift = np.random.default_rng(trials), np.where(np.arange(ROWS) % 10, 0, spikes)
    counts = (
        rng.poisson(40 + np.outer([1, 0], shift)[..., None], (2, ROWS, trials))
        for _ in range(screens)
    )
    return float(np.mean([effects_of(a - b)["q"][shift > 0] < SIGNIFICANT for a, b in counts]))


def share_of_seed_pairs(fly: drosim.Connectome, preset: str, trials: int, pairs: int) -> float:
    def differs(pair: int) -> bool:
        seeds = 2 * pair, 2 * pair + 1
        runs = [drosim.run(fly, preset, duration="300ms", trials=trials, seed=s) for s in seeds]
        return bool((drosim.compare(*runs, by="id").table["q"] < SIGNIFICANT).any())

    return sum(map(differs, range(pairs))) / pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", nargs="*", metavar="CONNECTOME:PRESET")
    warnings.simplefilter("ignore", drosim.DrosimWarning)
    rows = [[n, *(share_with_discoveries(n, t, 2000) for t in TRIALS)] for n in NOISES]
    for text in parser.parse_args().real:
        name, preset = text.split(":")
        rows.append(
            [text, *(share_of_seed_pairs(drosim.load(name), preset, t, 40) for t in TRIALS)]
        )
    rows += [[f"power, +{s} of 40", *(power(t, s, 200) for t in TRIALS)] for s in (10, 20, 80)]
    say_table(("trials", *map(str, TRIALS)), [[r[0], *(f"{x:.1%}" for x in r[1:])] for r in rows])


if __name__ == "__main__":
    main()
