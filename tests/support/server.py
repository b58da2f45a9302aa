"""A file server on loopback that misbehaves as told."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers["Range"]))
        fault = server.faults.pop(0) if server.faults else None
        whole = server.files[self.path.rpartition("/")[2]]
        if isinstance(fault, int):
            self._send(fault, b"<?xml version='1.0'?><Error/>", {"Retry-After": "7"})
        elif fault == "html":
            self._send(200, b"\n<!DOCTYPE html><html>Log in to the guest network</html>")
        elif fault == "silent":
            server.closing.wait(1)
        elif fault != "hang up":
            self._send_file(whole, fault)

    def _send_file(self, whole, fault):
        whole = {"wrong": whole[::-1], "long": whole * 2}.get(fault, whole)
        start, status, headers = 0, 200, {}
        if self.headers["Range"] and fault != "no ranges":
            start = 0 if fault == "wrong range" else int(self.headers["Range"][6:-1])
            status = 206 if start < len(whole) else 416
            headers = {"Content-Range": f"bytes {start}-{len(whole) - 1}/{len(whole)}"}
        body = whole[start:]
        if fault != "cut unannounced":
            headers["Content-Length"] = len(body)
        cut = fault in ("cut", "stall", "cut unannounced")
        self._send(status, body[: len(whole) // 10] if cut else body, headers)
        if fault == "stall":
            self.server.closing.wait(1)

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(files):
    """Each request meets the next of `server.faults`, while there are any."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.faults, server.requests = files, [], []
        server.closing = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
            thread.join()
