"""Real jsPsych, from npm, runs in Chromium, and we read what it saves."""

import shutil
import subprocess

import pytest
from PIL import Image

import howhard

pytestmark = pytest.mark.slow

# Each version of jsPsych, and that of the plugins made for it.
PLUGINS = {7: 1, 8: 2}
EXPERIMENT = """
const jsPsych = initJsPsych({on_finish: () => { window.finished = true; }});
const text = (stimulus, more) => ({type: jsPsychHtmlKeyboardResponse, stimulus, ...more});
const search = (type, stimulus, more) => ({
  type, stimulus, choices: ["f", "j"], on_finish: (data) => { data.correct = data.response === "f"; }, ...more,
});
const trial = (name) => [
  text("+", {choices: "NO_KEYS", trial_duration: 20}),
  search(jsPsychImageKeyboardResponse, `img/${name}.png`),
  text("<img src='img/well-done.png'>"),
];
jsPsych.run([
  text("<p>Press F, \\"quickly\\",\\nif it is there.</p><img src='img/keys.png'>"),
  search(jsPsychImageKeyboardResponse, "img/z.png", {data: {phase: "practice"}}),
  ...["a", "b", "c", "d"].flatMap(trial),
  search(jsPsychImageKeyboardResponse, "img/a.png", {choices: ["q"], trial_duration: 20}),
]);
"""


@pytest.mark.parametrize("version", PLUGINS)
def test_what_jspsych_saves(tmp_path, version):
    from playwright.sync_api import sync_playwright

    plugins = [f"@jspsych/plugin-{kind}-keyboard-response" for kind in ("html", "image")]
    packages = [f"jspsych@{version}", *(f"{name}@{PLUGINS[version]}" for name in plugins)]
    subprocess.run(["npm", "install", "--prefix", tmp_path, "--no-audit", "--ignore-scripts", *packages], check=True)
    scripts = [f'<script src="node_modules/{name}/dist/index.browser.js"></script>' for name in ("jspsych", *plugins)]
    (tmp_path / "index.html").write_text(f"<!doctype html><body>{''.join(scripts)}<script>{EXPERIMENT}</script>")
    for folder in ("img", "data"):
        (tmp_path / folder).mkdir()
    for name in ("a", "b", "c", "d", "z", "keys", "well-done"):
        Image.new("RGB", (40, 30)).save(tmp_path / "img" / f"{name}.png")
    times = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(0)
        for person, formats in enumerate([["csv"], ["json"], ["csv", "json"]]):
            page.goto((tmp_path / "index.html").as_uri())
            while not page.evaluate("window.finished"):
                page.keyboard.press("f")
                page.wait_for_timeout(30)
            for ending in formats:
                with page.expect_download() as saving:
                    page.evaluate("(ending) => jsPsych.data.get().localSave(ending, 'data')", ending)
                saving.value.save_as(tmp_path / "data" / f"{person}.{ending}")
            rows = page.evaluate("jsPsych.data.get().values()")
            times += [row["rt"] / 1000 for row in rows if row.get("correct") and "phase" not in row]

    # No person answers this fast, so the unit would be in doubt.
    result = howhard.study.score(tmp_path / "data", time_unit="ms")
    assert sorted(result.times) == pytest.approx(sorted(times))
    assert (result.trials, result.people, result.accuracy) == (12, 3, 1)
    assert result.table.images == [f"img/{name}.png" for name in "abcd"]
    assert [found.program for found in result.recognised] == ["jsPsych"]
