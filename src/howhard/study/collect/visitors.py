"""What anyone with the link may see: how trials are shown, and a preview of the practice trials."""

from typing import Any

from howhard.study.collect.messages import RefusalError
from howhard.study.collect.participants import read_picture
from howhard.study.collect.questions import wording
from howhard.study.database import Study

_PUBLIC_SETTINGS = ("display_size", "min_display_size", "fixation_ms")


def describe(study: Study) -> dict[str, Any]:
    settings = {name: getattr(study.design, name) for name in _PUBLIC_SETTINGS}
    return {**settings, "id": study.public_id, "minutes": study.minutes}


def preview(study: Study) -> list[dict[str, Any]]:
    """Practice images get no score, so their answers are no secret."""
    return [
        {"question": wording(study.design, target), "present": bool(present)} for _, target, present in _practice(study)
    ]


def preview_picture(study: Study, position: int) -> bytes:
    if not 0 <= position < len(trials := _practice(study)):
        raise RefusalError(404, "There is no such practice trial.")
    return read_picture(study, trials[position][0])


def _practice(study: Study) -> list[tuple[int, str, int]]:
    options: dict[int, list[tuple[int, str, int]]] = {}
    for row in study.db.execute(
        """SELECT image, target, present FROM images JOIN questions ON image = images.id
           WHERE role = 'practice' ORDER BY image, present DESC, questions.id"""
    ):
        options.setdefault(row["image"], []).append(row)
    return [pair[at % len(pair)] for at, pair in enumerate(options.values())]
