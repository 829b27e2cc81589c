"""The softmax loss. Arrays here end in classes x rows, which is the faster layout for so few classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Floats

Reals = NDArray[np.floating[Any]]

LEAST_EXPONENT = -30  # of any exponential: denormal numbers are very slow
_FACTORS = 0.05, 4.0  # the least and the most that scores are scaled by
_HALVINGS = 9  # which find a factor to 1%


def softmax(scores: Reals) -> Reals:
    odds = np.exp(np.maximum(scores - scores.max(axis=-2, keepdims=True), LEAST_EXPONENT))
    return odds / odds.sum(axis=-2, keepdims=True)


def cross_entropy(scores: Reals, targets: Reals) -> tuple[Reals, Reals]:
    """The weighted loss, and its gradient by the scores."""
    scores = scores - scores.max(axis=-2, keepdims=True)
    odds = np.exp(np.maximum(scores, LEAST_EXPONENT))
    total, weights = odds.sum(axis=-2, keepdims=True), targets.sum(axis=-2, keepdims=True)
    loss = np.vecdot(weights, np.log(total)).sum(axis=-1) - np.vecdot(targets, scores).sum(axis=-1)
    return loss, odds * (weights / total) - targets


def calibrate(scores: Floats, targets: Floats) -> tuple[float, float]:
    """The factor that turns held-out scores into log odds, and the Brier score that they then have."""
    scores = np.maximum(scores - scores.max(axis=0), LEAST_EXPONENT)  # or one far row would set the factor
    # As if one more row had been wrong: n rows without a mistake don't show odds far beyond n to 1.
    doubted = targets + targets.sum(axis=0) / targets.size
    low, high = _FACTORS
    for _ in range(_HALVINGS):  # the loss is convex in the factor
        factor = (low * high) ** 0.5
        slope = np.vdot(cross_entropy(factor * scores, doubted)[1], scores)
        low, high = (low, factor) if slope > 0 else (factor, high)
    squares = ((softmax(factor * scores) - (targets > 0)) ** 2).sum(axis=0)
    return factor, float(np.average(squares, weights=targets.sum(axis=0)) / 2)
