"""Libraries that come with an extra."""

import importlib.util

from drosim.base.errors import InputError


def require(module: str, extra: str, purpose: str) -> None:
    if not importlib.util.find_spec(module):
        raise InputError(
            f"{purpose} needs {module}. Install drosim's extra: pip install '.[{extra}]' in its "
            "source folder."
        )
