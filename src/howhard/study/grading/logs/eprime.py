"""E-Prime: its own text log, or an export from E-DataAid. An object's `.RT` is in milliseconds, and 0 if unanswered."""

import re
from collections.abc import Iterator
from itertools import islice

from howhard.study.grading.logs.sheet import MAX_SHARED_FIELDS, Layout, Record, Response, Sheet

NAME = "E-Prime"
OPENING = "*** Header Start ***"

_TIME = r"(.+)\.RT(\[\w+\])?"
_UNANSWERED = r"^0(\.0*)?$"


def claims(sheet: Sheet) -> bool:
    return sheet.has("Subject") and bool(sheet.matching(_TIME) or sheet.find("ExperimentName", "VersionPersist"))


def layout(sheet: Sheet) -> Layout:
    responses = [
        Response(
            found[0],
            sheet.find(f"{found[1]}.ACC{found[2] or ''}"),
            "ms",
            given=~sheet.holds(found[0], _UNANSWERED),
            asked=sheet.filled(found[0]),
        )
        for found in sheet.matching(_TIME)
        if not _is_of_a_higher_level(sheet, found[0])
    ]
    return Layout(responses, people=("Subject",), runs=sheet.text("SessionDate") + sheet.text("SessionTime"))


def _is_of_a_higher_level(sheet: Sheet, header: str) -> bool:
    """An export repeats the times of a session's or a block's own objects in each of its trials."""
    times = sheet.text(header).filter(sheet.filled(header) & ~sheet.holds(header, _UNANSWERED))
    return 2 * (times == times.shift()).sum() > len(times)


def runs(text: str) -> list[list[Record]]:
    return [_records(run) for run in text.split(OPENING)[1:]]


def _records(run: str) -> list[Record]:
    """One for each frame. A frame is written after those inside it, which take its attributes as in E-DataAid."""
    header, *frames = [*_frames(run)] or [(0, {})]
    above = [header]
    found: list[Record] = []
    for level, frame in reversed(frames):
        while len(above) > 1 and above[-1][0] >= level:
            above.pop()
        attributes = islice(above[-1][1].items(), MAX_SHARED_FIELDS)
        inherited = {name: cell for name, cell in attributes if "." not in name}
        # A trial's own list and procedure would hide those of its block, which say whether it is practice.
        outer = {f"{name}[{level - 1}]": inherited[name] for name in ("Running", "Procedure") if name in inherited}
        above.append((level, inherited | outer | frame))
        found.append({**above[-1][1]})
    return found[::-1]


def _frames(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The header, and each whole frame, with its level."""
    level = 0
    frame: dict[str, str] = {}
    for line in map(str.strip, text.split("\n")):
        name, _, cell = line.partition(":")
        if line == "*** LogFrame Start ***":
            stated = frame.get("Level", "")
            level, frame = int(stated) if re.fullmatch("[1-9]|10", stated) else 1, {}
        elif line in ("*** Header End ***", "*** LogFrame End ***"):
            yield level, frame
            frame = {}
        elif cell := cell.strip():
            frame[name] = cell
