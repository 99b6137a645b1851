// Where a participant's trials come from and where the answers go: the server, or nowhere in a preview.

import { Refusal, request } from "./api.js";

export class Enrolment {
  constructor(studyId, participant) {
    this.participant = participant;
    // With no id in the link, each tab is a new person, as on a lab's shared computer.
    this.storage = participant ? localStorage : sessionStorage;
    this.key = `howhard:${studyId}:${participant ?? ""}`;
    this.saved = JSON.parse(this.storage.getItem(this.key)) ?? {};
  }

  #save(changes) {
    Object.assign(this.saved, changes);
    this.storage.setItem(this.key, JSON.stringify(this.saved));
  }

  #post(path, body) {
    return request("POST", path, { token: this.saved.token, body });
  }

  join() {
    const bytes = crypto.getRandomValues(new Uint8Array(24));
    const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    this.#save({ token: JSON.parse(this.storage.getItem(this.key))?.token ?? fresh, unsent: null });
    return this.#post("join", { participant: this.participant });
  }

  /** Null for someone who has not joined. An answer that a reload cut off is delivered first. */
  async resume() {
    if (!this.saved.token) return null;
    try {
      if (this.saved.unsent) await this.answer(...this.saved.unsent);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.#save({ unsent: null });
    }
    try {
      return await this.#post("resume");
    } catch (error) {
      if (error.status === 401) return null;
      throw error;
    }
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

  async join() {
    this.trials = await request("GET", "preview");
    return this.#stateAt(0);
  }

  async resume() {
    return null;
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
