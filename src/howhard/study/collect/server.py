"""Serve a study until told to stop."""

import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from howhard.core.errors import require_extra
from howhard.core.files import StrPath, explained
from howhard.study.collect.overview import missing_pictures
from howhard.study.database import FORMAT_VERSION, open_study
from howhard.study.upgrade import upgrade

# Longer than a person takes over a trial, so that no answer waits for a new connection.
_KEEP_ALIVE_SECONDS = 75


@dataclass(frozen=True)
class Serving:
    """A study that is being served. `study.serve` gives one to `on_ready`."""

    participant_url: str
    """The link for participants."""
    preview_url: str
    """Shows consent, instructions and practice, and stores nothing."""
    researcher_url: str
    """Holds the token after `#`, which browsers do not send, so it reaches no proxy's log."""
    stop: Callable[[], None]
    """Makes `serve` return."""
    notes: tuple[str, ...] = ()
    """Missing pictures, and whether the study was upgraded."""


def serve(
    study: StrPath,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    on_ready: Callable[[Serving], None] | None = None,
) -> None:
    """Serve a study to participants' browsers, until interrupted or stopped.

    Args:
        study: A folder made by `new`. One from an earlier release is upgraded in place.
        host: The address to listen on. The default is this computer only.
        port: 0 picks a free one.
        on_ready: Called once the port is open, with the links and a way to stop.

    Example:
        >>> rows = [f"{name},cat,{int(name == 'chelsea')}" for name in ("astronaut", "chelsea", "coffee")]
        >>> _ = open("photos/serve.csv", "w").write("\\n".join(["image,target,present", *rows]))
        >>> plan = howhard.study.new("photos/serve.csv", "served")
        >>> howhard.study.serve(plan.folder, port=0, on_ready=lambda serving: serving.stop())
    """
    require_extra("study", "Serving a study", "fastapi", "uvicorn")
    import uvicorn

    from howhard.study.collect.web import build_app

    with (
        open_study(study) as opened,
        _listen(host, port) as listener,
        ThreadPoolExecutor(1) as database_thread,
    ):
        with opened.transaction():  # A read-only study is refused now, and not when someone joins.
            opened.db.execute("UPDATE study SET minutes = minutes")
        # Exports and scoring can then read while answers are being written.
        opened.db.execute("PRAGMA journal_mode = WAL")
        notes = [missing] if (missing := missing_pictures(opened)) else []
        if upgrade(opened):
            notes.append(f"{study} was upgraded to version {FORMAT_VERSION}, which earlier releases cannot open.")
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
            on_ready(Serving(url, f"{url}?preview", f"{url}researcher#{opened.researcher_token}", stop, tuple(notes)))
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    with explained("listen on", f"{host}:{port}"):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
