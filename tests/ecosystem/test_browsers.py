"""A whole study in Firefox and in WebKit. They run in a namespace, as Firefox calls out by default."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import howhard
from benchmarks.study_setup import write_questions

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

_PROGRAMS = {"firefox": ("firefox-esr", "geckodriver"), "webkit": ("WebKitWebDriver", "xvfb-run")}


@pytest.mark.parametrize("browser", _PROGRAMS)
def test_a_study_is_completed(browser, run_offline, tmp_path):
    if not (find_spec("selenium") and all(map(shutil.which, _PROGRAMS[browser]))):
        pytest.skip(f"Needs selenium, {' and '.join(_PROGRAMS[browser])}")
    questions, design = write_questions(tmp_path / "pictures", 6), howhard.study.Design(fixation_ms=100)
    plan = howhard.study.new(questions, tmp_path / "study", design, practice=1, checks=0)
    screen = ("xvfb-run", "--auto-servernum") if browser == "webkit" else ()
    command = (*screen, sys.executable, "-m", "tests.ecosystem.browser_participant", browser, plan.folder)
    shown = run_offline(*command, cwd=Path(__file__).parents[2], env=os.environ | {"HOME": str(tmp_path)})

    trials = howhard.study.export(plan.folder).frame
    assert trials["interruption"].to_list() == [None, None, "reloaded", None, None, None]
    answered = trials.drop_nulls("rt_s")
    assert answered["correct"].to_list() == [1] * 5
    assert answered["input_device"].to_list() == ["keyboard"] * 4 + ["mouse"]
    assert answered["display_width"].min() >= design.min_display_size
    person = howhard.study.payments(plan.folder).frame.select("link_id", "status", "code")
    assert person.rows() == [(browser, "finished", shown.split()[-1])]
