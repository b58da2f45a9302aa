"""Commands in processes of their own."""

import json
import subprocess
import sys
from dataclasses import dataclass

DROSIM = [sys.executable, "-m", "drosim"]

# A small parent, because a child's peak memory starts from that of the process which forked it.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024))
"""


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def spawn(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


def succeed(*command, **options):
    outcome = spawn(*command, **options)
    assert outcome.status == 0, outcome.out[-4000:] + outcome.err[-4000:]
    return outcome


def peak_bytes(*command, **options):
    """The most memory that the command, or any one process that it started, held."""
    return int(succeed(sys.executable, "-c", _MEASURE, *command, **options).out)
