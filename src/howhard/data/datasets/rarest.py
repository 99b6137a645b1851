"""The one class that an image with several counts for, when classes are balanced."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

Label = TypeVar("Label", bound=Hashable)


def rarest_labels(held: Iterable[Iterable[Label] | None]) -> list[Label | None]:
    """Of each image's labels, the one that the fewest of these images have; None where it has none."""
    kinds: dict[frozenset[Label], int] = {}
    kind_of = [kinds.setdefault(frozenset(() if labels is None else labels), len(kinds)) for labels in held]
    images_of_kind = Counter(kind_of)
    counts: Counter[Label] = Counter()
    for labels, kind in kinds.items():
        counts.update(dict.fromkeys(labels, images_of_kind[kind]))
    # Ties go by name: a set's order differs between processes, and every rank must make the same choice.
    rarest = [min(labels, key=lambda label: (counts[label], str(label)), default=None) for labels in kinds]
    return [rarest[kind] for kind in kind_of]
