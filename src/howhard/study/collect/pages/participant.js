// The participant's way through: consent, instructions, trials and the way out.

import { banner, byId, request } from "./api.js";
import { Enrolment, Preview } from "./enrolment.js";
import { finish, sendBack } from "./exits.js";
import { isPreview, session } from "./link.js";
import { ask, fill, pressed, show, words } from "./screens.js";
import { runTrials } from "./trials.js";

async function consents(study) {
  byId("duration").textContent = isPreview ? words.preview : fill(words.duration, study);
  show("consent");
  return (await pressed(["agree", "decline"])) === "agree";
}

function instruct({ yes_key, resume_code }) {
  for (const label of document.querySelectorAll("[data-meaning]")) {
    label.textContent = label.dataset.meaning === yes_key ? words.yes : words.no;
  }
  byId("keep-code").hidden = !resume_code || /^\w/.test(session ?? "");
  byId("resume-code").textContent = resume_code?.match(/.{4}/g).join("-");
  show("instructions");
  return pressed(["begin"], { orSpace: true });
}

async function proveWho(enrolment) {
  show("elsewhere");
  for (;;) {
    await pressed(["claim"]);
    const welcome = await enrolment.arrive(byId("typed-code").value);
    if (welcome.standing !== "elsewhere") return welcome;
    byId("wrong-code").hidden = false;
  }
}

/** Where the person is in the study, or nothing if they have been sent back. */
async function enter(study, enrolment) {
  let hasConsented = false;
  for (;;) {
    let welcome = await enrolment.arrive();
    if (welcome.standing === "elsewhere") welcome = await proveWho(enrolment);
    if (welcome.standing === "returning") return enrolment.resume();
    if (welcome.standing === "full") return sendBack("full", welcome.full);
    hasConsented ||= await consents(study);
    if (!hasConsented) return sendBack("declined", welcome.declined);
    try {
      return await enrolment.join();
    } catch (error) {
      // The study filled up, or this id began elsewhere, while they were reading.
      if (![403, 410].includes(error.status) || (await enrolment.arrive()).standing === "new") throw error;
    }
  }
}

async function main() {
  const study = await request("GET", "study");
  const enrolment = isPreview ? new Preview() : new Enrolment(study.id);
  const state = await enter(study, enrolment).catch((error) => {
    if (error.status !== 400) throw error;
    sendBack("bad_link");
  });
  if (!state) return;
  if (state.trial || isPreview) await instruct(state);
  finish(await runTrials(study, enrolment, state));
}

byId("claim").form.addEventListener("submit", (event) => event.preventDefault());
main().catch(async (error) => {
  console.error(error);
  banner("");
  await ask([401, 409].includes(error.status) ? "moved" : "failed", ["reload"]);
  location.reload();
});
