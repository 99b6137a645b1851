"""A study folder: one SQLite file, and the pictures as participants see them."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path

import msgspec

from howhard.core.errors import HowhardError
from howhard.core.files import StrPath, explained
from howhard.study.settings import Design

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"HHst")
DATABASE_NAME = "study.sqlite"
PSEUDONYM = "printf('p%04d', participants.id)"


class Study:
    """An open study. One thread uses it at a time."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self.db = connection
        row = connection.execute("SELECT * FROM study").fetchone()
        self.design = msgspec.json.decode(row["design"], type=Design)
        self.trials_each: int = row["trials_each"]
        self.minutes: int = row["minutes"]
        self.public_id: str = row["public_id"]
        self.researcher_token: str = row["researcher_token"]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """When the block ends, its changes are on the disk, or none of them was made."""
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def scored_pictures(self) -> dict[str, Path]:
        rows = self.db.execute("SELECT name, id FROM images WHERE role != 'practice'")
        return {name: picture_path(self.folder, image) for name, image in rows}


def picture_path(folder: Path, image: int) -> Path:
    return folder / "images" / f"{image}.jpg"


def is_study(path: Path) -> bool:
    return (_folder_of(path) / DATABASE_NAME).is_file()


def _folder_of(path: Path) -> Path:
    return path.parent if path.name == DATABASE_NAME else path


def schema() -> str:
    tables = files("howhard.study").joinpath("schema.sql").read_text("utf-8")
    return f"{tables} PRAGMA user_version = {FORMAT_VERSION};"


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def create_database(folder: Path) -> Iterator[sqlite3.Connection]:
    # It will hold the researcher's token and participants' ids.
    (folder / DATABASE_NAME).touch(mode=0o600)
    with _failures_explained(folder), closing(sqlite3.connect(folder / DATABASE_NAME)) as connection:
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.executescript(f"BEGIN; {schema()}")
        with connection:
            yield connection


@contextmanager
def open_study(path: StrPath) -> Iterator[Study]:
    """A study of any version, as it is. Its trials read the same in each; only serving needs `upgrade`."""
    folder = _folder_of(Path(path))
    if not is_study(folder):
        raise HowhardError(f"{path} is not a study: it has no {DATABASE_NAME}. See `howhard study new`.")
    file = folder / DATABASE_NAME
    with _failures_explained(folder), ExitStack() as stack:
        try:
            connection = _connect(file, stack)
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
                raise
            connection = _connect_to_copy(file, stack)
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise HowhardError(f"{file} is not a howhard study.")
        if (version := version_of(connection)) > FORMAT_VERSION:
            raise HowhardError(
                f"{file} is a version {version} study, and this howhard reads up to version "
                f"{FORMAT_VERSION}. Upgrade howhard."
            )
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
        yield Study(folder, connection)


def _connect(file: Path, stack: ExitStack) -> sqlite3.Connection:
    connection = stack.enter_context(closing(sqlite3.connect(file, isolation_level=None, check_same_thread=False)))
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA schema_version")  # The file is not opened until it is read.
    return connection


def _connect_to_copy(file: Path, stack: ExitStack) -> sqlite3.Connection:
    """SQLite must write beside a served study to read it. Its `immutable` mode would miss the answers in the log."""
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    with explained("read", file):
        for part in file.parent.glob(f"{DATABASE_NAME}*"):
            shutil.copyfile(part, scratch / part.name)
    connection = _connect(scratch / DATABASE_NAME, stack)
    connection.execute("PRAGMA query_only = ON")
    return connection


@contextmanager
def _failures_explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise HowhardError(f"Cannot use {folder / DATABASE_NAME}: {error}.") from error
