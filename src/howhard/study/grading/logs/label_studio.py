"""Label Studio: `lead_time` is the seconds that one annotator spent on one task."""

from collections import Counter
from collections.abc import Iterator

from howhard.data.label_studio_addresses import is_upload, served_file, without_upload_prefix
from howhard.study.grading.logs.sheet import Layout, Record, Response, Sheet

NAME = "Label Studio"

# Drawing boxes takes far longer than the paper's yes or no. Beyond this, the task was left open.
_LIMITS = {"max_time": 600, "max_mean_time": 300}


def claims(sheet: Sheet) -> bool:
    return sheet.has("lead_time") and sheet.find("annotator", "annotation_id") is not None


def layout(sheet: Sheet) -> Layout:
    # An annotation that was imported has no time, or a time of 0.
    worked = ~sheet.holds("was_cancelled", "^true$") & ~sheet.holds("lead_time", r"^0(\.0*)?$")
    times = Response(sheet.chosen("lead_time"), None, "s", worked)
    return Layout([times], people=("annotator",), file_names=_file_names, defaults=_LIMITS)


def _file_names(addresses: list[str]) -> dict[str, str]:
    """Its own addresses as the files that it was given. An upload keeps its random prefix only if it needs it."""
    names = {address: name for address in addresses if (name := served_file(address))}
    bare = {address: without_upload_prefix(name) if is_upload(address) else name for address, name in names.items()}
    uses = Counter(bare.values())
    return {address: name if uses[name] == 1 else names[address] for address, name in bare.items()}


def records(task: Record) -> Iterator[Record]:
    """A task of the full export as the rows of the short one. Any other record stays as it is."""
    match task:
        case {"data": dict(data), "annotations": list(annotations)} | {
            "data": dict(data),
            "completions": list(annotations),
        }:
            for annotation in annotations or [{}]:
                if isinstance(annotation, dict):
                    yield _row(data, annotation)
        case {"task": {"data": dict(data)}, "lead_time": _}:
            yield _row(data, task)
        case _:
            yield task


def _row(data: Record, annotation: Record) -> Record:
    person = annotation.get("completed_by")
    return {
        **data,
        "annotator": person.get("id") if isinstance(person, dict) else person,
        "lead_time": annotation.get("lead_time"),
        "was_cancelled": annotation.get("was_cancelled"),
    }
