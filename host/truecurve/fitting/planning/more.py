"""The points that would add most to a table: each in turn where the curve is least sure."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import SAME_POINT, Dataset, Floats, Plan
from truecurve.errors import FitError
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.doubt import Process
from truecurve.fitting.planning.candidates import candidates
from truecurve.fitting.planning.greedy import Variances
from truecurve.fitting.planning.plan import require_count
from truecurve.fitting.planning.tuning import TUNING
from truecurve.fitting.regression.relative import loss_for
from truecurve.fitting.validation.calibration import Calibration
from truecurve.model import Model
from truecurve.numerics.kernels import DETAIL, METRIC, NOISE, Kernel
from truecurve.text import counted


def require_plannable(model: Model) -> None:
    if model.labels or model.history:
        raise FitError(f"A {'classifier' if model.labels else 'dynamic model'} has no points to plan.")


def next_points(model: Model, data: Dataset, count: int) -> Plan:
    """For a model of continuous outputs, and the table that it was fitted to."""
    require_count(count)
    require_plannable(model)
    is_relative = model.provenance and model.provenance.options.get("loss") == "relative"
    data = _without_suspects(model, data)
    calibration = Calibration.of(data, loss_for(data, bool(is_relative), 0))
    deployed = Deployed(model.program)
    if not len(calibration.varying):
        raise FitError("The table's inputs never change. For a first plan, give each range with --range.")
    process = Process.of(deployed, calibration.rows, 0)
    rows = process.rows
    x, y = candidates(deployed, rows.x, rows.y, np.random.default_rng(0))
    low, high = deployed.ranges
    if (usable := ((x >= low) & (x <= high)).all(axis=1)).any():  # and so off any plateau
        x, y = x[usable], y[usable]
    places = np.vstack([process.support, process.coordinates(x)])

    def after_the_rows(kernel: Kernel) -> Variances:
        variances = Variances(kernel, places, len(rows) + count)
        for row in range(len(rows)):
            variances.measure(row)
        return variances

    fresh = np.r_[np.zeros(len(rows), bool), ~_is_measured(x, y, rows.x, rows.y)]
    wary = _wary(process.kernel)
    chosen = after_the_rows(wary).choose(count, fresh)
    if len(chosen) < count:
        raise FitError(f"Only {len(chosen)} more points differ from the table's. Ask for fewer.")
    likely, at_best = (_gains(after_the_rows(kernel), chosen) for kernel in (process.kernel, wary))
    summary = f"{counted(count, 'more point')} should cut the curve's largest doubt by {likely[-1]:.0%}"
    if at_best[-1] > likely[-1] + TUNING.notable_gain:
        summary += f", or by {at_best[-1]:.0%} if the table has next to no noise"
    picked = np.array(chosen) - len(rows)
    points = np.hstack([y[picked], x[picked]])
    return Plan(model.outputs + model.inputs, points, likely, f"{summary}.")


def _without_suspects(model: Model, data: Dataset) -> Dataset:
    """A typo or marker that the fit left out would set the ranges. One that was since mended stays."""
    columns, table = [column.name for column in data.inputs + data.outputs], np.hstack([data.x, data.y])
    lines, kept = np.array([data.line(row) for row in range(len(table))]), np.ones(len(table), bool)
    for suspect in model.provenance.suspects if model.provenance else ():
        if suspect.left_out and suspect.column in columns:
            same = np.isclose(table[:, columns.index(suspect.column)], suspect.value, 1e-4, 0)
            kept &= ~(same & (np.isin(lines, suspect.lines) | (suspect.rows > len(suspect.lines))))
    return replace(data, x=data.x[kept], y=data.y[kept], lines=lines[kept]) if kept.any() else data


def _gains(variances: Variances, chosen: list[int]) -> Floats:
    """The share of the largest deviation that is gone after each point."""
    largest = [variances.values.max()]
    for place in chosen:
        variances.measure(place)
        largest.append(variances.values.max())
    return 1 - np.sqrt(np.array(largest[1:]) / largest[0])


def _wary(kernel: Kernel) -> Kernel:
    """A small table may miss a bend, or take it for noise. So the choice always allows for detail."""
    parameters, prior = kernel.parameters.copy(), Kernel.prior(kernel.axes).parameters
    parameters[DETAIL] = max(parameters[DETAIL], prior[DETAIL])
    parameters[NOISE] = min(parameters[NOISE], parameters[DETAIL] - np.log(TUNING.least_detail))
    parameters[METRIC:] = np.maximum(parameters[METRIC:], prior[METRIC:] - 1)
    return replace(kernel, parameters=parameters)


def _is_measured(x: Floats, y: Floats, rows_x: Floats, rows_y: Floats) -> NDArray[np.bool_]:
    """Whether `capture` would take one of the rows for each point, and so never ask for it."""
    measured, reach = np.zeros(len(x), bool), 1.5 * SAME_POINT * np.ptp(rows_x, axis=0)
    for row_x, row_y in zip(rows_x, rows_y, strict=True):
        measured |= (y == row_y).all(axis=1) & (np.abs(x - row_x) <= reach).all(axis=1)
    return measured
