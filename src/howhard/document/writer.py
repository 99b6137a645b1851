"""Write any result's report."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol, runtime_checkable

from howhard.core.errors import UsageError
from howhard.core.files import StrPath
from howhard.core.forks import fork_safe
from howhard.core.outputs import Kind, check_output, starts_with, writing
from howhard.document.document import Document

# Markdown bears no mark, because people edit it: only a file that is still as it was written is replaced.
_REPORT = Kind("a report", starts_with(" · howhard</title>".encode()))


@runtime_checkable
class Documented(Protocol):
    def document(self) -> Document: ...


def check_report(path: StrPath, *, inputs: Iterable[object] = (), overwrite: bool = False) -> None:
    """Call before long work, so that a name that would be refused fails early."""
    if Path(path).suffix.lower() not in {".html", ".htm", ".md"}:
        raise UsageError(f"{path}: a report's name must end in .html, or in .md for Markdown.")
    check_output(path, _REPORT, inputs=inputs, overwrite=overwrite)


@fork_safe
def write_report(result: Documented, path: StrPath, *, overwrite: bool = False) -> None:
    """Write a result's report: one page that needs no network, or Markdown.

    Args:
        result: A score table, or what any other howhard function returned.
        path: Its ending, `.html` or `.md`, picks the format.
        overwrite: Replace a file that is not an earlier report.

    Example:
        >>> howhard.write_report(howhard.score("photos"), "report.html")
    """
    check_report(path, overwrite=overwrite)
    if not isinstance(result, Documented):
        raise UsageError(f"There is no report for a {type(result).__name__}. Give what a howhard function returned.")
    document = result.document()
    inputs = document.inputs.values()
    with writing(path, _REPORT, inputs=inputs, overwrite=overwrite, empty=document.empty) as scratch:
        text = document.to_markdown() if Path(path).suffix.lower() == ".md" else document.to_html()
        scratch.write_bytes(text.encode())
