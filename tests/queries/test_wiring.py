import itertools
from collections import Counter

import networkx
import numpy as np
import pandas as pd
import pytest

import drosim
from drosim.connectome import store
from support.networks import BIG, connectome, planted, toy_connectome
from support.results import FORMULA, MATHS, SCRIPT, hostile


def random_wiring(seed, size=24):
    """With its signs, its types, and its synapses as a matrix."""
    rng = np.random.default_rng(seed)
    matrix = rng.integers(1, 30, (size, size)) * (rng.random((size, size)) < 0.25)
    sign, types = rng.choice([-1, 1], size), rng.choice(list("ABCDEFG"), size)
    types[:7] = list("ABCDEFG")
    edges = [(a, b, matrix[a, b]) for a, b in np.argwhere(matrix)]
    return connectome(range(size), edges, sign, type=types.tolist()), sign, types, matrix


@pytest.mark.parametrize("seed", range(4))
def test_partners_edges_and_selectors_are_sums_of_the_matrix(seed):
    fly, sign, types, matrix = random_wiring(seed)
    for direction, word, onto in (("in", "upstream", matrix), ("out", "downstream", matrix.T)):
        each = pd.Series(onto[:, types == "A"].sum(axis=1))
        by_id = drosim.partners(fly, "A", direction=direction, by="id")
        assert dict(zip(by_id["id"], by_id["synapses"], strict=True)) == dict(each[each > 0])
        by_type = drosim.partners(fly, "A", direction=direction).set_index("type")
        assert dict(by_type["synapses"]) == dict(each[each > 0].groupby(types[each > 0]).sum())
        assert by_type["synapses"].is_monotonic_decreasing
        assert by_type["share"].sum() == pytest.approx(1)
        assert fly.select(f"{word}(A)").tolist() == each.index[each > 0].tolist()
        assert fly.select(f"{word}(A, min=15)").tolist() == each.index[each >= 15].tolist()
    table = drosim.edges(fly, min_synapses=10)
    assert sorted(table[["pre", "post", "synapses", "sign"]].values.tolist()) == [
        [a, b, matrix[a, b], sign[a]] for a, b in np.argwhere(matrix >= 10)
    ]
    graph = drosim.to_networkx(fly, by="type")
    for a, b, synapses in graph.edges(data="synapses"):
        assert synapses == matrix[types == a][:, types == b].sum()
    assert graph.size("weight") == matrix.sum()


@pytest.mark.parametrize("seed", range(4))
def test_paths_are_the_strongest_of_all_chains(seed):
    fly, _, types, matrix = random_wiring(seed)
    share, strengths = matrix / np.maximum(matrix.sum(axis=0), 1), Counter()
    sources, targets = (np.flatnonzero(types == name) for name in "AB")
    others = np.flatnonzero(~np.isin(types, ["A", "B"]))
    for between in range(3):
        for chain in itertools.product(sources, *[others] * between, targets):
            if len(set(names := types[list(chain)])) == len(chain):
                strength = np.prod([share[link] for link in itertools.pairwise(chain)])
                strengths[" → ".join(names)] += strength / len(targets)
    found = drosim.paths(fly, "A", "B", top=6)
    assert dict(zip(found["path"], found["strength"], strict=True)) == pytest.approx(
        dict(strengths.most_common(6))
    )


def test_paths_find_the_planted_routes():
    found = drosim.paths(planted(), "in", "out", hops=4)
    assert found[["path", "sign"]].values.tolist() == [
        ["in → relay → out", 1],
        ["in → brake → out", -1],
    ]
    assert found["synapses"][0].tolist() == [10 * 4 * 25, 4 * 3 * 50]
    assert drosim.paths(planted(), "out", "in").empty


@pytest.mark.parametrize(
    ("selector", "ids"),
    [("score<0.5", [1]), ("score <= 0.5", [1, 2]), ("score>0.5", [3]), ("score>=5e-1", [2, 3]),
     ("not score<0.5", [2, 3, 4]), ("text<10", [1, 2]), (f"id>{BIG}", [BIG + 1])],
)  # fmt: skip
def test_a_selector_compares_numbers(selector, ids):
    fly = connectome(
        [1, 2, 3, 4, BIG, BIG + 1],
        score=[0.25, 0.5, 0.75, None, None, None],
        text=["2", "9", "10", None, None, None],
    )
    assert fly.select(selector + " and id<5" * ("not" in selector)).tolist() == ids


@pytest.mark.parametrize(
    ("command", "message"),
    [("partners type<3", "type"), ("partners upstream(MN9", "selector"),
     ("partners MN9 --by typ", "Did you mean type"), ("paths sugar MN9 --hops 99", "hops"),
     ("edges sugar -o a.doc", ".graphml")],
)  # fmt: skip
def test_a_wrong_query_names_its_fault(cli, toy, command, message):
    outcome = cli(*command.split(), "-c", "toy")
    assert outcome.status == 2
    assert message in outcome.err


def test_json_has_the_most_synapses_first_and_ids_as_text(cli, toy):
    rows = cli("partners", "relay", "--direction", "out", "--by", "id", "-c", "toy", "--json")
    assert [(r["id"], r["type"], r["side"], r["synapses"]) for r in rows.json["table"]] == [
        (str(BIG + 27499530), "MN9", "R", 150),
        ("40", "DNp01", "R", 3),
    ]
    assert "LB3b → relay → MN9" in cli("paths", "sugar", "MN9", "-c", "toy").out


def test_names_stay_text_in_graphml_and_csv(cli, empty_home):
    store.save(hostile("odd"))
    for file in ("e.graphml", "e.csv"):
        assert cli("edges", "all", "--by", "type", "-c", "odd", "-o", file).status == 0
    assert {SCRIPT, FORMULA, MATHS} <= set(networkx.read_graphml("e.graphml"))
    assert f"'{FORMULA}" in set(pd.read_csv("e.csv")["post"])
    store.save(toy_connectome())
    assert cli("edges", "all", "-c", "toy", "-o", "toy.graphml").status == 0
    assert (
        networkx.read_graphml("toy.graphml").nodes[str(BIG + 27499000)]["type"] == "<b>\ufffd[31m"
    )
