"""Chooses how many centres or knots a distilled model gets."""

from collections.abc import Iterator

import numpy as np

from truecurve.fitting.budget import Budget
from truecurve.fitting.regression import select
from truecurve.fitting.regression.candidates.judge import Candidate, Judge
from truecurve.fitting.regression.candidates.ladders import distilled_ladders
from truecurve.fitting.regression.structures.polynomial import WithTrend
from truecurve.fitting.regression.tuning import TUNING


def climb(judge: Judge) -> list[Candidate]:
    """The sizes that are worth trying."""
    return [rung for lift in judge.lifts for rung in _climb(judge, distilled_ladders(judge, lift))]


def best_size(judge: Judge, rungs: list[Candidate]) -> Candidate:
    return rungs[select.choose_size([judge.score(rung) for rung in rungs], _slack(judge))]


def _slack(judge: Judge) -> float:
    if len(judge.calibration.varying) == 1:
        return TUNING.knots_slack
    return TUNING.slack if judge.budget == Budget() else TUNING.budget_slack


def _climb(judge: Judge, ladders: list[Iterator[Candidate]]) -> list[Candidate]:
    """Each ladder's rungs, until one is near enough to the dense model or is larger than one that was."""
    rungs: list[Candidate] = []
    enough = np.inf
    for ladder in ladders:
        for candidate in ladder:
            if candidate.size >= enough:
                break
            rungs.append(candidate)
            if select.is_near_enough(judge.score(candidate), _slack(judge)):
                enough = candidate.size
                break
        # A lower trend can come nearer only under a byte budget, where it leaves room for more centres.
        may_be_smaller = enough < np.inf and _trend_is_much_of(rungs[-1], judge)
        if rungs and judge.budget.max_bytes is None and not may_be_smaller:
            break
    return rungs


def _trend_is_much_of(candidate: Candidate, judge: Judge) -> bool:
    """If it isn't, a lower degree would save fewer bytes than the centres that it needed."""
    structure = candidate.structure
    if not isinstance(structure, WithTrend):
        return False
    plane, trend = (judge.assembler.size(structure.axes, n, 0, structure.lift) for n in (1, structure.degree))
    return trend - plane > (candidate.size - trend) / 2
