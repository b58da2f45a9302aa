"""Checks that an installed drosim gives the model's check values on every instruction set."""

import os
import sys
import tempfile
import warnings

import drosim
from drosim import _core

SUGAR_DIGESTS = "c5a57e1ff3ab2cb7", "bfae15d42b6ecbcd"

warnings.simplefilter("ignore", drosim.DrosimWarning)
with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
    os.environ["DROSIM_HOME"] = home
    for name in _core.instruction_sets():
        os.environ["DROSIM_INSTRUCTION_SET"] = name
        (trial,) = drosim.run("standin", "sugar-100hz", state=True, backend="cpu").trials
        if (trial.spikes_sha256[:16], str(trial.state_sha256)[:16]) != SUGAR_DIGESTS:
            sys.exit(f"The {name} loops give other bytes than the model's.")
        print(f"{name}: exact")
if not drosim.Photoreceptors().advance([10_000] * 50).voltage[-1] > -60:
    sys.exit("The fast photoreceptor does not respond.")
