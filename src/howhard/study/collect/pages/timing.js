// One timed showing: fixation, picture, and the input that ends it. All times are on the browser's clock.

import { byId, sleep } from "./api.js";
import { isShortcut } from "./screens.js";

const KEYS = ["f", "j"];
// After a longer cross than this, nobody is still ready for the picture.
const LONGEST_EXTRA_CROSS_MS = 2000;
// A reload also hides the page. It ends this wait with it, and the server then records what really happened.
const UNLOADING_MS = 250;
const LONGEST_INPUT_LAG_MS = 5000;
const held = new Set();

/** The letter typed or, on a keyboard with another alphabet, the letter that is in that place on QWERTY. */
function letter({ key, code = "" }) {
  return (/^[a-z]$/i.test(key) ? key : code.replace("Key", "")).toLowerCase();
}

/** iOS can stamp a key with 0, or on another clock. It then counts from when it reached the page. */
function timeOf({ timeStamp }) {
  const now = performance.now();
  return timeStamp > 0 && timeStamp <= now && now - timeStamp < LONGEST_INPUT_LAG_MS ? timeStamp : now;
}

addEventListener("keydown", (event) => isShortcut(event) || held.add(letter(event)), true);
addEventListener("keyup", (event) => held.delete(letter(event)), true);
addEventListener("blur", () => held.clear());

export function setPhase(phase) {
  byId("trial").dataset.phase = phase;
}

/**
 * Show the cross until `fixationMs` has passed and `permission` has resolved, then the picture.
 * Resolves with the key and its time, or an interruption, or null if the trial can begin again unharmed.
 * A change in what `layout` returns is an interruption.
 */
export function present(fixationMs, permission, layout) {
  return new Promise((resolve, reject) => {
    const listening = new AbortController();
    const on = (target, type, handler) => target.addEventListener(type, handler, { signal: listening.signal });
    const frames = [];
    const firstLayout = layout();
    let permitted = false;
    let shown = false;
    let onset = null;

    function end(outcome, after = Promise.resolve()) {
      listening.abort();
      setPhase("blank");
      after.then(() => resolve(outcome && { ...outcome, frame_ms: medianGap(frames) }));
    }

    const interrupt = (interruption, after) => end(shown ? { interruption } : null, after);

    function respond(key, event, device) {
      const time = timeOf(event);
      if (onset === null || time <= onset || event.repeat) end({ interruption: "held_key" });
      else end({ key, rt_ms: time - onset, input_device: device });
    }

    function onFrame(time) {
      if (listening.signal.aborted) return;
      if (shown) {
        // What one frame's callback draws reaches the screen as the next frame begins.
        onset = time;
        if (KEYS.some((key) => held.has(key))) end({ interruption: "held_key" });
        return;
      }
      frames.push(time);
      const overdue = time - frames[0] - fixationMs;
      if (overdue > LONGEST_EXTRA_CROSS_MS) return end(null);
      if (permitted && overdue >= 0) {
        setPhase("picture");
        shown = true;
      }
      requestAnimationFrame(onFrame);
    }

    on(window, "keydown", (event) => {
      if (KEYS.includes(letter(event)) && !isShortcut(event)) respond(letter(event), event, "keyboard");
    });
    for (const button of document.querySelectorAll("[data-key]")) {
      on(button, "pointerdown", (event) => {
        if (event.button === 0) respond(button.dataset.key, event, event.pointerType || "mouse");
      });
    }
    on(window, "resize", () => layout() === firstLayout || interrupt("resized"));
    on(window, "blur", () => interrupt("hidden", sleep(UNLOADING_MS)));
    on(document, "visibilitychange", () => interrupt("hidden", sleep(UNLOADING_MS)));
    permission.then(
      () => (permitted = true),
      (error) => {
        listening.abort();
        reject(error);
      },
    );
    setPhase("fixation");
    requestAnimationFrame(onFrame);
  });
}

function medianGap(times) {
  const gaps = times.slice(1).map((time, at) => time - times[at]);
  return Math.round(gaps.sort((a, b) => a - b)[gaps.length >> 1] * 100) / 100 || null;
}
