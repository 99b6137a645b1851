// Show one screen at a time, in the study's own words, and wait for a button.

import { byId } from "./api.js";

export const words = JSON.parse(document.body.dataset.words);
export const fill = (text, values) => text.replace(/\{(\w+)\}/g, (blank, name) => values[name] ?? blank);
export const isShortcut = (event) => event.ctrlKey || event.metaKey || event.altKey;

export function show(name) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== name;
  scrollTo(0, 0);
}

/** Resolves with the id of the button pressed. With `orSpace`, the space bar presses the first. */
export function pressed(ids, { orSpace = false } = {}) {
  return new Promise((resolve) => {
    const listening = new AbortController();
    const { signal } = listening;
    function choose(id) {
      listening.abort();
      byId(id).blur();
      resolve(id);
    }
    function onKey(event) {
      if (event.key !== " " || isShortcut(event)) return;
      event.preventDefault();
      if (!event.repeat) choose(ids[0]);
    }
    for (const id of ids) byId(id).addEventListener("click", () => choose(id), { signal });
    if (orSpace) addEventListener("keydown", onKey, { signal });
  });
}

/** Show the text called `name` under its title, with `more` paragraphs, a `code` and the elements in `actions`. */
export function tell(name, { values = {}, more = [], code = "", actions = [] } = {}) {
  byId("message-title").textContent = words[`${name}_title`];
  byId("message-text").textContent = [fill(words[name], values), ...more.filter(Boolean)].join("\n\n");
  Object.assign(byId("code"), { textContent: code, hidden: !code });
  for (const action of byId("message-actions").children) action.hidden = !actions.includes(action.id);
  show("message");
}

export function ask(name, actions, values = {}) {
  tell(name, { values, actions });
  return pressed(actions, { orSpace: actions.length === 1 });
}
