"""What a dynamic model does over time: whether it runs away, when it settles, and how it answers a change."""

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Dataset, Floats
from truecurve.fitting.dynamic.structures import Trained
from truecurve.fitting.dynamic.tuning import TUNING
from truecurve.provenance import Response, figures
from truecurve_formats.status import NEVER_SETTLES

_NUDGE = 1e-4  # of a column's span, for a derivative
_FREQUENCIES = np.geomspace(1e-7, np.pi, 400)  # radians a reading


def runs_away(trained: Trained) -> bool:
    """Within the table it must stay near the outputs' range. Beyond it, the curve is its best plane."""
    if not trained.memory.output_lags:
        return False
    if _largest_pole(trained) >= 1:
        return True
    (_, values), y = trained.free_run, trained.record.y
    low, high = y.min(axis=0), y.max(axis=0)
    margin = high - low + 1e-5 * np.abs(high) + 1e-5
    return bool(((values < low - margin) | (values > high + margin)).any())


def settling(trained: Trained) -> int:
    """The readings until a guessed start no longer shows, or `NEVER_SETTLES`."""
    if trained.memory.filters:
        return _filters_settling(trained)
    if not trained.memory.output_lags:
        return trained.memory.depth
    starts = np.linspace(0, len(trained.free_run[0]) // 2, TUNING.guesses).astype(int)
    return max(trained.memory.depth, *(_guess_lasts(trained, start) for start in starts))


def _guess_lasts(trained: Trained, start: int) -> int:
    """The readings until a run from a guess at `start` joins the run from measured outputs."""
    (x, seeded), y = trained.free_run, trained.record.y
    allowed = TUNING.settled * np.ptp(y, axis=0) + 1e-6 * np.abs(y[0])
    for length in TUNING.guess_lengths:
        rows = slice(start, start + length)
        apart = (np.abs(trained.model.predict(x[rows]) - seeded[rows]) > allowed).any(axis=1)
        if not apart[length // 2 :].any():
            break
    return NEVER_SETTLES if apart[-1] else int(np.flatnonzero(apart).max(initial=0)) + 1


def _filters_settling(trained: Trained) -> int:
    """Filters start at the first reading, and each reading before it may have been a whole span away."""
    columns, rates = np.array(trained.memory.filters).T
    effects = (_mean_slopes(trained) * np.ptp(trained.ends, axis=0)[:, None])[-len(rates) :]
    shares = rates * (1 - rates) ** np.arange(NEVER_SETTLES - 1)[::-1, None]  # of each reading, oldest first
    of_readings = sum(np.abs(shares * (columns == column) @ effects) for column in set(columns))
    shows = np.cumsum(of_readings, axis=0) > TUNING.settled * np.ptp(trained.series.y, axis=0)
    return max(int(shows.any(axis=1).sum()), 1)


def responses(trained: Trained, data: Dataset) -> tuple[Response, ...]:
    inputs = len(data.inputs)
    gains = _frequency_response(trained, inputs)
    spans, found = np.ptp(trained.ends, axis=0)[:inputs], []
    for output in np.flatnonzero(np.ptp(trained.series.y, axis=0)).tolist():
        leading = int((np.abs(gains[0, output]) * spans).argmax())
        gain = gains[:, output, leading]
        if abs(gain[0]) > 0:
            relative = gain / gain[0]
            delay = -np.angle(relative[1]) / (_FREQUENCIES[1] - _FREQUENCIES[0])
            power = np.trapezoid(np.abs(relative) ** 2, _FREQUENCIES) / np.pi
            time_constant, noise_gain = figures([abs(delay), np.sqrt(power)])
            names = data.outputs[output].name, data.inputs[leading].name
            found.append(Response(*names, time_constant, bool(delay < 0), noise_gain))
    return tuple(found)


def _frequency_response(trained: Trained, inputs: int) -> NDArray[np.complex128]:
    """Frequencies x outputs x inputs, of the model with its mean slopes."""
    memory, slopes = trained.memory, _mean_slopes(trained, through_bend=True)
    back, outputs = np.exp(-1j * _FREQUENCIES), slopes.shape[1]
    first_output = inputs * (1 + memory.input_lags)
    first_filter = first_output + outputs * memory.output_lags
    of_inputs = slopes[:first_output].reshape(-1, inputs, outputs)
    of_outputs = slopes[first_output:first_filter].reshape(-1, outputs, outputs)
    driven = np.einsum("fl,lio->foi", back[:, None] ** np.arange(len(of_inputs)), of_inputs)
    fed_back = np.einsum("fl,lio->foi", back[:, None] ** (1 + np.arange(len(of_outputs))), of_outputs)
    for (column, rate), slope in zip(memory.filters, slopes[first_filter:], strict=True):
        driven[:, :, column] += np.outer(rate * back / (1 - (1 - rate) * back), slope)
    return np.asarray(np.linalg.solve(np.eye(outputs) - fed_back, driven), complex)


def _mean_slopes(trained: Trained, through_bend: bool = False) -> Floats:
    """The curve's inputs x outputs. `through_bend` takes a filter's slope back to its input's units."""
    x, memory = trained.probes, trained.memory
    nudges, values = _NUDGE * np.ptp(trained.ends, axis=0), trained.curve(x)
    slopes = np.array([trained.curve(x + nudge) - values for nudge in np.diag(nudges)])
    slopes /= np.where(nudges > 0, nudges, 1)[:, None, None]
    if through_bend and memory.bend:
        column = memory.bend.first
        bending = memory.bend.values(x + np.diag(nudges)[column]) - memory.bend.values(x)
        bending = bending[:, None] / nudges[column]
        first = len(nudges) - len(memory.filters)
        slopes[[at for at, item in enumerate(memory.filters, first) if item.column == column]] *= bending
    return slopes.mean(axis=1)


def _largest_pole(trained: Trained) -> float:
    """In size, of the plane that best fits the curve."""
    x, lags = trained.probes, trained.memory.output_lags
    t, values = trained.curve.axes(x), trained.curve(x)
    plane = np.linalg.lstsq(t - t.mean(axis=0), values - values.mean(axis=0), rcond=1e-4)[0]
    outputs = values.shape[1]
    companion = np.eye(lags * outputs, k=-outputs)
    companion[:outputs] = (trained.curve.axes.matrix @ plane)[-lags * outputs :].T
    return float(np.abs(np.linalg.eigvals(companion)).max())
