"""Adds centres from a support set, each time the one that explains most of what is left."""

from dataclasses import replace

import numpy as np

from truecurve.dataset import Floats
from truecurve.numerics import kfcm
from truecurve.numerics.centres import Layout, Solution, refine

_MOST_POINTS_TO_CLUSTER = 300
_SUPPORT = 40
_GROWTH, _PASSING_STEPS = 1.5, 7  # centres grow by at most this factor, and then move for so many steps
# Grown under a stiffer ridge, centres don't settle into wide pairs whose large weights cancel.
_GROWING_RIDGE = 1e-7
_WIDTHS = np.array([0.25, 1.0, 5.0])  # sharpness, relative to the kernel that would just tile the points


def support_set(t: Floats, metric: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Rows of `t` that KFCM picks to stand for the rest."""
    sample = rng.permutation(t)[: max(_MOST_POINTS_TO_CLUSTER, 2 * size)]
    z = sample @ metric
    return sample[kfcm.representatives(z, size, tiling_sharpness(z, size), rng, rounds=4)]


def grow(start: Solution, count: int, seed: int) -> Solution:
    """`start` with `count` centres, or as many as help."""
    problem, size = start.problem, len(start.layout.centres)
    if size >= count:
        return start
    support = support_set(problem.t, start.layout.metric, max(_SUPPORT, count), np.random.default_rng(seed))
    solution = Solution(replace(problem, ridge=max(problem.ridge, _GROWING_RIDGE)), start.layout)
    while size < count:
        size = min(max(int(size * _GROWTH), size + 4), count)
        solution = refine(add_centres(solution, support, size), _PASSING_STEPS)
    return Solution(problem, solution.layout)


def add_centres(solution: Solution, support: Floats, count: int) -> Solution:
    """`solution` with `count` centres in all, or as many as still help."""
    layout, problem = solution.layout, solution.problem
    # The worst-fitted points join the support set, for features that are too small to form a cluster.
    worst = np.argsort((solution.residuals**2).sum(axis=1))[-4:]
    places = np.vstack([support, problem.t[worst]]) @ layout.metric
    sharpness = tiling_sharpness(problem.t @ layout.metric, count) * _WIDTHS
    centres, sharpness = np.tile(places, (len(sharpness), 1)), np.repeat(sharpness, len(places))
    pool = Layout(layout.metric, centres, sharpness).bounded()
    columns = pool.gaussians(problem)
    gram = solution.unexplained_gram(columns) + problem.ridge * len(problem.t) * np.eye(len(centres))
    overlap = columns @ solution.residuals
    chosen: list[int] = []
    least = 0.5 * problem.ridge * len(problem.t)
    for _ in range(count - len(layout.centres)):
        norms = gram.diagonal()
        gains = np.where(norms > least, (overlap**2).sum(axis=1) / np.maximum(norms, least), 0)
        if not gains.max():
            break
        best = int(gains.argmax())
        chosen.append(best)
        share = gram[best] / gram[best, best]
        overlap, gram = overlap - np.outer(share, overlap[best]), gram - np.outer(share, gram[best])
    centres, sharpness = np.vstack([layout.centres, pool.centres[chosen]]), pool.sharpness[chosen]
    return Solution(problem, Layout(layout.metric, centres, np.r_[layout.sharpness, sharpness]))


def exchange_centres(best: Solution, rounds: int, steps: int, seed: int) -> Solution:
    """Escape local minima: replace the centres that would be missed least, and keep what is better."""
    count = len(best.layout.centres)
    if not rounds or count < 3:
        return best
    support = support_set(best.problem.t, best.layout.metric, _SUPPORT, np.random.default_rng(seed))
    for attempt in range(rounds):
        solution = best
        for _ in range(max(count // (2, 3, 5)[attempt % 3], 1)):
            layout = solution.layout
            kept = np.arange(len(layout.centres)) != solution.losses_if_dropped().argmin()
            solution = Solution(
                best.problem, Layout(layout.metric, layout.centres[kept], layout.sharpness[kept])
            )
        trial = refine(add_centres(refine(solution, steps // 3), support, count), steps)
        best = trial if trial.cost < best.cost else refine(best, steps // 3)
    return best


def tiling_sharpness(z: Floats, count: int) -> float:
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(z.T)))
    dimensions = variances.sum() ** 2 / (variances**2).sum()
    return float(count ** (2 / max(dimensions, 1)) / (6 * variances.sum()))
