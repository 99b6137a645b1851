"""The one description of a result, and the base of the results that have one."""

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from howhard.core.errors import UsageError
from howhard.core.files import StrPath
from howhard.core.results import Result
from howhard.document.blocks import Blocks
from howhard.document.markdown import markdown
from howhard.document.privacy import shareable
from howhard.document.terminal import print_document


@dataclass(frozen=True)
class Document:
    """What a result has to say, ready to be drawn as text, Markdown or a page.

    Args:
        title: The page's heading. A terminal does not get it.
        blocks: Sections, text, figures, tables, charts and galleries, in order.
        lead: A sentence or two with the finding.
        notes: What the reader should know about the inputs. A command prints them on standard error.
        made_from: Each input's role and its name. One that is None is left out. No report is written over one.
        empty: There are no results, so a report of this does not replace one that has some.

    Example:
        >>> from howhard.document.blocks import Figures
        >>> from howhard.document.document import Document
        >>> print(Document("A count", [Figures([("Images", "5")])]).to_markdown().strip())
        # A count
        <BLANKLINE>
        - Images: **5**
    """

    title: str
    blocks: Blocks
    lead: str = ""
    notes: Sequence[str] = ()
    made_from: Mapping[str, object] = field(default_factory=dict)
    empty: bool = False

    @property
    def inputs(self) -> dict[str, str]:
        return {role: shareable(str(name)) for role, name in self.made_from.items() if name is not None}

    def document(self) -> "Document":
        """Itself, so that `write_report` takes a document as it takes a result."""
        return self

    def to_text(self) -> str:
        """What the command prints."""
        print_document(self, text := io.StringIO())
        return text.getvalue()

    def to_markdown(self) -> str:
        """Everything but the charts and pictures."""
        return markdown(self)

    def to_html(self) -> str:
        """A whole page that needs no other file."""
        from howhard.document.html import page

        return page(self)

    def _repr_html_(self) -> str:
        from howhard.document.html import fragment

        return fragment(self)


@dataclass(frozen=True)
class Outcome(Result, ABC):
    """What a public function returns. It has `notes`, as a field or a property, and shows itself in a notebook."""

    if TYPE_CHECKING:

        @property
        def notes(self) -> Sequence[str]: ...

        @property
        def failed(self) -> object: ...

    else:
        failed = 0
        """The inputs that could not be used, or their number. If there are any, a command's exit status is 3."""

    @abstractmethod
    def document(self) -> Document:
        """The result as a document. It is cheap: pictures are read only when a page is drawn."""

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save what the command's `-o` saves."""
        raise UsageError(f"{type(self).__name__} has no table to write. `write_report` saves its figures.")

    def _repr_html_(self) -> str:
        return self.document()._repr_html_()
