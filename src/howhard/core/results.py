"""What all results share: `to_dict()` is exactly what `--json` prints."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from pathlib import PurePath
from typing import Any

BULK = {"bulk": True}
"""Field metadata for tables and arrays, which `to_dict()` leaves out."""


@dataclass(frozen=True)
class Result:
    def to_dict(self) -> dict[str, Any]:
        return _fields_of(self)


def _fields_of(instance: Any) -> dict[str, Any]:
    return {f.name: _plain(getattr(instance, f.name)) for f in fields(instance) if "bulk" not in f.metadata}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return _fields_of(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, PurePath) else value
