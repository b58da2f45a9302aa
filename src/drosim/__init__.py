"""Exact, fast simulation of the fruit fly's whole nervous system.

>>> import drosim
>>> fly = drosim.load("standin")
>>> drosim.run(fly, drive={"sugar": 100}, duration="1s").rates(by="type")

The names in `__all__` are the public API. Each is imported when it is first used.
"""

import importlib
from typing import TYPE_CHECKING

from drosim.base.errors import DrosimError, DrosimWarning, InputError
from drosim.base.version import VERSION

if TYPE_CHECKING:
    from drosim.connectome.connectome import Connectome
    from drosim.connectome.loading import load
    from drosim.connectome.own_data import import_connectome
    from drosim.engine.running import run
    from drosim.engine.verification import Verification, verify
    from drosim.results.result import Result, Trial, read_result

__version__ = VERSION
__all__ = [
    "Connectome",
    "DrosimError",
    "DrosimWarning",
    "InputError",
    "Result",
    "Trial",
    "Verification",
    "import_connectome",
    "load",
    "read_result",
    "run",
    "verify",
]

_MODULES = {
    "Connectome": "connectome.connectome",
    "Result": "results.result",
    "Trial": "results.result",
    "Verification": "engine.verification",
    "import_connectome": "connectome.own_data",
    "load": "connectome.loading",
    "read_result": "results.result",
    "run": "engine.running",
    "verify": "engine.verification",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'drosim' has no attribute {name!r}")
    return getattr(importlib.import_module(f"drosim.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
