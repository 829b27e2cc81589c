"""Places where readings will fall, and places where they might: the tree is grown on both."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from truecurve.curve import squared_distances
from truecurve.dataset import Floats, Ints
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.target import Target
from truecurve.fitting.band.tuning import TUNING
from truecurve.fitting.diagnostics.levels import TwoLevels
from truecurve.integer import evaluate

ROW, NEAR, FAR = range(3)


class Probes(NamedTuple):
    x: Floats
    kinds: Ints
    shares: Floats  # of the readings: those of the rows and near them add up to 1, and so do the far ones
    half_widths: Floats
    excess: Floats  # above 1 where the flag is due

    @property
    def weights(self) -> Floats:
        return self.shares * np.where(self.kinds == FAR, TUNING.far_worth, 1)


def probe(
    deployed: Deployed, target: Target, rows: Floats, unchecked: Sequence[TwoLevels], seed: int
) -> Probes:
    """The `rows` themselves are never due the flag, and what is `unchecked` always is."""
    rows, rng = np.unique(rows, axis=0), np.random.default_rng(seed)
    inputs = int(np.count_nonzero(np.ptp(rows, axis=0)))
    near_count, far_count = TUNING.probes(inputs)
    near = _near_rows(rows, near_count, inputs, rng)
    far = _far_from(np.vstack([rows, near]), deployed.ranges, far_count, rng)
    x, sizes = np.vstack([rows, near, far]), [len(rows), len(near), len(far)]
    kinds, shares = np.repeat([ROW, NEAR, FAR], sizes), [TUNING.row_share, 1 - TUNING.row_share, 1]
    # The tree need not learn what a range or an axis flags already.
    beyond = evaluate.find_axes(deployed.program, deployed.codes(x))[2]
    if not beyond.all():
        x, kinds = x[~beyond], kinds[~beyond]
    half_widths, excess = target(x)
    for levels in unchecked:
        excess[levels.holds(x, deployed(x))] = np.inf
    excess[kinds == ROW] = 0
    return Probes(x, kinds, np.divide(shares, sizes)[kinds], half_widths, excess)


def _near_rows(x: Floats, count: int, inputs: int, rng: np.random.Generator) -> Floats:
    """Points between each of the distinct rows `x` and its nearest neighbours, and a little beyond.

    Fresh readings fall beyond a scatter's rows, as each row lies beyond the others. Around set points they
    give the tree a margin, or its corners would cut into the table between two rows.
    """
    parents = rng.permutation(x)[:count]
    unit = (parents - x.min(axis=0)) / np.maximum(np.ptp(x, axis=0), 1e-300)
    reach = min(2 + 2 * inputs**2, max(len(parents) // 6, 2), len(parents) - 1)
    neighbours = np.argpartition(squared_distances(unit, unit), reach, axis=1)[:, : reach + 1]
    first = np.arange(count) % len(parents)
    others = parents[neighbours[first, rng.integers(reach + 1, size=(2, count))]]
    steps = others - parents[first]
    along, across = rng.random((count, 1)), rng.random((count, 1)) / 2 - TUNING.leap * rng.random((count, 1))
    between = parents[first] + along * steps[0] + across * steps[1]
    return np.clip(between, x.min(axis=0), x.max(axis=0))


def _far_from(near: Floats, ranges: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Anywhere in the `ranges`, between any two `near` points, and at every distance from one."""
    (low, high), each = ranges, count // 5
    anywhere, aims = rng.uniform(low, high, (2, 2 * each, len(low)))
    starts, others = rng.choice(near, (2, each))
    shares = rng.random((each, 1))
    between = starts + shares * (others - starts)
    away = starts + shares**2 * (aims[:each] - starts)
    # A sensor that fails, or a condition that was never calibrated, moves one input and not the others.
    is_moved = np.arange(len(low)) == rng.integers(len(low), size=(each, 1))
    along_one = np.where(is_moved, others + shares**2 * (aims[each:] - others), others)
    return np.vstack([anywhere, between, away, along_one])
