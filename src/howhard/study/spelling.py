"""Ids and class names are opaque text, so a slip in typing one makes a second person or class."""

import polars as pl

from howhard.errors import some_of


def look_alike_notes(names: pl.Series, what: str) -> list[str]:
    distinct = names.drop_nulls().unique().sort().cast(pl.String)
    plain = distinct.str.normalize("NFKC").str.to_lowercase().str.strip_chars(". ")
    if alike := distinct.filter(plain.is_duplicated()).to_list():
        return [f"These {what} look alike, but were taken to differ: {some_of(map(repr, alike), 6)}."]
    return []
