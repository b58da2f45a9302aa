"""Runs other simulators, in their own environment, on a drosim connectome."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import drosim
from drosim.inputs.cells import by_neuron
from drosim.models.parameters import Parameters
from drosim.models.physiology.values import CellValues
from drosim.plan.plan import Plan

HERE = Path(__file__).parent
BRIAN2_PYTHON = HERE.parent / ".venv-brian2/bin/python"
FLYBRAINER_PYTHON = HERE.parent / ".venv-flybrainer/bin/python"
FLYVIS_PYTHON = HERE.parent / ".venv-flyvis/bin/python"


def edge_list(fly: drosim.Connectome) -> dict[str, Any]:
    graph = fly.graph
    pre = np.repeat(np.arange(fly.n_neurons, dtype=np.int32), np.diff(graph.row_start))
    value = graph.synapses * graph.sign[pre]
    return {"size": fly.n_neurons, "pre": pre, "post": graph.targets, "value": value}


def at_rest(plan: Plan) -> dict[str, Any]:
    """A balanced brain's edges, currents and noise. A cell's gain goes into its edges."""
    wiring, rest = plan.network.wiring, plan.rest
    pre = np.repeat(np.arange(len(wiring.ids), dtype=np.int32), np.diff(wiring.row_start))
    value = wiring.sign[pre] * wiring.weights * wiring.unit * rest.gain[wiring.targets]
    own = [(neurons, values) for neurons, values, _ in plan.schedule.draft.own_values]
    edges = {"pre": pre, "post": wiring.targets, "value": value}
    return {name: each[value != 0] for name, each in edges.items()} | {
        "rest_mv": rest.mv,
        "rest_noise": by_neuron(len(wiring.ids), "noise", 0, own),
    }


def own_values(
    fly: drosim.Connectome, cells: list[dict[str, Any]], noise: float = 0
) -> dict[str, Any]:
    """For Brian2, from entries of [[cells]] that may also give a `current`."""
    entries = [(np.searchsorted(fly.ids, fly.select(entry["neurons"])), entry) for entry in cells]
    usual = vars(CellValues.usual(Parameters())) | {"current": 0.0}
    names = {
        "own_membrane": "tau_membrane", "own_synapse": "tau_synapse", "own_current": "current",
        "own_theta": "v_threshold", "own_reset_to": "v_reset", "own_jump": "adaptation",
        "own_use": "depression", "refractory": "refractory",
    }  # fmt: skip
    return {"noise": noise} | {
        name: by_neuron(fly.n_neurons, key, usual[key], entries) for name, key in names.items()
    }


def run_peer(python: Path, script: str, job: dict[str, Any], **settings: Any) -> dict[str, Any]:
    """What the script saved, and `total_seconds` from its start to its end."""
    with tempfile.TemporaryDirectory() as folder:
        job_file, out_file = Path(folder, "job.npz"), Path(folder, "out.npz")
        np.savez(job_file, **job)
        began = time.perf_counter()
        subprocess.run(
            [python, HERE / script, job_file, json.dumps(settings), out_file], check=True
        )
        seconds = time.perf_counter() - began
        with np.load(out_file) as saved:
            return {**saved, "total_seconds": seconds}


def run_brian2(job: dict[str, Any], *, threads: int, dtype: str) -> dict[str, Any]:
    return run_peer(BRIAN2_PYTHON, "brian2_peer.py", job, threads=threads, dtype=dtype)


def run_flybrainer(job: dict[str, Any], *, samples: int) -> dict[str, Any]:
    return run_peer(FLYBRAINER_PYTHON, "flybrainer_peer.py", job, samples=samples)
