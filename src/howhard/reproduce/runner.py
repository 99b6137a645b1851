"""Run some or all of the paper's experiments."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from howhard.core.errors import require_choice
from howhard.core.files import StrPath
from howhard.core.progress import Progress
from howhard.core.results import Result
from howhard.reproduce.data import PaperData
from howhard.reproduce.table import PaperTable

# Each table's module and function, quickest first.
_EXPERIMENTS = {
    "properties": ("explanation", "properties"),
    "classes": ("explanation", "classes"),
    "baselines": ("explanation", "baselines"),
    "regression": ("prediction", "regression"),
    "cross-class": ("prediction", "cross_class"),
    "localization": ("localization", "tables"),
    "self-training": ("self_training", "tables"),
}


@dataclass(frozen=True)
class Reproduction(Result):
    tables: tuple[PaperTable, ...]

    def to_markdown(self) -> str:
        return "\n".join(table.to_markdown() for table in self.tables)


def reproduce_paper(
    data: StrPath,
    tables: Sequence[str] | None = None,
    *,
    vgg_f: StrPath | None = None,
    vgg_16: StrPath | None = None,
    device: str = "auto",
    progress: Progress | None = None,
) -> Reproduction:
    """The paper's tables beside ours. Features are cached, so a run that was stopped carries on."""
    names = [tables] if isinstance(tables, str) else list(tables or _EXPERIMENTS)
    for name in names:
        require_choice("table", name, _EXPERIMENTS)
    networks = (Path(file) if file else None for file in (vgg_f, vgg_16))
    paper_data = PaperData(Path(data), device, progress, *networks)
    results: list[PaperTable] = []
    for module, function in (_EXPERIMENTS[name] for name in names):
        results += getattr(import_module(f"howhard.reproduce.{module}"), function)(paper_data)
    return Reproduction(tuple(results))
