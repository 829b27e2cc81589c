"""Keeps a table's representative and boundary rows, by kernel fuzzy c-means."""

import math

import numpy as np

from truecurve.dataset import Floats, Ints
from truecurve.fitting.papers.settings import VoteSettings
from truecurve.fitting.papers.tuning import TUNING
from truecurve.numerics import kfcm

_SHARPNESS = 1 / 200  # the paper's kernel for clustering, on inputs that span 1


def support_rows(points: Floats, labels: Ints, settings: VoteSettings, seed: int) -> Ints:
    if settings.reduce == "none":
        return np.arange(len(points))
    rng = np.random.default_rng(seed)
    typical = representatives(points, labels, settings.beta, rng)
    return np.union1d(typical, boundary(points, labels, settings.rho, rng))


def representatives(points: Floats, labels: Ints, beta: float, rng: np.random.Generator) -> Ints:
    """Split each class into `beta` times its size clusters, and keep the row that belongs most to each."""
    kept = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        clusters = max(math.ceil(beta * len(rows)), TUNING.fewest_clusters)
        kept.append(rows[kfcm.representatives(points[rows], clusters, _SHARPNESS, rng)])
    return np.concatenate(kept)


def boundary(points: Floats, labels: Ints, rho: float, rng: np.random.Generator) -> Ints:
    """Split all rows into one cluster for each class, and keep the share `rho` that belongs least to each."""
    shares = kfcm.memberships(points, len(np.unique(labels)), _SHARPNESS, rng)
    weakest_first = np.argsort(shares.max(axis=1), kind="stable")
    clusters = shares.argmax(axis=1)[weakest_first]
    members = [weakest_first[clusters == cluster] for cluster in np.unique(clusters)]
    return np.concatenate([rows[: round(rho * len(rows))] for rows in members])
