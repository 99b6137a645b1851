// Requests to the study's server. Addresses are relative, so a proxy may serve the study under any path.

export const byId = (id) => document.getElementById(id);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Refusal extends Error {
  constructor(status, reason) {
    super(typeof reason === "string" ? reason : "The server refused the request.");
    this.status = status;
  }
}

export function banner(text) {
  byId("banner").textContent = text;
  byId("banner").hidden = !text;
}

/** Keeps trying until the server replies. It is safe: the server acts on a repeated request once. */
export async function request(method, path, { token, body, timeout = 20_000 } = {}) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  for (let failures = 0; ; failures++) {
    try {
      const signal = AbortSignal.timeout(timeout * (failures + 1));
      const reply = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body), signal });
      if (reply.status < 500 && reply.status !== 408) {
        const isJson = reply.headers.get("Content-Type")?.includes("json");
        const content = await (isJson ? reply.json() : reply.blob());
        if (failures) banner("");
        if (!reply.ok) throw new Refusal(reply.status, content.detail);
        return content;
      }
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    banner("The connection is lost. Trying again; please keep this page open.");
    await sleep(Math.min(5000, 250 * 2 ** failures) * (0.5 + Math.random()));
  }
}
