"""Write any result as one self-contained HTML page."""

from importlib import import_module
from pathlib import Path

from howhard.core.errors import UsageError
from howhard.core.files import StrPath, write_text

# Result type → the module whose `page(result)` renders it. Only the one that is needed is imported.
_PAGES = {
    "ScoreTable": "scoring.report",
    "Analysis": "analysis.report",
    "StudyScores": "study.grading.report",
    "Slices": "comparison.slices_report",
    "Routing": "comparison.routing_report",
    "Localization": "localization.report",
    "SelfTraining": "self_training.report",
}


def require_report_path(path: StrPath) -> None:
    if Path(path).suffix.lower() not in {".html", ".htm"}:
        raise UsageError(f"{path}: a report's name must end in .html.")
    if Path(path).is_dir():
        raise UsageError(f"{path} is a folder. Give the report another name.")


def write_report(result: object, path: StrPath) -> None:
    """Write a score table, or the result of any howhard function that has a report, to `path`."""
    require_report_path(path)
    name = next((_PAGES[kind.__name__] for kind in type(result).__mro__ if kind.__name__ in _PAGES), None)
    if name is None:
        raise UsageError(f"There is no report for a {type(result).__name__}. There is for: {', '.join(_PAGES)}.")
    write_text(path, import_module(f"howhard.{name}").page(result))
