"""The names that people give to a dataset's divisions."""

import re

SPLITS = ("train", "val", "test")
SPELLINGS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_of(name: str) -> str | None:
    """`train`, `val` or `test` for any spelling of one, in any case and with any year (`Valid`, `val2017`)."""
    return SPELLINGS.get(re.sub(r"[-_ ]?\d{4}$", "", name.strip().lower()))


def same_subset(wanted: str, name: str) -> bool:
    """Whether asking for `wanted` gets the division called `name`. `val` gets `val2017`; `val2014` does not."""
    wanted = wanted.strip().lower()
    return wanted == name.strip().lower() or (wanted in SPELLINGS and SPELLINGS[wanted] == split_of(name))
