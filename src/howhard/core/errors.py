"""Failures that a user can act on. The command prints them without a traceback."""

from collections.abc import Iterable
from importlib.util import find_spec


class HowhardError(Exception):
    """A bad input or set-up. The message names the file and the cause."""


class UsageError(HowhardError, ValueError):
    """Options that are out of range or do not go together."""


class ImageError(HowhardError):
    """One image cannot be used. `status` is the code that its row gets."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return self.message


def install_hint(extra: str) -> str:
    return f"run `pip install '.[{extra}]'` in your clone of howhard"


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Name the install command if any of the optional `modules` is missing."""
    if not all(find_spec(module) for module in modules):
        raise HowhardError(f"{purpose} needs the '{extra}' extra: {install_hint(extra)}.")


def require_choice(setting: str, value: str, choices: Iterable[str]) -> None:
    if value not in (choices := list(choices)):
        raise UsageError(f"Unknown {setting} {value!r}. Choose from: {', '.join(choices)}.")


def some_of(names: Iterable[object], limit: int = 3) -> str:
    """The first few names, for a message."""
    listed = list(names)
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(map(str, listed[:limit])) + more
