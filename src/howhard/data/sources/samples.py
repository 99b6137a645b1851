"""Freely licensed photographs, for the demo. Their credits lie beside them."""

from pathlib import Path


def sample_photographs() -> list[Path]:
    return sorted(Path(__file__).with_name("photographs").glob("*.jpg"))
