// Small parts that the grid, the histogram and the large view share. Users' text only ever becomes text nodes.

function make(name, className, ...children) {
  const element = document.createElement(name);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

const counted = (count) => count.toLocaleString("en");

class ScoreScale {
  constructor({ low, high, decimals }) {
    Object.assign(this, { low, high, decimals });
  }

  fraction(score) {
    return Math.min(1, Math.max(0, (score - this.low) / (this.high - this.low)));
  }

  text(score) {
    return score.toFixed(this.decimals);
  }

  // The style sheet turns --level into a colour.
  tint(element, score) {
    element.style.setProperty("--level", this.fraction(score));
    return element;
  }

  chip(score) {
    return this.tint(make("strong", "chip", this.text(score)), score);
  }
}

function pictureOf(source) {
  return Object.assign(make("img", ""), { src: source, alt: "", decoding: "async", draggable: false });
}

const absent = (what, reason) => make("span", "absent", `No ${what}. ${reason}`);

async function previewOf(rows, id, large, signal) {
  return rows.preview(id, large, signal).catch((error) => ({ no_picture: error.message }));
}

async function fillFrame(frame, rows, id, signal) {
  const preview = await previewOf(rows, id, false, signal);
  if (signal?.aborted) return false;
  if (!preview.picture) {
    frame.replaceChildren(absent("preview", preview.no_picture));
    return false;
  }
  const picture = pictureOf(preview.picture);
  // A picture of about the frame's shape fills it. Any other is shown whole.
  picture.onload = () => {
    picture.classList.toggle("fills", Math.abs(Math.log((picture.naturalWidth / picture.naturalHeight) * 0.75)) < 0.2);
  };
  frame.replaceChildren(picture);
  return true;
}
