"""Make a study folder."""

import math
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import msgspec

from howhard.core.errors import HowhardError, ImageError, some_of
from howhard.core.files import StrPath, atomic_folder, require_new_folder
from howhard.core.parallel import thread_map
from howhard.core.progress import Progress, track
from howhard.core.results import Result
from howhard.data.datasets.dataset import Dataset
from howhard.data.images.decoder import DECODER_VERSION, decode
from howhard.data.images.encoding import to_jpeg
from howhard.study.collect.askable import Candidate, read_candidates
from howhard.study.collect.questions import Question, choose_questions
from howhard.study.collect.roles import ImageSet, Roles, pick_sets, require_enough, roles_from_tables
from howhard.study.database import create_database, picture_path
from howhard.study.grading.settings import Cleaning
from howhard.study.settings import PLAIN_CONSENT, Design

_SECONDS_TO_READ_AND_ANSWER = 3
_MINUTES_TO_START = 2
_JPEG_QUALITY = 92
# Twice the display size stays sharp on a dense screen.
_PIXELS_PER_CSS_PIXEL = 2


@dataclass(frozen=True)
class StudyPlan(Result):
    folder: Path
    images: dict[str, int]
    """By role: main, check, shared and practice. All but practice images get a score."""
    participants: int
    """If everyone finishes, no trial is spoiled and nobody is excluded."""
    trials_each: int
    minutes_each: int
    minutes: int
    balance: dict[str, dict[str, int]]
    """For each class, the number of questions whose answer is `yes` and `no`."""
    failed: dict[str, str]
    """Images that could not be decoded, and why."""
    notes: tuple[str, ...]


def new(
    source: StrPath | Dataset,
    output: StrPath,
    design: Design | None = None,
    *,
    images: StrPath | None = None,
    subset: str | None = None,
    practice: ImageSet | None = None,
    checks: ImageSet | None = None,
    shared: ImageSet = 0,
    progress: Progress | None = None,
) -> StudyPlan:
    """Make the folder `output` from a VOC, COCO or YOLO dataset, or from an `image,target,present` table.

    Everyone sees the `practice`, `checks` and `shared` images. By default there are 6 for practice and
    10 checks, and fewer in a small study.
    """
    design = design or Design()
    require_new_folder(output)
    notes: list[str] = []
    random = Random(design.seed)
    candidates = read_candidates(source, images, subset, notes)
    sets = {
        "check": min(10, len(candidates) // 5) if checks is None else checks,
        "practice": min(6, len(candidates) // 10) if practice is None else practice,
        "shared": shared,
    }
    roles = roles_from_tables(candidates, sets, images, notes)
    require_enough(roles, sets)
    with atomic_folder(output) as folder:
        ids, failed = _save_pictures(list(roles), folder, design, progress)
        roles = pick_sets({image: roles[image] for image in ids}, sets, random)
        questions = choose_questions(roles, random)
        counts = Counter(roles.values())
        participants = math.ceil(counts["main"] * design.answers / min(design.trials, counts["main"]))
        main_each = math.ceil(counts["main"] * design.answers / participants)
        each = main_each + counts.total() - counts["main"]
        if each - counts["practice"] < Cleaning.min_answers:
            raise HowhardError(f"Each person needs {Cleaning.min_answers} trials to be scored. Add images or trials.")
        seconds = each * (_SECONDS_TO_READ_AND_ANSWER + design.fixation_ms / 1000)
        minutes = _MINUTES_TO_START + math.ceil(seconds / 60)
        with create_database(folder) as db:
            settings = msgspec.json.encode(design).decode(), main_each, minutes, DECODER_VERSION
            tokens = secrets.token_hex(8), secrets.token_urlsafe(24)
            db.execute("INSERT INTO study VALUES (?, ?, ?, ?, ?, ?)", (*settings, *tokens))
            _store_questions(db, ids, roles, questions, random)
    asked = Counter((target, present) for _, target, present in questions)
    balance = {name: {"yes": asked[name, True], "no": asked[name, False]} for name, _ in sorted(asked)}
    notes += _cautions(design, roles, questions, balance)
    if isinstance(sets["check"], int) and counts["check"] and not any(image.ease for image in roles):
        notes.append("With no boxes to judge by, checks were picked at random. Give easy ones: --checks TABLE.")
    return StudyPlan(
        folder=Path(output),
        images={role: counts[role] for role in ("main", "check", "shared", "practice")},
        participants=participants,
        trials_each=each,
        minutes_each=minutes,
        minutes=participants * minutes,
        balance=balance,
        failed=failed,
        notes=tuple(notes),
    )


def _save_pictures(
    images: list[Candidate], folder: Path, design: Design, progress: Progress | None
) -> tuple[dict[Candidate, int], dict[str, str]]:
    """Each saved image's id, and why the others failed."""
    side = design.display_size * _PIXELS_PER_CSS_PIXEL
    picture_path(folder, 0).parent.mkdir()

    def save(at: int) -> str | None:
        try:
            picture = decode(images[at].ref.load(), side)
        except ImageError as error:
            return str(error)
        picture_path(folder, at).write_bytes(to_jpeg(picture.image, side, _JPEG_QUALITY))
        return None

    problems = list(track(thread_map(save, range(len(images))), "Preparing pictures", len(images), progress))
    failed = {image.name: problem for image, problem in zip(images, problems, strict=True) if problem}
    if len(failed) == len(images):
        raise HowhardError(f"No image could be decoded. {images[0].name}: {problems[0]}")
    return {image: at for at, image in enumerate(images) if image.name not in failed}, failed


def _store_questions(
    db: sqlite3.Connection, ids: dict[Candidate, int], roles: Roles, questions: list[Question], random: Random
) -> None:
    db.executemany(
        "INSERT INTO images (id, name, role, lot) VALUES (?, ?, ?, ?)",
        ((ids[image], image.name, role, random.random()) for image, role in roles.items()),
    )
    db.executemany(
        "INSERT INTO questions (image, target, present) VALUES (?, ?, ?)",
        ((ids[image], target, present) for image, target, present in questions),
    )


def _cautions(
    design: Design, roles: Roles, questions: list[Question], balance: dict[str, dict[str, int]]
) -> Iterator[str]:
    asked = Counter(question.image for question in questions)
    if lone := [image.name for image, role in roles.items() if asked[image] == 1 and role in ("main", "shared")]:
        yield (
            f"{len(lone):,} of the images have only a yes or only a no question: {some_of(lone)}. "
            "A no usually takes longer, so their scores also reflect which they have."
        )
    if uneven := [
        f"{name} ({count['yes']} yes, {count['no']} no)"
        for name, count in balance.items()
        if abs(count["yes"] - count["no"]) > max(2, (count["yes"] + count["no"]) / 5)
    ]:
        yield f"These classes could not be balanced, so their names hint at the answer: {some_of(uneven)}."
    if design.consent == PLAIN_CONSENT:
        yield "The consent text is a plain default. Give the one approved for your study with --consent."
