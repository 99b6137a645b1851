"""Finished rows, kept beside the output until it is written, so that an interrupted run carries on."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from howhard.core.errors import HowhardError, UsageError
from howhard.core.files import explained
from howhard.core.parallel import thread_map
from howhard.data.images.decoder import DECODER_VERSION
from howhard.data.sources.refs import ImageRef
from howhard.networks.spec import wants_full_precision
from howhard.scoring.rows import OK, Row
from howhard.scoring.scorer import Scorer

FORMAT_VERSION = 1
ROWS_ARE_KEPT = "Finished rows are kept: run the same command again to carry on."

_SECONDS_BETWEEN_COMMITS = 1.0
_SETUP = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE IF NOT EXISTS finished (name TEXT PRIMARY KEY, stamp TEXT, result BLOB) WITHOUT ROWID;
"""


class Journal:
    """Results by name. A stamp says what a result was made from, and only an equal stamp gets it back."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._committed_at = time.monotonic()

    def rows(self, scorer: Scorer, refs: Iterable[ImageRef], workers: int | None) -> Iterator[Row]:
        """Score only what has no row yet for the same file and the same settings."""
        settings, is_resuming = settings_stamp(scorer), not self.is_empty()

        def finish(task: tuple[ImageRef, tuple[str, bytes] | None]) -> tuple[Row, str | None]:
            ref, stored = task
            fingerprint = ref.fingerprint()
            stamp = fingerprint and f"{settings} {fingerprint}"
            if stored and stored[0] == stamp:
                row = msgspec.json.decode(stored[1], type=Row)
                if row.heatmap is None or Path(row.heatmap).exists():
                    return row, None
            return scorer(ref), stamp

        tasks = ((ref, self.stored(ref.id) if is_resuming else None) for ref in refs)
        for row, stamp in thread_map(finish, tasks, workers):
            # A failure may have been the network's or the disk's, so it is tried again.
            if stamp and row.status == OK:
                self.store(row.image, stamp, msgspec.json.encode(row))
            yield row
        self.commit()

    def is_empty(self) -> bool:
        return self._database.execute("SELECT 1 FROM finished LIMIT 1").fetchone() is None

    def stored(self, name: str) -> tuple[str, bytes] | None:
        """The stamp and the result."""
        found = self._database.execute("SELECT stamp, result FROM finished WHERE name = ?", (name,)).fetchone()
        return (found[0], found[1]) if found else None

    def store(self, name: str, stamp: str, result: bytes) -> None:
        self._database.execute("REPLACE INTO finished VALUES (?, ?, ?)", (name, stamp, result))
        if time.monotonic() - self._committed_at > _SECONDS_BETWEEN_COMMITS:
            self.commit()

    def commit(self) -> None:
        self._database.commit()
        self._committed_at = time.monotonic()


def settings_stamp(scorer: Scorer) -> str:
    """All but the image that decides a row."""
    return f"{scorer.model.id} {DECODER_VERSION} {wants_full_precision():d} {scorer.heatmaps} {scorer.max_pixels}"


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
            journal = _set_up(database, path)
            try:
                yield journal
            except BaseException as error:
                journal.commit()
                is_needed = not journal.is_empty()
                if is_needed and isinstance(error, HowhardError) and not isinstance(error, UsageError):
                    raise HowhardError(f"{error} {ROWS_ARE_KEPT}") from error
                raise
            is_needed = False
    except sqlite3.Error as error:
        raise HowhardError(_explain(error, path, output)) from error
    finally:
        if not is_needed:
            path.unlink(missing_ok=True)
            # SQLite leaves its log behind when the disk is too full to fold it in.
            path.with_name(f"{path.name}-wal").unlink(missing_ok=True)


def _set_up(database: sqlite3.Connection, path: Path) -> Journal:
    # The lock is held until the run ends, and the system drops it if the process dies.
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
        raise HowhardError(
            f"{path} needs a newer howhard: its format is version {version}, ours is {FORMAT_VERSION}. "
            "Upgrade, or delete it to start afresh."
        )
    database.executescript(_SETUP)
    return Journal(database)


def _explain(error: sqlite3.Error, path: Path, output: Path) -> str:
    match getattr(error, "sqlite_errorname", None):
        case "SQLITE_BUSY":
            return f"Another run is writing {output}. Wait for it, or choose another name."
        case "SQLITE_NOTADB" | "SQLITE_CORRUPT":
            return f"{path} is damaged. Delete it to start afresh."
        case "SQLITE_CANTOPEN" | "SQLITE_READONLY":
            return f"Cannot write {path}. Check that you may write to its folder."
        case "SQLITE_FULL":
            return f"Cannot write {path}: the disk is full. Free some space. {ROWS_ARE_KEPT}"
    return f"Cannot write {path}: {error}. {ROWS_ARE_KEPT}"
