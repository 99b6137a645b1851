// The researcher's page. Whatever participants supplied is only ever set as text.

import { banner, byId, request } from "./api.js";

const REFRESH_MS = 10_000;
const token = location.hash.slice(1);

const ask = (method, path) => request(method, `researcher/${path}`, { token, timeout: 120_000 });
const percent = (share) => (share === null ? "–" : `${Math.round(share * 100)}%`);

function explain(error) {
  banner(error.status === 401 ? "Open the researcher's link that howhard study serve printed." : error.message);
}

/** Writing the same text again would clear a selection in it. */
function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

/** Each cell's text and class. */
function cellsOf(person, minAccuracy) {
  return [
    [person.participant],
    [person.link_id ?? "–", "copy"],
    [person.code, "copy"],
    [person.status, person.status === "excluded" && "poor"],
    [`${person.done} / ${person.total}`],
    [percent(person.accuracy), person.judged_accuracy !== null && person.judged_accuracy < minAccuracy && "poor"],
    [percent(person.check_accuracy)],
    [person.mean_time === null ? "–" : `${person.mean_time.toFixed(2)} s`],
    [person.spoiled],
    [person.minutes.toFixed(1)],
    [person.resume_code?.match(/.{4}/g).join("-") ?? "–", "copy"],
  ];
}

function addRow(person, cells) {
  const row = Object.assign(byId("people").insertRow(), { id: person.participant });
  for (const _ of cells) row.insertCell();
  row.cells[1].title = person.link_id ?? "";
  const button = Object.assign(document.createElement("button"), { textContent: "Delete" });
  button.addEventListener("click", () => remove(person).catch(explain));
  row.insertCell().append(button);
  return row;
}

/** Rows are changed in place, so that a selection and the focus outlive a refresh. */
function showPeople({ people, min_accuracy }) {
  const current = new Set(people.map((person) => person.participant));
  for (const row of [...byId("people").rows]) if (!current.has(row.id)) row.remove();
  for (const person of people) {
    const cells = cellsOf(person, min_accuracy);
    const row = byId(person.participant) ?? addRow(person, cells);
    cells.forEach(([text, kind], at) => {
      setText(row.cells[at], text);
      row.cells[at].className = kind || "";
    });
  }
}

async function refresh() {
  const study = await ask("GET", "overview");
  const count = (...statuses) => study.people.filter((person) => statuses.includes(person.status)).length;
  const texts = {
    title: study.title,
    warning: study.warning ?? "",
    answers: `${study.answers.toLocaleString()} / ${study.answers_wanted.toLocaleString()}`,
    active: count("active"),
    finished: count("finished"),
    lost: count("excluded", "abandoned"),
    wanted: study.people_wanted,
  };
  for (const [id, text] of Object.entries(texts)) setText(byId(id), text);
  byId("warning").hidden = !study.warning;
  Object.assign(byId("progress"), { max: study.answers_wanted, value: study.answers });
  showPeople(study);
  byId("overview").hidden = false;
}

async function remove(person) {
  if (!confirm(`Delete ${person.participant} and all their answers? This cannot be undone.`)) return;
  await ask("DELETE", `participants/${person.id}`);
  await refresh();
}

async function download(name) {
  const href = URL.createObjectURL(await ask("GET", name));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

function keepFresh() {
  refresh().then(() => setTimeout(keepFresh, REFRESH_MS), explain);
}

byId("export").addEventListener("click", () => download("trials.csv").catch(explain));
byId("payments").addEventListener("click", () => download("payments.csv").catch(explain));
addEventListener("hashchange", () => location.reload());
keepFresh();
