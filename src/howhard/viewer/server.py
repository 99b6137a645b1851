"""HTTP on loopback, for whoever holds the link."""

import re
import secrets
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from howhard.viewer.site import Site

# Any port, since a tunnel may give the viewer another. A page that makes its own name point here still sends that name.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Server(ThreadingTCPServer):
    """The token is in the path and not in a cookie, which a browser would send to every other port on loopback."""

    daemon_threads = True
    # On Windows, this would let another program take the port while it is in use.
    allow_reuse_address = sys.platform != "win32"
    request_queue_size = 64

    def __init__(self, site: Site, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.site = site
        self.token = secrets.token_urlsafe(24)
        self.tickets: dict[str, bool] = {}
        self.is_open = True

    def link(self, secret: str) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/{secret}/"

    def link_for_one_use(self) -> str:
        """For a browser's command line, which other users of the machine can read."""
        self.tickets[ticket := secrets.token_urlsafe(24)] = True
        return self.link(ticket)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser hangs up on the pictures that it no longer needs."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    timeout = 60
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        secret, slash, rest = path.removeprefix("/").partition("/")
        is_holder = secrets.compare_digest(secret.encode(), self.server.token.encode())
        if not self.server.is_open:
            self.close_connection = True
        elif not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self._refuse(HTTPStatus.FORBIDDEN, "The viewer answers only at 127.0.0.1 or localhost.")
        elif (is_holder and not slash) or self.server.tickets.pop(secret, False):
            self._send(HTTPStatus.SEE_OTHER, "text/plain", b"", Location=f"/{self.server.token}/")
        elif not is_holder:
            self._refuse(HTTPStatus.FORBIDDEN, "Open the whole link that howhard view printed.")
        else:
            self._answer(rest, query)

    def _answer(self, path: str, query: str) -> None:
        try:
            answer = self.server.site.answer(path, query)
        except ValueError as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))
            return
        if answer:
            self._send(HTTPStatus.OK, *answer)
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(status, "text/plain; charset=utf-8", reason.encode())

    def _send(self, status: HTTPStatus, media_type: str, content: bytes, **more: str) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": media_type, "Content-Length": len(content), **_HEADERS, **more}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """The library never prints, and a log would hold the token."""
