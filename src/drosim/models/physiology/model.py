"""The numbered steps are those of docs/reference/physiology.md."""

import functools

import numpy as np

from drosim.base.arrays import Arrays, Floats, Ints, Mask, runs_of
from drosim.models.model import Model, Moment, Network, Releases, Shortcuts, StateArray
from drosim.models.parameters import Parameters
from drosim.models.philox import kick_words
from drosim.models.shiu.model import SHIU
from drosim.models.wiring import Wiring

_TINY = 2.0**-20
_NOISE_STREAM = 3 * 2**24


def _step(network: Network, state: Arrays, now: Moment) -> tuple[Ints, Releases]:
    assert network.physiology
    tables = network.physiology.tables
    k = network.physiology.by_neuron
    s = now.step
    n = _noise(network, now.trial, s // network.delay) if now.is_noisy else np.float32(0)  # 1
    u, g, h, z, p = (state[name] for name in "ughzp")
    u[now.held] = g[now.held] = 0  # 2
    free = s >= state["wake"]
    free[now.held] = False
    h *= k["k_h"]
    z *= k["k_z"]
    gap = _through_gaps(tables, u, state["echo"] > s)  # 3
    np.copyto(u, ((k["a"] * u + k["b"] * g) + (now.current + n)) + gap, where=free)  # 4
    spiked = np.flatnonzero(free & (u > k["theta"] + h)).astype(np.int32)  # 5
    p += free * np.clip(k["slope"] * (u - k["u_release"]), 0, k["cap"])
    arriving = network.w * _arriving(network.wiring, tables, state["f"], now.arriving)
    np.copyto(g, k["c"] * g + arriving, where=free)  # 4 and 6
    u[free & now.kicked] += network.constants.kick  # 7

    amount = np.zeros(network.size, np.int32)  # 8
    amount[spiked] = np.rint(256 * (1 - z[spiked]))
    z[spiked] += k["use"][spiked] * (1 - z[spiked])
    h[spiked] += k["jump"][spiked]
    u[spiked] = k["u_reset"][spiked]
    g[spiked] = 0
    state["wake"][spiked] = s + k["refractory"][spiked] * network.have_refractory_period(spiked)
    state["echo"][spiked] = (s + 2) * tables["is_coupled"][spiked]
    counted = spiked[tables["is_counted"][spiked] > 0]
    state["fired"][counted] += 1
    state["sent"][counted] += ~now.silenced[counted]

    if (s + 1) % network.delay == 0:
        amount[tables["graded"]] = np.floor(p[tables["graded"]])  # 9
        p -= np.floor(p)
        _learn(tables, state)  # 10
        for values in (u, g, h, z):  # 11
            values[np.abs(values) < _TINY] = 0
    releasing = np.flatnonzero((amount > 0) & ~now.silenced).astype(np.int32)
    return spiked, Releases(releasing, amount[releasing])


@functools.lru_cache(maxsize=1)
def _noise(network: Network, trial: int, window: int) -> Floats:
    assert network.physiology
    words = kick_words(network.seed, trial + _NOISE_STREAM, network.ids, window)[window % 4]
    byte_sum = sum(words >> shift & 255 for shift in (0, 8, 16, 24))
    n: Floats = network.physiology.by_neuron["sigma"] * np.asarray(byte_sum - 510, np.float32)
    return n


def _through_gaps(tables: Arrays, u: Floats, just_spiked: Mask) -> Floats:
    links = tables["links"]
    coupled = tables["coupled"]
    total = np.zeros_like(u)
    i = coupled[links["sender"]]
    j = np.repeat(coupled, np.diff(tables["link_start"]))
    np.add.at(total, j, links["y"] * (u[i] - u[j]) + links["spikelet"] * just_spiked[i])  # in order
    total[np.abs(total) < 2.0**-60] = 0
    return total


def _arriving(wiring: Wiring, tables: Arrays, f: Floats, releases: Releases) -> Floats:
    """Returns each neuron's input from these releases.

    The wiring gives every edge its first value, and then what was learned is added.
    """
    senders = releases.neuron
    amounts = releases.amount.astype(np.int64)
    edges = wiring.edges_of(senders)
    total = np.zeros(len(wiring.ids), np.int64)
    scale = wiring.sign[senders] * amounts * int(256 * wiring.unit)
    np.add.at(
        total, wiring.targets[edges], wiring.weights[edges] * scale.repeat(wiring.degree(senders))
    )
    first = tables["edge_start"][senders]
    stop = tables["edge_start"][senders + 1]
    plastic = tables["edges"][places := runs_of(first, stop)]
    learned = np.rint(plastic["value"] * f[places].astype(np.float64)).astype(np.int64)
    np.add.at(total, plastic["neuron"], (learned - plastic["value"]) * amounts.repeat(stop - first))
    return total.astype(np.float32) * np.float32(2.0**-16)


def _learn(tables: Arrays, state: Arrays) -> None:
    senders, targets, teachers, edges = (
        tables[name] for name in ("senders", "targets", "teachers", "edges")
    )
    e = state["e"]
    f = state["f"]
    e[:] = senders["k_e"] * e + state["fired"][senders["neuron"]].astype(np.float32)
    e[e < _TINY] = 0
    heard = np.cumsum(
        np.append(0, teachers["synapses"].astype(np.int64) * state["sent"][teachers["neuron"]])
    )
    m = (heard[targets["stop_teacher"]] - heard[targets["first_teacher"]]).astype(
        np.float32
    ) * targets["share"]
    target = targets[edges["target"]]
    f += m[edges["target"]] * (
        target["recovery"] * (1 - f) - (target["rate"] * e[edges["sender"]]) * f
    )
    f[:] = np.where(f < _TINY, 0, np.minimum(f, 1))
    state["fired"][:] = state["sent"][:] = 0


PHYSIOLOGY = Model(
    name="physiology",
    version=2,
    parameters=Parameters,
    state=(
        *SHIU.state,
        *(StateArray(name, np.float32, name) for name in "hzp"),
        StateArray("echo", np.int32, is_step=True),  # until then, its spike crosses its gaps
        StateArray("fired", np.int32),  # its spikes of this window, for step 10
        StateArray("sent", np.int32),  # and the unsilenced ones
        StateArray("e", np.float32, first=lambda p: np.zeros(len(p.tables["senders"]), np.float32)),
        StateArray("f", np.float32, first=lambda p: p.first_factors.copy()),
    ),
    step=_step,
    # Each has exceptions: see firing_bound.hpp, and `acting_without_spikes` in analysis/arms.py.
    shortcuts=Shortcuts(lazy_stepping=True, forking=True, skipping_silent=True),
    has_amounts=True,
)
