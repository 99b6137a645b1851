"""Make a study folder."""

import math
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

import msgspec

from howhard.core.errors import HowhardError, ImageError, some_of
from howhard.core.file_names import file_path
from howhard.core.files import StrPath
from howhard.core.outputs import Kind, check_output, writing
from howhard.core.parallel import thread_map
from howhard.core.progress import Progress, track
from howhard.data.datasets.dataset import Dataset
from howhard.data.images.decoder import DECODER_VERSION, decode
from howhard.data.images.encoding import to_jpeg
from howhard.study.collect.askable import Candidate, read_candidates
from howhard.study.collect.plan import StudyPlan
from howhard.study.collect.questions import Question, choose_questions
from howhard.study.collect.roles import ImageSet, Roles, pick_sets, require_enough, roles_from_tables
from howhard.study.database import create_database, picture_path
from howhard.study.grading.settings import Cleaning
from howhard.study.settings import Design
from howhard.study.texts import ENGLISH

NEW_STUDY = Kind("a new study", is_folder=True)
"""Serving changes the folder, so a study that may hold answers is never taken for one."""

_SECONDS_TO_READ_AND_ANSWER = 3
_MINUTES_TO_START = 2
_JPEG_QUALITY = 92
_FAILURES_NAMED = 20
# Twice the display size stays sharp on a dense screen.
_PIXELS_PER_CSS_PIXEL = 2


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
    overwrite: bool = False,
) -> StudyPlan:
    """Make a study: its questions, its pictures and an empty database.

    Args:
        source: A dataset that `read_dataset` reads, or an `image,target,present` table.
        output: The study's folder. An earlier study there is replaced only if it has never been served.
        design: How the study runs.
        images: Where the images are, if not where the source says.
        subset: One split of a dataset, such as `val`.
        practice: Trials with feedback, as a number or a table of questions. By default 6, or fewer in a small study.
        checks: Easy questions that everyone gets, likewise. By default 10, or fewer in a small study.
        shared: Images that everyone sees, to measure agreement, likewise.
        progress: Called with a stage, the number done and the total.
        overwrite: Replace whatever is at `output`, answers and all, unless it holds an input.

    Returns:
        The people and minutes that the study will need.

    Example:
        >>> rows = [f"{name},cat,{int(name == 'chelsea')}" for name in ("astronaut", "chelsea", "coffee")]
        >>> _ = open("photos/questions.csv", "w").write("\\n".join(["image,target,present", *rows]))
        >>> plan = howhard.study.new("photos/questions.csv", "my-study", howhard.study.Design(answers=10))
        >>> plan.participants, plan.trials_each
        (10, 3)
    """
    design = design or Design()
    inputs = [source.source if isinstance(source, Dataset) else source, images, practice, checks, shared]
    check_output(output, NEW_STUDY, inputs=inputs, overwrite=overwrite)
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
    inputs += [file_path(image.ref.id) for image in roles]
    with writing(output, NEW_STUDY, inputs=inputs, overwrite=overwrite) as folder:
        ids, failed = _save_pictures(list(roles), folder, design, progress)
        roles = pick_sets({image: roles[image] for image in ids}, sets, random)
        questions = choose_questions(roles, random, design.targets)
        asked = Counter(question.image for question in questions)
        wanted = {image: design.answers // min(2, count) for image, count in asked.items()}
        main = [image for image, role in roles.items() if role == "main"]
        participants, main_each = _share_out([asked[image] * wanted[image] for image in main], design.trials)
        counts = Counter(roles.values())
        each = main_each + counts.total() - counts["main"]
        if each - counts["practice"] < Cleaning.min_answers:
            raise HowhardError(f"Each person needs {Cleaning.min_answers} trials to be scored. Add images or trials.")
        seconds = each * (_SECONDS_TO_READ_AND_ANSWER + design.fixation_ms / 1000)
        minutes = _MINUTES_TO_START + math.ceil(seconds / 60)
        with create_database(folder) as db:
            settings = msgspec.json.encode(design, enc_hook=dict).decode(), main_each, minutes, DECODER_VERSION
            tokens = secrets.token_hex(8), secrets.token_urlsafe(24)
            db.execute("INSERT INTO study VALUES (?, ?, ?, ?, ?, ?)", (*settings, *tokens))
            _store_questions(db, ids, roles, questions, wanted, random)
    balance = _balance(questions)
    notes += _cautions(design, roles, questions, balance)
    if isinstance(sets["check"], int) and counts["check"] and not any(image.ease for image in roles):
        notes.append("With no boxes to judge by, checks were picked at random. Give easy ones: `checks='TABLE'`.")
    if failed:
        reasons = some_of((f"{name} ({why.rstrip('.')})" for name, why in failed.items()), _FAILURES_NAMED)
        notes.append(f"{len(failed):,} of the images could not be decoded, and were left out: {reasons}.")
    return StudyPlan(
        folder=Path(output),
        images={role: counts[role] for role in ("main", "check", "shared", "practice")},
        questions=sum(asked[image] for image in main),
        participants=participants,
        trials_each=each,
        minutes_each=minutes,
        minutes=participants * minutes,
        balance=balance,
        failed=failed,
        notes=tuple(notes),
    )


def _share_out(answers: list[int], most_trials: int) -> tuple[int, int]:
    """The people, and the trials each, that give every image its `answers`. Nobody sees an image twice."""
    people = max(math.ceil(sum(answers) / most_trials), *answers)
    return people, math.ceil(sum(answers) / people)


def _balance(questions: list[Question]) -> dict[str, dict[str, int]]:
    asked = Counter((target, present) for _, target, present in questions)
    return {name: {"yes": asked[name, True], "no": asked[name, False]} for name, _ in sorted(asked)}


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
    db: sqlite3.Connection,
    ids: dict[Candidate, int],
    roles: Roles,
    questions: list[Question],
    wanted: dict[Candidate, int],
    random: Random,
) -> None:
    db.executemany(
        "INSERT INTO images (id, name, role, lot) VALUES (?, ?, ?, ?)",
        ((ids[image], image.name, role, random.random()) for image, role in roles.items()),
    )
    db.executemany(
        "INSERT INTO questions (image, target, present, wanted) VALUES (?, ?, ?, ?)",
        ((ids[image], target, present, wanted[image]) for image, target, present in questions),
    )


def _cautions(
    design: Design, roles: Roles, questions: list[Question], balance: dict[str, dict[str, int]]
) -> Iterator[str]:
    asked = Counter((image, present) for image, _, present in questions)
    sides = {i.name: (asked[i, True], asked[i, False]) for i, role in roles.items() if role in ("main", "shared")}
    if design.targets is None and (several := [name for name, counts in sides.items() if max(counts) > 1]):
        yield (
            f"{len(several):,} of the images have several yes or several no questions: {some_of(several)}. All are "
            "asked, each of different people. `targets=1` asks one of each, which needs fewer people."
        )
    if lone := [name for name, counts in sides.items() if not all(counts)]:
        yield (
            f"{len(lone):,} of the images have only a yes or only a no question: {some_of(lone)}. "
            "A no usually takes longer, so their scores may also reflect which they have."
        )
    if uneven := [
        f"{name} ({count['yes']} yes, {count['no']} no)"
        for name, count in balance.items()
        if abs(count["yes"] - count["no"]) > max(2, (count["yes"] + count["no"]) / 5)
    ]:
        yield f"These classes could not be balanced, so their names hint at the answer: {some_of(uneven)}."
    if design.words["consent"] == ENGLISH["consent"]:
        yield "The consent text is a plain default. Give the one approved for your study with `consent=`."
    english = [name for name, text in design.words.items() if name not in design.texts and text == ENGLISH[name]]
    if "language" in design.texts and (english := [name for name in english if name != "direction"]):
        yield f"These texts stay in English, as you gave no others: {some_of(english)}."
    if design.class_names and (unnamed := [name for name in balance if name not in design.class_names]):
        yield f"These classes are asked about by their own names, as you gave no other: {some_of(unnamed)}."
