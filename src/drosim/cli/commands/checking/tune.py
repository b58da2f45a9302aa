"""Find the fastest settings for this machine.

Example: drosim tune olfactory-50hz -c flywire
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from drosim.backends import settings
from drosim.backends.choice import obstacle
from drosim.backends.cuda import gpu
from drosim.backends.cuda.device import Device
from drosim.base.errors import InputError
from drosim.base.extras import require
from drosim.base.units import parse_time
from drosim.cli import flags
from drosim.cli.output import say, say_json, settings_text
from drosim.engine.runs import prepare
from drosim.experiment.sources import read_request

if TYPE_CHECKING:
    from drosim.tuning.search import Tuning


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("experiment", nargs="?", help="a TOML file or a preset to tune for")
    flags.add_connectome(parser)
    parser.add_argument("--backend", choices=("cpu", "cuda"), default="cpu", help="default: cpu")
    parser.add_argument("--budget", metavar="TIME", default="3min", help="default: %(default)s")
    parser.add_argument(
        "--slice",
        metavar="TIME",
        default="100ms",
        help="how much of the experiment to time (%(default)s)",
    )
    parser.add_argument("--samples", type=int, metavar="N", default=30, help="default: %(default)s")
    parser.add_argument("--warm-ups", type=int, metavar="N", default=5, help="default: %(default)s")
    parser.add_argument("--forget", action="store_true", help="remove the saved settings")


def run(arguments: Namespace) -> None:
    if why := obstacle(arguments.backend):
        raise InputError(f"There is no back end to tune. {why}")
    if arguments.forget == bool(arguments.experiment):
        raise InputError("Name an experiment file or a preset to tune for, or give --forget.")
    device = gpu.usable_gpu() if arguments.backend == "cuda" else None
    (_forget if arguments.forget else _search_and_save)(arguments, device)


def _forget(arguments: Namespace, device: Device | None) -> None:
    saved = settings.saved_file(device.name if device else None)
    was_there = saved.exists()
    saved.unlink(missing_ok=True)
    if arguments.json:
        say_json({"forgotten": was_there})
    else:
        say("Removed the tuned settings." if was_there else "No settings were saved.")


def _search_and_save(arguments: Namespace, device: Device | None) -> None:
    require("optuna", "tune", "Tuning")
    from drosim.tuning.samples import Sampling
    from drosim.tuning.search import search
    from drosim.tuning.workload import Slice

    budget = parse_time(arguments.budget, "--budget")
    length = parse_time(arguments.slice, "--slice")
    sampling = Sampling(arguments.warm_ups, arguments.samples)
    plan = prepare(read_request(arguments.experiment), arguments.connectome)
    gpu_name = device.name if device else None
    space = settings.tunable_values(gpu_name)
    usual = settings.CudaSettings() if device else settings.default_settings()
    defaults = {name: getattr(usual, name) for name in space}
    tuning = search(space, defaults, Slice(plan, length, device), budget / 1000, sampling)
    if not tuning.candidates:
        raise InputError(
            f"--budget {arguments.budget} was too short to measure even one candidate, and nothing "
            "was changed.\nRaise it, or give a shorter --slice."
        )
    fly = plan.connectome
    report = {
        "experiment": plan.experiment.place,
        "connectome": fly.name,
        "synthetic": fly.synthetic,
        "backend": arguments.backend,
        **asdict(tuning),
    }
    if tuning.changes:
        settings.save_tuned(tuning.changes, report, gpu_name)
    in_use = settings.load_tuned(gpu_name)
    if arguments.json:
        say_json({**report, "in_use": in_use})
        return
    say(
        f"{plan.experiment.place} on {fly.name}{' (synthetic)' if fly.synthetic else ''}: "
        f"{tuning.candidates} candidates, each with {sampling.warm_ups} warm-ups and "
        f"{sampling.samples} samples."
    )
    _say_verdict(tuning, in_use)
    if in_use:
        say(
            f"`drosim tune --forget{' --backend cuda' if device else ''}` goes back to the "
            "defaults."
        )


def _say_verdict(tuning: "Tuning", in_use: settings.Tuned) -> None:
    if test := tuning.confirmation:
        say(
            f"The best against the defaults, on {test.samples} fresh samples: {test.speed_up:.3f}× "
            f"(95% interval {test.ci_low:.3f} to {test.ci_high:.3f}), p = {test.p:.2g}."
        )
    if tuning.changes:
        say(f"Saved for this machine: {settings_text(tuning.changes)}.")
    elif in_use:
        say(f"There is no significant gain. Those saved earlier stay: {settings_text(in_use)}.")
    else:
        say("There is no significant gain. The defaults stay.")
