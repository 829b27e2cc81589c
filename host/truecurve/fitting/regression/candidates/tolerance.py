"""Looks for the smallest model that meets a tolerance."""

import heapq
from collections.abc import Iterator

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.regression.candidates.judge import Candidate, Judge
from truecurve.fitting.regression.candidates.ladders import distilled_ladders
from truecurve.fitting.regression.candidates.polish import polished
from truecurve.fitting.regression.candidates.polynomials import Ratings

_FAINT_RIDGE = 1e-9  # a polynomial with more is too biased to meet a tolerance
_AS_DENSE = 0.05  # of the dense model's error: a gap that no held-out row would feel
_MOST_AS_DENSE = 4  # if this many such models miss, a larger one can't help


def up_to_tolerance(judge: Judge, ratings: Ratings) -> list[Candidate]:
    """Candidates in order of size, ending at the first that meets it, if any does."""
    tolerance, x = np.array(judge.budget.tolerance), judge.calibration.data.x
    polynomials = sorted((p for p in ratings if p.ridge <= _FAINT_RIDGE), key=judge.size)
    ladders: list[Iterator[Candidate]] = [map(judge.candidate, polynomials)]
    if (judge.reference.error <= tolerance).all():  # or the dense model misses it too
        ladders += [ladder for lift in judge.lifts for ladder in distilled_ladders(judge, lift)]
    tried, as_dense = [], 0
    for candidate in heapq.merge(*ladders, key=lambda candidate: candidate.size):
        steady = (candidate.gap <= tolerance).all() and judge.keeps_direction(candidate.curve)
        if steady and _in_tolerances(judge, candidate.curve(x)) <= 1:
            candidate = judge.validated(polished(candidate, judge))
        tried.append(candidate)
        as_dense += judge.reference.relative(candidate.gap) < _AS_DENSE
        if excess(judge, candidate) <= 1 or as_dense == _MOST_AS_DENSE:
            break
    return tried


def excess(judge: Judge, candidate: Candidate) -> float:
    """Its worst error, on the rows or held out, in tolerances. Infinite if it wasn't validated."""
    if candidate.held_out is None:
        return np.inf
    quantised = judge.procedure.quantise(candidate.curve, candidate.structure.fine)
    fitted = quantised.evaluate(judge.calibration.data.x)
    return max(_in_tolerances(judge, fitted), _in_tolerances(judge, candidate.held_out))


def _in_tolerances(judge: Judge, predicted: Floats) -> float:
    return float((judge.calibration.readings.worst(predicted) / np.array(judge.budget.tolerance)).max())
