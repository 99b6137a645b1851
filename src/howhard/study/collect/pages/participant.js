// The participant's way through: consent, instructions, practice, trials and the completion code.

import { Refusal, banner, byId, request, sleep } from "./api.js";
import { Enrolment, Preview } from "./enrolment.js";
import { present, setPhase } from "./timing.js";

const ID_PARAMETERS = ["participant", "PROLIFIC_PID", "workerId"];
const REDIRECT_AFTER_MS = 3000;
const SPOILED = {
  held_key: "That one did not count. Wait for the picture before you press.",
  hidden: "That one did not count, as you left the page.",
};

const link = new URLSearchParams(location.search);
const isPreview = link.has("preview") || link.get("assignmentId") === "ASSIGNMENT_ID_NOT_AVAILABLE";

function show(name) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== name;
  scrollTo(0, 0);
}

/** Resolves with the id of the button pressed. With `orSpace`, the space bar presses the first. */
function pressed(ids, { orSpace = false } = {}) {
  return new Promise((resolve) => {
    const listening = new AbortController();
    const { signal } = listening;
    function choose(id) {
      listening.abort();
      byId(id).blur();
      resolve(id);
    }
    function onKey(event) {
      if (event.key !== " ") return;
      event.preventDefault();
      if (!event.repeat) choose(ids[0]);
    }
    for (const id of ids) byId(id).addEventListener("click", () => choose(id), { signal });
    if (orSpace) addEventListener("keydown", onKey, { signal });
  });
}

function tell(title, text) {
  byId("message-title").textContent = title;
  byId("message-text").textContent = text;
  byId("continue").hidden = true;
  show("message");
}

function pause(title, text) {
  tell(title, text);
  byId("continue").hidden = false;
  return pressed(["continue"], { orSpace: true });
}

async function consents(study) {
  byId("duration").textContent = isPreview ? "Preview: nothing is stored" : `About ${study.minutes} minutes`;
  byId("title").textContent = study.title;
  byId("consent-text").textContent = study.consent;
  show("consent");
  return (await pressed(["agree", "decline"])) === "agree";
}

function instruct(study, yesKey) {
  for (const label of document.querySelectorAll("[data-meaning]")) {
    label.textContent = label.dataset.meaning === yesKey ? "Yes" : "No";
  }
  byId("instructions-text").textContent = study.instructions;
  show("instructions");
  return pressed(["begin"], { orSpace: true });
}

/** Size the hidden picture for the window as it is now. Null if the window is too small. */
function fitPicture(study) {
  const [canvas, stage] = [byId("picture"), byId("stage")];
  const side = Math.min(study.display_size, stage.clientWidth, stage.clientHeight);
  if (side < Math.min(study.min_display_size, study.display_size)) return null;
  const scale = side / Math.max(canvas.width, canvas.height);
  const [width, height] = [canvas.width, canvas.height].map((length) => Math.max(1, Math.round(length * scale)));
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  return { display_width: width, display_height: height, pixel_ratio: devicePixelRatio };
}

async function loadPicture(enrolment, position) {
  const bitmap = await createImageBitmap(await enrolment.picture(position));
  const canvas = Object.assign(byId("picture"), { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}

function remark(text, isGood = false) {
  byId("feedback").textContent = text;
  byId("feedback").classList.toggle("good", isGood);
}

async function runTrial(study, enrolment, { trial, total, yes_key }) {
  byId("stage-name").textContent = trial.practice ? "Practice" : "";
  Object.assign(byId("progress"), { max: total, value: trial.position });
  byId("question").textContent = trial.question;
  byId("ready").disabled = true;
  setPhase("question");
  show("trial");
  await loadPicture(enrolment, trial.position);
  byId("ready").disabled = false;
  for (;;) {
    setPhase("question");
    await pressed(["ready"], { orSpace: true });
    const display = fitPicture(study);
    remark(display ? "" : "This window is too small. Enlarge it, or turn your phone upright.");
    const outcome = display && (await present(study.fixation_ms, enrolment.start(trial.position)));
    if (outcome) {
      const { key, ...measured } = outcome;
      return { ...measured, ...display, response: key && key === yes_key };
    }
  }
}

async function runTrials(study, enrolment, state) {
  while (state.trial) {
    if (state.trial.pause === "break") {
      await pause("Take a short break", `You have done ${state.trial.position} of ${state.total}.`);
    } else if (state.trial.pause) {
      await pause("That was the practice", "From now on, you are not told whether you were right.");
    }
    const answer = await runTrial(study, enrolment, state);
    state = await enrolment.answer(state.trial.position, answer);
    remark(SPOILED[answer.interruption] ?? "");
    if (typeof state.feedback === "boolean") await giveFeedback(state.feedback);
  }
  return state;
}

async function giveFeedback(wasRight) {
  remark(wasRight ? "Correct" : "That was not the right answer", wasRight);
  setPhase("feedback");
  await sleep(wasRight ? 600 : 1500);
  remark("");
}

function finish({ code, redirect }) {
  if (isPreview) return tell("End of the preview", "Nothing was stored.");
  tell("Thank you", "Your answers are saved. This is your completion code:");
  Object.assign(byId("code"), { textContent: code, hidden: false });
  if (redirect) {
    Object.assign(byId("return"), { href: redirect, hidden: false });
    setTimeout(() => location.assign(redirect), REDIRECT_AFTER_MS);
  }
}

async function main() {
  const study = await request("GET", "study");
  document.title = study.title;
  byId("trial").style.setProperty("--width", `${Math.max(560, study.display_size)}px`);
  const participant = ID_PARAMETERS.map((name) => link.get(name)).find(Boolean) ?? null;
  const enrolment = isPreview ? new Preview() : new Enrolment(study.id, participant);
  let state = await enrolment.resume();
  if (!state && !(await consents(study))) return tell("Thank you anyway", "Nothing was stored.");
  state ??= await enrolment.join();
  if (state.trial || isPreview) await instruct(study, state.yes_key);
  finish(await runTrials(study, enrolment, state));
}

main().catch((error) => {
  banner("");
  if (error.status === 409) tell("This study is open in another tab", "Carry on there, or reload this page.");
  else if (error instanceof Refusal) tell("Sorry", error.message);
  else tell("Something went wrong", `Your answers so far are saved. Reload the page to carry on.\n\n${error}`);
});
