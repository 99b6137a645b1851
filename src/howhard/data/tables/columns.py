"""The columns that a reader wants, and where a header has them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from howhard.core.errors import HowhardError, some_of
from howhard.data.tables.cells import column_key


class MissingColumnError(HowhardError):
    """The file is a table, but not of the wanted kind."""


@dataclass(frozen=True)
class Columns:
    """The columns that a reader wants, each with the other names it goes by, best first."""

    required: Mapping[str, Sequence[str]]
    optional: Mapping[str, Sequence[str]] = field(default_factory=dict)
    chosen: Mapping[str, str] = field(default_factory=dict)
    """Headers that the user named, or numbered from 1. Each must be there, and no other name stands in for it."""
    headerless: bool = False
    """Whether a file with only the required columns may have no header, if its rows are plainly data."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """The argument by which a user can choose a column, for the message when it is missing."""

    @property
    def numbered(self) -> dict[str, int]:
        return {name: int(c) - 1 for name, c in self.chosen.items() if c.isdecimal() and len(c) < 9 and int(c)}

    def locate(self, header: Sequence[str]) -> dict[str, int]:
        found = {name: at for name, at in self.numbered.items() if at < len(header)}
        for name in (name for name in self.chosen if name not in self.numbered):
            # Names such as `score+` and `score-` have one key.
            for spelled in (str, column_key):
                if (wanted := spelled(self.chosen[name])) and wanted in (cells := list(map(spelled, header))):
                    found.setdefault(name, cells.index(wanted))
        keys = [None if at in found.values() else column_key(cell) for at, cell in enumerate(header)]
        for name, others in {**self.required, **self.optional}.items():
            match = next((key for key in map(column_key, [name, *others]) if key in keys), None)
            if match and name not in self.chosen:
                found[name] = keys.index(match)
        return found

    def absent(self, header: Sequence[str]) -> list[str]:
        found = self.locate(header)
        return [name for name in {**self.required, **self.chosen} if name not in found]

    def missing(self, source: str, header: Sequence[str]) -> MissingColumnError:
        absent = self.absent(header)
        wanted = " or ".join(f"'{self.chosen.get(name, name)}'" for name in absent)
        held = some_of((cell[:60] for cell in header if cell), 12) or "nothing"
        settings = " and ".join(f"`{self.settings[name]}=`" for name in absent if name in self.settings)
        advice = f"Give the column's name or number with {settings}" if settings else "Rename or add the column"
        return MissingColumnError(f"{source} has no {wanted} column. Its header holds: {held}. {advice}.")


def distinct_names(header: Sequence[str], taken: Iterable[str] = ()) -> list[str]:
    """A blank name becomes its column's number, and a repeated one gets ` (2)`."""
    names, used, uses = [], set(taken), Counter[str]()
    for number, cell in enumerate(header, 1):
        name = base = cell or str(number)
        while name in used:
            uses[base] += 1
            name = f"{base} ({uses[base] + 1})"
        used.add(name)
        names.append(name)
    return names
