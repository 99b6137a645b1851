"""The tutorials' code blocks, run as they are printed, and the manual's links."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import howhard
from howhard.study.database import open_study

ROOT = Path(__file__).parents[1]


@pytest.fixture
def follow(run, tmp_path, monkeypatch):
    """Runs a page from top to bottom, and gives each command's exit status."""
    monkeypatch.chdir(tmp_path)

    def follow_page(page, languages="python|sh"):
        statuses, names = [], {}
        text = (ROOT / page).read_text(encoding="utf-8")
        for language, code in re.findall(rf"(?ms)^```({languages})\n(.*?)^```", text):
            if language == "python":
                exec(code, names)
                continue
            for words in (shlex.split(line, comments=True) for line in code.splitlines()):
                if words[:3] == ["howhard", "study", "serve"]:
                    take_part(words[3])
                elif words[0] == "howhard":
                    statuses.append(run(*words[1:]).status)
        return statuses

    return follow_page


def take_part(folder):
    command = [sys.executable, "-m", "howhard", "study", "serve", folder, "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            link = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+/(?=\s)", line)))
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(link)
            page.click("#agree")
            page.click("#begin")
            with open_study(folder) as study:
                while answer_next(page, study):
                    pass
        finally:
            server.terminate()


def answer_next(page, study):
    """A simulated person, who takes longer the more shapes there are."""
    step = page.locator("#code, #continue, #trial[data-phase=question] #ready:enabled").filter(visible=True).first
    if (name := step.get_attribute("id")) != "ready":
        return name == "continue" and step.click() is None
    page.keyboard.press("Space")
    page.locator("#trial[data-phase=picture]").wait_for()
    [[present, image]] = study.db.execute("SELECT present, name FROM trial_details WHERE state = 'started'")
    page.wait_for_timeout(60 + 12 * len(Path(f"shapes/labels/{Path(image).stem}.txt").read_text().splitlines()))
    page.keyboard.press("f" if present else "j")
    page.locator("#trial[data-phase=picture]").wait_for(state="hidden")
    return True


def test_the_engineers_tutorial_and_then_the_readme(follow):
    assert follow("docs/tutorial-engineer.md") == [3, 0, 0, 0]
    assert len(list(Path("hardest").rglob("*.jpg"))) == 12
    assert "linear" in Path("slices.html").read_text(encoding="utf-8")
    assert follow("README.md") == [3, 0]
    follow("docs/scoring.md", "python")
    assert len(howhard.read_scores("scores.parquet")) == 121


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_researchers_tutorial(follow):
    assert follow("docs/tutorial-researcher.md") == [0] * 6
    assert howhard.evaluate("predicted.csv", "human.csv").n == 30
    assert howhard.analyze("shapes", "human.csv", baselines=False).properties["objects"].tau.value > 0.3


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
