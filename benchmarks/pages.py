"""The score page at scale, in Chromium: a report of 100,000 rows, and `howhard view` on a million. Needs Linux.

The rows are simulated: they repeat the real rows of a few photographs, each under a name of its own. The names
lead through linked folders to the photographs, so every row has a picture.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import Browser, Page, sync_playwright

import howhard
from howhard.data.sources.samples import sample_photographs
from howhard.data.walking import walk

_PHOTOGRAPHS = 200
_FIRST_PICTURES = "[...document.querySelectorAll('.card img')].filter((one) => one.naturalWidth).length >= 4"
# From a change in the search box to the frame after its answer is drawn.
_TIME_SEARCH = """async (text) => {
  const [box, explorer] = [".search", ".explorer"].map((selector) => document.querySelector(selector));
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const start = performance.now();
  box.value = text;
  box.dispatchEvent(new Event("input"));
  do await frame(); while (explorer.ariaBusy === "true");
  return performance.now() - start;
}"""
_SEARCHES = ("0", "site_01", "photo_0003.", "no such name", "camera_002 photo", "")


def write_table(folder: Path, photographs: Sequence[Path], count: int) -> Path:
    (own := folder / "site_000/camera_000").mkdir(parents=True)
    for at, photograph in enumerate(photographs):
        (own / f"photo_{at:04}{photograph.suffix}").symlink_to(photograph.resolve())
    real = howhard.score(own).frame.with_columns(pl.col("image").str.strip_prefix(str(own)))
    side = int(np.ceil(np.sqrt(count / real.height)))
    for at in range(1, side):
        own.with_name(f"camera_{at:03}").symlink_to(own)
        (folder / f"site_{at:03}").symlink_to(own.parent)
    places = pl.DataFrame({"place": [f"site_{a:03}/camera_{b:03}" for a in range(side) for b in range(side)]})
    rows = places.join(real, how="cross").head(count)
    jitter = np.random.default_rng(0).normal(0, 0.01, count)
    rows = rows.with_columns(
        (pl.col("score", "low", "high") + jitter).round(5), image=pl.col("place") + pl.col("image")
    )
    howhard.ScoreTable(rows.drop("place")).write(folder / "scores.csv")
    return folder / "scores.csv"


def show_pictures(page: Page, url: str) -> None:
    page.goto(url, wait_until="commit", timeout=0)
    page.wait_for_function(f"() => {_FIRST_PICTURES}", timeout=600_000)


def slowest_search(page: Page) -> str:
    return f"{max(page.evaluate(_TIME_SEARCH, text) for text in _SEARCHES):.0f} ms"


def measure_report(browser: Browser, table: Path) -> dict[str, str]:
    report, page = table.with_suffix(".html"), browser.new_page()
    start = time.perf_counter()
    howhard.write_report(howhard.read_scores(table), report)
    written = time.perf_counter()
    show_pictures(page, report.as_uri())
    usable = time.perf_counter()
    return {
        "Size": f"{report.stat().st_size / 1e6:.1f} MB",
        "Rows with a picture": format(report.read_bytes().count(b'"picture":'), ","),
        "Time to write": f"{written - start:.1f} s",
        "From opening to first pictures": f"{usable - written:.2f} s",
        "Slowest search": slowest_search(page),
    }


def measure_view(browser: Browser, table: Path) -> dict[str, str]:
    command, page = [sys.executable, "-m", "howhard", "view", str(table), "--no-browser"], browser.new_page()
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            show_pictures(page, server.stdout.readline().strip())
            figures = {"From the command to first pictures": f"{time.perf_counter() - start:.2f} s"}
            figures["Slowest search"] = slowest_search(page)
            page.locator(".card").first.click()
            page.locator(".heat img").first.wait_for(timeout=600_000)
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
            return figures | {"Peak memory, after searches and a heat map": f"{int(peak) * 1024 / 1e6:.0f} MB"}
        finally:
            server.terminate()


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", nargs="?", help="A folder. By default, the demo's.")
    parser.add_argument("--report-rows", type=int, default=100_000, help="0 skips the report.")
    parser.add_argument("--view-rows", type=int, default=1_000_000, help="0 skips the viewer.")
    arguments = parser.parse_args(argv)
    found = walk(arguments.photographs) if arguments.photographs else map(str, sample_photographs())
    photographs = [Path(path) for path in found if isinstance(path, str)][:_PHOTOGRAPHS]
    jobs = ("report", arguments.report_rows, measure_report), ("view", arguments.view_rows, measure_view)
    print("| Page | Rows | Measure | Result |\n|---|---:|---|---:|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, count, measure in (job for job in jobs if job[1]):
            with tempfile.TemporaryDirectory() as folder:
                for what, figure in measure(browser, write_table(Path(folder), photographs, count)).items():
                    print(f"| {name} | {count:,} | {what} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
