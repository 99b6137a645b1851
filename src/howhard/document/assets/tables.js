// A table that is wider than the screen says so.
const watcher = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const scroller = target.closest(".scroll");
    scroller.parentElement.classList.toggle("wide", scroller.scrollWidth > scroller.clientWidth + 1);
  }
});
for (const element of document.querySelectorAll(".scroll, .scroll table")) watcher.observe(element);
