"""Says when a static model's errors follow the direction or the speed of change. Rows are taken in order."""

import numpy as np

from truecurve.dataset import Dataset, Floats, Ints
from truecurve.fitting.diagnostics.tuning import TUNING
from truecurve.numerics.turns import find_turns
from truecurve.text import duration

_FEWEST_ROWS, _MOST_ROWS = 10, 20_000


def motion_notes(data: Dataset, fitted: Floats) -> list[str]:
    """For the output whose errors they explain best."""
    if len(data.y) < _FEWEST_ROWS:
        return []
    varying = np.flatnonzero(np.ptp(data.y, axis=0)).tolist()
    found = [own for output in varying if (own := _explain(data, output, fitted[:, output]))]
    return [max(found)[1]] if found else []


def _explain(data: Dataset, output: int, fitted: Floats) -> tuple[float, str] | None:
    rows = np.arange(0, len(fitted), -(-len(fitted) // _MOST_ROWS))
    true, column = data.y[rows, output], data.outputs[output]
    errors = true - fitted[rows]
    noise = np.median(np.abs(np.diff(errors)))
    ways = find_turns(true, max(TUNING.least_turn * np.ptp(true), TUNING.turn_noises * noise)).directions
    speeds = [_speeds(fitted, rows, span) for span in TUNING.speed_spans if 10 * span <= len(fitted)]
    if (
        errors.std() < TUNING.negligible * np.ptp(true)
        or min(np.mean(ways > 0), np.mean(ways < 0)) < TUNING.rarer_way
    ):
        return None

    # What the level alone explains is the curve's misfit, and what time explains may be drift.
    total = errors @ errors
    errors, time, *causes = _apart_from_level(fitted[rows], np.column_stack([errors, rows, ways, *speeds])).T
    shares = [1 - np.sum(_remainder(errors, cause) ** 2) / (errors @ errors + 1e-300) for cause in causes]
    best = int(np.argmax(shares))
    cause, share = causes[best], shares[best] * (errors @ errors) / total
    despite_drift, left = _remainder(errors, time), _remainder(errors, time, cause)
    evidence = _independent_rows(left) * (despite_drift @ despite_drift / (left @ left + 1e-300) - 1)
    # With few levels, the direction may be little more than another name for them.
    is_distinct = best > 0 or cause.var() > TUNING.distinct_direction
    if share < TUNING.least_share or evidence < TUNING.least_evidence or not is_distinct:
        return None

    size = (cause @ errors) / (cause @ cause)
    explained = f"That explains {min(share, 0.99):.0%} of the squared error."
    if best == 0:
        gap, way = f"{2 * abs(size):.3g} {column.unit}".rstrip(), "lower" if size > 0 else "higher"
        return share, (
            f"The errors follow the direction of change: {column.name} reads {gap} {way} on the way up than "
            f"on the way down, a hysteresis of {200 * abs(size) / np.ptp(true):.2g}% of its span. "
            f"{explained} Given a log at a steady rate, --lags auto corrects for it."
        )
    lag = duration(abs(size) * data.interval) if data.interval else f"{abs(size):.3g} readings"
    if size < 0:
        return share, (
            f"The errors follow the speed of change: {column.name} lags the inputs by about {lag}. "
            f"{explained} If the clocks agree, --lags auto models that."
        )
    return share, (
        f"The errors follow the speed of change: the sensor lags {column.name} by about {lag}. "
        f"{explained} --lags auto corrects for it."
    )


def _speeds(values: Floats, rows: Ints, span: int) -> Floats:
    """From the rows on each side, so that a row's own noise is no part of its speed."""
    inside = (rows >= span) & (rows < len(values) - span)
    before, after = (values.take(rows + side * span, mode="clip") for side in (-1, 1))
    return inside * (after - before) / (2 * span)


def _apart_from_level(level: Floats, columns: Floats) -> Floats:
    """What is left of each column after a polynomial of the level."""
    degree = min(len(level) // 5, 8)
    basis = np.polynomial.chebyshev.chebvander(2 * (level - level.min()) / (np.ptp(level) or 1) - 1, degree)
    return columns - basis @ np.linalg.lstsq(basis, columns)[0]


def _remainder(errors: Floats, *causes: Floats) -> Floats:
    basis = np.column_stack(causes)
    return errors - basis @ np.linalg.lstsq(basis, errors)[0]


def _independent_rows(errors: Floats) -> float:
    """Fewer than there are, where neighbours share their errors."""
    carried = max(float(errors[1:] @ errors[:-1] / (errors @ errors + 1e-300)), 0.0)
    return float(0.8 * len(errors) * (1 - carried) / (1 + carried))  # the level took up to a fifth
