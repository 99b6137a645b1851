"""Put links to, or copies of, a user's files in a new folder."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath

from howhard.core.errors import HowhardError
from howhard.core.file_names import file_path
from howhard.data.datasets.locating import is_file


def stays_inside(name: str) -> bool:
    """Whether a name from an annotation file is a plain relative path on every system."""
    forms = (PurePosixPath(name), PureWindowsPath(name))
    return "\0" not in name and all(form.parts and not form.anchor and ".." not in form.parts for form in forms)


@dataclass
class Placer:
    copy: bool
    missing: list[str] = field(default_factory=list)
    """Images that could not be placed."""
    notes: list[str] = field(default_factory=list)
    """What the user should know of what was written."""

    def place_image(self, source: str, target: Path) -> None:
        if not is_file(source):
            self.missing.append(source)
        elif self.copy:
            copy_file(source, target)
        else:
            try:
                _vacant(target).symlink_to(os.path.realpath(file_path(source)))
            except OSError as error:
                raise HowhardError(f"Cannot link to {source}: {error.strerror}. Try `copy=True`.") from error


def copy_file(source: str | Path, target: Path) -> None:
    """Annotations are always copied: editing a link would change the original."""
    shutil.copyfile(file_path(str(source)), _vacant(target))


def write_new(target: Path, content: bytes) -> None:
    _vacant(target).write_bytes(content)


def write_lines(target: Path, lines: list[str]) -> None:
    if broken := next((line for line in lines if line.splitlines() != [line]), None):
        raise HowhardError(
            f"{target.name} has a name on each line, and {broken!r} holds a line break. Rename the file."
        )
    write_new(target, "".join(f"{file_path(line)}\n" for line in lines).encode(errors="surrogateescape"))


def _vacant(target: Path) -> Path:
    # Writing to a name that is already a link would overwrite the user's file behind it.
    if os.path.lexists(target):
        raise HowhardError(f"Two of the selected files would both be called {target.name}. Select them apart.")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target
