"""Plots of errors: by row, through time, and against a model's size."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from truecurve.dataset import Column, Floats
from truecurve.fitting import Fit
from truecurve.provenance import Errors
from truecurve.views import canvas
from truecurve.views.report import input_plots
from truecurve.views.report.residuals import Residuals

_MOST_INPUT_PANELS = 16  # over all outputs
_NAMED_ROWS = 3


def regression_plots(result: Fit, output: Residuals) -> list[str]:
    data = result.data
    figure, [response, errors] = canvas.panels(2, 2, 3.3)
    if len(data.inputs) == 1:
        input_plots.curve(response, result, output.index)
    elif len(data.inputs) == 2 and output.span:
        input_plots.surface(response, result, output.index)
    else:
        _against_truth(response, output)
    _residuals(errors, output, output.true, output.column)
    errors.set_title("Validated residuals" if output.held_out.any() else "Residuals of the fitted rows")
    for row in output.worst(_NAMED_ROWS).tolist():
        place = output.true[row], output.judged[row]
        errors.annotate(
            str(data.line(row)), place, (3, 3), textcoords="offset points", size=7, color=canvas.RED
        )
    if output.percents is None:
        _percent_of_span(errors, output)
    canvas.legend(figure)
    pictures = [canvas.picture(figure)]

    inputs = len(data.inputs) if 1 < len(data.inputs) <= _MOST_INPUT_PANELS / len(data.outputs) else 0
    if count := inputs + (output.percents is not None):
        figure, panels = canvas.panels(count, 3 if count != 4 else 2, 2.0)
        for axes, column, values in zip(panels[:inputs], data.inputs, data.x.T, strict=False):
            _residuals(axes, output, values, column)
        if output.percents is not None:
            _residuals(panels[-1], output, output.true, output.column, in_units=True)
        pictures.append(canvas.picture(figure))
    return pictures


def dynamic_plots(result: Fit, output: Residuals) -> list[str]:
    """The validated rows, end to end."""
    assert result.free_run is not None
    rows = np.flatnonzero(output.held_out)
    true, free_run = output.true[rows], result.free_run[rows, output.index]
    figure, [values, errors] = canvas.panels(2, 1, 2.3)
    thin = {"linewidth": 1.1 if len(rows) < 1000 else 0.6, "rasterized": len(rows) > 1000}
    for axes, series, colour, label in (
        (values, true, canvas.INK, "measured"),
        (values, free_run, canvas.ORANGE, "free run"),
        (errors, free_run - true, canvas.ORANGE, "free run"),
        (errors, output.errors[rows], canvas.BLUE, "one step ahead"),
    ):
        axes.plot(series, color=colour, label=label, **thin)  # type: ignore[arg-type]
    gaps = np.flatnonzero(np.diff(rows) > 1) + 0.5
    for axes in (values, errors):
        axes.vlines(
            gaps,
            0,
            1,
            canvas.GREY,
            ":",
            transform=axes.get_xaxis_transform(),
            linewidth=0.6,
            rasterized=canvas.is_crowd(len(gaps)),
        )
        ticks = np.linspace(0, len(rows) - 1, 7).astype(int)
        axes.set_xticks(ticks, [str(result.data.line(row)) for row in rows[ticks]])
        axes.margins(x=0.01)
    values.set(ylabel=canvas.axis_label(output.column), title="Free run on held-out rows")
    errors.set(xlabel="line of the table", ylabel=canvas.axis_label(Column("error", output.column.unit)))
    _percent_of_span(errors, output)
    canvas.legend(figure)
    return [canvas.picture(figure)]


def sizes(result: Fit, outputs: list[Residuals]) -> str | None:
    provenance, relative = result.provenance, outputs[0].percents is not None
    if provenance.validated is None or result.model.program.direct:
        return None

    def rmse(errors: Errors, output: Residuals) -> float:
        return (errors.rmse_percent if relative else errors.rmse)[output.index]

    figure, panels = canvas.panels(
        len(outputs), 2 if len(outputs) == 4 else 3, 3.0 if len(outputs) < 4 else 2.3
    )
    for axes, output in zip(panels, outputs, strict=True):
        least: dict[int, float] = {}
        for rung in provenance.sizes:
            estimate = rung.rmse[output.index] * (100 if relative else 1)
            least[rung.centres] = min(estimate, least.get(rung.centres, estimate))
        if least:
            axes.plot(
                *zip(*sorted(least.items()), strict=True),
                "o-",
                color=canvas.BLUE,
                ms=3,
                label="sizes tried, estimated",
            )
        baselines = {name: rmse(errors, output) for name, errors in provenance.baselines.items()}
        for (name, level), look in zip(baselines.items(), ("--", "-.", ":"), strict=False):
            axes.axhline(level, linestyle=look, color=canvas.GREY, linewidth=1, label=name)
        chosen = rmse(provenance.at_levels or provenance.validated, output)  # as the others are
        axes.plot(
            result.model.centres, chosen, "*", color=canvas.ORANGE, ms=12, label="this model, validated"
        )
        levels = [*least.values(), *baselines.values(), chosen]
        if 0 < 4 * min(levels) < max(levels):
            axes.set_yscale("log")
            canvas.plain_log_ticks(axes.yaxis, max(levels) / min(levels))
        else:
            axes.set_ylim(0, 1.15 * max(levels) or 1)
        most = max([*least, result.model.centres, 2])
        axes.set(xlabel="centres", xlim=(-0.06 * most, 1.06 * most), title=canvas.axis_label(output.column))
        axes.set_ylabel(canvas.axis_label(Column("RMSE", "% of reading" if relative else output.column.unit)))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    canvas.legend(figure)
    return canvas.picture(figure)


def _against_truth(axes: Axes, output: Residuals) -> None:
    ends = [output.true.min(), output.true.max()]
    axes.plot(ends, ends, color=canvas.GREY, linewidth=0.8)
    _rows(axes, output, output.true, output.true + output.errors)
    if (output.true + output.errors > 0).all():
        canvas.log_x(axes, output.true)
        canvas.log_y(axes, output.true)
    axes.set(xlabel=canvas.axis_label(output.column), ylabel="predicted", title="Predicted against true")


def _residuals(axes: Axes, output: Residuals, x: Floats, column: Column, in_units: bool = False) -> None:
    axes.axhline(0, color=canvas.GREY, linewidth=0.8)
    if output.half_widths is not None and not in_units:
        look = {"marker": "_", "markeredgewidth": 1.2, "color": canvas.GREEN, "label": "95% band"}
        canvas.dots(axes, np.tile(x, 2), np.r_[output.half_widths, -output.half_widths], **look)
    _rows(axes, output, x, output.errors if in_units else output.judged)
    if output.tolerance and not in_units:
        for limit in (-output.tolerance, output.tolerance):
            axes.axhline(limit, color=canvas.RED, linestyle="--", linewidth=0.9, label="tolerance")
    unit = output.column.unit if in_units or output.percents is None else "% of reading"
    canvas.log_x(axes, x)
    axes.set(xlabel=canvas.axis_label(column), ylabel=canvas.axis_label(Column("error", unit)))
    axes.margins(0.07)


def _rows(axes: Axes, output: Residuals, x: Floats, y: Floats) -> None:
    held = output.held_out
    if held.any():
        canvas.dots(axes, x[held], y[held], label=None if held.all() else "held out")
    if not held.all():
        look = {"markerfacecolor": "white", "markeredgewidth": 0.9, "color": canvas.INK}
        canvas.dots(axes, x[~held], y[~held], label="never held out", **look)


def _percent_of_span(axes: Axes, output: Residuals) -> None:
    if span := output.span:
        scale = (
            lambda error: np.asarray(error) * 100 / span,
            lambda percent: np.asarray(percent) * span / 100,
        )
        axes.secondary_yaxis("right", functions=scale).set_ylabel("% of span")
