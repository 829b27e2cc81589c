"""Chooses the points that leave a new unit's results least uncertain (an I-optimal design)."""

import numpy as np

from truecurve.dataset import Floats, Ints

_EXCHANGE_ROUNDS = 3
_NEW_SETTING = 1.2  # on the variance: a chamber takes far longer to move than a standard does


def best_points(candidates: Floats, covariance: Floats, cost: Floats, count: int, settings: Ints) -> Ints:
    """Indexes of `count` of the whitened `candidates` (points x readings x shapes).

    They minimise trace(cost @ covariance) afterwards. Each is taken in turn, and then exchanged for a better
    one while there is any: the best single point is in the middle, but the best two are not. Points with
    equal `settings` share their conditions, and a new setting has to earn its place.
    """
    spreads, directions = np.linalg.eigh(covariance)
    root = directions * np.sqrt(np.maximum(spreads, 0))
    candidates, cost = candidates @ root, root.T @ cost @ root  # the prior is now the identity
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        chosen.append(_best_addition(candidates, cost, settings, chosen))
    for _ in range(_EXCHANGE_ROUNDS):
        before = list(chosen)
        for place in range(len(chosen)):
            chosen[place] = _best_addition(candidates, cost, settings, chosen[:place] + chosen[place + 1 :])
        if chosen == before:
            break
    return np.array(chosen, np.int64)


def _best_addition(candidates: Floats, cost: Floats, settings: Ints, taken: list[int]) -> int:
    _, readings, shapes = candidates.shape
    known = candidates[taken].reshape(-1, shapes)
    covariance = np.linalg.inv(np.eye(shapes) + known.T @ known)
    pulls = candidates.reshape(-1, shapes) @ covariance
    costed = (pulls @ cost).reshape(candidates.shape)
    pulls = pulls.reshape(candidates.shape)
    innovations = pulls @ candidates.mT + np.eye(readings)
    gains = np.trace(np.linalg.solve(innovations, costed @ pulls.mT), axis1=1, axis2=2)
    is_set = (settings == settings[taken, None]).any(axis=0)
    left = (np.vdot(cost, covariance) - gains) * np.where(is_set, 1, _NEW_SETTING)
    left[taken] = np.inf
    return int(left.argmin())
