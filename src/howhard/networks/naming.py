"""From a backbone's name to its exact specification."""

from pathlib import Path

import msgspec

from howhard.core.errors import HowhardError, UsageError, require_choice, require_extra
from howhard.core.files import StrPath, sha256_of
from howhard.networks import hub
from howhard.networks.spec import MAX_SIZE, POOLINGS, ExtractorSpec, Flip

_DEFAULT_SIZE, _DEFAULT_DETECTOR_SIZE = 224, 448


def backbone_spec(
    name: StrPath,
    *,
    size: int | None = None,
    pooling: str = "statistics",
    pyramid: bool = False,
    flip: Flip = False,
) -> ExtractorSpec:
    """`name` is an ONNX file, a timm model, or a transformers backbone or detector on the Hugging Face hub."""
    require_choice("pooling", pooling, POOLINGS)
    if size is not None and not 16 <= size <= MAX_SIZE:
        raise UsageError(f"The input size must be from 16 to {MAX_SIZE} pixels, not {size}.")
    name = str(name)
    if name.lower().endswith(".onnx"):
        from howhard.networks.onnx_network import fixed_size

        digest, source = sha256_of(name), str(Path(name).resolve())
        size = fixed_size(source) or size or _DEFAULT_SIZE
        return ExtractorSpec(kind="onnx", source=source, revision=digest, size=size, pyramid=pyramid, flip=flip)
    source = name if "/" in name else f"timm/{_with_timm_tag(name)}"
    config, revision = hub.read_config(source)
    if "pretrained_cfg" in config:
        kind, own_size = "timm", config["pretrained_cfg"].get("input_size", [_DEFAULT_SIZE])[-1]
    elif any(kind.endswith("ForObjectDetection") for kind in config.get("architectures") or ()):
        kind, own_size = "detector", _DEFAULT_DETECTOR_SIZE
    else:
        kind, own_size = "transformers", _DEFAULT_SIZE
    return ExtractorSpec(
        kind=kind,  # type: ignore[arg-type]
        source=source,
        revision=revision,
        size=size or own_size,
        pooling=pooling,
        pyramid=pyramid,
        flip=flip,
        own_colours=msgspec.UNSET if kind == "timm" else True,
    )


def _with_timm_tag(name: str) -> str:
    """`resnet18` means timm's default weights for it."""
    if "." in name:
        return name
    require_extra("train", name, "timm")
    import timm

    settings = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    if settings is None or not settings.tag:
        raise HowhardError(
            f"Unknown backbone {name!r}. Give a timm model, a hub name with its owner, or an .onnx file."
        )
    return f"{name}.{settings.tag}"
