// The histogram, and the range of scores that is chosen by dragging over it or by typing.

class Histogram {
  constructor(root, outline, scale, onChange) {
    const part = (selector) => root.querySelector(selector);
    Object.assign(this, { scale, onChange, from: part(".from"), to: part(".to"), brush: part(".brush") });
    this.all = outline.bars;
    this.bars = this.all.map((_, at) =>
      scale.tint(make("div", "", make("i", "all"), make("i", "found")), this.#edge(at + 0.5)),
    );
    part(".bars").append(...this.bars);
    for (const [place, label] of outline.ticks) {
      part(".x-ticks").appendChild(make("span", "", label)).style.left = `${place}%`;
    }
    this.from.placeholder = scale.text(scale.low);
    this.to.placeholder = scale.text(scale.high);
    this.from.oninput = this.to.oninput = onChange;
    this.#followDrags(part(".histogram"));
    root.hidden = !this.all.length;
  }

  get range() {
    const [low, high] = [this.from, this.to].map((input) => (input.value === "" ? null : Number(input.value)));
    return { low, high };
  }

  // An end of the scale leaves that side open, so that rounding cannot drop the hardest or the easiest.
  choose(low, high) {
    this.from.value = low > this.scale.low ? this.scale.text(low) : "";
    this.to.value = high < this.scale.high ? this.scale.text(high) : "";
  }

  // The whole table's bars stay behind those of the rows that were found. Each has its own scale, to show its shape.
  draw(counts) {
    const height = (bars, at) => (bars[at] ? `max(2px, ${(100 * bars[at]) / Math.max(...bars)}%)` : "0");
    const { low, high } = this.range;
    this.bars.forEach((bar, at) => {
      bar.firstChild.style.height = height(this.all, at);
      bar.lastChild.style.height = height(counts, at);
      bar.classList.toggle("outside", this.#edge(at + 1) <= (low ?? -Infinity) || this.#edge(at) >= (high ?? Infinity));
      bar.title = `${this.scale.text(this.#edge(at))} to ${this.scale.text(this.#edge(at + 1))}: ${counted(counts[at])}`;
    });
    this.brush.hidden = low === null && high === null;
    this.brush.style.left = `${100 * this.scale.fraction(low ?? -Infinity)}%`;
    this.brush.style.right = `${100 - 100 * this.scale.fraction(high ?? Infinity)}%`;
  }

  #edge(bars) {
    const share = bars / this.all.length;
    return this.scale.low * (1 - share) + this.scale.high * share;
  }

  #followDrags(area) {
    const barsAt = (x) => {
      const box = area.getBoundingClientRect();
      return Math.min(1, Math.max(0, (x - box.left) / box.width)) * this.bars.length;
    };
    area.onpointerdown = (down) => {
      if (down.button) return;
      let isDrag = false;
      area.setPointerCapture(down.pointerId);
      area.onpointermove = (move) => {
        if (!(isDrag ||= Math.abs(move.clientX - down.clientX) > 4)) return;
        const ends = [barsAt(down.clientX), barsAt(move.clientX)];
        this.choose(this.#edge(Math.min(...ends)), this.#edge(Math.max(...ends)));
        this.onChange();
      };
      area.onlostpointercapture = () => (area.onpointermove = area.onpointerup = null);
      // A click takes one bar, or clears the range if there is one.
      area.onpointerup = () => {
        if (isDrag) return;
        const bar = Math.min(this.bars.length - 1, Math.floor(barsAt(down.clientX)));
        if (this.brush.hidden) this.choose(this.#edge(bar), this.#edge(bar + 1));
        else this.choose(-Infinity, Infinity);
        this.onChange();
      };
    };
  }
}
