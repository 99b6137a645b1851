// A name is never cut. It wraps, after a separator where it can.
function wrappable(name) {
  return name.split(/(?<=[_/\\:])/).flatMap((part, at) => (at ? [document.createElement("wbr"), part] : [part]));
}

for (const name of document.querySelectorAll(".breakable, bdi")) {
  if (/\S{16}/.test(name.textContent)) name.replaceChildren(...wrappable(name.textContent));
}

// A table that is wider than the screen says so.
const watcher = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const scroller = target.closest(".scroll");
    scroller.parentElement.classList.toggle("wide", scroller.scrollWidth > scroller.clientWidth + 1);
  }
});
for (const element of document.querySelectorAll(".scroll, .scroll table")) watcher.observe(element);
