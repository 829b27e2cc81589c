"""Gathers the candidates for a table, scores them, and applies the rules of `select`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.regression import select, sizes, tolerance
from truecurve.fitting.regression.candidates import Candidate, Judge
from truecurve.fitting.regression.ladders import distilled_ladders
from truecurve.fitting.regression.polish import polished
from truecurve.fitting.regression.polynomials import rate_polynomials, simplest_of_best
from truecurve.fitting.regression.relative import logarithmic_lift
from truecurve.fitting.regression.structures import Polynomial
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.transforms import Transform

Ratings = dict[Polynomial, float]  # held-out errors, in units of the dense model's
Lifts = list[Floats | None]  # the outputs as they are, and perhaps their logarithms

_EXACT = 1e-6  # of an output's span
_FAINT_RIDGE = 1e-9  # a polynomial with more is too biased to meet a tolerance


@dataclass(frozen=True, eq=False)
class Choice:
    chosen: Candidate
    considered: list[Candidate]  # in the order that they were tried
    best_polynomial: Polynomial | None  # in the inputs as they are: what a user would get without truecurve


def search(judge: Judge) -> Choice:
    calibration, budget = judge.calibration, judge.budget
    line = judge.candidate(Polynomial(Transform(), calibration.plain_axes, 1))
    budget.require(line.size)
    lift = logarithmic_lift(calibration)
    lifts: Lifts = [None] if lift is None else [None, lift]
    # Whitening leaves a polynomial the same, and keeps its coefficients small.
    plain = Transform(whiten=judge.reference.dense.transform.whiten and budget.max_bytes is None)
    ratings = _rate_polynomials(judge, plain, lifts)
    of_plain = {p: rating for p, rating in ratings.items() if p.transform == plain and p.lift is None}
    baseline = simplest_of_best(of_plain, len(calibration.rows)) if of_plain else None
    if budget.max_bytes is not None:
        ratings = {p: rating for p, rating in ratings.items() if budget.allows(judge.size(p))}

    tried = _try_for_tolerance(judge, ratings, lifts) if budget.tolerance and ratings else []
    if tried and tolerance.excess(judge, tried[-1]) <= 1:
        return Choice(tried[-1], tried, baseline)
    rungs, finalists = _finalists(judge, line, ratings, lifts)
    rule = select.choose_for_log if calibration.is_log else select.choose_model
    chosen = finalists[rule([judge.score(finalist) for finalist in finalists])]
    if tried:  # none met the tolerance, so the nearest is given
        chosen = min([chosen, *tried], key=lambda candidate: tolerance.excess(judge, candidate))
    return Choice(chosen, [*tried, *rungs, *finalists], baseline)


def _rate_polynomials(judge: Judge, plain: Transform, lifts: Lifts) -> Ratings:
    """On the plain inputs and under the dense model's transform."""
    reference, folds, rows = judge.reference, judge.procedure.folds, judge.calibration.rows
    if not len(folds):
        return {}
    plain_axes = plain.axes(rows.x) if plain.whiten else judge.calibration.plain_axes
    axes_of = {plain: plain_axes, reference.dense.transform: reference.axes}
    rows = rows.thinned(TUNING.rating_rows)
    lines = [
        Polynomial(transform, axes, 1, lift=lift) for transform, axes in axes_of.items() for lift in lifts
    ]
    return {
        polynomial: reference.relative(np.hypot(rmse, 1e-7 * rows.span))
        for line in lines
        for polynomial, rmse in rate_polynomials(line, rows, folds.of_rows[rows.origins]).items()
    }


def _try_for_tolerance(judge: Judge, ratings: Ratings, lifts: Lifts) -> list[Candidate]:
    polynomials = sorted((p for p in ratings if p.ridge <= _FAINT_RIDGE), key=judge.size)
    ladders: list[Iterator[Candidate]] = [map(judge.candidate, polynomials)]
    if (judge.reference.error <= np.array(judge.budget.tolerance)).all():  # or the dense model misses it too
        ladders += [ladder for lift in lifts for ladder in distilled_ladders(judge, lift)]
    return tolerance.up_to_tolerance(judge, ladders)


def _finalists(
    judge: Judge, line: Candidate, ratings: Ratings, lifts: Lifts
) -> tuple[list[Candidate], list[Candidate]]:
    """The distilled sizes that were tried, and then the finalists, with the incumbent first."""
    up_to_quadratic = {p: rating for p, rating in ratings.items() if p.degree <= 2}
    best = (
        simplest_of_best(among, len(judge.calibration.rows)) for among in (up_to_quadratic, ratings) if among
    )
    polynomials = [line, *map(judge.candidate, dict.fromkeys(best))]
    for polynomial in polynomials:
        if _is_exact(judge, polynomial):
            return [], [judge.validated(polynomial)]
    finalists = [p for p in reversed(polynomials) if p is line or judge.keeps_direction(p.curve)]
    rungs = [rung for lift in lifts for rung in sizes.climb(judge, distilled_ladders(judge, lift))]
    if rungs:
        distilled = rungs[select.choose_size([judge.score(rung) for rung in rungs], sizes.slack(judge))]
        direct = sizes.direct_rival(judge, distilled)
        with_centres = [distilled, judge.candidate(direct)] if direct else [distilled]
        finalists[:0] = [polished(candidate, judge) for candidate in with_centres]
    # Validation takes time, so those that can't win are spared it. A log's dense model vouches for nothing.
    incumbent = judge.score(finalists[0])
    may_win = [judge.calibration.is_log or select.is_sound(judge.score(c), incumbent) for c in finalists[1:]]
    return rungs, [
        judge.validated(c) if may else c for c, may in zip(finalists, [True, *may_win], strict=True)
    ]


def _is_exact(judge: Judge, candidate: Candidate) -> bool:
    """Whether a line passes through every point, or another polynomial does with points to spare."""
    rows, terms = judge.calibration.rows, len(candidate.curve.trend)
    spare = candidate.curve.is_plane or judge.calibration.distinct - 1 > 1.5 * terms
    exact = (rows.rms(candidate.curve(rows.x)) <= _EXACT * rows.span).all()
    return bool(spare and exact and judge.keeps_direction(candidate.curve))
