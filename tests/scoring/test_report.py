import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import howhard


def test_the_demo_ranks_photographs_and_writes_its_report(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run("demo")
    assert outcome.status == 0
    assert outcome.out.index("china.jpg") < outcome.out.index("chelsea.png")
    assert (tmp_path / "howhard-demo.html").read_text(encoding="utf-8").count("data:image/jpeg") == 14


def test_the_page_for_100000_rows_is_small_and_needs_only_image_and_score(tmp_path):
    frame = pl.DataFrame({"image": [f"{n}.jpg" for n in range(100_000)], "score": np.linspace(2, 5, 100_000)})
    howhard.write_report(howhard.ScoreTable(frame), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(page) < 300_000
    assert page.index(">0.jpg<") < page.index(">99999.jpg<")


def test_a_run_in_which_everything_failed_has_a_page(tmp_path):
    howhard.write_report(howhard.score([b""]), tmp_path / "report.html")
    assert "The file is empty." in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_in_a_browser_names_stay_text_pictures_show_and_nothing_is_fetched(photos, tmp_path):
    name = '"><script>document.title=1</script>.jpg'
    howhard.write_report(howhard.score([photos, name], heatmaps=tmp_path / "heat"), tmp_path / "report.html")
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("td").first.inner_text() == name
        assert page.locator("script").count() == 0
        assert not page.locator(".overlay").first.is_visible()
        page.check("#heat")
        assert page.locator(".overlay").first.is_visible()
        assert page.locator(".overlay").first.evaluate("image => image.naturalWidth") > 100
    assert [url for url in requests if not url.startswith("data:")] == [(tmp_path / "report.html").as_uri()]
