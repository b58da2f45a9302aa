import ast
from pathlib import Path

import drosim

PACKAGE = Path(drosim.__file__).parent
LAYERS = [
    "base",
    "_core",
    "kernels",
    "connectome",
    "senses",
    "experiment",
    "plan",
    "backends",
    "results",
    "engine",
    "analysis",
    "tuning",
    "reporting",
    "shiu",
    "cli",
]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if parts[0] == "drosim":
                    yield parts[1]


def test_each_layer_imports_only_from_those_before_it():
    modules = [
        path for path in PACKAGE.rglob("*.py") if not (path.parent == PACKAGE and "__" in path.name)
    ]
    assert len(modules) > 50
    for path in modules:
        own = LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        assert all(LAYERS.index(layer) <= own for layer in imported_layers(path)), path
