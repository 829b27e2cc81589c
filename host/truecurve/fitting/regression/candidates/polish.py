"""Improves the chosen centres: a better minimum, a lower worst error, and weights that survive rounding."""

from dataclasses import replace

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.regression.candidates.judge import Candidate, Judge
from truecurve.fitting.regression.structures.centres import Centres
from truecurve.fitting.regression.tuning import TUNING
from truecurve.integer.regressor import allowed_rounding
from truecurve.numerics.centres import Solution, refine
from truecurve.numerics.growth import exchange_centres

_STEPS, _FLATTENING_STEPS = 30, 4
_RIDGE_FACTORS = (1, 10, 100, 1000)
_SAMPLING_MARGIN = 1.15  # rounding is measured at a sample of places
_AFFORDABLE_LOSS = 1.1  # in expected error: less rounding isn't worth a worse curve


def polished(candidate: Candidate, judge: Judge) -> Candidate:
    """Under the least ridge that leaves rounding within what is allowed, unless that spoils the curve."""
    structure, reference = candidate.structure, judge.reference
    if not isinstance(structure, Centres):
        return candidate
    # A search for the best minimum is wasted on a curve that is close already.
    is_short = (candidate.gap > TUNING.short_of_dense * reference.uncertainty).any()
    aim = _allowed(candidate, judge)
    attempts: dict[Candidate, float] = {}  # with its rounding, as a share of what is allowed
    for factor in _RIDGE_FACTORS:
        stiffer = replace(structure, ridge=structure.ridge * factor)
        if structure.probes is not None:
            stiffer = _improved(stiffer, judge, 0 if attempts or not is_short else TUNING.exchanges)
            structure = replace(structure, start=stiffer.start)
        is_unchanged = factor == 1 and structure.probes is None
        attempt = candidate if is_unchanged else judge.candidate(stiffer)
        first = next(iter(attempts), attempt)
        spoilt = _expected(attempt, judge) > _AFFORDABLE_LOSS * _expected(first, judge)
        if spoilt and min(attempts.values()) <= 1:
            break
        attempts[attempt] = float((judge.procedure.quantise(attempt.curve, True).rounding / aim).max())
        if attempts[attempt] <= 1 / _SAMPLING_MARGIN:
            break
    best = min(attempts, key=attempts.__getitem__) if min(attempts.values()) <= 1 else first
    # The fine coordinate costs time, so it is left out where that leaves room to spare.
    fine = bool((judge.procedure.quantise(best.curve, False).rounding > aim / 4).any())
    return replace(best, structure=replace(best.structure, fine=fine))


def _allowed(candidate: Candidate, judge: Judge) -> Floats:
    """The rounding, going by the candidate's expected error in the outputs' own units."""
    reference = judge.reference
    rmse = np.hypot(reference.error, candidate.gap) / np.sqrt((reference.dense.rows.weights**2).mean(axis=0))
    return allowed_rounding(judge.calibration.data.y, rmse, candidate.curve)


def _expected(candidate: Candidate, judge: Judge) -> float:
    return judge.reference.relative(np.hypot(candidate.gap, judge.reference.uncertainty))


def _improved(structure: Centres, judge: Judge, exchanges: int) -> Centres:
    """At the best minimum found, and with the probes and stress that lower its worst error."""
    probes = judge.reference.probes.logarithmic(structure.lift)
    some = structure.moving_rows(probes, generosity=1.5)
    solution = refine(Solution(structure.problem(some), structure.start), _STEPS)
    affordable = int(TUNING.exchange_flops / max(solution.step_flops, 1))
    solution = exchange_centres(solution, min(exchanges, affordable), _STEPS, judge.seed)
    # The probes that are fitted worst join in, since a sample can miss a corner.
    misses = (Solution(structure.problem(probes), solution.layout).residuals ** 2).sum(axis=1)
    some = probes[np.union1d(some.origins, np.argsort(misses)[-len(some) // 8 :])]
    solution, stress = _flatten_peaks(Solution(structure.problem(some), solution.layout))
    return replace(
        structure, start=solution.layout, count=len(solution.layout.centres), probes=some.x, stress=stress
    )


def _flatten_peaks(solution: Solution) -> tuple[Solution, Floats]:
    """Trade a little RMS error for a lower worst error, by stressing the points that are fitted worst."""
    problem, stress = solution.problem, np.ones_like(solution.problem.emphasis)
    for _ in range(3):
        squares = ((solution.residuals / stress) ** 2).sum(axis=1, keepdims=True)
        stress = np.sqrt(stress * np.sqrt(1 + squares / (3 * squares.mean() + 1e-300)))
        stress /= np.sqrt((stress**2).mean())
        stressed = replace(problem, emphasis=problem.emphasis * stress)
        solution = refine(Solution(stressed, solution.layout), _FLATTENING_STEPS)
    return solution, stress
