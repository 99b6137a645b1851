"""The programs whose logs we read."""

from typing import Protocol

from howhard.study.grading.logs import (
    eprime,
    gorilla,
    jspsych,
    label_studio,
    labjs,
    opensesame,
    plain,
    psychopy,
    psytoolkit,
)
from howhard.study.grading.logs.sheet import Layout, Sheet


class Format(Protocol):
    NAME: str

    def claims(self, sheet: Sheet) -> bool: ...

    def layout(self, sheet: Sheet) -> Layout: ...


FORMATS: tuple[Format, ...] = (jspsych, gorilla, labjs, label_studio, opensesame, eprime, psychopy, psytoolkit, plain)
"""The first to claim a file reads it."""
