// One timed showing: fixation, picture, and the input that ends it. All times are on the browser's clock.

import { byId } from "./api.js";

const KEYS = ["f", "j"];
const held = new Set();

/** The letter typed or, on a keyboard with another alphabet, the letter that is in that place on QWERTY. */
function letter(event) {
  return (/^[a-z]$/i.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase();
}

addEventListener("keydown", (event) => held.add(letter(event)), true);
addEventListener("keyup", (event) => held.delete(letter(event)), true);
addEventListener("blur", () => held.clear());

export function setPhase(phase) {
  byId("trial").dataset.phase = phase;
}

/**
 * Show the cross until `fixationMs` has passed and `permission` has resolved, then the picture.
 * Resolves with the key and its time, or an interruption, or null if the picture was never shown.
 */
export function present(fixationMs, permission) {
  return new Promise((resolve, reject) => {
    const listening = new AbortController();
    const on = (target, type, handler) => target.addEventListener(type, handler, { signal: listening.signal });
    const frames = [];
    let permitted = false;
    let shown = false;
    let onset = null;

    function end(outcome) {
      listening.abort();
      setPhase("blank");
      resolve(shown ? { ...outcome, frame_ms: medianGap(frames) } : null);
    }

    function respond(key, event, device) {
      if (!shown) return;
      const early = onset === null || event.timeStamp <= onset;
      if (early || event.repeat) end({ interruption: "held_key" });
      else end({ key, rt_ms: event.timeStamp - onset, input_device: device });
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
      if (permitted && time - frames[0] >= fixationMs) {
        setPhase("picture");
        shown = true;
      }
      requestAnimationFrame(onFrame);
    }

    on(window, "keydown", (event) => {
      if (KEYS.includes(letter(event))) respond(letter(event), event, "keyboard");
    });
    for (const button of document.querySelectorAll("[data-key]")) {
      on(button, "pointerdown", (event) => respond(button.dataset.key, event, event.pointerType || "mouse"));
    }
    on(window, "blur", () => end({ interruption: "hidden" }));
    on(document, "visibilitychange", () => end({ interruption: "hidden" }));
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
