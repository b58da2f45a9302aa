"""Serves the page, the cells' places and the stream of frames, on a thread of its own."""

import asyncio
import contextlib
import logging
import socket
import threading
import time
from typing import Self

import numpy as np
import uvicorn
from fastapi import FastAPI, Response, WebSocket, WebSocketDisconnect
from nicegui import app, ui

from drosim.anatomy.places import Places
from drosim.base.errors import DrosimError
from drosim.live_view.guard import Guard
from drosim.live_view.pacing import Pacer
from drosim.live_view.page.layout import build_page

_ICON = "🪰"


class Server:
    def __init__(self, pacer: Pacer, places: Places, listener: socket.socket, token: str) -> None:
        port = listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{port}/{token}/"
        _add_routes(pacer, places)
        outer = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
        ui.run_with(
            outer,
            mount_path=f"/{token}",
            title="drosim live",
            favicon=_ICON,
            dark=True,
            tailwind=False,  # which would work out its styles at each start
            language="en-US",
            binding_refresh_interval=None,
            reconnect_timeout=30,
            message_history_length=100,
            gzip_middleware_factory=None,  # it would only cost time on loopback
            show_welcome_message=False,
        )
        config = uvicorn.Config(
            Guard(outer, port, token),
            log_config=None,
            access_log=False,  # which would have the token
            proxy_headers=False,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        while not self._server.started:
            if not self._thread.is_alive():
                raise DrosimError("The page's server did not start. Run it with -v to see why.")
            time.sleep(0.01)
        return self

    def __exit__(self, *_: object) -> None:
        for name in ("nicegui", "uvicorn"):  # which complain of tabs that are slow to let go
            logging.getLogger(name).addHandler(logging.NullHandler())
        self._server.should_exit = True
        self._thread.join()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()


def _add_routes(pacer: Pacer, places: Places) -> None:
    @ui.page("/")
    def page() -> None:
        build_page(pacer, places)

    @app.get("/places")
    def points() -> Response:
        """The cells' places, and then the surface's points with their normals, as float32."""
        numbers = np.append(places.points, places.surface).astype("<f4")
        return Response(numbers.tobytes(), media_type="application/octet-stream")

    @app.websocket("/frames")
    async def frames(connection: WebSocket) -> None:
        """Sends the latest frame whenever the page has drawn the one before."""
        loop = asyncio.get_running_loop()
        is_new = asyncio.Event()
        is_new.set()

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # the server may have stopped
                loop.call_soon_threadsafe(is_new.set)

        await connection.accept()
        pacer.listeners.add(wake)
        try:
            with contextlib.suppress(WebSocketDisconnect):
                while True:
                    # Even in a pause, so that a closed tab is noticed.
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(is_new.wait(), 0.5)
                    is_new.clear()
                    await connection.send_bytes(pacer.frame)
                    await connection.receive_text()
        finally:
            pacer.listeners.discard(wake)
