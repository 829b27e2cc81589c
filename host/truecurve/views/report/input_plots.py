"""Plots over the inputs: the model's response, and where its own status says that it is calibrated."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.contour import ContourSet
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from truecurve.dataset import Column, Floats, Ints
from truecurve.fitting import Fit
from truecurve.integer import evaluate
from truecurve.integer.program import Program
from truecurve.text import printable
from truecurve.views import canvas
from truecurve_formats.status import OUTSIDE

_SIDE, _SMALL_SIDE, _LINE = 220, 110, 1200  # points at which the model is evaluated
_MOST_PLANES = 6
_CALIBRATED = "#d5ecdd"

_Evaluate = Callable[[Floats], tuple[Floats, Ints]]


class _Plane(NamedTuple):
    across: Floats
    up: Floats
    values: Floats  # up x across x outputs
    inside: NDArray[np.bool_]


def curve(axes: Axes, result: Fit, output: int) -> None:
    """For one input."""
    x, y = result.data.x[:, 0], result.data.y[:, output]
    along, values, inside = _line(axes, result)
    axes.plot(
        along, np.where(inside, values[:, output], np.nan), color=canvas.ORANGE, label="model", zorder=3
    )
    canvas.dots(axes, x, y)
    if (values[inside, output] > 0).all():
        canvas.log_y(axes, y)
    axes.set_ylim(axes.get_ylim())  # outside, the model may go far
    axes.plot(along, values[:, output], ":", color=canvas.GREY, label="model, flagged outside")
    axes.set(ylabel=canvas.axis_label(result.data.outputs[output]), title="Curve and calibration points")


def surface(axes: Axes, result: Fit, output: int) -> None:
    """For two inputs. Each point has the colour of its true value."""
    data, y = result.data, result.data.y[:, output]
    plane = _plane(result.model.evaluate, data.x, (0, 1), _SIDE)
    if canvas.spans_decades(y):
        levels = np.array([float(f"{level:.2g}") for level in np.geomspace(y.min(), y.max(), 11)])
    else:
        levels = np.array(MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(y.min(), y.max()))
    colours: dict[str, Any] = {"cmap": "Spectral_r", "norm": BoundaryNorm(levels, 256, extend="both")}
    heights = np.ma.masked_where(~plane.inside, plane.values[:, :, output])
    bands = _fill_contours(axes, plane, heights, levels, extend="both", **colours)
    rows = canvas.sample(*data.x.T)[:: 1 + min(len(y), 10_000) // 1000]
    axes.scatter(
        data.x[rows, 0],
        data.x[rows, 1],
        c=y[rows],
        s=float(np.clip(1500 / len(rows), 4, 18)),
        edgecolors=canvas.INK,
        linewidths=0.45,
        rasterized=canvas.is_crowd(len(rows)),
        **colours,
    )
    axes.figure.colorbar(bands, ax=axes, label=canvas.axis_label(data.outputs[output]), format="{x:.12g}")
    _label_plane(axes, data.x, data.inputs, (0, 1))
    axes.set_title("Surface and calibration points")


def region(result: Fit) -> str:
    """With more than two inputs, the pairs that depend most on each other."""
    x, columns, run = _curve_inputs(result)
    if len(columns) == 1:
        figure, [axes] = canvas.panels(1, 1, 1.2)
        along, _, inside = _line(axes, result)
        axes.fill_between(along, -1, 1, where=inside.tolist(), color=_CALIBRATED)
        canvas.dots(axes, x[:, 0], np.zeros(len(x)))
        axes.set(yticks=[], ylim=(-1, 1))
        return canvas.picture(figure)
    pairs, some = _telling_pairs(x), x[canvas.sample(x[:, 0])]
    flagged = some[run(some)[1] & OUTSIDE != 0]
    figure, panels = canvas.panels(len(pairs), 3, 3.6 if len(pairs) == 1 else 2.5)
    for axes, pair in zip(panels, pairs, strict=True):
        plane = _plane(run, x, pair, _SIDE if len(pairs) == 1 else _SMALL_SIDE)
        _fill_contours(axes, plane, plane.inside * 1.0, [0.5, 1.5], colors=[_CALIBRATED])
        canvas.dots(axes, x[:, pair[0]], x[:, pair[1]])
        if len(flagged):
            canvas.dots(
                axes,
                flagged[:, pair[0]],
                flagged[:, pair[1]],
                color=canvas.RED,
                label="a row that is flagged",
            )
        _label_plane(axes, x, columns, pair)
    canvas.legend(figure)
    return canvas.picture(figure)


def class_map(result: Fit) -> str:
    """For one or two inputs."""
    data, labels = result.data, result.model.labels
    true = data.y[:, 0]
    palette = [colormaps["tab20"](index * 2 % 20 + index // 10) for index in range(len(labels))]
    figure, [axes] = canvas.panels(1, 1, 4.2)
    if len(data.inputs) == 1:
        along, values, inside = _line(axes, result)
        heights, names = true, [canvas.short(printable(label)) for label in labels]
        for index, colour in enumerate(palette):
            chosen = (inside & (values[:, 0] == index)).tolist()
            axes.fill_between(along, -0.5, len(labels) - 0.5, where=chosen, color=colour, alpha=0.25, lw=0)
        axes.set_yticks(range(len(labels)), names)
    else:
        plane, heights = _plane(result.model.evaluate, data.x, (0, 1), _SIDE), data.x[:, 1]
        classes = np.ma.masked_where(~plane.inside, plane.values[:, :, 0])
        axes.pcolormesh(
            plane.across,
            plane.up,
            classes,
            cmap=ListedColormap(palette),
            vmin=-0.5,
            vmax=len(labels) - 0.5,
            alpha=0.25,
            rasterized=True,
        )
        _label_plane(axes, data.x, data.inputs, (0, 1))
    for index, colour in enumerate(palette):
        canvas.dots(axes, data.x[true == index, 0], heights[true == index], color=colour)
    keys = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in palette]
    figure.legend(keys, [canvas.short(printable(label)) for label in labels], loc="outside right upper")
    return canvas.picture(figure)


def _curve_inputs(result: Fit) -> tuple[Floats, tuple[Column, ...], _Evaluate]:
    """The rows, names and evaluation of the curve itself, which for a dynamic model takes the lags too."""
    model, data = result.model, result.data
    if not model.history:
        return data.x, data.inputs, model.evaluate
    rows, columns = result.remembered or (data.x, data.inputs)
    return rows, columns, partial(_curve_values, model.program)


def _curve_values(program: Program, rows: Floats) -> tuple[Floats, Ints]:
    codes, status = evaluate.evaluate(program, evaluate.to_codes(rows, program.input_scales))
    return evaluate.from_codes(codes, program.output_scales), status


def _telling_pairs(x: Floats) -> list[tuple[int, int]]:
    """The most correlated pairs, but those that bring in a new input first."""
    some = x[canvas.sample(x[:, 0])]
    standard = (some - some.mean(axis=0)) / np.where(np.ptp(some, axis=0) > 0, some.std(axis=0), np.inf)
    dependence = np.abs(standard.T @ standard)
    left = sorted(itertools.combinations(range(x.shape[1]), 2), key=lambda pair: -dependence[pair])
    chosen: list[tuple[int, int]] = []
    while left and len(chosen) < _MOST_PLANES:
        shown = set(itertools.chain(*chosen))
        chosen.append(min(left, key=lambda pair: len(shown.intersection(pair))))
        left.remove(chosen[-1])
    return sorted(chosen)


def _sweep(values: Floats, count: int) -> Floats:
    """Across a column and a little past both ends, where the flag comes on."""
    logarithmic = canvas.spans_decades(values)
    ends = np.array([values.min(), values.max()])
    low, high = np.log(ends) if logarithmic else ends
    margin = 0.14 * ((high - low) or abs(low) or 1)
    sweep = np.linspace(low - margin, high + margin, count)
    return np.exp(sweep) if logarithmic else sweep


def _line(axes: Axes, result: Fit) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Lay the only input along `axes`, and return it with the outputs and where they are calibrated."""
    along = _sweep(result.data.x[:, 0], _LINE)
    values, status = result.model.evaluate(along[:, None])
    canvas.log_x(axes, result.data.x[:, 0])
    axes.set(xlabel=canvas.axis_label(result.data.inputs[0]), xlim=along[[0, -1]])
    return along, values, status & OUTSIDE == 0


def _plane(run: _Evaluate, x: Floats, pair: tuple[int, int], side: int) -> _Plane:
    """The model on a grid of two inputs. Any others come from the table's nearest row in that plane.

    Where inputs depend on each other, holding the others still leaves the region at once. So a cell also
    counts as inside if it is so with the others following those two, as they do in the table.
    """
    across, up = (_sweep(x[:, index], side) for index in pair)
    rows = x[canvas.sample(x[:, pair[0]], x[:, pair[1]])]
    cells = [
        np.interp(rows[:, index], sweep, np.arange(side))
        for index, sweep in zip(pair, (across, up), strict=True)
    ]
    upward, sideways = np.indices((side, side)).reshape(2, -1)
    nearest = KDTree(np.column_stack(cells)).query(np.column_stack([sideways, upward]))[1]
    grid = rows[nearest]
    grid[:, pair[0]], grid[:, pair[1]] = across[sideways], up[upward]
    values, status = run(grid)
    inside = status & OUTSIDE == 0
    if x.shape[1] > 2:
        centred, spread = rows - rows[0], np.ptp(rows[:, pair], axis=0) + 1e-300
        centred -= centred.mean(axis=0)
        slopes = np.linalg.lstsq(centred[:, pair] / spread, centred)[0]
        following = rows[nearest] + (grid - rows[nearest])[:, pair] / spread @ slopes
        following[:, pair] = grid[:, pair]
        inside |= run(following)[1] & OUTSIDE == 0
    return _Plane(across, up, values.reshape(side, side, -1), inside.reshape(side, side))


def _fill_contours(
    axes: Axes, plane: _Plane, heights: ArrayLike, levels: ArrayLike, **look: Any
) -> ContourSet:
    """As pixels, which keeps the page small. matplotlib 3.10.0 rasterises contours only by their depth."""
    axes.set_rasterization_zorder(0)
    return axes.contourf(plane.across, plane.up, heights, levels, zorder=-1, **look)


def _label_plane(axes: Axes, x: Floats, columns: tuple[Column, ...], pair: tuple[int, int]) -> None:
    canvas.log_x(axes, x[:, pair[0]])
    canvas.log_y(axes, x[:, pair[1]])
    axes.set(xlabel=canvas.axis_label(columns[pair[0]]), ylabel=canvas.axis_label(columns[pair[1]]))
