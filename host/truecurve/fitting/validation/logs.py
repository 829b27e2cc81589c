"""Tells a log from a table of separate measurements, and cuts it into blocks of time.

Neighbouring rows of a log share their errors, so a row that is held out alone is vouched for by the next,
and a model that memorises the drift validates best. Rows are taken to be in order of time.
"""

import math

import numpy as np

from truecurve.curve import monomials, terms_up_to
from truecurve.dataset import Dataset, Floats, Ints
from truecurve.fitting.transforms import Transform, logarithms
from truecurve.numerics.turns import find_turns

BLOCKS = 10  # enough for a paired test of two models
FOLDS = 5  # of consecutive blocks: the longer the stretch held out, the more of the drift shows

_FEWEST_ROWS = 50  # with fewer, neither a correlation nor a block's error can be measured
_SHARED = 0.4  # of the errors' variance: a smaller share can't make the validated error a third too low
_SMOOTH = 0.9  # the correlation between neighbours above which an input moves, and doesn't jump
_JITTER = 0.05  # of a column's span: how far a measured set point may be off
_JUMP = 8  # times the median step: noise alone reaches about 5
_LOST = 0.4  # the share of a grid's turns that may be missing
_MOST_SET_POINTS = 40  # in one rise or fall of a sweep in coarse steps
_EVEN = 0.8  # the ratio of the quartiles of a pattern's steps; a log's is lower, as it changes speed
_MOST_PAIRS, _MOST_TERMS, _HIGHEST_DEGREE = 2000, 60, 9  # keep the test to milliseconds


def is_log(data: Dataset) -> bool:
    """Whether neighbouring rows share their errors. Groups, where given, already say which rows do."""
    if len(data.x) < _FEWEST_ROWS or (data.groups is not None and np.ptp(data.groups)):
        return False
    return _is_labelled_log(data.x, data.y[:, 0]) if data.classes else _is_measured_log(data.x, data.y)


def time_blocks(y: Floats) -> Ints:
    """Each row's block. Each holds as many changes of the outputs, so that a long idle spell is only one."""
    changes = np.r_[0, np.cumsum(np.diff(y, axis=0).any(axis=1))]
    return changes * BLOCKS // (changes[-1] + 1)


def labelled_time_folds(labels: Ints) -> Ints:
    """Each class's rows in consecutive stretches. A run of one label stays whole, unless it is most of it."""
    runs = np.cumsum(np.diff(labels, prepend=labels[0]) != 0)
    folds = np.empty(len(labels), np.int64)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        lengths = np.unique(runs[rows], return_counts=True)[1]
        if lengths.max() > 0.75 * len(rows):
            folds[rows] = np.arange(len(rows)) * FOLDS // len(rows)
        else:
            middles = np.cumsum(lengths) - lengths / 2
            folds[rows] = np.repeat(middles * FOLDS // len(rows), lengths)
    return folds


def describe_log(folds: int, rows: int) -> str:
    return f"{folds} blocks of time of a log of {rows:,} rows, since neighbouring rows share their errors"


def _is_measured_log(x: Floats, y: Floats) -> bool:
    moved = np.r_[np.diff(y, axis=0).any(axis=1), True]  # the readings of one standard count once
    x, y = x[moved], y[moved]
    if (
        len(x) < _FEWEST_ROWS
        or not np.ptp(x, axis=0).any()
        or _is_sorted(np.diff(np.hstack([x, y]), axis=0), x)
    ):
        return False
    if all(map(_is_sweep, x.T)) or all(map(_is_sweep, y.T)) or _is_pattern(y):
        return False
    firsts = np.arange(0, len(x) - 1, 1 + len(x) // _MOST_PAIRS)
    pairs = np.column_stack([firsts, firsts + 1]).ravel()
    residuals = _held_out_residuals(x[pairs], y[pairs])
    return _are_alike(residuals[::2], residuals[1::2])


def _is_labelled_log(x: Floats, labels: Floats) -> bool:
    """A classifier's errors come from how each reading differs from others of its class."""
    order = np.argsort(labels, kind="stable")
    same_class = np.diff(labels[order]) == 0
    if _is_sorted(np.diff(x[order], axis=0)[same_class], x[order]) or all(map(_is_sweep, x.T)):
        return False
    residuals = x.copy()
    for label in np.unique(labels):
        residuals[labels == label] -= np.median(x[labels == label], axis=0)
    return _are_alike(residuals[:-1], residuals[1:])


def _are_alike(first: Floats, second: Floats) -> bool:
    """Whether any column is correlated by two standard errors more than matters."""
    return bool(_correlations(first, second).max() > _SHARED + 2 / np.sqrt(len(first)))


def _correlations(first: Floats, second: Floats) -> Floats:
    """Between each column's ranks, which a few wild rows can't sway. 0 for a constant column."""
    correlations = np.zeros(first.shape[1])
    for column, pair in enumerate(zip(first.T, second.T, strict=True)):
        if all(map(np.ptp, pair)):
            ranks = [np.searchsorted(np.sort(values), values) for values in pair]
            correlations[column] = np.corrcoef(ranks)[0, 1]
    return correlations


def _is_sorted(steps: Floats, x: Floats) -> bool:
    """Whether a column only rises or only falls while an input jumps about, as after a spreadsheet's sort."""
    if not ((steps > 0).any(axis=0) != (steps < 0).any(axis=0)).any():
        return False
    return bool((_correlations(x[:-1], x[1:])[np.ptp(x, axis=0) > 0] < _SMOOTH).any())


def _is_sweep(column: Floats) -> bool:
    """Whether it turns abruptly, at its ends or at zero, as set points do. A log slows down, and anywhere."""
    jitter = _JITTER * np.ptp(column)
    turns = find_turns(column, 2 * jitter).rows
    low, high, steps = column.min(), column.max(), np.abs(np.diff(column, append=column[-1]))
    elsewhere = np.count_nonzero(np.abs(column[turns, None] - [low, high, 0]).min(axis=1) > jitter)
    if len(turns) <= 2:
        return not elsewhere
    if len(column) > _MOST_SET_POINTS * len(turns):  # a ramp, or the levels of a grid's outer loop
        is_ramp = np.abs(np.sort(column) - np.linspace(low, high, len(column))).max() <= jitter
        has_levels = steps.max() > max(jitter, _JUMP * np.median(steps))
        return bool(not elsewhere and (is_ramp or has_levels))
    abrupt = np.maximum(steps[turns - 1], steps[turns]).mean() >= np.median(steps) / 2
    # A grid may have lost some rows. Three turns prove nothing: any column reaches both of its ends.
    return bool(abrupt and elsewhere <= (len(turns) - 3) * _LOST)


def _is_pattern(y: Floats) -> bool:
    """Whether several set points move in even steps, as a flow probe's two angles do around rings."""
    steps = np.linalg.norm(np.diff(y, axis=0) / np.maximum(np.ptp(y, axis=0), 1e-300), axis=1)
    short, long = np.quantile(steps, [0.25, 0.75])
    return bool(y.shape[1] > 1 and short > _EVEN * long)


def _held_out_residuals(x: Floats, y: Floats) -> Floats:
    """Of the polynomial that best predicts each stretch of time from the others, for each output."""
    folds, y, candidates = np.arange(len(x)) * FOLDS // len(x), y - y[0], []
    for derived in dict.fromkeys([(), tuple(logarithms(x))]):
        t = Transform(derived).axes(x)(x)
        for degree in range(1, _HIGHEST_DEGREE + 1):
            if degree > 1 and math.comb(t.shape[1] + degree, degree) > _MOST_TERMS:
                break
            basis, residuals = monomials(t, terms_up_to(degree, t.shape[1])), y.copy()
            for fold in range(FOLDS):
                others = basis[folds != fold]
                gram = others.T @ others + 1e-9 * np.eye(basis.shape[1])
                coefficients = np.linalg.solve(gram, others.T @ y[folds != fold])
                residuals[folds == fold] -= basis[folds == fold] @ coefficients
            candidates.append(residuals)
    best = np.median(np.abs(candidates), axis=1).argmin(axis=0)
    return np.column_stack([candidates[index][:, output] for output, index in enumerate(best)])
