"""Failures that a user can act on. The command prints them without a traceback.

Messages and notes name a setting as Python does, in backquotes and with its equals sign: `time_unit=`, or
`time_unit='ms'`. The command shows them through `as_options`.
"""

import re
from collections.abc import Iterable
from importlib.util import find_spec

_ARGUMENT = re.compile(r"`([a-z][a-z0-9_]*)=([^`\n]*)`")
_OPTIONS_NAMED_OTHERWISE: dict[str, str] = {"backbones": "backbone"}


class HowhardError(Exception):
    """A bad input or set-up. The message names the file and the cause.

    Example:
        >>> try:
        ...     howhard.read_scores("absent.csv")
        ... except howhard.HowhardError as error:
        ...     print(error)
        Cannot read absent.csv: No such file or directory.
    """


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


def as_options(message: str) -> str:
    """The message for a command's user: each Python argument that it names becomes an option.

    >>> as_options("Give `time_unit='ms'`, `overwrite=True` or `baselines=False`; see `images=`.")
    'Give --time-unit ms, --overwrite or --no-baselines; see --images.'
    """
    return _ARGUMENT.sub(lambda found: _option(found[1], found[2]), message)


def _option(argument: str, value: str) -> str:
    if argument == "columns" and (key := re.match(r"\{'(\w+)'", value)):
        argument, value = f"{key[1]}_column", ""
    name = _OPTIONS_NAMED_OTHERWISE.get(argument, argument.replace("_", "-"))
    if value in ("", "True", "False"):
        return f"--no-{name}" if value == "False" else f"--{name}"
    return f"--{name} " + value.strip("'\"")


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
