"""Serve the live page: to this machine alone, to its own origin alone, and for reading alone."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec

from streamgate.data import InputError, require
from streamgate.monitor.live.cut import Cuts
from streamgate.monitor.live.listener import Listener
from streamgate.monitor.live.page import Page, assets
from streamgate.monitor.live.pictures import Pictures

web = require("tornado.web", "monitor")

HEADERS = {
    "Cache-Control": "no-store",  # patient images stay off the disk
    "Content-Security-Policy": "default-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Handler(web.RequestHandler):  # type: ignore[name-defined]
    def prepare(self) -> None:
        # Another host name is a foreign site that has pointed its DNS at this machine.
        request, own = self.request, f"http://{self.request.host}"
        if (
            request.host_name not in ("127.0.0.1", "localhost")
            or request.headers.get("Origin", own) != own
            or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        ):
            raise web.HTTPError(403, reason="Type the monitor's address into the browser")
        for name, value in HEADERS.items():
            self.set_header(name, value)

    async def get(self, path: str) -> None:
        page: Page = self.settings["page"]
        view, drawn = (self.get_argument(name, "", False) or None for name in ("view", "reference"))
        if path == "plots":
            self._send_json(page.plots)
        elif path in ("state", "trace", "details"):
            self._send_json(getattr(page, path)(view))
        elif path == "images":
            fetching = self.settings["fetcher"].submit(page.images, view, drawn)
            self._send_json(await asyncio.wrap_future(fetching))
        elif asset := self.settings["assets"].get(path):
            self._send(*asset)
        else:
            raise web.HTTPError(404)

    def _send_json(self, message: Any) -> None:
        self._send("application/json", msgspec.json.encode(message, enc_hook=str))  # NaN is null

    def _send(self, kind: str, body: str | bytes) -> None:
        self.set_header("Content-Type", f"{kind}; charset=utf-8")
        self.write(body)


async def serve(results: str, port: int, ready: Callable[[str], None], **keys: Any) -> None:
    """Serve until cancelled. `ready` gets the page's address. Port 0 is any free one."""
    with (
        Listener(results, **keys) as listener,
        Pictures(listener, **keys) as pictures,
        Cuts(listener, **keys) as cuts,
        ThreadPoolExecutor(1) as fetcher,  # so that slow images never hold up the gate's state
    ):
        app = web.Application(
            [("/(.*)", Handler)],
            page=Page(listener, pictures, cuts),
            assets=assets(),
            fetcher=fetcher,
            log_function=lambda _: None,
        )
        try:
            (socket,) = require("tornado.netutil", "monitor").bind_sockets(port, "127.0.0.1")
        except OSError as error:
            raise InputError(f"port {port}: {error.strerror}; choose another --port") from None
        server = require("tornado.httpserver", "monitor").HTTPServer(app, max_body_size=1024)
        server.add_socket(socket)
        ready(f"http://127.0.0.1:{socket.getsockname()[1]}/")
        try:
            await asyncio.Event().wait()
        finally:
            server.stop()
            await server.close_all_connections()
