"""Samples a posterior whose prior is a standard normal, with a population that moves all at once.

The likelihood is switched on by degrees, with resampling (sequential Monte Carlo). In between, each point
tries a step along the difference of two others (differential evolution), which needs no derivatives.
"""

from collections.abc import Callable

import numpy as np

from truecurve.dataset import Floats

LogLikelihood = Callable[[Floats], Floats]  # of each row of points

_EFFECTIVE_SHARE = 0.45  # of the population, which each rise in the likelihood's power must leave effective
_LEADING_SHARE = 0.25
_MOVED_SHARES = np.array([0.2, 0.5, 1])  # of the parameters, in one step


def sample(
    likelihood: LogLikelihood, shape: tuple[int, int], rounds: int, rng: np.random.Generator
) -> Floats:
    """Points x parameters."""
    count, power = shape[0], 0.0
    points = rng.standard_normal((4 * count, shape[1]))
    fits = likelihood(points)
    for number in range(rounds):
        if power < 1:
            rises = (1 - power) * 0.6 ** np.arange(50)
            weights = np.exp(rises[:, None] * (fits - fits.max()))
            effective = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1)
            largest = int(np.argmax(effective >= _EFFECTIVE_SHARE * count))
            shares = np.cumsum(weights[largest]) / weights[largest].sum()
            kept = np.searchsorted(shares[:-1], (np.arange(count) + rng.random()) / count)
            points, fits, power = points[kept], fits[kept], power + rises[largest]
        points, fits = _move(likelihood, points, fits, power, bool(number % 2), rng)
    return points


def _move(
    likelihood: LogLikelihood,
    points: Floats,
    fits: Floats,
    power: float,
    follow: bool,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """One Metropolis step. Points that `follow` head for the best ones, or a narrow peak would be missed."""
    count = len(points)
    scores = power * fits - (points**2).sum(axis=1) / 2
    steps = (points[rng.permutation(count)] - points[rng.permutation(count)]) * rng.lognormal(
        -0.7, 0.7, (count, 1)
    )
    steps += rng.standard_normal(points.shape) * rng.lognormal(-2.5, 1.5, (count, 1))
    if follow:
        leaders = np.argsort(-scores)[rng.integers(int(_LEADING_SHARE * count), size=count)]
        steps += rng.random((count, 1)) * (points[leaders] - points)
    trials = points + steps * (rng.random(points.shape) < _MOVED_SHARES[rng.integers(3, size=(count, 1))])
    trial_fits = likelihood(trials)
    accepted = np.log(rng.random(count)) < power * trial_fits - (trials**2).sum(axis=1) / 2 - scores
    return np.where(accepted[:, None], trials, points), np.where(accepted, trial_fits, fits)
