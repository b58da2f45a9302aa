"""`drosim tune`."""

import importlib.util
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from drosim.backends import settings
from drosim.backends.choice import obstacle
from drosim.base.errors import InputError
from drosim.base.units import parse_time
from drosim.cli.output import say, say_json, settings_text
from drosim.engine.running import prepare
from drosim.experiment.sources import read_request


def tune(arguments: Namespace) -> None:
    if why := obstacle("cpu"):
        raise InputError(f"There is no engine to tune. {why}")
    if arguments.forget == bool(arguments.experiment):
        raise InputError("Name an experiment file or a preset to tune for, or give --forget.")
    if arguments.forget:
        report: dict[str, Any] = {"forgotten": settings.saved_file().exists()}
        settings.saved_file().unlink(missing_ok=True)
        lines = [
            "Removed the tuned settings." if report["forgotten"] else "No settings were saved."
        ]
    else:
        report = _search_and_save(arguments)
        lines = _describe(report)
    if arguments.json:
        say_json(report)
    else:
        say("\n".join(lines))


def _search_and_save(arguments: Namespace) -> dict[str, Any]:
    if missing := [name for name in ("optuna", "scipy") if not importlib.util.find_spec(name)]:
        raise InputError(
            f"Tuning needs {' and '.join(missing)}. Install drosim's extra: pip install "
            "'.[tune]' in its source folder."
        )
    from drosim.tuning.samples import Sampling
    from drosim.tuning.search import search
    from drosim.tuning.workload import Slice

    budget, length = (
        parse_time(arguments.budget, "--budget"),
        parse_time(arguments.slice, "--slice"),
    )
    sampling = Sampling(arguments.warm_ups, arguments.samples)
    plan = prepare(read_request(arguments.experiment), arguments.connectome)
    space = settings.tunable_values()
    defaults = {name: getattr(settings.default_settings(), name) for name in space}
    outcome = search(space, defaults, Slice(plan, length), budget / 1000, sampling)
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
        **asdict(outcome),
    }
    if outcome.changes:
        settings.save_tuned(outcome.changes, report)
    return {**report, "in_use": settings.load_tuned()}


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
    return lines + ["`drosim tune --forget` goes back to the defaults."] * bool(report["in_use"])
