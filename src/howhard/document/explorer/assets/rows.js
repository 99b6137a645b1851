// The two places that rows come from: the page itself, or `howhard view`. Both answer
//   find(query, start, count) -> { total, bars, rows }, in which a row is { id, cell(name) }
//   row(id), and preview(id, large) -> { picture or no_picture, heat or no_heat }.
// viewer/search.py applies a query just as EmbeddedRows does.

const folded = (text) => text.normalize("NFC").toLowerCase();

const TESTS = {
  equals: (cell, value) => cell === value,
  starts: (cell, value) => cell.startsWith(value),
  present: (cell) => cell !== null,
  absent: (cell) => cell === null,
};

async function readPart(root, name) {
  const value = JSON.parse(root.querySelector(`[data-part=${name}]`)?.textContent ?? "null");
  if (typeof value !== "string") return value;
  const text = atob(value);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function byName(outline, columns) {
  return new Map(outline.columns.map((name, at) => [name, columns[at]]));
}

function rowOf(columns, at, id) {
  return { id, cell: (name) => columns.get(name)?.[at] ?? null };
}

class EmbeddedRows {
  isAtHand = true;
  #orders = {};

  constructor(outline, columns, pictures) {
    Object.assign(this, { outline, pictures, columns: byName(outline, columns), notice: pictures.notice });
    this.names = this.columns.get("image").map(folded);
    this.scores = Float64Array.from(this.columns.get("score"), (score) => score ?? NaN);
    this.hasSomePictures = Boolean(pictures.left_out) && Object.values(pictures.previews).some((one) => one.picture);
  }

  async find(query, start, count) {
    const { scores } = this;
    const { low, high } = this.outline;
    const passes = this.#passing(query);
    const bars = this.outline.bars.map(() => 0);
    // Rows are tested in the table's order, in which memory is read several times as fast.
    for (let id = 0; id < passes.length; id++) {
      if (!passes[id]) continue;
      const score = scores[id];
      if (bars.length && score >= low) bars[Math.min(bars.length - 1, (((score - low) / (high - low)) * bars.length) | 0)]++;
      if ((query.low !== null && !(score >= query.low)) || (query.high !== null && !(score <= query.high))) passes[id] = 0;
    }
    const ids = (this.#orders[query.order] ??= this.#sorted(query.order));
    const rows = [];
    let total = 0;
    for (let at = 0; at < ids.length; at++) {
      if (passes[ids[at]] && total++ >= start && rows.length < count) rows.push(rowOf(this.columns, ids[at], ids[at]));
    }
    return { total, bars, rows };
  }

  async row(id) {
    return rowOf(this.columns, id, id);
  }

  async preview(id) {
    return this.pictures.previews[id] ?? { no_picture: this.pictures.left_out };
  }

  #passing(query) {
    const { names } = this;
    const passes = new Uint8Array(names.length).fill(1);
    const keep = (test) => {
      for (let id = 0; id < passes.length; id++) if (passes[id] && !test(id)) passes[id] = 0;
    };
    for (const word of query.words) keep((id) => names[id].includes(word));
    this.outline.filters.forEach((filter, at) => {
      const choice = filter.choices[query.choices[at]];
      const cells = this.columns.get(filter.column);
      if (choice) keep((id) => TESTS[choice.test](cells[id], choice.value));
    });
    if (query.pictured) keep((id) => this.pictures.previews[id]?.picture);
    return passes;
  }

  #sorted(order) {
    const ids = Array.from(this.names.keys());
    if (order === "table") return ids;
    const sign = order === "hardest" ? -1 : 1;
    const keys = order === "name" ? this.names : this.scores.map((s) => (Number.isNaN(s) ? Infinity : sign * s));
    return ids.sort((a, b) => (keys[a] < keys[b] ? -1 : keys[a] > keys[b] ? 1 : 0));
  }
}

class ServedRows {
  constructor(outline) {
    this.outline = outline;
  }

  async find(query, start, count) {
    const found = await this.#ask(`rows?query=${encodeURIComponent(JSON.stringify({ ...query, start, count }))}`);
    return { ...found, rows: this.#rows(found) };
  }

  async row(id) {
    return this.#rows(await this.#ask(`row/${id}`))[0];
  }

  preview(id, large, signal) {
    // The large view goes ahead of any thumbnails that are still waiting.
    return this.#ask(`${large ? "large" : "small"}/${id}`, { signal, priority: large ? "high" : "low" });
  }

  #rows({ ids, columns }) {
    const named = byName(this.outline, columns);
    return ids.map((id, at) => rowOf(named, at, id));
  }

  async #ask(path, options) {
    const response = await fetch(path, options).catch(() => {
      throw new Error("howhard view has stopped. Start it again, and open its new link.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
}
