"""A table with a row for each trial, such as our own export. Its names are also those that experimenters add."""

from howhard.data.tables.cells import column_key
from howhard.study.grading.logs.sheet import Layout, Response, Sheet

NAME = "a table of trials"

PEOPLE = (
    "participant", "participant_id", "subject", "subject_id", "worker_id", "prolific_pid", "run_id", "prolific_id",
    "subject_nr", "subj", "subj_id", "sub_id", "subject_number", "participant_number", "pid",
)  # fmt: skip
IMAGES = (
    "image", "stimulus", "image_id", "image_name", "image_file", "image_path", "file_name", "stim_file", "img",
    "picture", "pic", "stimulus_name",
)  # fmt: skip
SESSIONS = ("session", "session_nr", "session_number", "day", "visit")
CORRECT = ("correct", "is_correct", "corr", "accuracy", "acc")
PRESENT = ("present", "target_present", "target_presence")

_VERDICTS = {"correct", "incorrect"}
_TIMES = ("rt", "response_time", "reaction_time", "latency")
_UNITS = {"s": "s", "sec": "s", "seconds": "s", "ms": "ms", "msec": "ms"}
_UNIT_OF = {column_key(time + ending): unit for time in _TIMES for ending, unit in _UNITS.items()}
TIMES = ("rt", *_UNIT_OF, *_TIMES)


def claims(sheet: Sheet) -> bool:
    return sheet.find(*TIMES) is not None


def layout(sheet: Sheet) -> Layout:
    time = sheet.find(*TIMES)
    responses = [Response(time, correct_column(sheet))] if time else []
    return Layout(responses, image=sheet.find(*(name for name in IMAGES if "stimulus" not in name)))


def correct_column(sheet: Sheet) -> str | None:
    outcomes = filter(None, map(sheet.find, ("result", "outcome")))
    return sheet.find(*CORRECT) or next((name for name in outcomes if sheet.values(name) == _VERDICTS), None)


def unit_in(header: str) -> str | None:
    return _UNIT_OF.get(column_key(header))
