"""Fetch a backbone's files from the Hugging Face hub once, and use them offline afterwards."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from howhard.core.errors import HowhardError, require_extra

_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def fetch(name: str, file: str, revision: str | None = None) -> Path:
    require_extra("train", name, "huggingface_hub")
    from huggingface_hub import errors, hf_hub_download

    if not _NAME.fullmatch(name):
        raise HowhardError(
            f"Unknown backbone {name!r}. Give an .onnx file, or a hub name such as timm/resnet18.a1_in1k."
        )
    with suppress(errors.LocalEntryNotFoundError):
        return Path(hf_hub_download(name, file, revision=revision, local_files_only=True))
    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the system's types.
        answer = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if getattr(answer, "status_code", None) in {401, 403, 404}:
            problem = f"Unknown backbone {name!r}: the Hugging Face hub has no public {file} by that name."
        else:
            problem = f"Cannot reach the Hugging Face hub to download {name}, which is needed once ({error})"
        raise HowhardError(problem) from error


def read_config(name: str, revision: str | None = None) -> tuple[dict[str, Any], str]:
    """A backbone's settings, and the commit that they come from."""
    path = fetch(name, "config.json", revision)
    return json.loads(path.read_bytes()), path.parent.name


def fetch_weights(name: str, revision: str) -> Path:
    """Only safetensors are taken, since other formats can run code as they load."""
    fetch(name, "config.json", revision)
    return fetch(name, "model.safetensors", revision)


def load_pretrained(loader: Any, name: str, revision: str) -> Any:
    """Have one of transformers' `Auto` classes read the files that were fetched, and run none of their code."""
    folder = fetch(name, "config.json", revision).parent
    try:
        with _transformers_quiet():
            return loader.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise HowhardError(f"Transformers cannot load {name}: {str(error).splitlines()[0]}") from error


@contextmanager
def _transformers_quiet() -> Iterator[None]:
    """Transformers prints a bar and a report on every load."""
    from transformers.utils import logging

    verbosity, had_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bar:
            logging.enable_progress_bar()
