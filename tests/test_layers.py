import ast
import graphlib
from pathlib import Path

import drosim

PACKAGE = Path(drosim.__file__).parent
LAYERS = [
    "base", "tables", "_core", "kernels", "connectome", "anatomy", "models", "inputs", "senses",
    "bodies", "experiment", "plan", "backends", "results", "plots", "engine", "analysis", "queries",
    "validation", "tuning", "reporting", "live_view", "shiu", "cli",
]  # fmt: skip
TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in PACKAGE.rglob("*.py")
    if not (path.parent == PACKAGE and "__" in path.name)
}


def layer(module):
    return module.partition(".")[0]


def nodes(module, *kinds):
    return [node for node in ast.walk(TREES[module]) if isinstance(node, kinds)]


def imported(module):
    for node in nodes(module, ast.Import, ast.ImportFrom):
        for alias in node.names:
            name = f"{getattr(node, 'module', '')}.{alias.name}".strip(".")
            if name == "drosim":  # its public names, which only commands use
                yield "cli"
            elif layer(name) == "drosim":
                name = name.removeprefix("drosim.")
                yield name if name in TREES or "." not in name else name.rpartition(".")[0]


def test_each_layer_imports_only_from_those_before_it():
    assert len(TREES) > 50
    for module in TREES:
        own = LAYERS.index(layer(module))
        assert all(LAYERS.index(layer(other)) <= own for other in imported(module)), module


def test_no_modules_import_each_other_in_a_circle():
    order = graphlib.TopologicalSorter(
        {module: set(imported(module)) - {"cli"} for module in TREES}
    )
    assert set(order.static_order()) >= set(TREES)


def test_no_package_uses_the_private_members_of_another():
    own = {name: {"_fields", "_replace"} for name in LAYERS}  # of a NamedTuple, where it is public
    for module in TREES:
        stored = [n.attr for n in nodes(module, ast.Attribute) if isinstance(n.ctx, ast.Store)]
        functions = nodes(module, ast.FunctionDef, ast.AsyncFunctionDef)
        own[layer(module)] |= {*stored, *(node.name for node in functions)}
    for module in TREES:
        used = {n.attr for n in nodes(module, ast.Attribute) if n.attr[0] == "_" != n.attr[1]}
        assert used <= own[layer(module)], module
