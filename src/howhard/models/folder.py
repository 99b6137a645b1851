"""Read and write model folders."""

import shutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import safetensors.numpy

from howhard.core.errors import HowhardError
from howhard.core.files import StrPath, read_bytes, sha256_of
from howhard.core.outputs import Kind, writing
from howhard.core.regression import Regressor
from howhard.data.images.decoder import DECODER_VERSION
from howhard.models.calibration import Calibration
from howhard.models.card import model_card
from howhard.models.familiarity import Familiarity
from howhard.models.manifest import FORMAT_NAME, FORMAT_VERSION, FormatTag, Manifest
from howhard.models.model import Model
from howhard.models.rise import Rise
from howhard.networks.network import check_device
from howhard.networks.spec import ExtractorSpec

SHIPPED = ("fast", "accurate")
_MANIFEST, _ARRAYS, _CARD = "manifest.json", "head.safetensors", "README.md"

ModelChoice = Model | StrPath
"""A loaded model, a shipped model's name, or a model folder."""


def _holds_only_a_model(folder: Path) -> bool:
    try:
        own_files = {_MANIFEST, _CARD, *_read_manifest(folder).files}
    except (HowhardError, ValueError):
        return False
    return {entry.name for entry in folder.iterdir()} <= own_files


MODEL_FOLDER = Kind("a model folder", _holds_only_a_model, is_folder=True)


def load_model(model: ModelChoice = "fast", *, device: str = "auto") -> Model:
    """Load a shipped model or a model folder.

    Args:
        model: `fast`, `accurate`, or a folder that `train` wrote. For a folder named `fast`, say `./fast`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`. An ONNX network, such as `fast`'s, always runs on the processor.

    Returns:
        The model. Its networks load on first use.

    Example:
        >>> howhard.load_model("fast").description.name
        'fast'
    """
    check_device(device)
    if isinstance(model, Model):
        return model
    if model in SHIPPED:
        return _shipped(model, device)
    if not Path(model, _MANIFEST).is_file():
        problem = f"it has no {_MANIFEST}" if Path(model).is_dir() else "there is no such folder"
        raise HowhardError(f"{model} is not a model: {problem}. The shipped models are {' and '.join(SHIPPED)}.")
    return _read(Path(model), device)


def load_with_networks(choice: ModelChoice, device: str = "auto") -> Model:
    """So that a bad set-up fails before any work."""
    model = load_model(choice, device=device)
    _ = model.networks
    return model


def save_model(model: Model, path: StrPath, *, overwrite: bool = False, inputs: Iterable[object] = ()) -> None:
    """Write a folder that holds all the model needs, except backbones that are on the hub.

    Args:
        model: What `train` or `load_model` gave.
        path: A new folder, or a model folder that is as howhard left it.
        overwrite: Replace any other folder too.
        inputs: Files and folders that must not be replaced, even so.

    Example:
        >>> howhard.save_model(howhard.load_model("fast"), "copy")
        >>> howhard.load_model("copy").id == howhard.load_model("fast").id
        True
    """
    with writing(path, MODEL_FOLDER, inputs=inputs, overwrite=overwrite) as folder:
        extractors = tuple(_bundled(spec, folder) for spec in model.extractors)
        (folder / _ARRAYS).write_bytes(safetensors.numpy.save(model.arrays()))
        manifest = Manifest(
            format=FORMAT_NAME,
            format_version=FORMAT_VERSION,
            decoder_version=DECODER_VERSION,
            description=model.description,
            extractors=extractors,
            arrays=_ARRAYS,
            files={file.name: sha256_of(file) for file in sorted(folder.iterdir())},
        )
        (folder / _MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
        (folder / _CARD).write_text(model_card(manifest), encoding="utf-8")


def _bundled(spec: ExtractorSpec, folder: Path) -> ExtractorSpec:
    if spec.kind != "onnx":
        return spec
    name = f"network-{spec.revision[:8]}.onnx"
    shutil.copyfile(spec.source, folder / name)
    return msgspec.structs.replace(spec, source=name)


@cache
def _shipped(name: str, device: str) -> Model:
    return _read(Path(__file__).with_name("shipped") / name, device)


def _read(folder: Path, device: str) -> Model:
    try:
        manifest = _read_manifest(folder)
        needed = {manifest.arrays, *(spec.source for spec in manifest.extractors if spec.kind == "onnx")}
        for name in sorted(needed):
            if Path(name).name != name or not (folder / name).is_file():
                raise ValueError(f"{name} is missing")
            if sha256_of(folder / name) != manifest.files.get(name):
                raise ValueError(f"{name} has changed since it was written")
        arrays = safetensors.numpy.load(read_bytes(folder / manifest.arrays))
        return Model(
            manifest.description,
            tuple(_located(spec, folder) for spec in manifest.extractors),
            Regressor(**_part(arrays, "head")),
            Calibration(**_part(arrays, "calibration")),
            Familiarity(**_part(arrays, "familiarity")),
            arrays["seen"],
            device,
            Rise(**rise) if (rise := _part(arrays, "rise")) else None,
        )
    except (ValueError, TypeError, KeyError, msgspec.DecodeError, safetensors.SafetensorError) as error:
        raise HowhardError(f"The model folder {folder} is damaged: {error}.") from error


def _read_manifest(folder: Path) -> Manifest:
    text = read_bytes(folder / _MANIFEST)
    tag = msgspec.json.decode(text, type=FormatTag)
    if tag.format != FORMAT_NAME:
        raise ValueError(f"{_MANIFEST} is not howhard's")
    _refuse_newer(folder, "format", tag.format_version, FORMAT_VERSION)
    manifest = msgspec.json.decode(text, type=Manifest)
    _refuse_newer(folder, "decoder", manifest.decoder_version, DECODER_VERSION)
    if not manifest.extractors:
        raise ValueError(f"{_MANIFEST} lists no extractors")
    return manifest


def _refuse_newer(folder: Path, what: str, theirs: int, ours: int) -> None:
    if theirs > ours:
        raise HowhardError(
            f"The model folder {folder} needs a newer howhard: its {what} is version {theirs}, ours is {ours}."
        )


def _located(spec: ExtractorSpec, folder: Path) -> ExtractorSpec:
    return msgspec.structs.replace(spec, source=str(folder.resolve() / spec.source)) if spec.kind == "onnx" else spec


def _part(arrays: dict[str, Any], name: str) -> dict[str, Any]:
    return {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}
