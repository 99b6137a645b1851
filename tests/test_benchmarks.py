"""The benchmarks still run. Their timings are never judged here."""

import runpy
from pathlib import Path

import pytest

from benchmarks import commands, quality, speed
from benchmarks.jobs import JOBS
from benchmarks.rivals import decode_only
from benchmarks.timed_command import time_python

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


def test_commands_prints_a_row_for_each_job(photos, capsys):
    commands.main([str(photos), "--quick", "--only", "help", "select-hardest", "sampler"])
    rows = [line.split(" | ")[:2] for line in capsys.readouterr().out.splitlines()[2:]]
    assert rows == [
        ["| help", "1 screen"],
        ["| select-hardest", "1,000 rows"],
        ["| sampler (as a script)", "1,000 rows"],
    ]


@pytest.mark.parametrize("job", [job for job in JOBS if job.python], ids=lambda job: job.name)
def test_a_jobs_command_and_python_write_the_same_files(job, photos, run, tmp_path):
    pictures = commands.read_photos(photos)
    with commands.workplace(job, job.sizes[0], pictures, tmp_path):
        assert commands.time_call(job.python) > 0
        written = _outputs()
        assert bool(written) == ("out/" in job.python)
    if job.command:
        with commands.workplace(job, job.sizes[0], pictures, tmp_path):
            assert run(*job.command.split()).status == 0
            assert _outputs() == written


def _outputs():
    """Each file's content. A study has secrets and a time of its own, and so has its database."""
    files = (path for path in Path("out").rglob("*") if path.is_file() and "cache" not in path.parts)
    return {path: b"" if "study" in path.parts else path.read_bytes() for path in files if path.name[0] != "."}


def test_a_commands_peak_memory_is_not_its_parents():
    ballast = b"x" * 200_000_000
    assert time_python("-c", "pass").megabytes < 100 < len(ballast) / 1e6
    assert time_python("-c", "b'x' * 200_000_000").megabytes > 200
