"""The benchmarks still run. Their timings are never judged here."""

import runpy
from pathlib import Path

import pytest

from benchmarks import quality, speed
from benchmarks.rivals import decode_only

BENCHMARKS = sorted(path.stem for path in (Path(__file__).parents[1] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("name", [name for name in BENCHMARKS if name not in {"__init__", "quantize_vgg16"}])
def test_each_benchmark_imports_and_says_what_it_is_for(name):
    assert runpy.run_path(str(Path(speed.__file__).with_stem(name)))["__doc__"]


def test_speed_prints_a_row_for_each_kind_of_input(photos, capsys, monkeypatch):
    monkeypatch.setattr(speed, "paper_model", lambda: decode_only)  # The real one takes seconds an image.
    speed.main([str(photos), "--counts", "1", "--seconds", "0", "--no-accurate"])
    kinds = [line.split(" | ")[0] for line in capsys.readouterr().out.splitlines()[-3:]]
    assert kinds == ["| VOC-size JPEG", "| PNG", "| 12 MP JPEG"]


def test_quality_runs_every_check(small_data, capsys):
    quality.main([str(small_data), "--sample", "4"])
    assert "the densest edges" in capsys.readouterr().out
