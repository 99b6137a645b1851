"""One look for every chart. Figures are built directly, so Matplotlib's global state is never touched."""

import io
import warnings

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from howhard.document.page import data_uri

BLUE, ORANGE, GREY = "#2563a8", "#d9662b", "#8a919c"
COLOURS = (BLUE, ORANGE, "#2e8b6a", "#8e5bb5", "#c23b5a", "#b08a1e", "#3aa0b5", GREY)
_INK = "#3b424d"


def new_chart(x_label: str = "", y_label: str = "", *, width: float = 9, height: float = 3.4) -> Axes:
    axes = Figure(figsize=(width, height), layout="constrained").add_subplot()
    axes.set_prop_cycle(color=COLOURS)
    axes.set_xlabel(x_label, color=_INK)
    axes.set_ylabel(y_label, color=_INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#c9ced6")
    axes.tick_params(colors=_INK, length=0, pad=6)
    axes.grid(color="#eceef1")
    axes.set_axisbelow(True)
    return axes


def literal(text: str) -> str:
    """A user's text as a chart label: Matplotlib would take dollar signs for mathematics."""
    return text.replace("$", r"\$")


def to_svg(axes: Axes) -> bytes:
    figure, buffer = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def chart_uri(axes: Axes) -> str:
    return data_uri(to_svg(axes), "image/svg+xml")
