"""Which class a prediction's class number may mean."""

from collections.abc import Iterable

from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.everyday import COCO_CLASSES, everyday_key
from howhard.data.datasets.predictions.output import Numbering


def own_ids(truth: Dataset) -> Numbering:
    return Numbering("the dataset's own numbers", dict(zip(map(str, truth.class_ids), truth.classes, strict=True)))


def in_order(truth: Dataset, first: int) -> Numbering:
    """As a trainer numbers classes, with none of the gaps that COCO's ids have."""
    if truth.format == "yolo":
        labels = {str(number + first): name for number, name in zip(truth.class_ids, truth.classes, strict=True)}
        return Numbering(f"the dataset's classes, from {first}", labels)
    return _counted(f"the dataset's classes, from {first}", truth.classes, first)


def usual_numberings(truth: Dataset) -> list[Numbering]:
    found = [Numbering("the classes' names", {name: name for name in truth.classes if name.lstrip("-").isdecimal()})]
    found += [own_ids(truth), in_order(truth, 0), in_order(truth, 1)]
    found += [_counted(f"the classes by alphabet, from {first}", sorted(truth.classes), first) for first in (0, 1)]
    own = {everyday_key(name): name for name in truth.classes}
    everyday = {number: own.get(everyday_key(name), name) for number, name in COCO_CLASSES.items()}
    pretrained = [
        Numbering("COCO's own ids", {str(number): name for number, name in everyday.items()}),
        *(_counted(f"COCO's 80 classes, from {first}", everyday.values(), first) for first in (0, 1)),
    ]
    is_coco = set(everyday.values()) <= set(truth.classes)
    return found + [numbering._replace(needs_evidence=not is_coco) for numbering in pretrained]


def _counted(description: str, classes: Iterable[str], first: int) -> Numbering:
    return Numbering(description, {str(number): name for number, name in enumerate(classes, first)})
