"""Rates polynomials of the rows by cross-validation, which sums of products make cheap."""

import math
from dataclasses import replace

import numpy as np

from truecurve.curve import Axes, monomials
from truecurve.dataset import Floats, Ints
from truecurve.fitting.regression.candidates.judge import Judge
from truecurve.fitting.regression.structures.polynomial import LEAST_RIDGE, Polynomial
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.folds import NEVER
from truecurve.fitting.validation.points import equal_rows
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.ridge import Moments

Ratings = dict[Polynomial, float]  # held-out errors, in units of the dense model's


def rate_all(judge: Judge) -> Ratings:
    """Every degree and ridge, on the plain inputs and under the dense model's transform."""
    reference, folds, rows = judge.reference, judge.procedure.folds, judge.calibration.rows
    if not len(folds):
        return {}
    plain = _plain_transform(judge)
    plain_axes = plain.axes(rows.x) if plain.whiten else judge.calibration.plain_axes
    axes_of = {plain: plain_axes, reference.dense.transform: reference.axes}
    rows = rows.thinned(TUNING.rating_rows)
    lines = [
        Polynomial(transform, axes, 1, lift=lift)
        for transform, axes in axes_of.items()
        for lift in judge.lifts
    ]
    return {
        polynomial: reference.relative(np.hypot(rmse, 1e-7 * rows.span))
        for line in lines
        for polynomial, rmse in rate_polynomials(line, rows, folds.of_rows[rows.origins]).items()
    }


def within_budget(judge: Judge, ratings: Ratings) -> Ratings:
    if judge.budget.max_bytes is None:
        return ratings
    return {p: rating for p, rating in ratings.items() if judge.budget.allows(judge.size(p))}


def best_plain(judge: Judge, ratings: Ratings) -> Polynomial | None:
    """Of the inputs and outputs as they are: what a user would get without truecurve."""
    plain = _plain_transform(judge)
    return simplest_of_best(
        judge, {p: r for p, r in ratings.items() if p.transform == plain and p.lift is None}
    )


def simplest_of_best(judge: Judge, ratings: Ratings) -> Polynomial | None:
    """The lowest degree whose error is within about two rows' worth of the least."""
    limit = min(ratings.values(), default=0) * (1.002 + 2 / len(judge.calibration.rows))
    good = [polynomial for polynomial, rating in ratings.items() if rating <= limit]
    return min(good, key=lambda p: (p.degree, len(p.transform.derived), ratings[p]), default=None)


def highest_degree(axes: Axes, most: int, most_terms: float) -> int:
    return max(n for n in range(1, most + 1) if n == 1 or math.comb(axes.count + n, n) <= most_terms)


def rate_polynomials(line: Polynomial, rows: Rows, folds: Ints) -> dict[Polynomial, Floats]:
    """The held-out RMS errors of every degree and ridge on the axes of `line`, given each row's fold."""
    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds[folds != NEVER])]
    spare_rows = equal_rows(rows.x).max() - max(map(len, parts))
    top = highest_degree(line.axes, 9 if line.axes.count == 1 else 7, min(TUNING.most_terms, spare_rows + 1))
    basis = monomials(line.axes(rows.x), replace(line, degree=top).blank.terms)
    seen = rows.logarithmic(line.lift)
    mean = seen.y.mean(axis=0)
    whole = Moments.of(np.asarray, basis, seen.y - mean, seen.weights)
    # The sums of the other folds are the table's less the fold's own.
    others = [whole - Moments.of(np.asarray, basis[p], seen.y[p] - mean, seen.weights[p]) for p in parts]
    ratings = {}
    for degree in range(1, top + 1):
        for ridge in (LEAST_RIDGE, *TUNING.polynomial_ridges) if degree > 1 else (LEAST_RIDGE,):
            polynomial, held_out = replace(line, degree=degree, ridge=ridge), np.full_like(rows.y, np.nan)
            ridges = polynomial.ridges
            sums = np.abs(whole.solve(ridges)).sum(axis=0)
            if degree > 1 and (sums > TUNING.largest_coefficients * np.ptp(seen.y, axis=0)).any():
                continue
            for part, moments in zip(parts, others, strict=True):
                held_out[part] = basis[part, : len(ridges)] @ moments.solve(ridges) + mean
            ratings[polynomial] = rows.rms(held_out if line.lift is None else np.exp2(held_out) - line.lift)
    return ratings


def _plain_transform(judge: Judge) -> Transform:
    """Whitening leaves a polynomial the same and keeps its coefficients small, but takes bytes."""
    return Transform(whiten=judge.reference.dense.transform.whiten and judge.budget.max_bytes is None)
