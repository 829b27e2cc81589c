"""Says why no curve fits a table, and what would."""

from collections.abc import Iterator

import numpy as np

from truecurve.dataset import Column, Dataset, Floats
from truecurve.fitting.diagnostics.tuning import TUNING
from truecurve.fitting.validation.points import equal_rows

_MOST_CLASSES = 32
_MOST_CONFLICTS = 3


def misfit_warnings(data: Dataset, held_out: Floats) -> Iterator[str]:
    checked = ~np.isnan(held_out[:, 0])
    if checked.sum() < TUNING.fewest_for_misfit:
        return
    for column, y, predicted in zip(data.outputs, data.y.T, held_out.T, strict=True):
        errors, turn = (predicted - y)[checked], _full_turn(column, y)
        rmse = float(np.sqrt((errors**2).mean()))
        jumps = bool(turn) and np.abs(errors).max() > turn / 4 and _wraps(data.x, y, turn)
        # A few steep rows can own the RMSE of a curve that fits all the rest.
        if not jumps and (
            rmse <= TUNING.no_fit * y.std() or np.median(np.abs(errors)) <= 0.1 * y.std() or not np.ptp(y)
        ):
            continue
        advice = [] if jumps else [_cause(data, column.name, y, rmse)]
        if turn:
            advice.append(
                f"If {column.name} is an angle that wraps at {turn:.3g}, fit its sine and cosine as two "
                "outputs, and take their atan2."
            )
        start = f"No curve fits {column.name}: its held-out RMSE is {rmse:.3g}, and always giving its mean"
        yield f"{start} would be off by {y.std():.3g}. {' '.join(advice)}"


def _cause(data: Dataset, name: str, y: Floats, rmse: float) -> str:
    levels, inputs = np.unique(y), ", ".join(column.name for column in data.inputs)
    if data.x.shape[1] == 1 and len(levels) > len(y) / 4 and _is_smooth(data.x[np.argsort(y), 0]):
        return (
            f"One reading of {inputs} stands for two values of {name}: the response folds back. Fit only the "
            "rows on one side of the turn, or add an input that tells the sides apart."
        )
    if _is_smooth(y) and _is_smooth(data.x[:, 0]) and data.x.shape[1] == 1:
        return (
            f"The rows follow more than one branch, so {name} depends on something besides {inputs}. Add "
            "that as an input. If it is the sensor's past, as with lag or hysteresis, give --lags auto."
        )
    is_stepped = np.ptp(np.diff(levels)) < 1e-6 * np.ptp(levels) or 3 * len(levels) <= len(y)
    if len(levels) <= _MOST_CLASSES and is_stepped:
        return (
            f"It has only {len(levels)} values. If each has readings of its own, as a switch's positions do, "
            "give --classify. If not, an input is missing."
        )
    if rmse < 0.9 * y.std():
        return f"Something besides {inputs} moves it, or it is very noisy. Add the missing input, or average."
    return (
        f"It looks like noise: {inputs} says next to nothing about it. Check that these are the right "
        "columns, that their rows line up, and that no input is missing."
    )


def _is_smooth(values: Floats) -> bool:
    """Whether they turn gently from each to the next."""
    return bool(np.median(np.abs(np.diff(values, 2))) < TUNING.smooth * values.std())


def _full_turn(column: Column, y: Floats) -> float:
    """360 or 2 pi, if the values go most of the way round such a circle. Otherwise 0."""
    turn = 2 * np.pi if "rad" in (column.name + column.unit).lower() else 360.0
    inside = (y.min() >= 0 and y.max() <= turn) or np.abs(y).max() <= turn / 2
    return turn if inside and np.ptp(y) > 0.8 * turn else 0.0


def _wraps(x: Floats, y: Floats, turn: float) -> bool:
    """Whether some rows have a nearest neighbour on the other side of the seam."""
    from scipy.spatial import KDTree

    x, y = x[:: 1 + len(x) // 2000], y[:: 1 + len(x) // 2000]
    x = x / (np.ptp(x, axis=0) + 1e-300)
    steps = np.abs(y[KDTree(x).query(x, 3)[1][:, 1:]] - y[:, None])
    return bool(steps.max() > 0.75 * turn and np.quantile(np.minimum(steps, turn - steps), 0.9) < 0.2 * turn)


def conflict_notes(data: Dataset, held_out: Floats) -> Iterator[str]:
    """Rows with the same inputs, whose outputs differ by far more than the table's noise."""
    labels, errors = equal_rows(data.x), np.abs(held_out - data.y)[~np.isnan(held_out[:, 0])]
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    sizes = np.diff(starts, append=len(order))
    gaps = np.maximum.reduceat(data.y[order], starts) - np.minimum.reduceat(data.y[order], starts)
    usual = np.median(gaps[sizes > 1], axis=0) if (sizes > 1).sum() >= 3 else 0
    noise = np.median(errors, axis=0) if len(errors) else 0.004 * np.ptp(data.y, axis=0)
    least = np.maximum(np.maximum(12 * noise, 6 * usual), 0.005 * np.ptp(data.y, axis=0))
    for group in np.flatnonzero((gaps > least).any(axis=1))[:_MOST_CONFLICTS]:
        rows, output = order[starts[group] :][: sizes[group]], int((gaps[group] - least).argmax())
        y = data.y[:, output]
        first, second = sorted(rows[[y[rows].argmin(), y[rows].argmax()]])
        at_end = ((data.x[first] == data.x.min(axis=0)) | (data.x[first] == data.x.max(axis=0))).all()
        yield (
            f"Lines {data.line(first)} and {data.line(second)} have the same inputs but disagree: "
            f"{data.outputs[output].name} is {y[first]:g} and {y[second]:g}. "
        ) + (
            "That is the end of an input's range: if the sensor saturates there, remove those rows."
            if at_end
            else "Check them, or add the input that tells them apart."
        )
