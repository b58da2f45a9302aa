"""The `drosim` command. What it does first has to come before NumPy is imported."""

import gc
import os
import signal
import sys


def main() -> int:
    # drosim's matrices are small, and idle BLAS threads spin on the cores that trials need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # until the command is imported
    try:
        from drosim.cli import main as cli
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    status = cli.main()
    gc.freeze()  # or Python searches all memory for garbage as it ends
    return status


if __name__ == "__main__":
    sys.exit(main())
