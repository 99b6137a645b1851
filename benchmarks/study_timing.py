"""How closely the participant's page records scripted delays, in headless Chromium.

The script does not trust the page about when the picture appeared. It adds a marker to the same frame, and takes
the time at which Chromium's Element Timing says that the frame was presented.

A headless browser has no screen, so it presents a frame as soon as it is drawn. A screen shows it at its next
refresh, which is where the page starts its clock. The error is given against both.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import howhard
from benchmarks.study_setup import server_process, write_questions

_SCRIPTED_PERSON = """(delays) => {
  const press = (key) => ["keydown", "keyup"].map((type) => dispatchEvent(new KeyboardEvent(type, { key })));
  const trial = document.getElementById("trial");
  const ready = document.getElementById("ready");
  let drawn;
  window.observed = [];
  new MutationObserver(() => {
    if (trial.dataset.phase !== "picture") return;
    drawn = document.timeline.currentTime;
    const marker = Object.assign(document.createElement("p"), { textContent: "shown" });
    marker.setAttribute("elementtiming", "marker");
    document.getElementById("stage-name").append(marker);
  }).observe(trial, { attributeFilter: ["data-phase"] });
  new PerformanceObserver((entries) => {
    const presented = entries.getEntries()[0].renderTime;
    setTimeout(() => {
      observed.push([drawn, presented, performance.now()]);
      press("f");
    }, presented + delays.shift() - performance.now());
  }).observe({ type: "element" });
  setInterval(() => trial.dataset.phase === "question" && !ready.disabled && press(" "), 50);
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    trials = 6 if parser.parse_args().quick else 40
    delays = np.random.default_rng(0).integers(200, 1000, trials)
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study")
        questions = write_questions(Path(folder, "images"), trials, (500, 375))
        howhard.study.new(questions, study, howhard.study.Design(fixation_ms=200), practice=0, checks=0)
        with server_process(study) as (_, url), sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(url)
            page.evaluate(_SCRIPTED_PERSON, delays.tolist())
            page.click("#agree")
            page.click("#begin")
            page.locator("#code").wait_for(timeout=trials * 20_000)
            drawn, presented, pressed = np.array(page.evaluate("() => observed")).T
        recorded = howhard.study.export(study).frame
    frame, times = np.median(recorded["frame_ms"]), recorded["rt_s"].to_numpy() * 1000
    refreshed = drawn + frame * np.maximum(1, np.ceil((presented - drawn) / frame))
    print(
        f"{trials} trials. A frame lasts {frame:.1f} ms, and is presented after {np.median(presented - drawn):.1f} ms."
    )
    print("\n| Picture counted from | Median error (ms) | Median absolute error | 95th percentile |\n|---|---|---|---|")
    for name, onset in (("Its presentation, with no screen", presented), ("The next refresh", refreshed)):
        errors = times - (pressed - onset)
        figures = np.median(errors), *np.percentile(abs(errors), [50, 95])
        print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |")


if __name__ == "__main__":
    main()
