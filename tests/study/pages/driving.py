"""Steps on the participant's page. Each waits for a condition, so a slow machine only makes it take longer."""

from playwright.sync_api import expect

PATIENCE_MS = 120_000

WATCHING = """
  // While `frozen`, no frame arrives, so the cross stays up for as long as a test needs.
  const nextFrame = requestAnimationFrame.bind(window);
  const unlessFrozen = (then) => nextFrame((time) => (window.frozen ? unlessFrozen(then) : then(time)));
  window.requestAnimationFrame = unlessFrozen;
  window.phases = [];
  new MutationObserver(([{ target }]) => phases.push(target.dataset.phase))
    .observe(document, { subtree: true, attributeFilter: ["data-phase"] });
"""
_READY = "#trial[data-phase=question]:not([hidden]) #ready:enabled"
_PICTURE = "#trial[data-phase=picture]"


def phone(width, height):
    return {"viewport": {"width": width, "height": height}, "has_touch": True, "is_mobile": True}


def begin(page):
    page.click("#agree")
    page.click("#begin")


def wait_until_ready(page):
    page.wait_for_selector(_READY, state="attached")


def press(page, key):
    """`page` may be a frame."""
    getattr(page, "page", page).keyboard.press(key)


def see_cross(page):
    wait_until_ready(page)
    page.evaluate("() => { window.frozen = true }")
    press(page, "Space")
    expect(page.locator("#cross")).to_be_visible()


def thaw(page):
    page.evaluate("() => { window.frozen = false }")


def see_picture(page):
    """A cross that lasts too long goes back to its question, and this then tries again."""
    while not page.locator(_PICTURE).count():
        wait_until_ready(page)
        press(page, "Space")
        page.wait_for_selector(f"{_PICTURE}, {_READY}", state="attached")
    # The clock starts one frame after the picture is drawn. Unlike `evaluate`, this wait has a time limit.
    page.wait_for_function("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def answer_rightly(page, study, times=1):
    for _ in range(times):
        see_picture(page)
        [[present, yes_key]] = study.db.execute(
            "SELECT present, yes_key FROM trial_details JOIN participants ON id = participant WHERE state = 'started'"
        )
        press(page, yes_key if present else "fj".replace(yes_key, ""))


def expect_position(page, position):
    expect(page.locator("#progress")).to_have_js_property("value", position)
    wait_until_ready(page)


def expect_title(page, title):
    expect(page.locator("#message:not([hidden]) #message-title")).to_have_text(title)
