"""Choose each image's two questions so that the name of a class says nothing about the answer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

from howhard.study.collect.askable import Candidate

_SWAPS_TO_TRY = 300
_SPOKEN = {"diningtable": "dining table", "pottedplant": "potted plant", "tvmonitor": "TV or monitor"}


class Question(NamedTuple):
    image: Candidate
    target: str
    present: bool


def choose_questions(roles: Mapping[Candidate, str], random: Random) -> list[Question]:
    """An image gets two questions, unless it came from a table that offers only one."""
    questions: list[Question] = []
    # Everyone sees the images outside the main pool, so each group is balanced by itself.
    for is_main in (True, False):
        images = [image for image, role in roles.items() if (role == "main") == is_main]
        yes = _choose_present(images, random)
        for present, targets in ((True, yes), (False, _choose_absent(images, yes, random))):
            pairs = zip(images, targets, strict=True)
            questions += [Question(image, target, present) for image, target in pairs if target is not None]
    return questions


def _choose_absent(images: Sequence[Candidate], yes: list[str | None], random: Random) -> list[str | None]:
    # Dealing the same names out again gives each class exactly as many noes as yeses.
    no = random.sample(yes, len(yes))
    for at in range(len(images)):
        if len(images[at].maybe_absent) > 1 and not _fits(images[at], no[at]):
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


def wording(template: str, target: str) -> str:
    spoken = _SPOKEN.get(target, target.replace("_", " "))
    article = "an" if spoken.lower().startswith(tuple("aeiou")) else "a"
    return template.replace("{a}", article).replace("{target}", spoken)
