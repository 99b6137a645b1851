"""Measure difficulty on people: make a study, serve it, export its trials and score them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from howhard.study.creation import new as new
    from howhard.study.exporting import export as export
    from howhard.study.scoring import StudyScores as StudyScores
    from howhard.study.scoring import score as score
    from howhard.study.server import serve as serve
    from howhard.study.settings import Cleaning as Cleaning
    from howhard.study.settings import Design as Design

_HOMES = {
    "Cleaning": "settings",
    "Design": "settings",
    "StudyScores": "scoring",
    "export": "exporting",
    "new": "creation",
    "score": "scoring",
    "serve": "server",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'howhard.study' has no attribute {name!r}")
    return getattr(import_module(f"howhard.study.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
