"""The numbered steps are those of docs/reference/model.md."""

import numpy as np

from drosim.base.arrays import Arrays, Floats, Ints
from drosim.models.model import Model, Moment, Network, Releases, Shortcuts, StateArray
from drosim.models.parameters import Parameters
from drosim.models.wiring import Wiring


def _step(network: Network, state: Arrays, now: Moment) -> tuple[Ints, Releases]:
    k = network.constants
    s = now.step
    free = s >= state["wake"]  # 1
    u = (k.a * state["u"] + k.b * state["g"]) + now.current  # 2
    g = k.c * state["g"]
    spiked = np.flatnonzero(free & (u > k.theta)).astype(np.int32)  # 3
    g += network.w * _arriving(network.wiring, now.arriving.neuron)  # 4
    u[now.kicked] += k.kick  # 5
    np.copyto(state["u"], u, where=free)
    np.copyto(state["g"], g, where=free)

    state["u"][spiked] = k.u_reset  # 6
    state["g"][spiked] = 0  # 6
    state["wake"][spiked] = s + network.refractory * network.have_refractory_period(spiked)
    if (s + 1) % network.delay == 0:  # 7
        for values in (state["u"], state["g"]):
            values[np.abs(values) < 2.0**-20] = 0
    sent = spiked[~now.silenced[spiked]]
    return spiked, Releases(sent, np.ones_like(sent))


def _arriving(wiring: Wiring, senders: Ints) -> Floats:
    """Returns f32(S): each neuron's exact input from these spikes, rounded once."""
    edges = wiring.edges_of(senders)
    signs = np.repeat(wiring.sign[senders].astype(np.int64), wiring.degree(senders))
    total = np.zeros(len(wiring.ids), np.int64)
    np.add.at(total, wiring.targets[edges], wiring.weights[edges] * signs)
    return total.astype(np.float32) * np.float32(wiring.unit)


SHIU = Model(
    name="shiu",
    version=1,
    parameters=Parameters,
    state=(
        StateArray("u", np.float32, "v", is_voltage=True),
        StateArray("g", np.float32, "g"),
        StateArray("wake", np.int32, is_step=True),
    ),
    step=_step,
    shortcuts=Shortcuts(lazy_stepping=True, forking=True, skipping_silent=True),
)
