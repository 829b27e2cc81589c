"""What the order of a table's rows says, with no model. `cells` begin with the input and an output."""

import numpy as np

from truecurve.dataset import Floats, Ints


def is_ordered(cells: Floats) -> bool:
    return abs(_direction(cells)) > 0.75


def discord(cells: Floats) -> Floats:
    """Rows x rows: how far each pair runs against the direction of a table that mostly has one."""
    direction = _direction(cells)
    way = np.sign(direction) if abs(direction) > 0.3 else 0
    return np.sqrt(np.maximum(-way * _products(cells), 0))


def neighbours(x: Floats, row: int, without: frozenset[int]) -> Ints:
    """The nearest rows: two for each input, or two on each side of a lone one."""
    others = np.delete(np.arange(len(x)), [row, *without])
    offsets = (x[others] - x[row]) / (np.ptp(x[others], axis=0) + 1e-30)
    order = np.argsort((offsets**2).sum(axis=1), kind="stable")
    if x.shape[1] > 1:
        return others[order[: 2 * x.shape[1]]]
    below = offsets[order, 0] < 0
    return others[np.r_[order[below][:2], order[~below][:2]]]


def could_be_knee(cells: Floats, row: int, near: Ints, margin: float) -> bool:
    """Whether a row lies between the chord of its neighbours and their straight continuations."""
    x, y = cells[near[np.unique(cells[near, 0], return_index=True)[1]]].T
    if not x[0] < cells[row, 0] < x[-1]:
        return False
    lines = y[1:] + np.diff(y) / np.diff(x) * (cells[row, 0] - x[1:])
    return bool(lines.min() - margin <= cells[row, 1] <= lines.max() + margin)


def _products(cells: Floats) -> Floats:
    x, y = cells.T[:2]
    return (x[:, None] - x) * (y[:, None] - y)


def _direction(cells: Floats) -> float:
    """Kendall's tau: 1 if the table only rises, and -1 if it only falls."""
    signs = np.sign(_products(cells))
    return float(signs.sum() / max(np.abs(signs).sum(), 1))
