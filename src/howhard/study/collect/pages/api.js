// Requests to the study's server. Addresses are relative, so a proxy may serve the study under any path.

const LONGEST_WAIT_MS = 60_000;

export const byId = (id) => document.getElementById(id);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Refusal extends Error {
  constructor(status, reason) {
    super(typeof reason === "string" ? reason : `The server refused the request (${status}).`);
    this.status = status;
  }
}

export function banner(text) {
  byId("banner").textContent = text;
  byId("banner").hidden = !text;
}

/** Whether asking again may go better. We never answer with a page: that is a proxy's or a hotel's. */
function isPassing(reply, type) {
  return reply.status >= 500 || [408, 429].includes(reply.status) || (reply.ok && type.includes("html"));
}

/** Keeps trying until the server replies. It is safe: the server acts on a repeated request once. */
export async function request(method, path, { token, body, timeout = 20_000 } = {}) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  for (let failures = 0; ; failures++) {
    let [trouble, askedToWait] = ["offline", 0];
    try {
      const signal = AbortSignal.timeout(timeout * (failures + 1));
      const reply = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body), signal });
      const type = reply.headers.get("Content-Type") ?? "";
      if (!isPassing(reply, type)) {
        const content = await (type.includes("json") ? reply.json() : reply.blob());
        if (failures) banner("");
        if (!reply.ok) throw new Refusal(reply.status, content.detail);
        return content;
      }
      [trouble, askedToWait] = ["busy", 1000 * reply.headers.get("Retry-After") || 0];
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    banner(byId("banner").dataset[trouble]);
    const backOff = Math.min(5000, 250 * 2 ** failures) * (0.5 + Math.random());
    await sleep(Math.max(backOff, Math.min(askedToWait, LONGEST_WAIT_MS)));
  }
}
