"""Improves the chosen centres: a better minimum, a lower worst error, and weights that survive rounding."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.regression.candidates.judge import Candidate, Judge
from truecurve.fitting.regression.structures.centres import Centres
from truecurve.fitting.regression.tuning import TUNING
from truecurve.integer.regressor import allowed_rounding
from truecurve.numerics.centres import Solution, refine
from truecurve.numerics.growth import exchange_centres


def polished(candidate: Candidate, judge: Judge) -> Candidate:
    if not isinstance(candidate.structure, Centres):
        return candidate
    allowed = _allowed(candidate, judge)
    best = _best_rounded(_stiffened(candidate, candidate.structure, judge), allowed, judge)
    # The fine coordinate costs time, so it is left out where that leaves room to spare.
    coarse_rounding = judge.procedure.quantise(best.curve, fine=False).rounding
    fine = bool((coarse_rounding > TUNING.coarse_rounding * allowed).any())
    return replace(best, structure=replace(best.structure, fine=fine))


def _stiffened(candidate: Candidate, structure: Centres, judge: Judge) -> Iterator[Candidate]:
    """Under its own ridge, and then under stiffer ones, whose smaller weights round better."""
    ridges = [structure.ridge * factor for factor in TUNING.ridge_factors]
    if structure.probes is None:
        yield candidate
        yield from (judge.candidate(replace(structure, ridge=ridge)) for ridge in ridges[1:])
        return
    # A search for the best minimum is wasted on a curve that is close already.
    is_short = (candidate.gap > TUNING.short_of_dense * judge.reference.uncertainty).any()
    exchanges = TUNING.exchanges if is_short else 0
    for ridge in ridges:
        improved = _improved(replace(structure, ridge=ridge), judge, exchanges)
        yield judge.candidate(improved)
        structure, exchanges = replace(structure, start=improved.start), 0


def _best_rounded(attempts: Iterator[Candidate], allowed: Floats, judge: Judge) -> Candidate:
    """The first whose rounding is safely within what is allowed, or else the best within it, or the first."""
    first = next(attempts)
    within: dict[Candidate, float] = {}  # with its rounding, as a share of what is allowed
    for attempt in itertools.chain([first], attempts):
        if within and _expected(attempt, judge) > TUNING.affordable_loss * _expected(first, judge):
            break
        share = float((judge.procedure.quantise(attempt.curve, fine=True).rounding / allowed).max())
        if share <= TUNING.safe_rounding:
            return attempt
        if share <= 1:
            within[attempt] = share
    return min(within, key=within.__getitem__, default=first)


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
    some = structure.moving_rows(probes, TUNING.polishing_probes)
    solution = refine(Solution(structure.problem(some), structure.start), TUNING.polishing_steps)
    affordable = int(TUNING.exchange_flops / max(solution.step_flops, 1))
    solution = exchange_centres(solution, min(exchanges, affordable), TUNING.polishing_steps, judge.seed)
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
    for _ in range(TUNING.flattening_rounds):
        squares = ((solution.residuals / stress) ** 2).sum(axis=1, keepdims=True)
        stress = np.sqrt(stress * np.sqrt(1 + squares / (3 * squares.mean() + 1e-300)))
        stress /= np.sqrt((stress**2).mean())
        stressed = replace(problem, emphasis=problem.emphasis * stress)
        solution = refine(Solution(stressed, solution.layout), TUNING.flattening_steps)
    return solution, stress
