"""Finished rows, kept beside the output until it is written, so that an interrupted run carries on."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from howhard.errors import HowhardError
from howhard.files import explained
from howhard.images.decoder import DECODER_VERSION
from howhard.parallel import thread_map
from howhard.scoring.rows import OK, Row
from howhard.scoring.scorer import Scorer
from howhard.sources.refs import ImageRef

_SECONDS_BETWEEN_COMMITS = 1.0
_SETUP = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS rows_v1 (image TEXT PRIMARY KEY, stamp TEXT, row BLOB) WITHOUT ROWID;
"""


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._committed_at = time.monotonic()

    def rows(self, scorer: Scorer, refs: Iterable[ImageRef], workers: int | None) -> Iterator[Row]:
        """Score only what has no row yet for the same file and the same settings."""
        settings = f"{scorer.model.id} {DECODER_VERSION} {scorer.heatmaps} {scorer.max_pixels}"
        is_resuming = self._database.execute("SELECT 1 FROM rows_v1 LIMIT 1").fetchone() is not None

        def finish(task: tuple[ImageRef, tuple[str, bytes] | None]) -> tuple[Row, str | None]:
            ref, stored = task
            fingerprint = ref.fingerprint()
            stamp = fingerprint and f"{settings} {fingerprint}"
            if stored and stored[0] == stamp:
                row = msgspec.json.decode(stored[1], type=Row)
                if row.heatmap is None or Path(row.heatmap).exists():
                    return row, None
            return scorer(ref), stamp

        tasks = ((ref, self._stored(ref.id) if is_resuming else None) for ref in refs)
        for row, stamp in thread_map(finish, tasks, workers):
            # A failure may have been the network's or the disk's, so it is tried again.
            if stamp and row.status == OK:
                self._store(row, stamp)
            yield row

    def _stored(self, image: str) -> tuple[str, bytes] | None:
        found: tuple[str, bytes] | None
        found = self._database.execute("SELECT stamp, row FROM rows_v1 WHERE image = ?", (image,)).fetchone()
        return found

    def _store(self, row: Row, stamp: str) -> None:
        self._database.execute(
            "REPLACE INTO rows_v1 VALUES (?, ?, ?)", (row.image, stamp, msgspec.json.encode(row))
        )
        if time.monotonic() - self._committed_at > _SECONDS_BETWEEN_COMMITS:
            self._database.commit()
            self._committed_at = time.monotonic()


def journal_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.journal")


@contextmanager
def journal_for(output: Path) -> Iterator[Journal]:
    """The journal is deleted if the block succeeds, or if it holds nothing."""
    path = journal_path(output)
    with explained("write", output):
        path.parent.mkdir(parents=True, exist_ok=True)
    is_needed = True
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript(_SETUP)
            try:
                yield Journal(database)
                is_needed = False
            finally:
                database.commit()
                is_needed &= database.execute("SELECT 1 FROM rows_v1 LIMIT 1").fetchone() is not None
    except sqlite3.Error as error:
        raise HowhardError(_explain(error, path, output)) from error
    finally:
        if not is_needed:
            path.unlink(missing_ok=True)


def _explain(error: sqlite3.Error, path: Path, output: Path) -> str:
    if error.sqlite_errorname == "SQLITE_BUSY":
        return f"Another run is writing {output}."
    if error.sqlite_errorname in {"SQLITE_NOTADB", "SQLITE_CORRUPT"}:
        return f"{path} is damaged. Delete it to start afresh."
    return f"Cannot write {path}: {error}. Finished rows are kept; run the same command again once that is fixed."
