"""What all plots share: their style, their size limit and their way into the page."""

import base64
import contextlib
import io
import math
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from truecurve.dataset import Column, Floats, Ints
from truecurve.views.labels import with_unit

BLUE, ORANGE, RED, GREY, INK = "#1764ab", "#d9730d", "#c0392b", "#8a919b", "#1c2530"
GREEN = "#4c9f70"

_WIDTH_INCHES = 8.6
_MOST_POINTS = 10_000
_MOST_VECTOR_POINTS = 300  # more are drawn as a bitmap, whose size doesn't depend on their number
_LONGEST_LABEL = 32
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "truecurve",
    "text.parse_math": False,  # a $ in a name is a dollar
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 7),
    "grid.color": "#e8eaee",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
}


@contextlib.contextmanager
def style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # this font only measures the text
        yield


def panels(count: int, across: int, height: float = 2.9) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page. `height` is that of one row, in inches."""
    across = min(across, count)
    down = math.ceil(count / across)
    figure = Figure((_WIDTH_INCHES, height * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(count)]


def picture(figure: Figure) -> str:
    """A data URL. As an image, the SVG can neither run nor load anything."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=150, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def legend(figure: Figure) -> None:
    """One key under all the panels."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        figure.legend(entries.values(), list(entries), loc="outside lower center", ncols=4)


def short(text: str) -> str:
    """The tables give a long name in full."""
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 11]}…{text[-10:]}"


def axis_label(column: Column) -> str:
    return short(with_unit(column.name, column.unit))


def sample(*columns: Floats) -> Ints:
    """The rows to draw: of a long table, a random sample with both ends of every column."""
    count = len(columns[0])
    if count <= _MOST_POINTS:
        return np.arange(count)
    ends = [np.argpartition(column, (50, count - 50))[np.r_[:50, -50:0]] for column in columns]
    return np.unique(np.concatenate([np.random.default_rng(0).choice(count, _MOST_POINTS, False), *ends]))


def dots(axes: Axes, x: Floats, y: Floats, **look: Any) -> None:
    rows = sample(x, y)
    size = float(np.clip(45 / math.sqrt(len(rows) + 1), 1.3, 4))
    look = {"marker": "o", "markersize": size, "markeredgewidth": 0, "color": BLUE, **look}
    axes.plot(x[rows], y[rows], linestyle="", rasterized=is_crowd(len(rows)), **look)


def is_crowd(points: int) -> bool:
    return points > _MOST_VECTOR_POINTS


def spans_decades(values: Floats) -> bool:
    """Whether a logarithmic axis shows these better: on a linear one, a third would crowd at its start."""
    return bool(0 < 100 * values.min() < values.max() > 20 * np.quantile(values, 1 / 3))


def plain_log_ticks(axis: Axis, ratio: float) -> None:
    """For an axis whose ends are `ratio` apart. The default labels are maths, which is off here."""
    steps = (1,) if ratio > 300 else (1, 2, 5) if ratio > 8 else (1, 1.5, 2, 3, 4, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def log_x(axes: Axes, values: Floats) -> None:
    if spans_decades(values):
        axes.set_xscale("log")
        plain_log_ticks(axes.xaxis, 1000)


def log_y(axes: Axes, values: Floats) -> None:
    if spans_decades(values):
        axes.set_yscale("log")
        plain_log_ticks(axes.yaxis, 1000)
