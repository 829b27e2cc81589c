"""Points spread through the calibrated region, where a small model is asked to match a dense one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from truecurve.curve import Axes, squared_distances
from truecurve.dataset import Floats, Ints
from truecurve.fitting.validation.folds import Predictor
from truecurve.fitting.validation.rows import Rows
from truecurve.integer.scales import RANGE_MARGIN
from truecurve_formats.fixed import LOG

_MOST_PARENTS = 1000
_ALONG_ONE_INPUT = 300
_AXIS_END = 0.95
_OVERSHOOT, _LEAP = 0.3, 1.2  # of the gap between two rows
_OFF_THE_LINE = 0.3  # the share of a scatter's probes that leave it in each way
_PLANNED_SLACK, _SCATTERED_SLACK = 0.005, 0.25  # of an output's span: how far past its ends a probe may be


def along_one_input(x: Floats, column: int, reach: Floats) -> Floats:
    """Inputs in order from one end of `reach` to the other: spread evenly, and as the rows `x` are."""
    knots = x[:, column]
    like_rows = np.interp(np.linspace(0, len(x) - 1, _ALONG_ONE_INPUT), np.arange(len(x)), knots)
    places = np.unique(np.r_[like_rows, np.linspace(reach[0], reach[1], _ALONG_ONE_INPUT // 2)])
    probes = np.tile(x[0], (len(places), 1))
    probes[:, column] = places
    return probes


def between_rows(rows: Rows, seed: int) -> Floats:
    """Some rows' inputs, and points between pairs of them."""
    rng, x = np.random.default_rng(seed), rows.sample(_MOST_PARENTS // 2, seed).x
    starts, ends = rng.choice(x, (2, _MOST_PARENTS))
    return np.vstack([x, starts + rng.random((len(starts), 1)) * (ends - starts)])


def spread_probes(
    rows: Rows, all_axes: Sequence[Axes], predict: Predictor, count: int, planned: bool, seed: int
) -> Rows:
    """What `predict` gives on the lines between pairs of rows, and a little past them.

    The first of `all_axes` says which rows are near. Probes stay within them all, since a curve can be wild
    beyond a thin axis of its own.

    A `planned` table ends where its user meant it to, so probes stay within the range of every input and
    output. Readings of a scattered one will fall a little beyond its rows, so its probes do too.
    """
    rng, axes = np.random.default_rng(seed), all_axes[0]
    parents = rows.sample(_MOST_PARENTS, seed)
    parents = parents[np.unique(parents.x, axis=0, return_index=True)[1]]
    x, t = parents.x, axes(parents.x)
    first, second, near = _pairs(t, 3 * count // 2, rng)
    shape = len(first), x.shape[1]
    blend = np.tile(rng.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, (len(first), 1)), x.shape[1])
    if not planned:
        # A scatter leaves corners empty. So some probes are anywhere in the pair's box, or leap away from it.
        in_box, leaps = rng.random((2, len(first), 1)) < _OFF_THE_LINE
        blend = np.where(in_box, rng.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, shape), blend)
        blend = np.where(leaps & near[:, None], rng.uniform(-_LEAP, _OVERSHOOT, shape), blend)
    probes = x[first] + blend * (x[second] - x[first])
    for item in axes.derived:
        if item.kind == LOG:
            start, end = x[first, item.first], x[second, item.first]
            probes[:, item.first] = start * (end / start) ** blend[:, item.first]
    low, high = rows.x.min(axis=0), rows.x.max(axis=0)
    margin = (high - low) * (0 if planned else min(3 / len(x), RANGE_MARGIN))
    probes = np.clip(probes, low - np.where(low > 0, np.minimum(margin, low / 4), margin), high + margin)

    probes = probes[np.abs(np.hstack([own(probes) for own in all_axes])).max(axis=1) < _AXIS_END]

    fitted, outputs, span = predict(x), predict(probes), np.ptp(rows.y, axis=0)
    slack = (_PLANNED_SLACK if planned else _SCATTERED_SLACK) * span + 3 * (fitted - parents.y).std(axis=0)
    slack += 1e-9 * np.abs(rows.y[0])
    inside = (outputs >= fitted.min(axis=0) - slack) & (outputs <= fitted.max(axis=0) + slack)
    return rows.loss.rows(probes, outputs)[np.flatnonzero(inside.all(axis=1))[:count]]


def _pairs(t: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, Ints, NDArray[np.bool_]]:
    """Pairs of rows, and which are near. Some are far apart, since tables are often sweeps with gaps."""
    distances = squared_distances(t, t) / (t.var(axis=0).sum() * len(t))
    if len(t) > 3 * t.shape[1]:
        whitened = np.linalg.svd(t - t.mean(axis=0), full_matrices=False)[0]
        distances += squared_distances(whitened, whitened) / t.shape[1]
    by_distance = np.argsort(distances, axis=1)
    # Rows at edges and corners, and where the table is sparse, get more than their share.
    room = distances[np.arange(len(t)), by_distance[:, min(8, len(t) - 1)]] + 1e-300
    share = np.cumsum(np.clip(room / np.median(room), 0.5, 8))
    first = rng.permutation(np.searchsorted(share, (np.arange(count) + 0.5) * share[-1] / count))
    ranks = (len(t) ** (rng.random(count) ** 1.5) + rng.random(count)).astype(int)
    return first, by_distance[first, np.minimum(ranks, len(t) - 1)], ranks <= 8
