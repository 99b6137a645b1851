"""Browse a score table in a browser."""

import html
import threading
import webbrowser
from typing import Self

from howhard.core.errors import HowhardError, UsageError
from howhard.core.files import StrPath
from howhard.data.tables.scores import Scores, read_scores
from howhard.document.document import Document
from howhard.models.folder import ModelChoice, load_with_networks
from howhard.scoring import report
from howhard.viewer.server import Server
from howhard.viewer.site import Site


class Viewer:
    """A running viewer, as `view` returns it. It stops at `close`, at the end of a `with` block, or with the program.

    Attributes:
        url: The page's link. Whoever has it, on this machine, can see the table and its images.
        rows: How many rows the table has.
        notes: What the reader should know about the table.

    Example:
        >>> viewer = howhard.view(howhard.score("photos"), browser=False)
        >>> viewer.close()
    """

    def __init__(self, server: Server, rows: int, notes: tuple[str, ...]) -> None:
        self.url, self.rows, self.notes = server.link(server.token), rows, notes
        self._server = server
        self._thread = threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Serve until Ctrl-C, or until another thread closes the viewer. A script calls this last."""
        with self:
            # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
            while self._thread.is_alive():
                self._thread.join(0.5)

    def close(self) -> None:
        """Stop serving, and free the port."""
        self._server.is_open = False
        self._server.shutdown()
        self._server.server_close()

    def to_dict(self) -> dict[str, object]:
        """What `--json` prints."""
        return {"url": self.url, "rows": self.rows}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Viewer({self.url!r})"

    def _repr_html_(self) -> str:
        return f'<a href="{html.escape(self.url)}" target="_blank" rel="noreferrer">Browse {self.rows:,} images</a>'


def view(
    scores: Scores,
    *,
    images: StrPath | None = None,
    model: ModelChoice | None = None,
    port: int = 0,
    browser: bool = True,
) -> Viewer:
    """Serve the score page on this machine, with a picture and a heat map made on demand for every row.

    Args:
        scores: A score table, human or predicted, of any size.
        images: The folder of images, if the table's names do not lead to them.
        model: The model that draws heat maps. Scores from `fast` get its maps without this.
        port: By default, any free one.
        browser: Open the page in the default browser.

    Returns:
        The viewer, which serves in the background. A script calls its `wait`.

    Example:
        >>> with howhard.view(howhard.score("photos"), browser=False) as viewer:
        ...     viewer.url.startswith("http://127.0.0.1:")
        True
    """
    if not 0 <= port < 2**16:
        raise UsageError(f"`port={port}` is not between 0 and 65535.")
    table = read_scores(scores)
    site = Site(table_document(table, images=images, model=model))
    try:
        server = Server(site, port)
    except OSError as error:
        raise HowhardError(f"Cannot serve on port {port}: {error.strerror}. Choose another `port=`.") from error
    viewer = Viewer(server, len(table), table.notes)
    if browser:
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=(server.link_for_one_use(),), daemon=True).start()
    return viewer


def table_document(scores: Scores, *, images: StrPath | None, model: ModelChoice | None) -> Document:
    """The page that `view` serves, to be written as a file instead."""
    loaded = None if model is None else load_with_networks(model)
    return report.document(read_scores(scores), images=images, model=loaded)
