"""Prints a requirement for the lowest version of each library that pyproject.toml allows."""

import tomllib
from pathlib import Path

EXTRAS = ("arrays", "cluster", "graphs", "nwb", "tune", "video")  # those that run on any machine

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
extras = (name for extra in EXTRAS for name in project["optional-dependencies"][extra])
for requirement in (*project["dependencies"], *extras):
    print(requirement.replace(">=", "=="))
