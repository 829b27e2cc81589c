"""The softmax loss and its descent. Arrays end in classes x rows, the faster layout for so few classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult, minimize, minimize_scalar
from scipy.special import softmax

from truecurve.dataset import Floats
from truecurve.fitting.classification.tuning import TUNING

Reals = NDArray[np.floating[Any]]

LEAST_EXPONENT = -30  # of any exponential: denormal numbers are very slow


def cross_entropy(scores: Reals, targets: Reals) -> tuple[float, Reals]:
    """The weighted loss, and its gradient by the scores."""
    scores = scores - scores.max(axis=-2, keepdims=True)
    odds = np.exp(np.maximum(scores, LEAST_EXPONENT))
    total, weights = odds.sum(axis=-2, keepdims=True), targets.sum(axis=-2, keepdims=True)
    loss = np.vdot(weights, np.log(total)) - np.vdot(targets, scores)
    return float(loss), odds * (weights / total) - targets


def descend(
    cost: Callable[[Reals], tuple[float, Reals]], units: Reals, steps: int, least_gain: float
) -> Floats:
    """L-BFGS from zero, until recent steps gain less than `least_gain` each.

    `cost` gives a value and a gradient. `units` is about how far each parameter will move.
    """
    span, values = TUNING.remembered_steps, list[float]()

    def in_units(place: Floats) -> tuple[float, Reals]:
        value, gradient = cost(place.reshape(units.shape).astype(units.dtype) * units)
        return value, (gradient * units).ravel().astype(float)

    def stop_if_slow(intermediate_result: OptimizeResult) -> None:
        values.append(intermediate_result.fun)
        if len(values) > span and values[-1 - span] - values[-1] < least_gain * span:
            raise StopIteration

    start, options = np.zeros(units.size), {"maxfun": steps, "maxcor": span}
    found = minimize(in_units, start, jac=True, method="L-BFGS-B", callback=stop_if_slow, options=options)
    return np.reshape(found.x, units.shape) * units


def calibrate(scores: Floats, targets: Floats) -> tuple[float, float]:
    """The factor that turns held-out scores into log odds, and the Brier score that they then have."""
    scores = np.maximum(scores - scores.max(axis=0), LEAST_EXPONENT)  # or one far row would set the factor
    # As if one more row had been wrong: n rows without a mistake don't show odds far beyond n to 1.
    doubted = targets + targets.sum(axis=0) / targets.size
    factor = minimize_scalar(
        lambda factor: cross_entropy(factor * scores, doubted)[0],
        None,
        TUNING.factors,
        options={"xatol": 0.01},
    ).x
    squares = ((softmax(factor * scores, axis=0) - (targets > 0)) ** 2).sum(axis=0)
    return float(factor), float(np.average(squares, weights=targets.sum(axis=0)) / 2)
