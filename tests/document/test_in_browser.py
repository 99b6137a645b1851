"""The pages in real Chromium. The score page is tried both as a file and as `view` serves it."""

import csv
import io
import shutil
import unicodedata

import numpy as np
import polars as pl
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import howhard
from howhard.document.blocks import Figures, Table
from howhard.document.explorer import drawing
from howhard.document.plots import Axis, Chart, Dot, Dots, Line

expect.set_options(timeout=60_000)

FORMULA = '=HYPERLINK("x"),1.jpg'
SCRIPT = '<img src=x onerror="document.title=1"><!--<script>.jpg'
DECOMPOSED = unicodedata.normalize("NFD", "Café 猫.jpg")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test if it raises, breaks its own policy, or asks anywhere else for anything."""
    context, problems = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []

    def open_page(url, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda asked: asked.url.startswith((url, "data:", "blob:")) or problems.append(asked.url))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert not problems


@pytest.fixture(scope="module")
def table(photos, tmp_path_factory):
    """Real scores of five photographs, a blank picture and an empty file, then 100 made-up rows with no files."""
    folder = tmp_path_factory.mktemp("set")
    shutil.copytree(photos, folder / "real")
    Image.new("RGB", (64, 64)).save(folder / "real/blank.png")
    (folder / "real/empty.jpg").touch()
    names = [f"day{n % 2}/frame_{n:03}.jpg" for n in range(97)] + [FORMULA, SCRIPT, DECOMPOSED]
    made_up = {"image": [f"{folder}/{name}" for name in names], "score": np.linspace(10, 19.9, 100), "status": "ok"}
    rows = pl.concat([howhard.score(folder / "real").frame, pl.DataFrame(made_up)], how="diagonal")
    rows.with_columns(pl.col("image").str.strip_prefix(f"{folder}/")).write_parquet(folder / "scores.parquet")
    return howhard.read_scores(folder / "scores.parquet")


@pytest.fixture(scope="module", params=["file", "served"])
def url(request, table):
    if request.param == "file":
        yield written(table, table.file.with_name("report.html"))
    else:
        with howhard.view(table, browser=False) as viewer:
            yield viewer.url


def written(result, path):
    howhard.write_report(result, path)
    return path.as_uri()


def shows(page, count, *first_names):
    expect(page.locator(".count")).to_have_text(count)
    for at, name in enumerate(first_names):
        expect(page.locator(".card .file").nth(at)).to_have_text(name)


def test_search_sort_and_filters(visit, url):
    page = visit(url)
    shows(page, "107 images", DECOMPOSED, SCRIPT, FORMULA)
    for typed, count, first in [("CAFÉ", 1, DECOMPOSED), ("猫", 1, DECOMPOSED), ("_09 day1", 3, "frame_095.jpg")]:
        page.get_by_label("Search by name").fill(typed)
        shows(page, f"{count} of 107 images", first)
    page.get_by_label("Sort").select_option("Easiest first")
    shows(page, "3 of 107 images", "frame_091.jpg", "frame_093.jpg")
    page.get_by_label("Search by name").fill(".*")
    expect(page.get_by_text("No image matches.")).to_be_visible()

    page.get_by_text("Clear filters").click()
    page.get_by_label("Sort").select_option("By name")
    page.get_by_label("Folder").select_option("real (7)")
    shows(page, "7 of 107 images", "astronaut.png", "blank.png")
    page.get_by_label("Note").select_option("With a note (2)")
    shows(page, "2 of 107 images", "blank.png", "empty.jpg")
    page.get_by_label("Status").select_option("empty (1)")
    shows(page, "1 of 107 images", "empty.jpg")
    expect(page.locator(".card")).to_contain_text("No preview. The file is empty.")

    page.get_by_text("Clear filters").click()
    shows(page, "107 images")
    page.locator("footer").scroll_into_view_if_needed()
    expect(page.locator(".card")).to_have_count(107)


def test_dragging_over_the_histogram_chooses_a_range(visit, url, table):
    page = visit(url)
    shows(page, "107 images")
    box = page.locator(".histogram").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.8, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 40)
    page.mouse.up()
    low, high = (float(page.get_by_label(label).input_value()) for label in ("Lowest score", "Highest score"))
    assert (low, high) == pytest.approx(np.interp([0.6, 0.8], [0, 1], [np.nanmin(table.scores), 19.9]), abs=0.1)
    shows(page, f"{table.frame['score'].is_between(low, high).sum()} of 107 images")
    page.get_by_label("Lowest score").fill("")
    page.get_by_label("Highest score").fill("9")
    shows(page, "6 of 107 images")


def test_the_large_view_by_keyboard_alone(visit, url, table):
    page = visit(url)
    shows(page, "107 images")
    page.keyboard.press("/")
    page.keyboard.type("real/")
    page.get_by_label("Sort").select_option("By name")
    shows(page, "7 of 107 images", "astronaut.png")
    page.get_by_text("Download CSV").focus()
    for key in ("Tab", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)

    large, row = (
        page.get_by_role("dialog"),
        table.frame.row(by_predicate=pl.col("image") == "real/camera.png", named=True),
    )
    expect(large.get_by_role("heading")).to_have_text("real/camera.png")
    expect(large.locator(".value")).to_have_text(f"{row['score']:.1f}")
    expect(large).to_contain_text(f"80% interval: {row['low']:.1f} to {row['high']:.1f}")
    expect(large.locator(".photo img")).to_have_js_property("naturalWidth", 512)
    expect(large.locator(".heat img").last).to_have_js_property("naturalWidth", 72)
    expect(large.get_by_text("adds most to the score")).to_be_visible()
    expect(large.locator(".warning")).to_be_hidden()
    page.keyboard.press("h")
    expect(large.locator(".heat")).to_be_hidden()
    page.keyboard.press("ArrowLeft")
    expect(large.locator(".warning")).to_contain_text("do not trust this score")
    page.keyboard.press("Escape")
    expect(page.locator(".card").nth(1)).to_be_focused()


def test_the_export_is_the_list_shown_and_is_safe_in_a_spreadsheet(visit, url, table, tmp_path):
    page = visit(url)
    page.get_by_label("Lowest score").fill("12")
    shows(page, "80 of 107 images")
    wanted = table.frame.filter(pl.col("score") >= 12).sort("score", descending=True).select("image", "score")
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    download.value.save_as(tmp_path / "list.csv")
    assert howhard.read_scores(tmp_path / "list.csv").frame.select("image", "score").equals(wanted)
    assert list(csv.reader(io.StringIO((tmp_path / "list.csv").read_text("utf-8-sig"))))[3][0] == f"'{FORMULA}"

    page.get_by_text("Copy names").click()
    expect(page.locator(".said")).to_have_text("Copied 80.")
    pasted = [
        cells[0] for cells in csv.reader(io.StringIO(page.evaluate("navigator.clipboard.readText()")), "excel-tab")
    ]
    assert pasted == [DECOMPOSED, SCRIPT, f"'{FORMULA}", *wanted["image"][3:]]


def test_a_large_human_table_has_every_row_and_says_which_pictures_are_left_out(visit, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "PAGE", drawing.Budget(rows=1_000_000, picture_bytes=150_000))
    count = 60_000
    rows = {"image": [f"photo_of_some_kind_{n}" for n in range(count)], "score": np.arange(count) / 7}
    table = howhard.ScoreTable(pl.DataFrame(rows).with_columns(path=pl.lit(str(photos / "rocket.jpg"))))
    page = visit(written(table, tmp_path / "report.html"), width=390)
    assert (tmp_path / "report.html").stat().st_size < 1_200_000
    shows(page, "60,000 images", "photo_of_some_kind_59999")
    expect(page.locator(".notice")).to_contain_text("of 60,000 rows, spread over the range of scores")
    page.get_by_label("Search by name").fill("_31234")
    shows(page, "1 of 60,000 images")
    page.locator(".card").click()
    expect(page.get_by_role("dialog")).to_contain_text("No preview. Left out to keep this page small.")
    expect(page.locator(".spread")).to_be_empty()
    page.keyboard.press("Escape")
    page.get_by_label("Only rows with a picture").check()
    shows(page, "0 of 60,000 images")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_in_a_notebook_the_explorer_works_and_its_styles_stay_inside(visit, table, tmp_path):
    (tmp_path / "cell.html").write_text(f"<meta charset=utf-8><h1 id=own>Mine</h1>{table._repr_html_()}", "utf-8")
    page = visit((tmp_path / "cell.html").as_uri())
    page.frame_locator("iframe").get_by_label("Search by name").fill("rocket")
    shows(page.frame_locator("iframe"), "1 of 107 images", "rocket.jpg")
    expect(page.locator("#own")).to_have_css("font-size", "32px")


def test_a_report_is_legible_on_a_phone_and_follows_dark_mode(visit, tmp_path):
    names = [f"runs/a_very_long_name_of_a_model_that_was_trained_for_long/epoch_{n}.json" for n in (1, 2)]
    blocks = [
        Figures([("class", "长颈鹿"), ("model", names[0])]),
        Chart("A line", Axis("share"), Axis("mAP"), [Line([0, 1], [0, 1], name=name) for name in names]),
        Dots("Some dots", Axis("τ"), [Dot(name, 0.5, 0.4, 0.6) for name in names]),
        Table(["Model", *"abcdefgh"], [[names[n % 2], *["0.123 [0.100, 0.200]"] * 8] for n in range(60)]),
    ]
    page = visit(
        written(howhard.Document("A report", blocks, made_from={names[0]: names[1]}), tmp_path / "report.html"),
        width=390,
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    sizes = page.locator("main *").evaluate_all("all => all.map((one) => parseFloat(getComputedStyle(one).fontSize))")
    assert min(sizes) >= 12
    expect(page.locator(".dots .label")).to_have_text(names)
    expect(page.get_by_text("Scroll sideways")).to_be_visible()
    expect(page.get_by_role("row").filter(visible=True)).to_have_count(26)
    page.get_by_text("Show all 60 rows").press("Enter")
    expect(page.get_by_role("row").filter(visible=True)).to_have_count(61)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 25)")
