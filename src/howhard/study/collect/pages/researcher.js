// The researcher's page. Whatever participants supplied is only ever set as text.

import { banner, byId, request } from "./api.js";

const REFRESH_MS = 10_000;
const token = location.hash.slice(1);

const ask = (method, path) => request(method, `researcher/${path}`, { token, timeout: 120_000 });
const percent = (share) => (share === null ? "–" : `${Math.round(share * 100)}%`);

function explain(error) {
  banner(error.status === 401 ? "Open the researcher's link that howhard study serve printed." : error.message);
}

function addRow(body, person, minAccuracy) {
  const row = body.insertRow();
  const cell = (text, isPoor) => Object.assign(row.insertCell(), { textContent: text, className: isPoor ? "poor" : "" });
  const isPoor = (share) => share !== null && share < minAccuracy;
  cell(person.pseudonym);
  cell(person.outside_id ?? "–").title = person.outside_id ?? "";
  cell(person.code);
  cell(person.status, person.status === "excluded");
  cell(`${person.done} / ${person.total}`);
  cell(percent(person.accuracy), person.check_accuracy === null && isPoor(person.accuracy));
  cell(percent(person.check_accuracy), isPoor(person.check_accuracy));
  cell(person.mean_time === null ? "–" : `${person.mean_time.toFixed(2)} s`);
  cell(person.interrupted ?? 0);
  cell(person.minutes.toFixed(1));
  const button = Object.assign(document.createElement("button"), { textContent: "Delete" });
  button.addEventListener("click", () => remove(person).catch(explain));
  row.insertCell().append(button);
}

async function refresh() {
  const study = await ask("GET", "overview");
  const count = (...statuses) => study.people.filter((person) => statuses.includes(person.status)).length;
  byId("title").textContent = study.title;
  byId("answers").textContent = `${study.answers.toLocaleString()} / ${study.answers_wanted.toLocaleString()}`;
  byId("active").textContent = count("active");
  byId("finished").textContent = count("finished");
  byId("lost").textContent = count("excluded", "abandoned");
  byId("wanted").textContent = study.people_wanted;
  Object.assign(byId("progress"), { max: study.answers_wanted, value: study.answers });
  byId("people").replaceChildren();
  for (const person of study.people) addRow(byId("people"), person, study.min_accuracy);
  byId("overview").hidden = false;
}

async function remove(person) {
  if (!confirm(`Delete ${person.pseudonym} and all their answers? This cannot be undone.`)) return;
  await ask("DELETE", `participants/${person.id}`);
  await refresh();
}

async function download() {
  const href = URL.createObjectURL(await ask("GET", "trials.csv"));
  Object.assign(document.createElement("a"), { href, download: "trials.csv" }).click();
}

function keepFresh() {
  refresh().then(() => setTimeout(keepFresh, REFRESH_MS), explain);
}

byId("export").addEventListener("click", () => download().catch(explain));
addEventListener("hashchange", () => location.reload());
keepFresh();
