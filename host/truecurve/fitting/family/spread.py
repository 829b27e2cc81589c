"""Estimates how units differ: the prior on their coefficients, and the noise."""

from collections.abc import Sequence

import numpy as np

from truecurve.dataset import Floats
from truecurve.family.statistics import Belief, Noise, Observed
from truecurve.fitting.family.tuning import TUNING


def estimate_prior(units: Sequence[Observed]) -> tuple[Belief, list[Belief]]:
    """The prior and each unit's own belief, by expectation-maximisation.

    Ten units can't settle the correlations of twenty coefficients, so those are shrunk towards zero, by
    as much as makes each unit likeliest under the others.
    """
    equations, shapes = [unit.normal_equations for unit in units], units[0].design.shape[2]
    prior = Belief(np.zeros(shapes), np.eye(shapes))
    for _ in range(TUNING.prior_rounds):
        beliefs = [prior.given(*unit) for unit in equations]
        prior = _pooled(*_moments(beliefs), shrinkage=1.0)
    means, unknown = _moments(beliefs)
    shrinkage = max(TUNING.shrinkages, key=lambda share: _left_out_likelihood(means, unknown, share))
    prior = _pooled(means, unknown, shrinkage)
    return prior, [prior.given(*unit) for unit in equations]


def _moments(beliefs: Sequence[Belief]) -> tuple[Floats, Floats]:
    """The units' means, and the covariance that their points leave on average."""
    return np.array([b.mean for b in beliefs]), np.mean([b.covariance for b in beliefs], axis=0)


def _pooled(means: Floats, unknown: Floats, shrinkage: float) -> Belief:
    count, centre = len(means), means.mean(axis=0)
    # A new unit also differs from the centre by the centre's own error.
    covariance = (means - centre).T @ (means - centre) * (count + 1) / (count * max(count - 1, 1)) + unknown
    variances = covariance.diagonal() + (TUNING.least_noise / 10) ** 2
    return Belief(centre, (1 - shrinkage) * covariance + shrinkage * np.diag(variances))


def _left_out_likelihood(means: Floats, unknown: Floats, shrinkage: float) -> float:
    """Under Student's t with few degrees of freedom, so that one odd unit doesn't decide."""
    total, freedom = 0.0, 4
    for unit in range(min(len(means), TUNING.units_to_score)):
        others = _pooled(np.delete(means, unit, axis=0), unknown, shrinkage)
        gap = means[unit] - others.mean
        distance = gap @ np.linalg.solve(others.covariance, gap)
        total -= np.linalg.slogdet(others.covariance)[1] + (freedom + len(gap)) * np.log1p(distance / freedom)
    return total


def even_noise(typical: Floats, sizes: Floats) -> Noise:
    log_sizes = np.zeros((Noise.features(typical[:1]).shape[1], len(sizes)))
    return Noise(np.eye(len(sizes)), log_sizes, np.array([sizes, sizes]))


def estimate_noise(typical: Floats, residuals: Floats, freedom: float) -> Noise:
    """`freedom` is the share of the residuals that the units' own coefficients didn't use up."""
    covariance = residuals.T @ residuals / len(residuals) + TUNING.least_noise**2 * np.eye(residuals.shape[1])
    root = np.linalg.cholesky(covariance)
    decorrelator = np.linalg.inv(root / root.diagonal())
    squares = (residuals @ decorrelator.T) ** 2 / max(freedom, 0.05) + TUNING.least_noise**2
    features, mean = Noise.features(typical), squares.mean(axis=0)
    # A gamma regression of the squares, by Fisher scoring.
    information = features.T @ features + TUNING.noise_prior_rows * np.eye(features.shape[1])
    logs = np.zeros((features.shape[1], len(mean)))
    for _ in range(12):
        misses = np.minimum(squares / mean * np.exp(-features @ logs) - 1, 30)
        logs += np.linalg.solve(information, features.T @ misses - TUNING.noise_prior_rows * logs) / 2
    logs[0] += np.log(mean)
    limits = np.sqrt(mean) * np.array([[1 / TUNING.noise_ratio], [TUNING.noise_ratio]])
    return Noise(decorrelator, logs / 2, limits)
