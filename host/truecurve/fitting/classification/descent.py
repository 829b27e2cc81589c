"""L-BFGS for several problems at once. Every array has a first axis for the problems.

SciPy's takes one problem, and spends as long on its own bookkeeping as a small table's loss takes.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from truecurve.fitting.classification.softmax import Reals
from truecurve.fitting.classification.tuning import TUNING

_RETREAT = 0.25  # of a step that failed


class _Step(NamedTuple):
    move: Reals
    change: Reals  # of the gradient
    inverse_curvature: Reals  # along the move; 0 leaves the step out


def descend(
    cost: Callable[[Reals], tuple[Reals, Reals]], units: Reals, steps: int, least_gain: float
) -> Reals:
    """The lowest points found from zero. `units` is about how far each parameter will move.

    `cost` gives each problem's value and gradient. It is called once for each step: a problem whose
    step fails stays where it is, and next tries a shorter one. It ends early once recent steps
    gain less than `least_gain` each, as the mean over the problems.
    """
    point, squares = np.zeros_like(units), units**2
    value, gradient = cost(point)
    scale = _inverse(np.sqrt(_dot(gradient, squares * gradient)))
    length, history = np.ones_like(scale), deque[_Step](maxlen=TUNING.remembered_steps)
    recent = deque([np.inf], maxlen=TUNING.remembered_steps + 1)
    for _ in range(steps):
        recent.append(value.mean())
        if recent[0] - recent[-1] < least_gain * TUNING.remembered_steps:
            break
        move = -length * _newton_direction(gradient, history, scale * squares)
        new_value, new_gradient = cost(point + move)
        lower = (new_value < value)[:, None]
        change = np.where(lower, new_gradient - gradient, 0)
        curvature = _dot(move, change)
        history.append(_Step(move, change, _inverse(curvature)))
        scale = np.where(curvature > 0, curvature * _inverse(_dot(change, squares * change)), scale)
        point, gradient, value = point + lower * move, gradient + change, np.fmin(value, new_value)
        length = np.where(lower, 1, _RETREAT * length)
    return point


def _newton_direction(gradient: Reals, history: Sequence[_Step], diagonal: Reals) -> Reals:
    """The two-loop recursion, from a `diagonal` guess at the inverse Hessian."""
    direction, shares = gradient.copy(), []
    for move, change, inverse_curvature in reversed(history):
        shares.append(inverse_curvature * _dot(move, direction))
        direction -= shares[-1] * change
    direction *= diagonal
    for move, change, inverse_curvature in history:
        direction += (shares.pop() - inverse_curvature * _dot(change, direction)) * move
    return direction


def _dot(first: Reals, second: Reals) -> Reals:
    products: Reals = np.vecdot(first, second)
    return products[:, None]


def _inverse(values: Reals) -> Reals:
    """0 for those that aren't positive."""
    return 1 / np.where(values > 1e-30, values, np.inf)
