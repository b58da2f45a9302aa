"""Lets a request through only from this machine's own page, with the token in its path."""

import secrets
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from drosim.live_view.saving import MOST_UPLOAD_BYTES

Message = MutableMapping[str, Any]
Send = Callable[[Message], Awaitable[None]]
Receive = Callable[[], Awaitable[Message]]
App = Callable[[Message, Receive, Send], Awaitable[None]]

_REFUSAL = b"Open the whole address that `drosim live` has printed.\n"


class Guard:
    """An ASGI application around another.

    The token is not a cookie, since a browser sends those to every port of a host.
    """

    def __init__(self, app: App, port: int, token: str) -> None:
        self._app = app
        self._token = token.encode()
        self._hosts = [f"{name}:{port}" for name in ("127.0.0.1", "localhost")]
        sockets = " ".join(f"ws://{host}" for host in self._hosts)
        # NiceGUI's own scripts are inline, and compile their templates.
        policy = (
            f"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob: {sockets}; "
            "frame-ancestors 'none'"
        )
        self._headers = [
            (b"content-security-policy", policy.encode()),
            (b"referrer-policy", b"same-origin"),
            (b"x-content-type-options", b"nosniff"),
        ]

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *self._headers]
            await send(message)

        if scope["type"] == "lifespan" or self._allows(scope):
            await self._app(scope, receive, with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            headers = [(b"content-type", b"text/plain")]
            await with_headers({"type": "http.response.start", "status": 403, "headers": headers})
            await send({"type": "http.response.body", "body": _REFUSAL})

    def _allows(self, scope: Message) -> bool:
        headers = {name.decode("latin-1"): own.decode("latin-1") for name, own in scope["headers"]}
        host = headers.get("host")
        first = scope["path"].removeprefix("/").partition("/")[0]
        length = headers.get("content-length", "0")
        return (
            host in self._hosts
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and secrets.compare_digest(first.encode(errors="replace"), self._token)
            and "transfer-encoding" not in headers
            and length.isdecimal()
            and int(length) <= MOST_UPLOAD_BYTES + 2**16
        )
