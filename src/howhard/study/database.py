"""A study folder: one SQLite file, and the pictures as participants see them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

import msgspec

from howhard.core.errors import HowhardError
from howhard.core.files import StrPath
from howhard.study.settings import Design

FORMAT_VERSION = 1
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


@contextmanager
def create_database(folder: Path) -> Iterator[sqlite3.Connection]:
    # It will hold the researcher's token and participants' ids.
    (folder / DATABASE_NAME).touch(mode=0o600)
    with _failures_explained(folder), closing(sqlite3.connect(folder / DATABASE_NAME)) as connection:
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        connection.executescript(f"BEGIN; {files('howhard.study').joinpath('schema.sql').read_text('utf-8')}")
        with connection:
            yield connection


@contextmanager
def open_study(path: StrPath) -> Iterator[Study]:
    folder = _folder_of(Path(path))
    if not is_study(folder):
        raise HowhardError(f"{path} is not a study: it has no {DATABASE_NAME}. See `howhard study new`.")
    file = folder / DATABASE_NAME
    with (
        _failures_explained(folder),
        closing(sqlite3.connect(file, isolation_level=None, check_same_thread=False)) as connection,
    ):
        connection.row_factory = sqlite3.Row
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise HowhardError(f"{file} is not a howhard study.")
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise HowhardError(
                f"{file} is a version {version} study, and this howhard reads up to version "
                f"{FORMAT_VERSION}. Upgrade howhard."
            )
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
        yield Study(folder, connection)


@contextmanager
def _failures_explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise HowhardError(f"Cannot use {folder / DATABASE_NAME}: {error}.") from error
