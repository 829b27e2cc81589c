"""The few candidates that are worth validating."""

from truecurve.fitting.regression import select
from truecurve.fitting.regression.candidates import sizes
from truecurve.fitting.regression.candidates.direct import direct_rival
from truecurve.fitting.regression.candidates.judge import Candidate, Judge
from truecurve.fitting.regression.candidates.polish import polished
from truecurve.fitting.regression.candidates.polynomials import Ratings, simplest_of_best

_EXACT = 1e-6  # of an output's span


def finalists(judge: Judge, line: Candidate, ratings: Ratings) -> tuple[list[Candidate], list[Candidate]]:
    """The distilled sizes that were tried, and then the finalists, with the incumbent first."""
    up_to_quadratic = {p: rating for p, rating in ratings.items() if p.degree <= 2}
    best = filter(None, [simplest_of_best(judge, up_to_quadratic), simplest_of_best(judge, ratings)])
    others = [p for p in dict.fromkeys(best) if p.degree > 1 or p.transform.derived or p.lift is not None]
    polynomials = [line, *map(judge.candidate, others)]
    for polynomial in polynomials:
        if _is_exact(judge, polynomial):
            return [], [judge.validated(polynomial)]
    field = [p for p in reversed(polynomials) if p is line or judge.keeps_direction(p.curve)]
    rungs = sizes.climb(judge)
    if rungs:
        distilled = sizes.best_size(judge, rungs)
        direct = direct_rival(judge, distilled)
        if direct:
            field.insert(0, polished(judge.candidate(direct), judge))
        field.insert(0, polished(distilled, judge))
    return rungs, [judge.validated(each) if _may_win(judge, each, field[0]) else each for each in field]


def _may_win(judge: Judge, candidate: Candidate, incumbent: Candidate) -> bool:
    """The others are spared the time of validation. A log's dense model can rule out none."""
    if candidate is incumbent or judge.calibration.is_log:
        return True
    return select.is_sound(judge.score(candidate), judge.score(incumbent))


def _is_exact(judge: Judge, candidate: Candidate) -> bool:
    """Whether a line passes through every point, or another polynomial does with points to spare."""
    rows, terms = judge.calibration.rows, len(candidate.curve.trend)
    spare = candidate.curve.is_plane or judge.calibration.distinct - 1 > 1.5 * terms
    exact = (rows.rms(candidate.curve(rows.x)) <= _EXACT * rows.span).all()
    return bool(spare and exact and judge.keeps_direction(candidate.curve))
