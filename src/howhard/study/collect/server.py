"""Serve a study until told to stop."""

import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from howhard.core.errors import require_extra
from howhard.core.files import StrPath, explained
from howhard.study.database import open_study

# Longer than a person takes over a trial, so that no answer waits for a new connection.
_KEEP_ALIVE_SECONDS = 75


@dataclass(frozen=True)
class Serving:
    """A study that is being served."""

    participant_url: str
    preview_url: str
    researcher_url: str
    """Holds the token after `#`, which browsers do not send, so it reaches no proxy's log."""
    stop: Callable[[], None]


def serve(
    study: StrPath,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    on_ready: Callable[[Serving], None] | None = None,
) -> None:
    """Block until interrupted or stopped. `on_ready` is called once the port is open; 0 picks a free one."""
    require_extra("study", "Serving a study", "fastapi", "uvicorn")
    import uvicorn

    from howhard.study.collect.web import build_app

    with (
        open_study(study) as opened,
        _listen(host, port) as listener,
        ThreadPoolExecutor(1) as database_thread,
    ):
        # Exports and scoring can then read while answers are being written.
        opened.db.execute("PRAGMA journal_mode = WAL")
        config = uvicorn.Config(
            build_app(opened, database_thread),
            access_log=False,
            log_config=None,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=5,
        )
        server = uvicorn.Server(config)

        def stop() -> None:
            server.should_exit = True

        if on_ready:
            url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
            on_ready(Serving(url, f"{url}?preview", f"{url}researcher#{opened.researcher_token}", stop))
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    with explained("listen on", f"{host}:{port}"):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
