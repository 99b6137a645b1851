"""A report is passed around, so no address in it keeps its credentials."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_ADDRESS = re.compile(r"\b[A-Za-z][\w+.-]{1,20}://\S+")


def shareable(text: str) -> str:
    if "://" not in text:
        return text
    from howhard.data.sources.names import without_login

    return _ADDRESS.sub(lambda address: without_login(address[0]), text)


def shareable_column(text: "pl.Series") -> "pl.Series":
    suspects = text.str.contains(r"://\S*[@?#]").arg_true()
    return text.clone().scatter(suspects, list(map(shareable, text.gather(suspects)))) if len(suspects) else text
