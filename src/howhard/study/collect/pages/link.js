// What the recruiting site put in the link.

const link = new URLSearchParams(location.search);

/** The first that is filled in. Failing that, a blank one, which the server refuses, or null if there is none. */
function firstOf(...names) {
  const values = names.flatMap((name) => link.getAll(name));
  return values.find((value) => value && !value.includes("{{")) ?? values[0] ?? null;
}

export const participant = firstOf("participant", "PROLIFIC_PID", "workerId");
export const session = firstOf("SESSION_ID", "assignmentId");
export const isFromProlific = link.has("PROLIFIC_PID");
export const assignmentId = link.get("assignmentId");
export const isPreview = link.has("preview") || assignmentId === "ASSIGNMENT_ID_NOT_AVAILABLE";

/** Where an MTurk assignment is handed in. Anyone can write a link, so no other site is sent the code. */
export const mturkAction = link
  .get("turkSubmitTo")
  ?.match(/^(https:\/\/(\w+\.)+mturk\.com|http:\/\/127\.0\.0\.1:\d+)(?=\/?$)/)?.[0]
  .concat("/mturk/externalSubmit");

export const resumeCode = new URLSearchParams(location.hash.slice(1)).get("resume");

/** The address then works in another browser too, as when an app's own browser hands over to the phone's. */
export function putInAddress(code) {
  history.replaceState(history.state, "", `#resume=${code}`);
}
