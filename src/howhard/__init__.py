"""How hard is an image for a person to search? Measure it, predict it, and put it to work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from howhard import study as study
    from howhard.analysis.analyzer import analyze as analyze
    from howhard.curation.router import Router as Router
    from howhard.curation.routing import route as route
    from howhard.curation.selection import select as select
    from howhard.curation.slicing import slice_metrics as slice_metrics
    from howhard.curriculum.localization import localize as localize
    from howhard.curriculum.sampler import CurriculumSampler as CurriculumSampler
    from howhard.curriculum.self_training import self_train as self_train
    from howhard.datasets.dataset import Dataset as Dataset
    from howhard.datasets.reader import read_dataset as read_dataset
    from howhard.errors import HowhardError as HowhardError
    from howhard.features.extractor import Extractor as Extractor
    from howhard.integrations.ray_scoring import score_on_ray as score_on_ray
    from howhard.metrics import Estimate as Estimate
    from howhard.models.folder import load_model as load_model
    from howhard.models.model import Model as Model
    from howhard.report.writer import write_report as write_report
    from howhard.reproduce.runner import reproduce_paper as reproduce_paper
    from howhard.scoring.api import iter_scores as iter_scores
    from howhard.scoring.api import score as score
    from howhard.sources.refs import ImageRef as ImageRef
    from howhard.tables.evaluation import evaluate as evaluate
    from howhard.tables.scores import ScoreTable as ScoreTable
    from howhard.tables.scores import read_scores as read_scores
    from howhard.training.folds import out_of_fold as out_of_fold
    from howhard.training.trainer import train as train

# Each name loads on first use, so `import howhard` and `howhard --help` stay instant.
_HOMES = {
    "CurriculumSampler": "curriculum.sampler",
    "Dataset": "datasets.dataset",
    "Estimate": "metrics",
    "Extractor": "features.extractor",
    "HowhardError": "errors",
    "ImageRef": "sources.refs",
    "Model": "models.model",
    "Router": "curation.router",
    "ScoreTable": "tables.scores",
    "analyze": "analysis.analyzer",
    "evaluate": "tables.evaluation",
    "iter_scores": "scoring.api",
    "load_model": "models.folder",
    "localize": "curriculum.localization",
    "out_of_fold": "training.folds",
    "read_dataset": "datasets.reader",
    "read_scores": "tables.scores",
    "reproduce_paper": "reproduce.runner",
    "route": "curation.routing",
    "score": "scoring.api",
    "score_on_ray": "integrations.ray_scoring",
    "select": "curation.selection",
    "self_train": "curriculum.self_training",
    "slice_metrics": "curation.slicing",
    "train": "training.trainer",
    "write_report": "report.writer",
}
__all__ = sorted([*_HOMES, "study"])


def __getattr__(name: str) -> Any:
    if name == "study":
        return import_module("howhard.study")
    if name not in _HOMES:
        raise AttributeError(f"module 'howhard' has no attribute {name!r}")
    return getattr(import_module(f"howhard.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
