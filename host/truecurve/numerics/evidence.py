"""Tunes a kernel by Bayesian evidence: the restricted likelihood, with each output's scale solved for.

It is maximised by Newton steps on the average-information matrix (Gilmour, Thompson and Cullis, 1995),
which take about a quarter of the factorisations that L-BFGS needs.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from truecurve.dataset import Floats
from truecurve.numerics.damped_newton import Quadratic, minimise
from truecurve.numerics.gp import Posterior
from truecurve.numerics.kernels import CUBE, DETAIL, JITTER, LINEAR, METRIC, SQUARE, TAIL, Kernel, Smoothness

_LONGEST_STEP = 0.7  # in prior spreads: the cost is nearly linear in a log noise that is far too large


class Evidence:
    """`cost` is minus the log posterior of a kernel, for the outputs `y` at the points `t`."""

    def __init__(self, kernel: Kernel, t: Floats, y: Floats) -> None:
        self.kernel, self._t, self._y = kernel, t, y
        self._parts = kernel.parts(t, t)
        self._posterior = Posterior(self._parts.total, y, kernel.noise)
        prior_mean, self._spread = kernel.prior_moments()
        self._deviation = (kernel.parameters - prior_mean) / self._spread
        self.cost = float(self._deviation @ self._deviation / 2 - self._posterior.log_evidence().sum())

    def moved(self, step: Floats) -> "Evidence":
        step = step / max(1, np.abs(step / self._spread).max() / _LONGEST_STEP)
        return Evidence(replace(self.kernel, parameters=self.kernel.parameters + step), self._t, self._y)

    def quadratic(self) -> Quadratic:
        """The average information stands in for the Hessian."""
        precision = self._posterior.precision
        alpha = self._posterior.alpha / np.sqrt(self._posterior.scales)
        of_sizes, of_metric = self._size_derivatives(alpha), self._metric_derivatives(alpha)
        traces, pushed = np.r_[of_sizes[0], of_metric[0]], np.hstack([of_sizes[1], of_metric[1]])
        rows, outputs = alpha.shape
        fits = np.einsum("ipo,io->po", pushed, alpha)
        gradient = (outputs * traces - fits.sum(axis=1)) / 2 + self._deviation / self._spread
        solved = (precision @ pushed.reshape(rows, -1)).reshape(pushed.shape)
        information = np.tensordot(pushed, solved, ([0, 2], [0, 2])) - fits @ fits.T / (rows - 1)
        return Quadratic((information + information.T) / 4 + np.diag(self._spread**-2), gradient)

    def occam_factor(self, information: Floats) -> float:
        """Laplace's approximation of what it costs to have tuned the parameters."""
        narrowing = np.linalg.eigvalsh(information * np.outer(self._spread, self._spread))
        return float(np.log(np.maximum(narrowing, 1)).sum() / 2)

    @cached_property
    def _decay(self) -> Floats:
        """Minus the derivative of the detail in the squared distance."""
        tail = np.exp(self.kernel.parameters[TAIL])
        return self._parts.detail * self.kernel.smoothness.decay_rate(self._parts.squares, tail)

    def _size_derivatives(self, alpha: Floats) -> tuple[Floats, Floats]:
        """tr(P dK) and dK alpha (rows x parameters x outputs), for each parameter before the metric."""
        parts, precision = self._parts, self._posterior.precision
        sizes, square = np.exp(self.kernel.parameters[:METRIC]), parts.inner * parts.inner
        matrices = {
            DETAIL: (1.0, parts.detail),
            LINEAR: (sizes[LINEAR], parts.inner),
            SQUARE: (sizes[SQUARE], square),
            CUBE: (sizes[CUBE], square * parts.inner),
        }
        if self.kernel.smoothness is Smoothness.SMOOTH:
            log_stretch = sizes[TAIL] * np.log1p(parts.squares / sizes[TAIL])
            matrices[TAIL] = (1.0, self._decay * parts.squares - parts.detail * log_stretch)
        on_diagonal = sizes * [JITTER, JITTER, JITTER, JITTER, 1, 0]
        traces, pushed = on_diagonal * np.trace(precision), on_diagonal[:, None] * alpha[:, None]
        for index, (factor, matrix) in matrices.items():
            traces[index] += factor * np.vdot(precision, matrix)
            pushed[:, index] += factor * (matrix @ alpha)
        return traces, pushed

    def _metric_derivatives(self, alpha: Floats) -> tuple[Floats, Floats]:
        """The same for entry (a, b): dK[i, j] = -2 decay[i, j] (u[i] - u[j]) (v[i] - v[j])."""
        metric, decay = self.kernel.metric, self._decay
        a, b = map(np.array, self.kernel.metric_entries)
        u = np.where(a == b, self._t[:, a] * metric[a, b], (self._t * self.kernel.zoom)[:, a])
        v = (self._t @ metric)[:, b]
        weighted = self._posterior.precision * decay
        traces = -4 * (weighted.sum(axis=1) @ (u * v) - (u * (weighted @ v)).sum(axis=0))

        def smoothed(factors: Floats) -> Floats:
            product = factors[:, :, None] * alpha[:, None]
            return (decay @ product.reshape(len(decay), -1)).reshape(product.shape)

        pushed = -2 * (
            (u * v)[:, :, None] * (decay @ alpha)[:, None]
            - u[:, :, None] * smoothed(v)
            - v[:, :, None] * smoothed(u)
            + smoothed(u * v)
        )
        return traces, pushed


def tune(start: Kernel, t: Floats, y: Floats, steps: int) -> tuple[Kernel, float]:
    """The most probable kernel near `start`, and minus the log evidence for its kind."""
    quadratics: list[Quadratic] = []

    def approximate(point: Evidence) -> Quadratic:
        quadratics.append(point.quadratic())
        return quadratics[-1]

    best = minimise(Evidence(start, t, y), approximate, Evidence.moved, steps, 0.03, 0.02 + 3e-4 * y.size)
    return best.kernel, best.cost + best.occam_factor(quadratics[-1].hessian)
