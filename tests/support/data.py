"""Public data files that are not part of the repository. See docs/development.md."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def public_file(name):
    path = Path(os.environ.get("DROSIM_TEST_FILES", ROOT.parent / "shared"), name)
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {path}")
    return path
