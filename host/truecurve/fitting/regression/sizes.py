"""Chooses how many centres or knots a distilled model gets, and a model fitted to the rows."""

from collections.abc import Iterator

import numpy as np

from truecurve.fitting.budget import Budget
from truecurve.fitting.regression import select
from truecurve.fitting.regression.candidates import Candidate, Judge
from truecurve.fitting.regression.ladders import direct_ladder
from truecurve.fitting.regression.structures import Polynomial, Structure
from truecurve.fitting.regression.tuning import TUNING


def slack(judge: Judge) -> float:
    if len(judge.calibration.varying) == 1:
        return TUNING.knots_slack
    return TUNING.slack if judge.budget == Budget() else TUNING.budget_slack


def climb(judge: Judge, ladders: list[Iterator[Candidate]]) -> list[Candidate]:
    """Each ladder's rungs, until one is near enough to the dense model or is larger than one that was."""
    rungs: list[Candidate] = []
    enough = np.inf
    for ladder in ladders:
        for candidate in ladder:
            if candidate.size >= enough:
                break
            rungs.append(candidate)
            if select.is_near_enough(judge.score(candidate), slack(judge)):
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
    if not isinstance(structure, Polynomial):
        return False
    plane, trend = (judge.assembler.size(structure.axes, n, 0, structure.lift) for n in (1, structure.degree))
    return trend - plane > (candidate.size - trend) / 2


def direct_rival(judge: Judge, distilled: Candidate) -> Structure | None:
    """For a table with more rows than the dense model saw: the best size fitted to one fold's rows.

    None unless it beats the distilled model there.
    """
    reference, procedure, rows = judge.reference, judge.procedure, judge.calibration.rows
    if len(reference.dense.rows) >= judge.calibration.distinct or not len(procedure.folds):
        return None
    training = procedure.of_folds[0]
    check = rows[procedure.folds.of_rows[rows.origins] == 0].thinned(TUNING.rating_rows)
    degree = distilled.structure.degree if isinstance(distilled.structure, Polynomial) else 1
    errors: dict[Structure, float] = {}
    for structure, curve in direct_ladder(judge, training.rows.thinned(TUNING.rating_rows), degree):
        judge.progress(f"Fitting the rows directly: size {len(errors) + 1}")
        errors[structure] = reference.relative(check.rms(curve(check.x)))
        if np.argmin([*errors.values()]) < len(errors) - 3:
            break  # it has begun to overfit
    least = min(errors.values(), default=np.inf)
    to_beat = reference.relative(check.rms(distilled.structure.fit(training)(check.x)))
    if least > to_beat * (1 - 1 / np.sqrt(len(check))):
        return None
    return next(structure for structure, error in errors.items() if error <= TUNING.budget_slack * least)
