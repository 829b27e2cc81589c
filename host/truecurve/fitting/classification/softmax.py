"""The softmax loss. Arrays here end in classes x rows, which is the faster layout for so few classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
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
    loss = (weights * np.log(total)).sum(dtype=float) - (targets * scores).sum(dtype=float)
    return float(loss), odds * (weights / total) - targets


def descend(cost: Callable[[Floats], tuple[float, Floats]], units: Floats, steps: int) -> Floats:
    """The lowest point found from zero. `units` is about how far each parameter will move."""

    def scaled(point: Floats) -> tuple[float, Floats]:
        value, gradient = cost(point * units)
        return value, gradient * units

    options = {"maxiter": steps, "ftol": TUNING.least_gain, "maxcor": TUNING.remembered_steps}
    return minimize(scaled, np.zeros(len(units)), jac=True, method="L-BFGS-B", options=options).x * units


def calibrate(scores: Floats, targets: Floats) -> tuple[float, float]:
    """The factor that turns held-out scores into log odds, and the Brier score that they then have."""
    scores = np.maximum(scores - scores.max(axis=0), LEAST_EXPONENT)  # or one far row would set the factor
    # As if one more row had been wrong: n rows without a mistake don't show odds far beyond n to 1.
    doubted = targets + targets.sum(axis=0) / targets.size
    factor = minimize_scalar(
        lambda factor: cross_entropy(factor * scores, doubted)[0], bounds=(0.05, 4), options={"xatol": 0.02}
    ).x
    squares = ((softmax(factor * scores, axis=0) - (targets > 0)) ** 2).sum(axis=0)
    return float(factor), float(np.average(squares, weights=targets.sum(axis=0)) / 2)
