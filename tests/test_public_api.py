import subprocess
import sys

import howhard

PUBLIC_NAMES = """
    CurriculumSampler Dataset Estimate Extractor HowhardError ImageRef Model Router ScoreTable analyze evaluate
    iter_scores load_model localize out_of_fold read_dataset read_scores reproduce_paper route score
    score_on_ray select self_train slice_metrics study train write_report
"""


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_public_names_are_pinned_and_all_load():
    assert dir(howhard) == PUBLIC_NAMES.split()
    for name in howhard.__all__:
        assert getattr(howhard, name).__doc__


def test_help_imports_nothing_heavy():
    loaded = modules_after("from howhard.cli.app import _build_app; _build_app([])")
    assert not loaded & {"numpy", "polars", "PIL", "openvino", "rich"}


def test_scoring_imports_no_training_library_and_opens_no_connection(photos):
    guard = "attempts = []; sys.addaudithook(lambda event, _: event.startswith('socket.') and attempts.append(event))"
    loaded = modules_after(f"{guard}\nimport howhard; howhard.score({str(photos)!r}); assert not attempts, attempts")
    assert "openvino" in loaded
    assert not loaded & {"torch", "sklearn", "scipy", "matplotlib"}
