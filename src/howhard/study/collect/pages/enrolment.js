// Where a participant's trials come from and where the answers go: the server, or nowhere in a preview.

import { Refusal, request } from "./api.js";
import { participant, putInAddress, resumeCode, session } from "./link.js";

// With no id in the link, each tab is a new person, as on a lab's shared computer.
const storage = () => (participant ? localStorage : sessionStorage);

function newToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export class Enrolment {
  constructor(studyId) {
    this.key = `howhard:${studyId}:${participant ?? ""}`;
    this.saved = this.#load() ?? { token: newToken() };
  }

  // Browsers may block storage, above all in another site's frame. The tab's history still outlives a reload.
  #load() {
    try {
      return history.state?.[this.key] ?? JSON.parse(storage().getItem(this.key));
    } catch {
      return null;
    }
  }

  #save(changes) {
    Object.assign(this.saved, changes);
    try {
      storage().setItem(this.key, JSON.stringify(this.saved));
    } catch {
      history.replaceState({ [this.key]: this.saved }, "");
    }
  }

  #post(path, body) {
    return request("POST", path, { token: this.saved.token, body });
  }

  #remember(state) {
    this.#save({ resumeCode: state.resume_code });
    if (state.resume_code) putInAddress(state.resume_code);
    return state;
  }

  arrive(code = resumeCode ?? this.saved.resumeCode) {
    return this.#post("arrive", { participant, session, resume_code: code });
  }

  async join() {
    // Another tab may have joined while this one showed the consent form.
    this.#save({ token: this.#load()?.token ?? this.saved.token, unsent: null });
    return this.#remember(await this.#post("join", { participant, session }));
  }

  /** An answer that a reload cut off is delivered first. */
  async resume() {
    try {
      if (this.saved.unsent) await this.answer(...this.saved.unsent);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.#save({ unsent: null });
    }
    return this.#remember(await this.#post("resume"));
  }

  picture(position) {
    return request("GET", `trials/${position}/picture`, { token: this.saved.token });
  }

  start(position) {
    return this.#post(`trials/${position}/start`);
  }

  async answer(position, answer) {
    this.#save({ unsent: [position, answer] });
    const state = await this.#post(`trials/${position}/answer`, answer);
    this.#save({ unsent: null });
    return state;
  }
}

export class Preview {
  #stateAt(position) {
    const question = this.trials[position]?.question;
    return { yes_key: "f", total: this.trials.length, trial: question && { position, question, practice: true } };
  }

  async arrive() {
    return { standing: "new", declined: {} };
  }

  async join() {
    this.trials = await request("GET", "preview");
    return this.#stateAt(0);
  }

  picture(position) {
    return request("GET", `preview/${position}/picture`);
  }

  async start() {}

  async answer(position, { response, interruption }) {
    const feedback = interruption ? undefined : response === this.trials[position].present;
    return { ...this.#stateAt(position + 1), feedback };
  }
}
