"""Class names as people type them: `Cat`, `cat ` and `cat` are one class."""

import re
import unicodedata
from collections import Counter

import polars as pl

from howhard.core.errors import some_of

_LETTER = r"[^\W\d_]"
# Signs and digits carry meaning: `B+` is not `B-`, and `1_2` is not `12`.
_SPACING = re.compile(rf"(?<={_LETTER})(?:[ _]+|-(?={_LETTER})|\.$)|[ _](?={_LETTER})")


def tidy(name: str) -> str:
    """The name without differences that cannot be seen: composed accents, and plain single spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def spelling_key(name: str) -> str:
    """Equal for names that differ only in case or spacing. A lone letter keeps its case, as in a set of letters."""
    key = _SPACING.sub("", tidy(unicodedata.normalize("NFKC", name)))
    return key if len(key) == 1 else key.casefold()


def one_spelling_each(names: pl.Series) -> tuple[pl.Series, list[str]]:
    """Every name in its commonest spelling, and a note on those that changed."""
    written = dict(names.drop_nulls().rename("name").value_counts().iter_rows())
    uses: Counter[str] = Counter()
    for name, count in written.items():
        uses[tidy(name)] += count
    usual = {spelling_key(name): name for name in sorted(uses, key=lambda name: (uses[name], name))}
    respelled = {name: usual[spelling_key(name)] for name in sorted(written)}
    changes = [f"{name!r} as {new!r}" for name, new in respelled.items() if tidy(name) != new]
    notes = [f"Classes that differ only in case or spacing were read as one: {some_of(changes)}."] if changes else []
    return names.replace(respelled), notes
