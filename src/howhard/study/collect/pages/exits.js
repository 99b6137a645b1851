// The ways out, each of which leads back to the recruiting site if there is one.

import { byId } from "./api.js";
import { assignmentId, isFromProlific, isPreview, mturkAction } from "./link.js";
import { tell, words } from "./screens.js";

const REDIRECT_AFTER_MS = 3000;
const PROLIFIC_SUBMISSIONS = "https://app.prolific.com/submissions";

function offer(href, label, isAutomatic) {
  Object.assign(byId("return"), { href, textContent: label, hidden: false });
  if (isAutomatic) setTimeout(() => location.assign(href), REDIRECT_AFTER_MS);
}

/** MTurk pays for an assignment when its frame posts a form with the assignment's id and one more field. */
function handIn(code) {
  const form = Object.assign(byId("mturk"), { action: mturkAction, hidden: false });
  form.elements.assignmentId.value = assignmentId;
  form.elements.code.value = code;
  const later = setTimeout(() => form.submit(), REDIRECT_AFTER_MS);
  form.addEventListener("submit", () => clearTimeout(later));
}

export function finish({ code, redirect }) {
  if (isPreview) return tell("preview_over", { more: [assignmentId && words.accept_on_mturk] });
  tell("finished", { code });
  if (mturkAction && assignmentId) handIn(code);
  else if (redirect) offer(redirect, words.finish, true);
}

/** For someone who did not take part. The completion code and address are never used, as they ask for payment. */
export function sendBack(why, { code, redirect } = {}) {
  const advice = isFromProlific ? words.return_on_prolific : assignmentId && words.return_on_mturk;
  const holdsPlace = !redirect && !isPreview && why !== "bad_link";
  tell(why, { code, more: [code ? words.your_code : holdsPlace && advice] });
  const cameFromOutside = /^https?:/.test(document.referrer) && !document.referrer.startsWith(`${location.origin}/`);
  const back = redirect ?? (isFromProlific ? PROLIFIC_SUBMISSIONS : cameFromOutside && document.referrer);
  if (back && !assignmentId) offer(back, words.go_back, Boolean(redirect));
}
