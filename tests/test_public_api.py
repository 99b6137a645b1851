import doctest
import inspect
import shutil
import subprocess
import sys
import typing
from collections.abc import Iterator

import pytest

import howhard
from howhard.data.sources.samples import sample_photographs
from tools import api_reference

RELEASED_NAMES = """
    CurriculumSampler Dataset Estimate Extractor HowhardError ImageRef Model Router ScoreTable analyze evaluate
    iter_scores load_model localize out_of_fold read_dataset read_scores reproduce_paper route score
    score_on_ray select self_train slice_metrics study train write_report
"""
PUBLIC = {name: getattr(howhard, name) for name in howhard.__all__ if name != "study"}
PUBLIC |= {f"study.{name}": getattr(howhard.study, name) for name in howhard.study.__all__}
FUNCTIONS = [name for name, item in PUBLIC.items() if inspect.isfunction(item)]


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_released_names_stay():
    assert set(RELEASED_NAMES.split()) <= set(dir(howhard))
    assert {"new", "serve", "export", "score"} <= set(dir(howhard.study))


def test_the_reference_is_up_to_date():
    assert api_reference.PAGE.read_text(encoding="utf-8") == api_reference.reference(), "python -m tools.api_reference"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_explains_each_parameter_and_returns_a_public_type(name):
    function = PUBLIC[name]
    explained = inspect.getdoc(function).partition("Args:")[2]
    assert [each for each in inspect.signature(function).parameters if f"{each}:" not in explained] == []
    assert "Example:" in explained
    returned = inspect.signature(function).return_annotation
    returned = typing.get_args(returned)[0] if typing.get_origin(returned) is Iterator else returned
    if getattr(returned, "__module__", "").startswith("howhard"):
        assert returned in PUBLIC.values()


@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    for photograph in sample_photographs():
        shutil.copy(photograph, "photos")
    assert inspect.getdoc(PUBLIC[name])
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(PUBLIC[name], name, globs={"howhard": howhard}):
        assert runner.run(example).failed == 0


def test_the_command_gives_the_packages_version(run):
    assert run("--version").out.split() == ["howhard", howhard.__version__]


def test_help_imports_nothing_heavy():
    loaded = modules_after("from howhard.cli.app import _build_app; _build_app([])")
    assert not loaded & {"numpy", "polars", "PIL", "onnxruntime", "rich"}


def test_scoring_imports_no_training_library_and_opens_no_connection(photos):
    guard = "attempts = []; sys.addaudithook(lambda event, _: event.startswith('socket.') and attempts.append(event))"
    loaded = modules_after(f"{guard}\nimport howhard; howhard.score({str(photos)!r}); assert not attempts, attempts")
    assert "onnxruntime" in loaded
    assert not loaded & {"torch", "sklearn", "scipy"}
