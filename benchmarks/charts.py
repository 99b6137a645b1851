"""The look of the manual's plots."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2563a8", "#d9662b", "#8a919c"
_INK = "#3b424d"


def new_chart(x_label: str = "", y_label: str = "", *, width: float = 9, height: float = 3.4) -> Axes:
    axes = Figure(figsize=(width, height), layout="constrained").add_subplot()
    axes.set_xlabel(x_label, color=_INK)
    axes.set_ylabel(y_label, color=_INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#c9ced6")
    axes.tick_params(colors=_INK, length=0, pad=6)
    axes.grid(color="#eceef1")
    axes.set_axisbelow(True)
    return axes


def to_svg(axes: Axes) -> bytes:
    figure, buffer = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
