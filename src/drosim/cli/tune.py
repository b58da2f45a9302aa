"""`drosim tune`."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from drosim.backends import settings
from drosim.backends.choice import obstacle
from drosim.backends.cuda import gpu
from drosim.backends.cuda.device import Device
from drosim.base.errors import InputError
from drosim.base.extras import require
from drosim.base.units import parse_time
from drosim.cli.output import say, say_json, settings_text
from drosim.engine.running import prepare
from drosim.experiment.sources import read_request


def tune(arguments: Namespace) -> None:
    if why := obstacle(arguments.backend):
        raise InputError(f"There is no engine to tune. {why}")
    if arguments.forget == bool(arguments.experiment):
        raise InputError("Name an experiment file or a preset to tune for, or give --forget.")
    device = gpu.usable_gpu() if arguments.backend == "cuda" else None
    if arguments.forget:
        saved = settings.saved_file(device.name if device else None)
        report: dict[str, Any] = {"forgotten": saved.exists()}
        saved.unlink(missing_ok=True)
        lines = [
            "Removed the tuned settings." if report["forgotten"] else "No settings were saved."
        ]
    else:
        report = _search_and_save(arguments, device)
        lines = _describe(report)
    if arguments.json:
        say_json(report)
    else:
        say("\n".join(lines))


def _search_and_save(arguments: Namespace, device: Device | None) -> dict[str, Any]:
    require("optuna", "tune", "Tuning")
    from drosim.tuning.samples import Sampling
    from drosim.tuning.search import search
    from drosim.tuning.workload import Slice

    budget, length = (
        parse_time(arguments.budget, "--budget"),
        parse_time(arguments.slice, "--slice"),
    )
    sampling = Sampling(arguments.warm_ups, arguments.samples)
    plan = prepare(read_request(arguments.experiment), arguments.connectome)
    gpu_name = device.name if device else None
    space = settings.tunable_values(gpu_name)
    usual = settings.CudaSettings() if device else settings.default_settings()
    defaults = {name: getattr(usual, name) for name in space}
    outcome = search(space, defaults, Slice(plan, length, device), budget / 1000, sampling)
    if not outcome.candidates:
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
        **asdict(outcome),
    }
    if outcome.changes:
        settings.save_tuned(outcome.changes, report, gpu_name)
    return {**report, "in_use": settings.load_tuned(gpu_name)}


def _describe(report: dict[str, Any]) -> list[str]:
    sampling, test = report["sampling"], report["confirmation"]
    lines = [
        f"{report['experiment']} on {report['connectome']}{' (synthetic)' * report['synthetic']}: "
        f"{report['candidates']} candidates, each with {sampling['warm_ups']} warm-ups and "
        f"{sampling['samples']} samples."
    ]
    if test:
        lines.append(
            f"The best against the defaults, on {test['samples']} fresh samples: "
            f"{test['speed_up']:.3f}× "
            f"(95% interval {test['ci_low']:.3f} to {test['ci_high']:.3f}), p = {test['p']:.2g}."
        )
    if report["changes"]:
        lines.append(f"Saved for this machine: {settings_text(report['changes'])}.")
    else:
        kept = (
            f"Those saved earlier stay: {settings_text(report['in_use'])}."
            if report["in_use"]
            else "The defaults stay."
        )
        lines.append(f"There is no significant gain. {kept}")
    forget = "drosim tune --forget" + " --backend cuda" * (report["backend"] == "cuda")
    return lines + [f"`{forget}` goes back to the defaults."] * bool(report["in_use"])
