// One image, large, with all that its row says.

const LABELS = { status: "Status", model: "Model", n_answers: "Answers", standard_error: "Standard error" };
const SHOWN_ELSEWHERE = ["image", "score", "low", "high", "note", "percentile"];

class LargeView {
  // `step(by)` is called for the next or the previous image.
  constructor(dialog, rows, scale, step) {
    Object.assign(this, { dialog, rows, scale, part: (selector) => dialog.querySelector(selector) });
    const { heat_colours: colours, heat_caption: caption } = rows.outline;
    this.part(".key i").style.background = `linear-gradient(to right, ${colours.join()})`;
    this.part(".about").textContent = caption;
    this.part(".poles :first-child").textContent = `easiest here, ${scale.text(scale.low)}`;
    this.part(".poles :last-child").textContent = `hardest, ${scale.text(scale.high)}`;
    this.part(".previous").onclick = () => step(-1);
    this.part(".next").onclick = () => step(1);
    this.part(".close").onclick = () => dialog.close();
    dialog.onclick = ({ target, clientX: x, clientY: y }) => {
      const box = dialog.getBoundingClientRect();
      if (target === dialog && (x < box.left || x > box.right || y < box.top || y > box.bottom)) dialog.close();
    };
    dialog.onkeydown = (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key === "ArrowLeft") step(-1);
      if (event.key === "ArrowRight") step(1);
      if (event.key === "h") this.part(".heat-switch input").click();
    };
  }

  async show(row, place = "") {
    const { part } = this;
    this.row = row;
    part(".title").replaceChildren(...wrappable(row.cell("image")));
    part(".place").textContent = place;
    part(".warning").textContent = row.cell("note");
    part(".warning").hidden = !row.cell("note");
    this.#showScore(row);
    part(".facts dl").replaceChildren(...this.#facts(row));
    part(".panes").classList.add("waiting");
    if (!this.dialog.open) {
      this.dialog.showModal();
      part(".close").focus();
    }

    this.request?.abort();
    this.request = new AbortController();
    const preview = await previewOf(this.rows, row.id, true, this.request.signal);
    if (this.row !== row) return;
    part(".panes").classList.remove("waiting");
    const { picture, heat } = preview;
    part(".photo .frame").replaceChildren(picture ? pictureOf(picture) : absent("preview", preview.no_picture));
    part(".heat .frame").replaceChildren(...(heat ? [picture, heat].map(pictureOf) : []));
    part(".heat").hidden = part(".heat-switch").hidden = !heat;
    if (preview.no_heat) part(".facts dl").append(make("dt", "", "Heat map"), make("dd", "", preview.no_heat));
  }

  #showScore(row) {
    const { part, scale } = this;
    const [score, low, high] = ["score", "low", "high"].map(row.cell);
    const hasInterval = score !== null && low !== null && high !== null;
    const percent = (value) => `${100 * scale.fraction(value)}%`;
    part(".value").textContent = score === null ? "No score" : scale.text(score);
    part(".spread").textContent = hasInterval
      ? `${this.rows.outline.interval_name}: ${scale.text(low)} to ${scale.text(high)}`
      : "";
    part(".gauge").hidden = part(".poles").hidden = score === null || !this.rows.outline.bars.length;
    part(".mark").style.left = percent(score);
    part(".span").hidden = !hasInterval;
    Object.assign(part(".span").style, { left: percent(low), right: `calc(100% - ${percent(high)})` });
  }

  *#facts(row) {
    const fact = (label, value) => [make("dt", "", label), make("dd", "", make("bdi", "", value))];
    const percentile = row.cell("percentile");
    if (percentile !== null) {
      const among = row.cell("model") ? ", among the images that the model learned from" : "";
      yield* fact("Percentile", percentile.toFixed(0) + among);
    }
    for (const name of this.rows.outline.columns) {
      const value = row.cell(name);
      if (SHOWN_ELSEWHERE.includes(name) || value === null || (name === "status" && value === "ok")) continue;
      const text = typeof value === "number" ? String(Number(value.toPrecision(6))) : value;
      yield* fact(Object.hasOwn(LABELS, name) ? LABELS[name] : name, text);
    }
  }
}
