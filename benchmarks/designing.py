"""The best three of all types, from the shell on two threads: FLYWIRE [BALANCED_PROFILE]"""

import sys
import tempfile

import drosim
from measuring import peak_bytes, timed

ACTIVATING = ("--activate-each", "type")
QUESTIONS = {
    "More DNp09, sparing DNp01": ("--increase", "DNp09", "--spare", "DNp01", *ACTIVATING),
    "More MDN": ("--increase", "MDN", *ACTIVATING),
    "Less DNp01 under looming, without silencing that": (
        *("--drive", "looming@20", "--decrease", "DNp01"),
        *("--silence-each", "type", "--among", "not looming"),
    ),
}


def measure(name, *words):
    with tempfile.TemporaryDirectory() as folder:
        command = "design", "-c", sys.argv[1], *words, "--threads", 2, "-o", f"{folder}/design"
        seconds, peak = timed(lambda: peak_bytes(sys.executable, "-m", "drosim", *command))
        found = drosim.read_analysis(f"{folder}/design")
    best = found.table.head(1)[["members", "effect", "best_single", "best_single_effect"]]
    print(
        f"{name}: {seconds:.0f} s and {peak / 1e6:.0f} MB for "
        f"{found.record['design']['sets_tried']:,} sets; {best.round(1).to_dict('records')}",
        flush=True,
    )


if __name__ == "__main__":
    for name, words in QUESTIONS.items():
        measure(name, *words)
    for profile in sys.argv[2:]:
        measure("More DNp09, at rest", "--profile", profile, "--increase", "DNp09", *ACTIVATING)
