// The run of trials: question, ready, picture, and the feedback and pauses between them.

import { byId, sleep } from "./api.js";
import { ask, pressed, show, words } from "./screens.js";
import { present, setPhase } from "./timing.js";

function longerSide(study) {
  return Math.min(study.display_size, byId("stage").clientWidth, byId("stage").clientHeight);
}

/** Size the hidden picture for the window as it is now. Null if the window is too small. */
function fitPicture(study) {
  const [canvas, side] = [byId("picture"), longerSide(study)];
  if (side < Math.min(study.min_display_size, study.display_size)) return null;
  const scale = side / Math.max(canvas.width, canvas.height);
  const [width, height] = [canvas.width, canvas.height].map((length) => Math.max(1, Math.round(length * scale)));
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  return { display_width: width, display_height: height, pixel_ratio: devicePixelRatio };
}

/** False if the picture is missing or damaged, and the person chose to skip it. */
async function loadPicture(enrolment, position) {
  do {
    show("trial");
    try {
      const bitmap = await createImageBitmap(await enrolment.picture(position));
      const canvas = Object.assign(byId("picture"), { width: bitmap.width, height: bitmap.height });
      canvas.getContext("2d").drawImage(bitmap, 0, 0);
      bitmap.close();
      return true;
    } catch (error) {
      if (error.status && error.status !== 404) throw error;
    }
  } while ((await ask("no_picture", ["retry", "skip"])) === "retry");
  return false;
}

function remark(text, isGood = false) {
  byId("feedback").textContent = text;
  byId("feedback").classList.toggle("good", isGood);
}

async function showQuestionUntil(work) {
  byId("ready").disabled = true;
  setPhase("question");
  const result = await work;
  byId("ready").disabled = false;
  return result;
}

async function runTrial(study, enrolment, { trial, total, yes_key }) {
  byId("stage-name").textContent = trial.practice ? words.practice : "";
  Object.assign(byId("progress"), { max: total, value: trial.position });
  byId("question").textContent = trial.question;
  if (!(await showQuestionUntil(loadPicture(enrolment, trial.position)))) {
    await enrolment.start(trial.position);
    return { interruption: "no_picture" };
  }
  // Asked for once, so that a second try does not wait for a slow connection again.
  let permission;
  for (;;) {
    await pressed(["ready"], { orSpace: true });
    const display = fitPicture(study);
    remark(display ? "" : words.too_small);
    if (!display) continue;
    permission ??= enrolment.start(trial.position);
    // A phone's address bar comes and goes, which matters only if the picture no longer fits as it did.
    const layout = () => `${innerWidth} ${longerSide(study)}`;
    const outcome = await present(study.fixation_ms, permission, layout);
    if (outcome) {
      await permission;
      const { key, ...measured } = outcome;
      return { ...measured, ...display, response: key && key === yes_key };
    }
    remark(words.begin_again);
    await showQuestionUntil(permission);
  }
}

async function giveFeedback(wasRight) {
  remark(wasRight ? words.right : words.wrong, wasRight);
  setPhase("feedback");
  await sleep(wasRight ? 600 : 1500);
  remark("");
}

export async function runTrials(study, enrolment, state) {
  byId("trial").style.setProperty("--width", `${Math.max(560, study.display_size + 24)}px`);
  while (state.trial) {
    const { position, pause } = state.trial;
    if (pause) await ask(pause, ["continue"], { done: position, total: state.total });
    const answer = await runTrial(study, enrolment, state);
    state = await enrolment.answer(position, answer);
    remark(answer.interruption === "no_picture" ? "" : (words[answer.interruption] ?? ""));
    if (typeof state.feedback === "boolean") await giveFeedback(state.feedback);
  }
  return state;
}
