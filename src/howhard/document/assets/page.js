// A name is never cut. It wraps after a folder, or within a long part, after an underscore.
function wrappable(name) {
  const parts = name.split(/(?<=[/\\:])/).flatMap((part) => (part.length > 18 ? part.split(/(?<=_)/) : [part]));
  return parts.flatMap((part, at) => (at ? [document.createElement("wbr"), part] : [part]));
}

for (const name of document.querySelectorAll(".breakable, bdi")) {
  if (/\S{16}/.test(name.textContent)) name.replaceChildren(...wrappable(name.textContent));
}

// A table that is wider than the screen says so.
for (const scroller of document.querySelectorAll(".scroll")) {
  const cue = () => {
    const hidden = scroller.scrollWidth - scroller.clientWidth;
    scroller.parentElement.classList.toggle("wide", hidden > 1);
    scroller.parentElement.classList.toggle("continues", hidden - scroller.scrollLeft > 1);
  };
  const watcher = new ResizeObserver(cue);
  watcher.observe(scroller);
  watcher.observe(scroller.firstChild);
  scroller.onscroll = cue;
}
