"""What anyone with the link may see: the study's texts, and a preview of the practice trials."""

from typing import Any

from howhard.study.collect.messages import RefusalError
from howhard.study.collect.questions import wording
from howhard.study.database import Study, picture_path

_PUBLIC_SETTINGS = ("title", "consent", "instructions", "display_size", "min_display_size", "fixation_ms")


def describe(study: Study) -> dict[str, Any]:
    settings = {name: getattr(study.design, name) for name in _PUBLIC_SETTINGS}
    return {**settings, "id": study.public_id, "minutes": study.minutes}


def preview(study: Study) -> list[dict[str, Any]]:
    """Practice images get no score, so their answers are no secret."""
    return [
        {"question": wording(study.design.question, target), "present": bool(present)}
        for _, target, present in _practice(study)
    ]


def preview_picture(study: Study, position: int) -> bytes:
    if not 0 <= position < len(trials := _practice(study)):
        raise RefusalError(404, "There is no such practice trial.")
    return picture_path(study.folder, trials[position][0]).read_bytes()


def _practice(study: Study) -> list[tuple[int, str, int]]:
    options: dict[int, list[tuple[int, str, int]]] = {}
    for row in study.db.execute(
        """SELECT image, target, present FROM images JOIN questions ON image = images.id
           WHERE role = 'practice' ORDER BY image, present DESC"""
    ):
        options.setdefault(row["image"], []).append(row)
    return [pair[at % len(pair)] for at, pair in enumerate(options.values())]
