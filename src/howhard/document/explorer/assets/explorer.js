// The controls and the grid.

const CARDS_AT_A_TIME = 60;
// Past this, more cards come only when asked for, so that the end of the page can be reached.
const CARDS_BY_SCROLLING = 600;

class Explorer {
  shown = [];
  total = 0;
  requests = new AbortController();

  constructor(root, rows) {
    const part = (selector) => root.querySelector(selector);
    const { outline } = rows;
    const refresh = () => this.refresh();
    Object.assign(this, { root, rows, outline, part, grid: part(".grid"), scale: new ScoreScale(outline) });
    this.histogram = new Histogram(part(".overview"), outline, this.scale, refresh);
    this.large = new LargeView(part(".large"), rows, this.scale, (by) => this.open(this.opened + by));
    this.menus = outline.filters.map((filter) => part(".toolbar").appendChild(this.#menu(filter)));
    part(".order").value = outline.order;
    for (const control of [part(".search"), part(".order"), part(".pictured"), ...this.menus]) control.oninput = refresh;
    part(".notice").hidden = !rows.notice;
    part(".notice span").textContent = rows.notice;
    part(".notice label").hidden = !rows.hasSomePictures;
    part(".reset").onclick = () => this.#reset();
    part(".more").onclick = () => this.#reporting(this.extend());
    part(".copy").onclick = () => this.#reporting(copyNames(rows, this.query), `Copied ${counted(this.total)}.`);
    part(".download").onclick = () => this.#reporting(downloadRows(rows, this.query));
    part(".large").onclose = () => this.grid.children[this.opened]?.focus();
    this.grid.onkeydown = (event) => this.#moveFocus(event);
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target.matches("input, select, dialog *")) return;
      event.preventDefault();
      part(".search").focus();
    });
    this.nearby = new IntersectionObserver((entries) => this.#approach(entries), { rootMargin: "400px" });
    this.nearby.observe(part(".more"));
  }

  // One question is asked at a time. Changes that come meanwhile are answered together, after it.
  async refresh() {
    this.isStale = true;
    if (this.root.ariaBusy === "true") return;
    this.root.ariaBusy = "true";
    while (this.isStale) {
      this.isStale = false;
      await this.#reporting(this.#replaceCards(this.#readControls()));
    }
    this.root.ariaBusy = "false";
  }

  async extend() {
    const { query, shown } = this;
    const start = shown.length;
    const { rows } = await this.rows.find(query, start, CARDS_AT_A_TIME);
    if (query === this.query && start === shown.length) this.#addCards(rows);
  }

  async open(position) {
    if (position === this.shown.length && position < this.total) await this.#reporting(this.extend());
    if (!this.shown[position]) return;
    this.opened = position;
    this.part(".previous").ariaDisabled = position === 0;
    this.part(".next").ariaDisabled = position === this.total - 1;
    await this.large.show(this.shown[position], `${counted(position + 1)} of ${counted(this.total)}`);
  }

  async showLandmarks() {
    const buttons = await Promise.all(this.outline.landmarks.map((id) => this.#landmark(id)));
    if (buttons.some((button) => button.querySelector("img"))) this.part(".landmarks").append(...buttons);
  }

  async #landmark(id) {
    const row = await this.rows.row(id);
    const button = make("button", "landmark", make("span", "frame"), this.scale.chip(row.cell("score")));
    button.ariaLabel = `${row.cell("image")}, ${button.textContent}`;
    button.onclick = () => {
      this.opened = NaN;
      this.part(".previous").ariaDisabled = this.part(".next").ariaDisabled = true;
      this.large.show(row);
    };
    await fillFrame(button.firstChild, this.rows, id);
    return button;
  }

  #readControls() {
    return {
      words: folded(this.part(".search").value).split(/\s+/).filter(Boolean),
      order: this.part(".order").value,
      choices: this.menus.map((menu) => menu.selectedIndex - 1),
      pictured: this.part(".pictured").checked,
      ...this.histogram.range,
    };
  }

  #menu({ title, everything, choices }) {
    const options = choices.map(({ label, count }) => new Option(`${label} (${counted(count)})`));
    return Object.assign(make("select", "", new Option(everything), ...options), { ariaLabel: title });
  }

  #reset() {
    this.part(".search").value = "";
    this.part(".pictured").checked = false;
    for (const menu of this.menus) menu.selectedIndex = 0;
    this.histogram.choose(-Infinity, Infinity);
    this.part(".search").focus({ preventScroll: true });
    this.refresh();
  }

  async #reporting(work, done = "") {
    this.part(".said").textContent = await work.then(
      () => done,
      (error) => error.message,
    );
  }

  async #replaceCards(query) {
    const { total, bars, rows } = await this.rows.find(query, 0, CARDS_AT_A_TIME);
    const { part } = this;
    const all = this.outline.total;
    this.requests.abort();
    for (const card of this.grid.children) this.nearby.unobserve(card);
    Object.assign(this, { query, total, shown: [], requests: new AbortController() });
    this.histogram.draw(bars);
    part(".count").textContent = `${total < all ? `${counted(total)} of ` : ""}${counted(all)} image${all === 1 ? "" : "s"}`;
    part(".reset").hidden = total === all;
    part(".nothing").hidden = total > 0;
    part(".copy").disabled = part(".download").disabled = total === 0;
    this.grid.replaceChildren();
    this.#addCards(rows);
    // The toolbar stays in view far down the page, where new results would start out of sight.
    if (part(".results").getBoundingClientRect().top < 0) part(".results").scrollIntoView();
  }

  #addCards(rows) {
    for (const row of rows) {
      this.nearby.observe(this.grid.appendChild(this.#card(row, this.shown.length)));
      this.shown.push(row);
    }
    // Pictures that cost no request soon go in out of sight too, so that a print has them.
    clearTimeout(this.filling);
    if (this.rows.isAtHand) this.filling = setTimeout(() => [...this.grid.children].forEach(this.#fill, this), 300);
    const more = this.part(".more");
    more.hidden = this.shown.length >= this.total;
    more.textContent = `Show more (${counted(this.shown.length)} of ${counted(this.total)} so far)`;
  }

  #card(row, position) {
    const [score, note, status] = ["score", "note", "status"].map(row.cell);
    const [, folder, name] = row.cell("image").slice(this.outline.root.length).match(/^(.*(?:[/\\]|::))?(.*)$/s);
    const caption = make("span", "caption", score === null ? "" : this.scale.chip(score));
    if (score === null) caption.append(make("strong", "chip failed", status?.replaceAll("_", " ") ?? "no score"));
    else if (note) caption.append(Object.assign(make("span", "chip noted", "note"), { title: note }));
    caption.append(make("bdi", "folder", ...wrappable(folder ?? "")), make("bdi", "file", ...wrappable(name)));
    const card = make("button", "card", make("span", "frame"), caption);
    // The grid is one stop for the Tab key, and the arrow keys move within it.
    card.tabIndex = position ? -1 : 0;
    card.dataset.id = row.id;
    card.onclick = () => this.open(position);
    card.onfocus = () => {
      this.grid.querySelector("[tabindex='0']").tabIndex = -1;
      card.tabIndex = 0;
    };
    return card;
  }

  #approach(entries) {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      if (target.dataset.id) this.#fill(target);
      else if (this.shown.length < CARDS_BY_SCROLLING) target.click();
    }
  }

  #fill(card) {
    this.nearby.unobserve(card);
    if (card.firstChild.hasChildNodes()) return;
    fillFrame(card.firstChild, this.rows, Number(card.dataset.id), this.requests.signal);
  }

  #moveFocus(event) {
    const across = getComputedStyle(this.grid).gridTemplateColumns.split(" ").length;
    const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    const cards = [...this.grid.children];
    const next = cards[cards.indexOf(event.target) + by];
    if (!next || event.altKey || event.metaKey) return;
    event.preventDefault();
    next.focus();
  }
}

for (const root of document.querySelectorAll(".explorer")) {
  Promise.all(["outline", "rows", "pictures"].map((name) => readPart(root, name))).then(async ([outline, ...data]) => {
    const explorer = new Explorer(root, data[0] ? new EmbeddedRows(outline, ...data) : new ServedRows(outline));
    await explorer.refresh();
    await explorer.showLandmarks();
  });
}
