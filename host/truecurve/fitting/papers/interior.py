"""Epsilon-SVR's dual by Mehrotra's interior-point method, for several problems of one size at once.

libsvm moves two weights at a time, which takes millions of steps when the table is precise and C is large.
This takes about ten, each with one Cholesky factorisation.

Minimise alpha'K alpha / 2 - y'alpha + epsilon sum(up + down), where alpha = up - down sums to zero and both
parts lie from 0 to their row's limit. Eliminating the parts leaves each Newton step an LS-SVM system with a
ridge for each row. Arrays are (lower, upper bound) x (up, down) x problems x rows, or the end of that.
"""

import numpy as np
from scipy.linalg import lapack

from truecurve.dataset import Floats

_MOST_STEPS = 60
_JITTER = 1e-12
_LEAST_MISFIT = 1e-5
_BOLDNESS = 0.999  # of the way to the nearest bound, in a step
_SIGNS = np.array([1.0, -1.0])[:, None, None]


def solve_svr(
    kernels: Floats, y: Floats, limits: Floats, epsilon: float, precision: float
) -> tuple[Floats, Floats, bool]:
    """(alpha, bias, whether all converged), for a `y` that spans about 1, and to about `precision` in it."""
    room = np.tile(limits / 2, (2, 2, 1, 1))
    prices, bias = np.ones_like(room), np.zeros((len(y), 1))
    for _ in range(_MOST_STEPS):
        alpha = room[0, 0] - room[0, 1]
        errors = (kernels @ alpha[:, :, None])[:, :, 0] + bias - y
        gradient, gap = _SIGNS * errors + epsilon, _gap(room, prices)
        size = np.abs(alpha).max(axis=1, keepdims=True) + 1e-9 * limits.min()
        misfit = _largest(np.abs(gradient - prices[:1] + prices[1:]))
        unfinished = (gap > precision * size) | (misfit > _LEAST_MISFIT)
        if not unfinished.any():
            break
        newton = _Newton(kernels, room, prices, gradient)
        moves, changes, _, length = newton.step(np.zeros_like(room))
        reached = _gap(room + length * moves, prices + length * changes)
        moves, changes, shift, length = newton.step(gap * (reached / gap) ** 3 - moves * changes)
        if newton.failed or not np.isfinite(length).all():
            break
        length *= unfinished
        room, prices, bias = room + length * moves, prices + length * changes, bias + length * shift
    # The method only approaches zero for a row inside the tube.
    inside = (np.abs(errors) < epsilon) & (np.abs(alpha) < 1e-6 * np.minimum(size, 1))
    return np.where(inside, 0, alpha), bias, not unfinished.any()


def _gap(room: Floats, prices: Floats) -> Floats:
    return np.vecdot(room, prices).sum(axis=(0, 1))[:, None] / (4 * room.shape[3])


def _largest(values: Floats) -> Floats:
    return values.max(axis=(0, 1, 3))[:, None]


class _Newton:
    def __init__(self, kernels: Floats, room: Floats, prices: Floats, gradient: Floats) -> None:
        self._room, self._prices, self._gradient = room, prices, gradient
        self._ratios = prices / room
        stiffness = self._ratios[0] + self._ratios[1]
        self._total = stiffness[0] + stiffness[1]
        self._shares = _SIGNS * stiffness[::-1] / self._total
        matrices = kernels.copy()
        np.einsum("pii->pi", matrices)[:] += stiffness[0] * stiffness[1] / self._total + _JITTER
        factorised = [lapack.dpotrf(matrix.T, lower=1, clean=0, overwrite_a=1) for matrix in matrices]
        self._factors, failures = zip(*factorised, strict=True)
        self.failed, self._of_ones = any(failures), self._solve(np.ones_like(self._total))

    def step(self, aims: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Towards room * prices = `aims`: the changes to room, prices and bias, and how far they can go."""
        room, prices = self._room, self._prices
        pushes = aims / room
        force = pushes[0] - pushes[1] - self._gradient
        free = self._solve((self._shares * force).sum(axis=0))
        shift = ((free + room[0, 0] - room[0, 1]).sum(axis=1) / self._of_ones.sum(axis=1))[:, None]
        move = (force[0] + force[1]) / self._total + self._shares * (free - shift * self._of_ones)
        moves = np.array([move, -move])
        changes = pushes - prices - self._ratios * moves
        steepest = _largest(-np.minimum(moves / room, changes / prices))
        return moves, changes, shift, _BOLDNESS / np.maximum(steepest, _BOLDNESS)

    def _solve(self, sides: Floats) -> Floats:
        pairs = zip(self._factors, sides, strict=True)
        return np.array([lapack.dpotrs(factor, side, lower=1)[0] for factor, side in pairs])
