"""Finished work, kept beside the output, so that neither an interrupted run nor a repeated one does it again.

During a run it is `NAME.journal`. Once the table is written it becomes the hidden `.NAME.rows`, which counts only for
as long as that very table is there.
"""

import hashlib
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from howhard.core.errors import HowhardError, UsageError
from howhard.core.files import explained, sha256_of

FORMAT_VERSION = 1
ROWS_ARE_KEPT = "Finished rows are kept: run the same command again to carry on."

_SECONDS_BETWEEN_COMMITS = 1.0
# Each statement is a turn at the interpreter's lock. An old SQLite takes 999 values in one.
_ENTRIES_PER_STATEMENT = 333
_OUTPUT = ""
"""The name of the entry that says which table the others went into."""
_FIND = "SELECT stamp, result FROM finished WHERE name = ?"
_SETUP = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE IF NOT EXISTS finished (name TEXT PRIMARY KEY, stamp TEXT, result BLOB) WITHOUT ROWID;
"""

Entry = tuple[str, bytes]
"""The fingerprint of what a result was made from, and the result."""


class Journal:
    """Results by name. Only those that were made with the same settings are given back."""

    def __init__(self, database: sqlite3.Connection, settings: str, earlier: sqlite3.Connection | None) -> None:
        self._database, self._earlier = database, earlier
        self._prefix = hashlib.sha256(settings.encode()).hexdigest()[:16] + " "
        self._waiting: list[str | bytes] = []
        self._committed_at = time.monotonic()
        self._is_resuming = not self.is_empty()
        self.has_new_work = self._is_resuming
        """Whether it holds anything that the last table's record does not."""

    def is_empty(self) -> bool:
        return self._database.execute("SELECT 1 FROM finished LIMIT 1").fetchone() is None

    def find(self, name: str) -> Entry | None:
        found = self._database.execute(_FIND, (name,)).fetchone() if self._is_resuming else None
        if self._earlier and not (found and found[0].startswith(self._prefix)):
            try:
                found = self._earlier.execute(_FIND, (name,)).fetchone()
            except sqlite3.DatabaseError:  # Losing the record only costs time.
                self._earlier = None
        if found and str(found[0]).startswith(self._prefix):
            return found[0].removeprefix(self._prefix), found[1]
        return None

    def store(self, name: str, entry: Entry, *, is_new: bool) -> None:
        self.has_new_work |= is_new
        self._waiting += name, self._prefix + entry[0], entry[1]
        if time.monotonic() - self._committed_at > _SECONDS_BETWEEN_COMMITS:
            self.commit()
        elif len(self._waiting) == 3 * _ENTRIES_PER_STATEMENT:
            self._write()

    def commit(self) -> None:
        self._write()
        self._database.commit()
        self._committed_at = time.monotonic()

    def _write(self) -> None:
        values, self._waiting = self._waiting, []
        if values:
            self._database.execute("REPLACE INTO finished VALUES " + ",".join(["(?,?,?)"] * (len(values) // 3)), values)


def journal_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.journal")


def record_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.rows")


@contextmanager
def journal_for(output: Path, settings: str) -> Iterator[Journal]:
    """The block writes `output`. If it fails, the journal stays, unless nothing would be lost with it."""
    path = journal_path(output)
    with explained("write", output):
        path.parent.mkdir(parents=True, exist_ok=True)
    is_needed = True
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database, ExitStack() as stack:
            _set_up(database, path)
            journal = Journal(database, settings, _record_of(output, stack))
            try:
                yield journal
            except BaseException as error:
                journal.commit()
                is_needed = journal.has_new_work and not journal.is_empty()
                if is_needed and isinstance(error, HowhardError) and not isinstance(error, UsageError):
                    raise HowhardError(f"{error} {ROWS_ARE_KEPT}") from error
                raise
            is_needed, has_record = False, _seal(journal, database, output)
        with suppress(OSError):
            path.replace(record_path(output)) if has_record else record_path(output).unlink()
    except sqlite3.Error as error:
        raise HowhardError(_explain(error, path, output)) from error
    finally:
        if not is_needed:
            path.unlink(missing_ok=True)
            # SQLite leaves its log behind when the disk is too full to fold it in.
            path.with_name(f"{path.name}-wal").unlink(missing_ok=True)


def _set_up(database: sqlite3.Connection, path: Path) -> None:
    # The lock is held until the run ends, and the system drops it if the process dies.
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    if (version := _version_of(database)) > FORMAT_VERSION:
        raise HowhardError(
            f"{path} needs a newer howhard: its format is version {version}, ours is {FORMAT_VERSION}. "
            "Upgrade, or delete it to start afresh."
        )
    database.executescript(_SETUP)


def _version_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _seal(journal: Journal, database: sqlite3.Connection, output: Path) -> bool:
    """Whether there is a record worth keeping. The table is already written, so a failure here fails nothing."""
    with suppress(sqlite3.Error):
        journal.commit()
        if not journal.is_empty():
            database.execute("REPLACE INTO finished VALUES (?, ?, NULL)", (_OUTPUT, sha256_of(output)))
            database.commit()
            database.execute("PRAGMA journal_mode = DELETE")  # All in one file, which is only read from now on.
            return True
    return False


def _record_of(output: Path, stack: ExitStack) -> sqlite3.Connection | None:
    if output.is_file() and (path := record_path(output)).is_file():
        with suppress(sqlite3.Error):
            record = stack.enter_context(closing(sqlite3.connect(path, timeout=0)))
            record.execute("PRAGMA locking_mode = EXCLUSIVE")  # Otherwise each query takes a lock of its own.
            sealed = record.execute(_FIND, (_OUTPUT,)).fetchone()
            if _version_of(record) == FORMAT_VERSION and sealed == (sha256_of(output), None):
                return record
    return None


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
