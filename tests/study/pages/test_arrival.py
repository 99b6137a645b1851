"""Coming from a recruiting site, coming back in another browser, and being sent back."""

import re
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

import howhard
from howhard.study.collect import web
from howhard.study.texts import ENGLISH
from tests.study.pages.driving import answer_rightly, begin, expect_position, expect_title, wait_until_ready
from tests.study.taking_part import take_part


def test_prolifics_own_link_carries_on_in_another_browser(make_study, served, opened, visit, recruiter):
    plan = make_study(3, fixation_ms=100, completion_code="DONE42", completion_url=recruiter.url + "/done?cc={code}")
    url, study = f"{served(plan).participant_url}?PROLIFIC_PID=X", opened(plan)
    first = visit(link := f"{url}&STUDY_ID=1&SESSION_ID=5f3a9c0e7b1d2e4f6a8b0c1d")
    begin(first)
    answer_rightly(first, study)
    expect_position(first, 1)

    second = visit(link)
    second.click("#begin")
    expect_position(second, 1)
    first.keyboard.press("Space")
    expect_title(first, "This page is out of date")
    answer_rightly(second, study, times=2)
    second.wait_for_url(f"{recruiter.url}/done?cc=DONE42")

    guesser = visit(f"{url}&SESSION_ID=5f3a9c0e7b1d2e4f6a8b0c1e")
    expect(guesser.locator("#elsewhere")).to_be_visible()
    assert "DONE42" not in guesser.content()


def test_a_link_with_only_an_id_carries_on_with_the_resume_code(make_study, served, opened, visit):
    plan = make_study(3, fixation_ms=100)
    link, study = f"{served(plan).participant_url}?PROLIFIC_PID=X", opened(plan)
    first = visit(link)
    first.click("#agree")
    expect(first.locator("#resume-code")).to_be_visible()
    resume_code, address = first.inner_text("#resume-code"), first.url
    first.close()

    second = visit(link)
    second.fill("#typed-code", "0000-0000-0000")
    second.keyboard.press("Enter")
    expect(second.locator("#wrong-code")).to_be_visible()
    second.fill("#typed-code", resume_code.lower())
    second.click("#claim")
    second.click("#begin")
    answer_rightly(second, study, times=3)
    expect_title(second, "Thank you")
    expect(visit(address).locator("#code")).to_have_text(second.inner_text("#code"))
    assert howhard.study.export(plan.folder).people == 1


def test_a_full_study_says_so_at_once_and_a_replacement_is_not_turned_away(
    make_study, served, opened, visit, recruiter
):
    plan = make_study(3, answers=2, fixation_ms=100, full_code="FULL7")
    url, study = served(plan).participant_url, opened(plan)
    take_part(study, "stayed")
    take_part(study, "returned", trials=1)
    replacement = visit(f"{url}?PROLIFIC_PID=replacement")
    begin(replacement)
    answer_rightly(replacement, study, times=3)
    expect_title(replacement, "Thank you")

    late = visit(f"{url}?PROLIFIC_PID=late")
    expect_title(late, "This study is full")
    expect(late.locator("#code")).to_have_text("FULL7")
    expect(late.locator("#return")).to_have_attribute("href", re.compile(r"https://app\.prolific\.com/"))
    recruiter.html = f'<a href="{url}?participant=late">Take part</a>'
    late.goto(recruiter.url)
    late.click("text=Take part")
    expect(late.locator("#return")).to_have_attribute("href", f"{recruiter.url}/")
    assert howhard.study.payments(plan.folder).people == 3


def test_declining_leads_back_and_stores_nothing(make_study, served, visit, recruiter):
    plain = make_study(3, completion_code="PAY", completion_url=f"{recruiter.url}/pay")
    page = visit(f"{served(plain).participant_url}?PROLIFIC_PID=X")
    page.click("#decline")
    expect(page.locator("#message-text")).to_contain_text("return your submission")
    expect(page.locator("#return")).to_be_visible()
    assert not re.search("PAY|/pay", page.content())

    coded = make_study(3, name="coded", decline_code="NO1", decline_url=recruiter.url + "/?cc={code}&id={participant}")
    page.goto(f"{served(coded).participant_url}?PROLIFIC_PID=X")
    page.click("#decline")
    page.wait_for_url(f"{recruiter.url}/?cc=NO1&id=X")
    assert howhard.study.payments(plain.folder).people == howhard.study.payments(coded.folder).people == 0


def test_an_unfilled_link_is_not_an_id(make_study, served, visit):
    page = visit(served(make_study(3)).participant_url + "?PROLIFIC_PID={{%PROLIFIC_PID%}}")
    expect_title(page, "This link is not complete")


@pytest.mark.parametrize(
    "blocking",
    [
        """for (const name of ["localStorage", "sessionStorage"])
             Object.defineProperty(window, name, { get() { throw new DOMException("", "SecurityError") } })""",
        'Storage.prototype.setItem = () => { throw new DOMException("", "QuotaExceededError") }',
    ],
    ids=["blocked", "full"],
)
def test_a_browser_without_storage_takes_part_and_survives_a_reload(make_study, served, opened, visit, blocking):
    plan = make_study(3, fixation_ms=100)
    page = visit(served(plan).participant_url, lambda page: page.add_init_script(blocking))
    begin(page)
    answer_rightly(page, opened(plan))
    expect_position(page, 1)
    page.reload()
    page.click("#begin")
    expect_position(page, 1)


def test_an_mturk_external_question_is_previewed_and_handed_in(make_study, served, opened, visit, recruiter):
    plan = make_study(3, fixation_ms=100)
    url, study = served(plan).participant_url, opened(plan)

    def hit(query):
        recruiter.html = f'<iframe src="{url}?hitId=H1&{query}" width="760" height="660"></iframe>'
        frame = visit(recruiter.url).frames[1]
        begin(frame)
        return frame

    preview = hit("assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE")
    expect(preview.locator("#message-text")).to_contain_text("Accept the HIT")
    frame = hit(f"assignmentId=A1&workerId=W1&turkSubmitTo={recruiter.url}/")
    answer_rightly(frame, study, times=3)
    expect(frame.locator("body")).to_have_text("Received")
    [(worker, code)] = howhard.study.payments(plan.folder).frame.select("link_id", "code").rows()
    path, form = recruiter.posts.get_nowait()
    assert (worker, path, dict(parse_qsl(form))) == (
        "W1",
        "/mturk/externalSubmit",
        {"assignmentId": "A1", "code": code},
    )


def test_a_translated_study_shows_no_english(make_study, served, opened, visit):
    def translated(text):
        return " ".join(['نص <"&>', *re.findall(r"\{(?!a\})\w+\}", text)])

    texts = {name: translated(text) for name, text in ENGLISH.items()} | {"language": "ar", "direction": "rtl"}
    plan = make_study(4, practice=1, fixation_ms=100, texts=texts, class_names={"cat": "قطة", "owl": "بومة"})
    page, study = visit(served(plan).participant_url), opened(plan)
    begin(page)
    answer_rightly(page, study)
    page.click("#continue")
    wait_until_ready(page)
    assert page.inner_text("#question") in ('نص <"&> قطة', 'نص <"&> بومة')
    assert page.locator("[data-key=f]").bounding_box()["x"] < page.locator("[data-key=j]").bounding_box()["x"]
    # Hidden screens are in the page too.
    everything = """() => [document.title, ...document.querySelectorAll("section > :not(noscript)")]
        .map((it) => it.textContent ?? it).join()"""
    assert not re.search("[A-Za-z]", page.evaluate(everything))
    assert (page.get_attribute("html", "lang"), page.get_attribute("html", "dir")) == ("ar", "rtl")


def test_the_participants_page_has_no_words_of_its_own():
    pages = Path(web.__file__).with_name("pages")
    markup = re.sub(r"<!--.*?-->|\{\{\w+\}\}", "", (pages / "participant.html").read_text(encoding="utf-8"))
    assert re.sub(r"<[^>]*>", "", markup).split() == []
    assert re.findall(r'(?:label|placeholder|title|alt)="([^"]+)"', markup) == []
    scripts = "".join(file.read_text(encoding="utf-8") for file in pages.glob("*.js"))
    named = re.findall(r'words\.(\w+)|\b(?:tell|sendBack)\("(\w+)"', scripts)
    assert {word or screen for word, screen in named} <= set(ENGLISH)
