"""Set images apart for practice, for checks, and for everyone to see."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from random import Random

from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.files import StrPath
from howhard.study.collect.askable import Candidate, read_question_table

ImageSet = int | StrPath
"""How many of the study's images to pick, or an `image,target,present` table of your own."""

Roles = dict[Candidate, str]


def roles_from_tables(
    main: list[Candidate], sets: Mapping[str, ImageSet], images: StrPath | None, notes: list[str]
) -> Roles:
    """A file that a table names takes that table's role and questions, but keeps the name that it has."""
    by_file = {Path(image.ref.id).resolve(): (image, "main") for image in main}
    if repeats := len(main) - len(by_file):
        notes.append(f"{repeats:,} of the images are the same file as another, and were left out.")
    for role, table in sets.items():
        for image in [] if isinstance(table, int) else read_question_table(table, images, notes):
            file = Path(image.ref.id).resolve()
            known, known_role = by_file.get(file, (image, "main"))
            if known_role != "main":
                raise HowhardError(f"{image.name} is both a {known_role} and a {role} image. Keep it in one.")
            by_file[file] = replace(image, name=known.name), role
    names = Counter(image.name for image, _ in by_file.values())
    if repeated := [name for name, count in names.items() if count > 1]:
        raise HowhardError(f"Different files have the same name: {some_of(repeated)}. Rename one of each.")
    return dict(by_file.values())


def require_enough(roles: Roles, sets: Mapping[str, ImageSet]) -> None:
    counts = [count for count in sets.values() if isinstance(count, int)]
    if any(count < 0 for count in counts):
        raise UsageError("The numbers of practice, check and shared images cannot be negative.")
    if sum(counts) >= (usable := Counter(roles.values())["main"]):
        raise UsageError(
            f"Practice, checks and the shared set take {sum(counts):,} images, which leaves none of the "
            f"{usable:,} usable ones for the study itself."
        )


def pick_sets(roles: Roles, sets: Mapping[str, ImageSet], random: Random) -> Roles:
    """Checks and practice take the easiest images. The shared set is a fair sample of the rest."""
    require_enough(roles, sets)
    roles = dict(roles)
    for role, count in sets.items():
        if isinstance(count, int):
            free = [image for image, current in roles.items() if current == "main"]
            random.shuffle(free)
            if role != "shared":
                # The very largest boxes are close-ups that can be hard to name, so half the frame is enough.
                free.sort(key=lambda image: -min(image.ease, 0.5))
            roles.update(dict.fromkeys(free[:count], role))
    return roles
