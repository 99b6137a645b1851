"""One search for images: how the user wants it done, and what it has to tell them."""

from collections import Counter
from dataclasses import dataclass, field

from howhard.core.errors import UsageError
from howhard.core.text import chosen_encoding, decoding


@dataclass
class Search:
    fps: float | None = None
    """Frames to take from each second of a video. With None, the default; and then a folder's images come first."""
    encoding: str | None = None
    """Of text that is not Unicode, such as names in a zip file. By default, the one that `decoding` has set."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Files that are not candidates, by their kind."""
    notes: dict[str, str] = field(default_factory=dict)
    """One sentence for each topic."""

    def __post_init__(self) -> None:
        if self.fps is not None and not self.fps > 0:
            raise UsageError(f"`fps=` must be above 0, not {self.fps}.")
        with decoding(self.encoding):
            self.encoding = chosen_encoding()

    def afresh(self) -> "Search":
        return Search(self.fps, self.encoding)

    def add(self, skipped: dict[str, int], notes: dict[str, str]) -> None:
        self.skipped.update(skipped)
        self.notes.update(notes | self.notes)
