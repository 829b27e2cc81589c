"""Values so far from all the others of their column that they can only be error codes or slips."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Dataset, Floats
from truecurve.fitting.diagnostics.tuning import TUNING

# What loggers and drivers write where they have no value. Any other whole number must lie further out.
_MARKERS = re.compile(r"-?999+(\.9+)?|-99(\.9+)?|-1|-100+|-127|-200|-?3276[78]|65535")


class Wild(NamedTuple):
    column: int  # among the inputs and then the outputs
    rows: NDArray[np.bool_]
    is_marker: bool


def wild_values(data: Dataset, markers_only: bool) -> list[Wild]:
    """One such row would stretch the calibrated range over nonsense, and blur the real rows."""
    cells = data.x if data.classes else np.column_stack([data.x, data.y])
    found = list(_markers(cells))
    if not markers_only:
        marked = {wild.column for wild in found}
        found += [wild for wild in _far_inputs(data.x) if wild.column not in marked]
    if data.classes:
        # Where half of a class is that far out, as an open circuit is, the distance is what marks the class.
        labels = data.y[:, 0].astype(np.int64)
        counts = np.bincount(labels, rows_of(found, len(labels)))
        found = [w._replace(rows=w.rows & (2 * counts < np.bincount(labels))[labels]) for w in found]
    found = [wild for wild in found if wild.rows.any()]
    tame = len(cells) - rows_of(found, len(cells)).sum()
    return found if tame >= TUNING.fewest_tame else []


def rows_of(wilds: list[Wild], count: int) -> NDArray[np.bool_]:
    rows = np.zeros(count, bool)
    for wild in wilds:
        rows |= wild.rows
    return rows


def _far_inputs(x: Floats) -> Iterator[Wild]:
    for column, values in enumerate(x.T):
        for signed in (values, -values):
            levels = np.unique(signed)
            for kept in range(max(len(levels) - TUNING.most_error_codes, TUNING.fewest_tame), len(levels)):
                rows, gap = signed >= levels[kept], levels[kept] - levels[kept - 1]
                if (
                    gap > TUNING.error_code_gap * (levels[kept - 1] - levels[0])
                    and rows.mean() <= TUNING.most_wild_share
                ):
                    yield Wild(column, rows, False)
                    break


def _markers(cells: Floats) -> Iterator[Wild]:
    """A repeated value, apart from its column's others, in rows that no other column sets apart."""
    for column, values in enumerate(cells.T):
        levels = np.unique(values)
        for ordered in (levels, levels[::-1]) if len(levels) > TUNING.fewest_tame else ():
            marker, gaps = ordered[0], np.abs(np.diff(ordered))
            rows, is_known = values == marker, _MARKERS.fullmatch(f"{marker:.12g}")
            least = TUNING.marker_gap if is_known else TUNING.whole_number_gap if marker % 1 == 0 else np.inf
            apart = gaps[0] > max(least * gaps[1:].sum(), 3 * gaps[1:].max())
            if apart and rows.sum() > 1 and not _is_a_level(cells, rows, marker):
                yield Wild(column, rows, True)


def _is_a_level(cells: Floats, rows: NDArray[np.bool_], marker: float) -> bool:
    """Whether the rows lie at an end of another column too, as readings of a real standard would."""
    own, others = cells[rows], cells[~rows]
    middle, (low, high) = np.median(own, axis=0), np.quantile(others, [0.02, 0.98], axis=0)
    return bool((((middle < low) | (middle > high)) & (own != marker).any(axis=0) & (middle != marker)).any())
