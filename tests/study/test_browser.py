"""The pages in real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import howhard

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    pages, errors = [], []

    def open_page(url, **device):
        pages.append(page := browser.new_page(**device))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not errors


def begin(page):
    page.click("#agree")
    page.click("#begin")


def wait_for(page, phase):
    selector = f"#trial[data-phase={phase}]:not([hidden]) #ready:enabled"
    page.wait_for_function("(selector) => document.querySelector(selector)", arg=selector)


def see_picture(page):
    wait_for(page, "question")
    expect(page.locator("#picture")).to_be_hidden()
    page.keyboard.press("Space")
    wait_for(page, "picture")
    # The clock starts one frame after the picture is drawn. Unlike `evaluate`, this wait has a time limit.
    page.wait_for_function("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def answer_rightly(page, study):
    see_picture(page)
    [[present]] = study.db.execute("SELECT present FROM trial_details WHERE state = 'started'")
    page.keyboard.press("f" if present else "j")


def test_from_consent_through_a_reload_to_a_score_table(make_study, served, opened, visit, run, tmp_path):
    plan = make_study(7, practice=1, checks=1, fixation_ms=100, break_every=4, consent="<b>Yours</b>")
    serving, study = served(plan), opened(plan)
    page = visit(f"{serving.participant_url}?PROLIFIC_PID=<i>abc</i>")
    expect(page.locator("#consent-text")).to_have_text("<b>Yours</b>")
    begin(page)
    answer_rightly(page, study)
    expect(page.locator("#message-title")).to_have_text("That was the practice")
    page.click("#continue")
    answer_rightly(page, study)
    see_picture(page)
    page.reload()
    page.click("#begin")
    answer_rightly(page, study)
    answer_rightly(page, study)
    expect(page.locator("#message-title")).to_have_text("Take a short break")
    page.click("#continue")
    answer_rightly(page, study)
    answer_rightly(page, study)
    expect(page.locator("#code")).to_be_visible()

    assert run("study", "export", plan.folder, "-o", tmp_path / "trials.csv").status == 0
    trials = howhard.study.export(plan.folder)
    assert trials["correct"].to_list() == [1, 1, None, 1, 1, 1, 1]
    assert trials.select("display_width", "display_height", "input_device").row(1) == (500, 375, "keyboard")
    assert trials["frame_ms"][1] > 0
    for source, name in ((plan.folder, "a.csv"), (tmp_path / "trials.csv", "b.csv")):
        assert run("study", "score", source, "-o", tmp_path / name).status == 0
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert sorted(howhard.read_scores(tmp_path / "a.csv").frame["n_answers"]) == [0, 1, 1, 1, 1, 1]

    desk = visit(serving.researcher_url)
    expect(desk.locator("#people")).to_contain_text(f"<i>abc</i>{page.inner_text('#code')}finished")
    desk.on("dialog", lambda dialog: dialog.accept())
    desk.click("text=Delete")
    expect(desk.locator("#people tr")).to_have_count(0)


def test_held_keys_hidden_tabs_and_lost_replies(make_study, served, visit):
    plan = make_study(5, fixation_ms=100)
    page = visit(served(plan).participant_url)
    begin(page)
    wait_for(page, "question")
    page.keyboard.down("f")
    page.keyboard.press("Space")
    expect(page.locator("#feedback")).to_contain_text("Wait for the picture")
    page.keyboard.up("f")

    see_picture(page)
    # A headless tab is never really hidden, so this sends the event that hiding it would.
    page.evaluate("() => document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#feedback")).to_contain_text("left the page")

    page.route("**/answer", lambda route: (route.fetch(), route.abort()), times=1)
    see_picture(page)
    page.keyboard.press("j")
    expect(page.locator("#progress")).to_have_js_property("value", 3)
    assert howhard.study.export(plan.folder)["interruption"].to_list() == ["held_key", "hidden", None]


def test_touch_on_a_phone_and_a_preview_that_stores_nothing(make_study, served, opened, visit):
    plan = make_study(5, practice=1, fixation_ms=100)
    serving = served(plan)
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    for url, ending in ((serving.preview_url, "End of the preview"), (serving.participant_url, "the practice")):
        assert not opened(plan).db.execute("SELECT * FROM participants").fetchall()
        page = visit(url, **phone)
        begin(page)
        see_picture(page)
        page.tap("[data-key=f]")
        expect(page.locator("#message-title")).to_contain_text(ending)
    trial = howhard.study.export(plan.folder).select("input_device", "display_width", "response")
    assert trial.rows() == [("touch", 336, 1)]
