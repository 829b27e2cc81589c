"""Finds the calibration points of a table: the rows that repeat one measurement, and its corners."""

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Dataset, Floats, Ints

_NEARLY_THE_SAME = 0.03  # of an input's span
_WIDEST_POINT = 0.12  # a chain of close readings that is wider than this is a sweep, not one point


def equal_rows(values: Floats | Ints) -> Ints:
    """A number for each row, shared by equal rows. They are numbered in order, by the first column first."""
    labels = np.zeros(len(values), np.int64)
    for index, column in enumerate(values.T):
        ranks = np.unique(column, return_inverse=True)[1]
        labels = np.unique(labels * len(values) + ranks, return_inverse=True)[1] if index else ranks
        if labels.max(initial=0) + 1 == len(values):
            break
    return labels


def joined(groupings: list[Ints]) -> Ints:
    """A number for each row, shared by rows that any chain of the groupings links."""
    rows, leaders = np.arange(len(groupings[0])), [_first_rows(labels) for labels in groupings]
    return _components(len(rows), np.tile(rows, len(leaders)), np.concatenate(leaders))


def calibration_points(data: Dataset) -> tuple[Ints, Ints]:
    """Two numbers for each row: one shared by rows that are held out together, one by rows to average.

    A model fitted to the separate readings of each standard would learn a flat step at each, since their
    noise is in the inputs. So where most of a table is repeats, their means are fitted.
    """
    unit = (data.x - data.x.min(axis=0)) / np.maximum(np.ptp(data.x, axis=0), 1e-300)
    repeats, in_sweep = _repeats(unit, equal_rows(data.y))
    groupings = [repeats, equal_rows(data.x)]
    groups = None if data.groups is None or not np.ptp(data.groups) else equal_rows(data.groups[:, None])
    if groups is not None:
        groupings.append(groups)
    rows, together = np.arange(len(unit)), joined(groupings)
    if groups is not None and 2 * (together.max() + 1) <= groups.max() + 1:
        # Groups that repeat the same points, as runs do, would all merge. They are what the user asked about.
        together, repeats = groups, equal_rows(np.column_stack([repeats, groups]))
    repeated = (np.bincount(repeats)[repeats] > 1) & ~in_sweep
    return together, np.where(repeated, _first_rows(repeats), rows) if repeated.mean() > 0.5 else rows


def is_planned(x: Floats, y: Floats) -> bool:
    """Whether the rows are set points, not a scatter: a column takes a few levels, or rises in even steps."""
    for column in np.hstack([x, y]).T:
        levels, counts = np.unique(column, return_counts=True)
        if 2 <= len(levels) <= min(len(column) / 2, 100) and min(counts[[0, -1]]) > 1:
            return True
        if len(levels) == len(column) > 3:
            steps, ratios = np.diff(levels), np.diff(np.log(levels[levels > 0]))
            # Ratios within a third of each other take in the series 1, 2, 5, 10.
            geometric = len(ratios) > 4 and ratios.min() > max(0.7 * ratios.max(), 0.1)
            if np.ptp(steps) < 0.01 * steps.max() or geometric:
                return True
    return False


def corner_rows(x: Floats, points: int) -> list[int]:
    """The rows at the table's corners: each in turn as far as can be from the others (Leja's points)."""
    left, sizes, _ = np.linalg.svd((x - x.mean(axis=0)) / np.maximum(np.ptp(x, axis=0), 1e-300), False)
    whitened = left[:, sizes > 1e-6 * sizes[0]]
    count = min(2 ** whitened.shape[1], 2 * whitened.shape[1] + 2, max(points // 6, 2))
    corners = [int((whitened**2).sum(axis=1).argmax())]
    remoteness = np.zeros(len(x))
    while len(corners) < count:
        remoteness += np.log(((whitened - whitened[corners[-1]]) ** 2).sum(axis=1) + 1e-300)
        corners.append(int(remoteness.argmax()))
    return corners


def _repeats(unit: Floats, standard: Ints) -> tuple[Ints, NDArray[np.bool_]]:
    """Join rows that have the same outputs and nearly the same inputs, and mark those in a sweep."""
    cells = equal_rows(np.column_stack([standard, np.floor(unit * (4 / _NEARLY_THE_SAME))]))
    first = np.unique(cells, return_index=True)[1]
    shared = first[np.bincount(standard[first])[standard[first]] > 1]
    if not len(shared):
        return cells, np.zeros(len(unit), bool)
    from scipy.spatial import KDTree

    places = np.column_stack([2.0 * standard[shared], unit[shared]])
    # An approximate search (eps) stays fast on dense tables, where any near neighbour will do.
    distances, near = KDTree(places).query(
        places, k=6, p=np.inf, eps=4 * (len(shared) > 5000), distance_upper_bound=_NEARLY_THE_SAME
    )
    found = np.isfinite(distances)
    chains = _components(len(first), cells[shared[np.nonzero(found)[0]]], cells[shared[near[found]]])[cells]
    low, high = np.ones((chains.max() + 1, unit.shape[1])), np.zeros((chains.max() + 1, unit.shape[1]))
    np.minimum.at(low, chains, unit)
    np.maximum.at(high, chains, unit)
    wide = (high - low > _WIDEST_POINT)[chains]
    pieces = np.floor((unit - low[chains]) / _WIDEST_POINT * 2) * wide
    return equal_rows(np.column_stack([chains, pieces])), np.any(wide, axis=1)


def _first_rows(labels: Ints) -> Ints:
    """For each row, the first one with its label."""
    return np.unique(labels, return_index=True)[1][labels]


def _components(count: int, first: Ints, second: Ints) -> Ints:
    """A number for each of `count` items, shared by those that the links from `first` to `second` join."""
    if (first == second).all():
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)
