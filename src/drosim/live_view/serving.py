"""`drosim.live`: starts the brain and its page, and stops them."""

import contextlib
import os
import secrets
import socket
import threading
import time
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from drosim.anatomy.places import places_of
from drosim.base.errors import DrosimError, InputError, hearing_remarks
from drosim.base.extras import require
from drosim.base.machine import usable_cores
from drosim.connectome import store
from drosim.connectome.connectome import Connectome
from drosim.engine.runs import connectome_of
from drosim.experiment.sources import ExperimentSource, Request, read_request
from drosim.inputs.fields import Fields
from drosim.live_view.bench import Bench, Engine
from drosim.live_view.pacing import Pacer
from drosim.live_view.session import starting_keys

_PREFERRED = ("malecns", "flywire")
_STAND_IN = "standin"
_served = threading.Event()  # NiceGUI keeps one application in a process


def live(
    connectome: Connectome | str | None = None,
    experiment: ExperimentSource | None = None,
    *,
    out: str | os.PathLike[str] = "drosim-live",
    port: int = 0,
    browser: bool = True,
    ready: Callable[[str], object] | None = None,
    backend: str = "auto",
    threads: int | None = None,
    **keys: Any,
) -> list[Path]:
    """Open a page on a running brain, to poke and to watch. It returns after Ctrl-C.

    It needs the `live` extra, and can be called once in a process.

    Args:
        connectome: A `Connectome`, or its name in the store. By default the experiment's own; or
            else one that is stored, or the stand-in.
        experiment: What goes on from the start, as in `Simulation`.
        out: The folder in which sessions are saved. Nothing is written anywhere else.
        port: On this machine. By default any free one.
        browser: False only serves the page.
        ready: Is called with the page's address, which has its secret token.
        backend: "auto", "cpu", "cuda" or "reference". They all give the same spikes.
        threads: How many cores to use; by default all but one, which the browser needs.
        **keys: Keys of the experiment, as in `run`, such as `profile="adult-2"`.

    Returns:
        The folders of the sessions that were saved.

    Examples:
        >>> drosim.live("flywire", profile="adult-2", ready=print)  # doctest: +SKIP
    """
    require("nicegui", "live", "A live brain")
    port = Fields({"port": port}, "live", ["port"]).integer("port", None, 0, 65535)
    if not (browser or ready):
        raise InputError(
            "Without a browser nobody would know the page's address. Give ready=print."
        )
    if _served.is_set():
        raise DrosimError("This process has served a live brain already. Start Python again.")
    if (folder := Path(out).expanduser()).exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for what is saved.")
    request = read_request(experiment).override(**keys)
    with _listening(port) as listener:
        fly = connectome_of(request, connectome or _usual_connectome(request))
        engine = Engine(backend, threads or max(1, usable_cores() - 1))
        with hearing_remarks() as remarks:
            bench = Bench(fly, starting_keys(request, fly), folder, engine)
        places = places_of(fly.annotations, fly.origin.dataset)
        from drosim.live_view.page.server import Server

        pacer = Pacer(bench)
        pacer.board.tell(remarks)
        _served.set()
        try:
            with Server(pacer, places, listener, secrets.token_urlsafe(24)) as server:
                if ready:
                    ready(server.address)
                if browser:
                    webbrowser.open(server.address)
                with contextlib.suppress(KeyboardInterrupt):
                    while server.is_running and pacer.is_running:
                        time.sleep(0.2)
                    raise DrosimError(
                        "The live brain has stopped on a fault. What was saved is kept."
                    )
        finally:
            pacer.close()
    return pacer.saved


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {error.strerror}. Leave --port out."
        ) from None


def _usual_connectome(request: Request) -> str | None:
    if "connectome" in request.keys:
        return None
    stored = [*filter(store.has, _PREFERRED), *store.names()]
    return next((name for name in stored if name != _STAND_IN), _STAND_IN)
