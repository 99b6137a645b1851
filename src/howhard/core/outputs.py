"""The one overwrite rule.

An input is never written over. Anything else is replaced only if it is the same kind of output and the new one has
results, or if the user says `overwrite`.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from howhard.core.atomic import atomic_file, atomic_folder
from howhard.core.errors import HowhardError, UsageError
from howhard.core.files import StrPath, explained
from howhard.core.receipts import Receipt, find_receipt, keep_receipt


@dataclass(frozen=True)
class Kind:
    """One kind of output. What howhard wrote, and nobody has changed since, is known by its receipt."""

    name: str
    """As in "it is not a report"."""
    recognises: Callable[[Path], bool] = lambda _: False
    """Whether the content proves the kind, for an output with no receipt. If in doubt, it does not."""
    is_folder: bool = False


def check_output(
    path: StrPath | None, kind: Kind, *, inputs: Iterable[object] = (), overwrite: bool = False, empty: bool = False
) -> None:
    """Refuse an output that would destroy something. Call it before the work starts; writing checks again.

    Args:
        path: Where the output goes. None passes.
        kind: What is to be written.
        inputs: What the work reads. A score table stands for its own `inputs`, and whatever else is not the path of
            an existing file or folder is passed over. A folder stands for everything in it, except an earlier
            output of this `kind`.
        overwrite: Replace anything but an input.
        empty: The new output holds no results.
    """
    if path is None:
        return
    target = Path(path)
    with explained("write", path):
        if not target.exists():
            if not (nearest := next(filter(Path.exists, target.absolute().parents))).is_dir():
                raise UsageError(f"Cannot write {path}: {nearest} is not a folder.")
            return
        if not (target.is_dir() if kind.is_folder else target.is_file()):
            what = "is a folder" if target.is_dir() else f"is not a {'folder' if kind.is_folder else 'plain file'}"
            raise UsageError(f"{path} already exists, and {what}. Choose another name for the output.")
        is_blank = not (any(target.iterdir()) if kind.is_folder else target.stat().st_size)
        receipt = Receipt(kind.name, empty=True) if is_blank else _identify(target, kind)
        is_ours = receipt is not None and receipt.kind == kind.name
        _protect_inputs(target, inputs, is_ours)
        if kind.is_folder and not is_blank and _holds(target, Path.cwd()):
            raise UsageError(f"{path} already exists, and holds the working folder. Choose a new folder.")
    if overwrite:
        return
    advice = "Choose another name, or give `overwrite=True` to replace it."
    if receipt is None:
        raise UsageError(f"{path} already exists, and is not {kind.name} as howhard left it. {advice}")
    if not is_ours:
        raise UsageError(f"{path} already exists, and is {receipt.kind}, not {kind.name}. {advice}")
    if empty and not receipt.empty:
        raise HowhardError(f"{path} was left as it is, because this run has no results to put in its place. {advice}")


@contextmanager
def writing(
    path: StrPath, kind: Kind, *, inputs: Iterable[object] = (), overwrite: bool = False, empty: bool = False
) -> Iterator[Path]:
    """Yield a scratch file or folder, which becomes `path` if `check_output` allows it and the block succeeds."""
    check_output(path, kind, inputs=inputs, overwrite=overwrite, empty=empty)
    target = Path(path)
    with atomic_folder(path, replace=True) if kind.is_folder else atomic_file(path) as scratch:
        yield scratch
        if kind.is_folder and target.exists():
            # The new folder must not link to files that go with the old one.
            _protect_inputs(target, (file for file in scratch.rglob("*") if file.is_symlink()), is_ours=True)
    keep_receipt(target, Receipt(kind.name, empty))


def starts_with(*marks: bytes, within: int = 4096) -> Callable[[Path], bool]:
    """Recognises a file that has one of `marks` in its first bytes."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            head = file.read(within)
        return any(mark in head for mark in marks)

    return recognises


def _identify(target: Path, kind: Kind) -> Receipt | None:
    return find_receipt(target) or (Receipt(kind.name, empty=False) if kind.recognises(target) else None)


def _protect_inputs(target: Path, inputs: Iterable[object], is_ours: bool) -> None:
    is_folder = target.is_dir()
    names = (name for given in inputs for name in getattr(given, "inputs", [given]))
    for source in (Path(name) for name in names if isinstance(name, str | os.PathLike) and os.path.exists(name)):  # noqa: PTH110
        if source.samefile(target):
            problem = "is one of the inputs"
        elif is_folder and _holds(target, source):
            problem = f"holds {source.resolve()}, which is one of the inputs"
        elif not is_ours and source.is_dir() and _holds(source, target):
            problem = f"is part of {source}, which is one of the inputs"
        else:
            continue
        raise UsageError(f"{target} {problem}. An input is never replaced: choose another name for the output.")


def _holds(folder: Path, path: Path) -> bool:
    """Whether `path` lies in `folder`, as it is named or where its links lead."""
    named, real = Path(os.path.abspath(path)), path.resolve()  # noqa: PTH100
    return any(above.exists() and above.samefile(folder) for above in {*named.parents, real, *real.parents})
