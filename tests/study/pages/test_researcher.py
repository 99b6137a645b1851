"""The researcher's page in real Chromium."""

import polars as pl
from playwright.sync_api import expect

from tests.study.taking_part import take_part


def test_a_refresh_keeps_the_selection_and_the_focus(make_study, served, opened, visit):
    study = opened(plan := make_study(5))
    take_part(study, "first", trials=1)
    page = visit(served(plan).researcher_url, lambda page: page.clock.install())
    page.focus("#p0001 button")
    page.evaluate("() => getSelection().selectAllChildren(document.querySelector('#p0001 .copy'))")
    take_part(study, "first")
    take_part(study, "second")
    page.clock.fast_forward(10_000)
    expect(page.locator("#finished")).to_have_text("2")
    expect(page.locator("#p0001 button")).to_be_focused()
    assert page.evaluate("() => getSelection().toString()") == "first"


def test_the_payment_list_is_downloaded_and_only_the_inaccurate_are_marked(make_study, served, opened, visit):
    study = opened(plan := make_study(12, checks=2))
    take_part(study, "@careful", trials=0)
    [[check]] = study.db.execute("SELECT min(position) FROM trial_details WHERE role = 'check'")
    code = take_part(study, "@careful", wrong={check}).code
    take_part(study, "careless", wrong=range(6))
    page = visit(served(plan).researcher_url)
    expect(page.locator("#p0002 .poor")).to_have_count(2)
    expect(page.locator("#p0001 .poor")).to_have_count(0)
    expect(page.locator("#wanted")).to_have_text("5")
    with page.expect_download() as download:
        page.click("#payments")
    rows = pl.read_csv(download.value.path())
    assert rows.select("link_id", "code", "status").row(0) == ("'@careful", code, "finished")
