"""Choose each image's questions so that the name of a class says nothing about the answer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from howhard.study.collect.askable import Candidate
from howhard.study.settings import Design

_SWAPS_TO_TRY = 300
_SPOKEN = {"diningtable": "dining table", "pottedplant": "potted plant", "tvmonitor": "TV or monitor"}


class Question(NamedTuple):
    image: Candidate
    target: str
    present: bool


def choose_questions(roles: Mapping[Candidate, str], random: Random, targets: int | None = None) -> list[Question]:
    """Each image gets up to `targets` questions for each answer. By default that is one, or all that a table lists."""
    questions: list[Question] = []
    # Everyone sees the images outside the main pool, so each group is balanced by itself.
    for is_main in (True, False):
        unasked = {image: image for image, role in roles.items() if (role == "main") == is_main}
        rounds = 0
        while unasked:
            rounds += 1
            yes = _choose_present(list(unasked.values()), random)
            no = _choose_absent(list(unasked.values()), yes, random)
            for (image, rest), *pair in zip(list(unasked.items()), yes, no, strict=True):
                asked = {target: target in rest.present for target in pair if target is not None}
                questions += [Question(image, target, present) for target, present in asked.items()]
                wants_more = rounds < targets if targets else image.is_listed
                if wants_more and (left := _left_to_ask(rest, set(asked))):
                    unasked[image] = left
                else:
                    del unasked[image]
    return questions


def _left_to_ask(image: Candidate, asked: set[str]) -> Candidate | None:
    """A dataset's questions come in pairs, so that the noes never outnumber the yeses."""
    left = replace(image, present=tuple(t for t in image.present if t not in asked), vetoed=image.vetoed | asked)
    return left if (any if image.is_listed else all)((left.present, left.absent)) else None


def _choose_absent(images: Sequence[Candidate], yes: list[str | None], random: Random) -> list[str | None]:
    # Dealing the same names out again gives each class exactly as many noes as yeses.
    no = random.sample(yes, len(yes))
    # Where only a few of many classes are known to be absent, as in LVIS, no swap would be found.
    few = max(1, len(set(yes)) // 10)
    for at in range(len(images)):
        if len(images[at].maybe_absent) > few and not _fits(images[at], no[at]):
            _swap_away(at, images, no, random)
    misfits = [at for at, image in enumerate(images) if not _fits(image, no[at])]
    owed = Counter(no[at] for at in misfits)
    for at in misfits:
        no[at] = max(images[at].absent, key=owed.__getitem__, default=None)
        owed[no[at]] -= 1
    return no


def _choose_present(images: Sequence[Candidate], random: Random) -> list[str | None]:
    """The least used class, so that a common one such as `person` does not outnumber its possible noes."""
    used: Counter[str | None] = Counter()
    chosen: list[str | None] = [None] * len(images)
    shuffled = random.sample(range(len(images)), len(images))
    for at in sorted(shuffled, key=lambda at: len(images[at].present)):
        options = random.sample(images[at].present, len(images[at].present))
        chosen[at] = min(options, key=used.__getitem__, default=None)
        used[chosen[at]] += 1
    return chosen


def _fits(image: Candidate, target: str | None) -> bool:
    return target is not None and image.lacks(target)


def _swap_away(at: int, images: Sequence[Candidate], no: list[str | None], random: Random) -> None:
    for _ in range(_SWAPS_TO_TRY):
        other = random.randrange(len(images))
        if _fits(images[at], no[other]) and _fits(images[other], no[at]):
            no[at], no[other] = no[other], no[at]
            return


def wording(design: Design, target: str) -> str:
    spoken = design.class_names.get(target) or _SPOKEN.get(target, target.replace("_", " "))
    article = "an" if spoken.lower().startswith(tuple("aeiou")) else "a"
    return design.words["question"].replace("{a}", article).replace("{target}", spoken)
