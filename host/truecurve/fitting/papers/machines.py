"""LS-SVM and epsilon-SVR on a given kernel matrix, behind one interface. `weights` multiply errors."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from truecurve.dataset import Floats, Ints
from truecurve.fitting.papers.interior import solve_svr
from truecurve.numerics.gp import Posterior, Spectrum

_EXACT, _TO_RANK = 1e-15, 1e-8  # the first tells support vectors from the rest


class Dual(NamedTuple):
    """The prediction is kernel @ alpha + bias."""

    alpha: Floats
    bias: Floats
    converged: bool = True


class Assessment(NamedTuple):
    residuals: Floats  # y less its prediction by a model that saw no row with the same number in `blocks`
    alpha: Floats
    log_evidence: Floats | None = None  # for each output


@dataclass(frozen=True, eq=False)
class LeastSquares:
    kernel: Floats
    y: Floats
    weights: Floats
    many_c: bool = False  # the kernel's spectrum then serves them all, for the price of about five solves

    def solve(self, c: float) -> Dual:
        parts = self._posteriors(c)
        return Dual(np.hstack([part.alpha for part in parts]), np.hstack([part.bias for part in parts]))

    def assess(self, c: float, blocks: Ints) -> Assessment:
        if self.many_c:
            parts = [
                (part.held_out_residuals(1 / c, blocks), part.alpha(1 / c), part.log_evidence(1 / c))
                for part in self._spectra
            ]
        else:
            parts = [(p.held_out_residuals(blocks), p.alpha, p.log_evidence()) for p in self._posteriors(c)]
        return Assessment(*map(np.hstack, zip(*parts, strict=True)))

    def _posteriors(self, c: float) -> list[Posterior]:
        return [Posterior(self.kernel, y, 1 / (c * weights**2)) for y, weights in self._parts()]

    @cached_property
    def _spectra(self) -> list[Spectrum]:
        return [Spectrum(self.kernel, y, weights) for y, weights in self._parts()]

    def _parts(self) -> list[tuple[Floats, Floats]]:
        """One factorisation serves all outputs, unless their rows are weighted differently."""
        count = 1 if (self.weights == self.weights[:, :1]).all() else self.y.shape[1]
        return list(zip(np.hsplit(self.y, count), self.weights.T, strict=False))


@dataclass(frozen=True, eq=False)
class EpsilonInsensitive:
    kernel: Floats
    y: Floats
    weights: Floats
    epsilons: Floats  # one for each output

    def solve(self, c: float) -> Dual:
        alpha, bias, converged = self._solve(c, [np.arange(len(self.y))], _EXACT)
        return Dual(alpha[0], bias[0], converged)

    def assess(self, c: float, blocks: Ints) -> Assessment:
        """The folds' mean stands for the whole table's alpha."""
        folds, own = np.unique(blocks, return_inverse=True)
        alpha, bias, _ = self._solve(c, [np.flatnonzero(blocks != fold) for fold in folds], _TO_RANK)
        predicted = (self.kernel @ alpha + bias[:, None])[own, np.arange(len(own))]
        return Assessment(self.y - predicted, alpha.mean(axis=0))

    def _solve(self, c: float, subsets: list[Ints], precision: float) -> Dual:
        """With a first axis for the subsets. Short ones repeat rows, whose copies share one limit."""
        rows = np.array([np.resize(subset, max(map(len, subsets))) for subset in subsets])
        copies = np.array([np.bincount(own)[own] for own in rows])
        kernels = np.array([self.kernel[own][:, own] for own in rows])
        alpha, bias = np.zeros((len(rows), *self.y.shape)), np.zeros((len(rows), self.y.shape[1]))
        converged = True
        for j, epsilon in enumerate(self.epsilons):
            limits = c * self.weights[rows, j] / copies
            found, bias[:, [j]], finished = solve_svr(kernels, self.y[rows, j], limits, epsilon, precision)
            alpha[:, :, j] = [np.bincount(*pair, len(self.y)) for pair in zip(rows, found, strict=True)]
            converged &= finished
        return Dual(alpha, bias, converged)


Machine = LeastSquares | EpsilonInsensitive
