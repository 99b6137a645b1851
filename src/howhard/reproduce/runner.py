"""Run some or all of the paper's experiments."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from howhard.core.errors import UsageError, require_choice
from howhard.core.files import StrPath
from howhard.core.progress import Progress
from howhard.document.document import Document, Outcome
from howhard.reproduce.data import PaperData
from howhard.reproduce.table import PaperTable

_EXPERIMENTS = {
    "properties": "explanation:properties",
    "classes": "explanation:classes",
    "baselines": "explanation:baselines",
    "regression": "prediction:regression",
    "cross-class": "prediction:cross_class",
    "trained-model": "prediction:trained_model",
    "localization": "localization:tables",
    "localization-variants": "localization:variants",
    "self-training": "self_training:tables",
    "sampler": "sampler:tables",
}


@dataclass(frozen=True)
class Reproduction(Outcome):
    """The paper's tables beside ours."""

    tables: tuple[PaperTable, ...]
    """In the order in which they were asked for."""
    data: str
    """The folder that they were measured on."""
    notes: tuple[str, ...]
    """What sets this run apart from a whole one."""

    def document(self) -> Document:
        sections = [table.section() for table in self.tables]
        lead = "Brackets hold 95% intervals."
        return Document("The paper's tables beside ours", sections, lead, self.notes, {"Data": self.data})

    def to_markdown(self) -> str:
        return self.document().to_markdown()


def reproduce_paper(
    data: StrPath,
    tables: Sequence[str] | None = None,
    *,
    photographs: int | None = None,
    vgg_f: StrPath | None = None,
    vgg_16: StrPath | None = None,
    device: str = "auto",
    progress: Progress | None = None,
) -> Reproduction:
    """Run the paper's experiments. Features are cached, so a run that was stopped carries on.

    Args:
        data: A folder with `VSD_dataset.csv`, PASCAL VOC 2012 and perhaps `split.csv`.
        tables: Any of `properties`, `classes`, `baselines`, `regression`, `cross-class`, `trained-model`,
            `localization`, `localization-variants`, `self-training` and `sampler`. By default, all.
        photographs: For a quicker run, use a seeded sample of so many.
        vgg_f: An ONNX file of VGG-f, in place of its stand-in.
        vgg_16: An ONNX file of VGG-16, in place of timm's.
        device: Where the networks run.
        progress: Called with a stage's name, the work done and its total.

    Returns:
        The tables, each with its method.

    Example:
        >>> howhard.reproduce_paper("DATA", ["properties"]).tables[0].title  # doctest: +SKIP
        'Image properties'
    """
    names = [tables] if isinstance(tables, str) else list(tables or _EXPERIMENTS)
    for name in names:
        require_choice("table", name, _EXPERIMENTS)
    if photographs is not None and photographs < 1:
        raise UsageError(f"`photographs=` must be at least 1, not {photographs}.")
    vgg_f, vgg_16 = (Path(file) if file else None for file in (vgg_f, vgg_16))
    paper_data = PaperData(Path(data), device, progress, vgg_f, vgg_16, photographs)
    results = [table for name in names for table in resolve_name(f"howhard.reproduce.{_EXPERIMENTS[name]}")(paper_data)]
    notes = (f"At most {photographs:,} photographs were used, drawn at random.",) if photographs else ()
    return Reproduction(tuple(results), str(data), notes)
