"""A model folder's `manifest.json`. Version 1 is frozen: later versions may only add optional fields to it."""

import msgspec

from howhard.networks.spec import ExtractorSpec

FORMAT_NAME = "howhard-model"
FORMAT_VERSION = 1


class Accuracy(msgspec.Struct, frozen=True, kw_only=True):
    measured_on: str
    n: int
    tau: float | None
    tau_low: float | None
    tau_high: float | None
    mse: float
    constant_mse: float
    caveat: str = ""


class DataRecord(msgspec.Struct, frozen=True, kw_only=True):
    description: str
    images: int | None = None
    terms: str = ""
    inherited: bool = False
    """True for data that only a starting network was trained on."""


class Description(msgspec.Struct, frozen=True, kw_only=True):
    """What the model card says."""

    name: str
    method: str
    fitted_on: tuple[DataRecord, ...]
    accuracy: Accuracy | None = None
    meaning: str | None = None
    """What the score is, where it is not a person's difficulty."""


class FormatTag(msgspec.Struct, frozen=True, kw_only=True):
    format: str
    format_version: int


class Manifest(FormatTag, frozen=True, kw_only=True):
    decoder_version: int
    description: Description
    extractors: tuple[ExtractorSpec, ...]
    """Their vectors are joined in this order, each extractor's in the order of their names."""
    arrays: str
    """The safetensors file that holds the head, the calibration and the familiarity test."""
    files: dict[str, str]
    """The SHA-256 of each file that the model needs."""
