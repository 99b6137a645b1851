"""Trials in real Chromium: what counts as an answer, and what spoils one."""

from playwright.sync_api import expect

import howhard
from tests.study.pages.driving import (
    answer_rightly,
    begin,
    expect_position,
    expect_title,
    phone,
    see_cross,
    see_picture,
    thaw,
    wait_until_ready,
)


def interruptions(plan):
    return howhard.study.export(plan.folder)["interruption"].to_list()


def test_from_consent_through_a_reload_to_a_score_table(make_study, served, opened, visit, run, tmp_path):
    plan = make_study(7, practice=1, checks=1, fixation_ms=100, break_every=4, consent="<b>Yours</b>")
    serving, study = served(plan), opened(plan)
    page = visit(f"{serving.participant_url}?PROLIFIC_PID=<i>abc</i>")
    expect(page.locator("#consent-text")).to_have_text("<b>Yours</b>")
    begin(page)
    answer_rightly(page, study)
    expect_title(page, "That was the practice")
    page.click("#continue")
    answer_rightly(page, study)
    see_picture(page)
    page.reload()
    page.click("#begin")
    answer_rightly(page, study)
    answer_rightly(page, study)
    expect_title(page, "Take a short break")
    page.click("#continue")
    answer_rightly(page, study)
    answer_rightly(page, study)
    expect(page.locator("#code")).to_be_visible()

    assert run("study", "export", plan.folder, "-o", tmp_path / "trials.csv").status == 0
    trials = howhard.study.export(plan.folder)
    assert trials["correct"].to_list() == [1, 1, None, 1, 1, 1, 1]
    assert trials.select("display_width", "display_height", "input_device").row(1) == (500, 375, "keyboard")
    assert trials["interruption"][2] == "reloaded"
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
    wait_until_ready(page)
    page.keyboard.down("f")
    while "Wait for the picture" not in page.text_content("#feedback"):
        page.keyboard.press("Space")
        wait_until_ready(page)
    page.keyboard.up("f")

    see_picture(page)
    # A headless tab is never really hidden, so this sends the event that hiding it would.
    page.evaluate("() => document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#feedback")).to_contain_text("left the page")

    page.route("**/answer", lambda route: (route.fetch(), route.abort()), times=1)
    see_picture(page)
    page.keyboard.press("j")
    expect(page.locator("#progress")).to_have_js_property("value", 3)
    assert interruptions(plan) == ["held_key", "hidden", None]


def test_touch_on_a_phone_and_a_preview_that_stores_nothing(make_study, served, opened, visit):
    plan = make_study(5, practice=1, fixation_ms=100)
    serving = served(plan)
    for url, ending in ((serving.preview_url, "End of the preview"), (serving.participant_url, "the practice")):
        assert not opened(plan).db.execute("SELECT * FROM participants").fetchall()
        page = visit(url, **phone(360, 640))
        begin(page)
        see_picture(page)
        page.tap("[data-key=f]")
        expect(page.locator("#message-title")).to_contain_text(ending)
    trial = howhard.study.export(plan.folder).select("input_device", "display_width", "response")
    assert trial.rows() == [("touch", 336, 1)]


def test_a_shortcut_is_no_answer_and_an_early_key_spoils_the_trial(make_study, served, visit):
    plan = make_study(4, fixation_ms=100)
    page = visit(served(plan).participant_url)
    begin(page)
    see_picture(page)
    for shortcut in ("Control+f", "Meta+f", "Alt+j"):
        page.keyboard.press(shortcut)
    assert page.evaluate("() => phases.at(-1)") == "picture"
    page.keyboard.press("Shift+J")
    expect_position(page, 1)

    see_cross(page)
    page.keyboard.press("f")
    thaw(page)
    expect(page.locator("#feedback")).to_contain_text("Wait for the picture")
    assert interruptions(plan) == [None, "held_key"]
    assert howhard.study.export(plan.folder)["response"][0] == 0


def test_a_key_stamped_zero_is_timed_from_its_arrival(make_study, served, visit):
    plan = make_study(4, fixation_ms=100)
    stamp = "Object.defineProperty(KeyboardEvent.prototype, 'timeStamp', { get: () => 0 })"
    page = visit(served(plan).participant_url, lambda page: page.add_init_script(stamp))
    begin(page)
    wait_until_ready(page)
    before = page.evaluate("() => performance.now()")
    see_picture(page)
    page.keyboard.press("f")
    expect_position(page, 1)
    assert 0 < howhard.study.export(plan.folder)["rt_s"][0] * 1000 < page.evaluate("() => performance.now()") - before


_LAYOUT = """() => {
  const box = (selector) => document.querySelector(selector).getBoundingClientRect();
  const [stage, ready, left, right] = ["#stage", "#ready", "[data-key=f]", "[data-key=j]"].map(box);
  const inView = (it) => it.left >= 0 && it.top >= 0 && it.right <= innerWidth && it.bottom <= innerHeight;
  return {
    side: Math.min(stage.width, stage.height),
    inView: [stage, ready, left, right].every(inView) && ready.bottom <= stage.bottom + 1,
    buttons: left.right <= stage.left && stage.right <= right.left ? "beside" : stage.bottom <= left.top && "under",
  };
}"""


def test_every_phone_shows_the_picture_its_buttons_and_ready_under_a_long_question(make_study, served, visit, chromium):
    plan = make_study(4, fixation_ms=100, question="Is there {a} {target}, " + "or anything very like one, " * 30)
    page = visit(served(plan).participant_url, **phone(750, 342))
    begin(page)
    wait_until_ready(page)
    assert page.evaluate(_LAYOUT) == {"side": 330, "inView": True, "buttons": "beside"}
    see_picture(page)
    page.tap("[data-key=j]")
    expect_position(page, 1)
    assert howhard.study.export(plan.folder).frame.select("display_width", "input_device").row(0) == (330, "touch")

    sizes = {tuple(device["viewport"].values()) for device in chromium.devices.values() if device["is_mobile"]}
    assert len(sizes) > 50
    for width, height in sorted(sizes):
        page.set_viewport_size({"width": width, "height": height})
        page.wait_for_function("(width) => innerWidth === width", arg=width)
        layout = page.evaluate(_LAYOUT)
        assert (layout["side"] >= 240, layout["inView"], bool(layout["buttons"])) == (True,) * 3, (width, height)


def test_turning_the_phone_restarts_a_cross_and_spoils_a_picture(make_study, served, visit):
    plan = make_study(4, fixation_ms=100)
    page = visit(served(plan).participant_url, **phone(390, 664))
    begin(page)
    see_cross(page)
    page.set_viewport_size({"width": 750, "height": 342})
    expect(page.locator("#feedback")).to_contain_text("start it again")
    thaw(page)
    assert "picture" not in page.evaluate("() => phases")
    see_picture(page)
    assert page.locator("#picture").bounding_box()["width"] == 330
    page.set_viewport_size({"width": 390, "height": 664})
    expect(page.locator("#feedback")).to_contain_text("the screen turned")
    assert interruptions(plan) == ["resized"]


def test_losing_the_network_at_ready_goes_back_to_the_question(make_study, served, opened, visit):
    plan = make_study(4, fixation_ms=100)
    page = visit(served(plan).participant_url)
    begin(page)
    wait_until_ready(page)
    page.context.set_offline(True)
    page.keyboard.press("Space")
    expect(page.locator("#feedback")).to_contain_text("start it again")
    expect(page.locator("#banner")).to_contain_text("connection is lost")
    expect(page.locator("#ready")).to_be_disabled()
    page.context.set_offline(False)
    wait_until_ready(page)
    assert "picture" not in page.evaluate("() => phases")
    answer_rightly(page, opened(plan))
    expect_position(page, 1)
    assert howhard.study.export(plan.folder)["correct"].to_list() == [1]


def test_a_missing_picture_is_called_that_and_can_be_skipped(make_study, served, visit):
    plan = make_study(4, fixation_ms=100)
    (pictures := plan.folder / "images").rename(away := plan.folder / "away")
    serving = served(plan)
    assert "missing from the study" in serving.notes[0]
    page = visit(serving.participant_url)
    begin(page)
    expect_title(page, "This picture is missing")
    expect(page.locator("#banner")).to_be_hidden()
    page.click("#skip")
    expect(page.locator("#progress")).to_have_js_property("value", 1)
    expect_title(page, "This picture is missing")
    away.rename(pictures)
    page.click("#retry")
    see_picture(page)
    assert interruptions(plan) == ["no_picture"]


def test_a_proxys_429_is_waited_out(make_study, served, opened, visit):
    plan = make_study(4, fixation_ms=100)
    page = visit(served(plan).participant_url)
    begin(page)
    refusal = {"status": 429, "content_type": "text/html", "body": "<h1>Too Many Requests</h1>"}
    limits = ["on"]
    page.route("**/answer", lambda route: route.fulfill(**refusal) if limits else route.continue_())
    answer_rightly(page, opened(plan))
    expect(page.locator("#banner")).to_contain_text("server is busy")
    limits.clear()
    expect_position(page, 1)
    expect(page.locator("#banner")).to_be_hidden()
    assert howhard.study.export(plan.folder)["correct"].to_list() == [1]
