"""What a document is made of. Blocks hold plain text and numbers: whatever draws them does the escaping."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from PIL import Image

    from howhard.data.sources.refs import ImageRef

Colour = Literal["blue", "orange", "green", "purple", "red", "yellow", "teal", "grey"]


@dataclass(frozen=True)
class Block:
    detail: bool = field(default=False, kw_only=True)
    """Left out of the terminal, as charts and galleries always are."""


Blocks = Sequence[Block | None]
"""None is skipped, so a block can be written as `chart if has_data else None`."""


@dataclass(frozen=True)
class Section(Block):
    """A heading and what it covers. Sections nest, and one with nothing to show is dropped."""

    title: str
    blocks: Blocks


@dataclass(frozen=True)
class Text(Block):
    text: str
    style: Literal["plain", "quote", "code"] = "plain"
    """A `quote` is there to be copied, and `code` keeps its lines."""


@dataclass(frozen=True)
class Notes(Block):
    """Small print beside a table or chart. A result's own `notes` go in `Document.notes`."""

    sentences: Sequence[str]


@dataclass(frozen=True)
class Figures(Block):
    """Headline numbers."""

    items: Sequence[tuple[str, str] | None]
    """Each is a label and its value, such as `("Images", "1,204")`."""

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [item for item in self.items if item]


@dataclass(frozen=True)
class Table(Block):
    """A terminal gets both ends of a long table, and a page folds it. Both say so."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def is_numeric(self, column: int) -> bool:
        cells = [row[column].lstrip("+-−<> ") for row in self.rows if row[column] not in ("", "n/a")]
        cells = [cell.removesuffix(" (no interval)") for cell in cells]
        return column > 0 and all(cell[:1].isdigit() and sum(map(str.isalpha, cell)) < 4 for cell in cells)


@dataclass(frozen=True)
class Box:
    corners: Sequence[float]
    """Left, top, right and bottom, as fractions of the upright image."""
    label: str = ""
    colour: Colour = "yellow"
    dashed: bool = False


@dataclass(frozen=True)
class Card:
    picture: "ImageRef | Callable[[], Image.Image] | str | None"
    """It is read only when a page is drawn. A string is the reason that there is no picture."""
    name: str
    headline: str = ""
    caption: str = ""
    boxes: Sequence[Box] = ()


@dataclass(frozen=True)
class Gallery(Block):
    cards: Sequence[Card]
    total: int | None = None
    """How many there are in all. If that is more than the cards, the page says so."""
    key: Sequence[tuple[Colour, str]] = ()
    """What each colour of box means."""


def present(blocks: Blocks, wanted: Callable[[Block], bool] = lambda _: True) -> Iterator[Block]:
    """The wanted blocks that have something to show, within sections too."""
    for block in filter(wanted, filter(None, blocks)):
        match block:
            case Section(title, inner):
                if kept := list(present(inner, wanted)):
                    yield Section(title, kept)
            case Text("") | Notes([]) | Table(_, []) | Gallery([]):
                pass
            case _:
                yield block
