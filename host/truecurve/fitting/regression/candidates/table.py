"""The table of scores, as a model's provenance records it."""

import numpy as np

from truecurve.fitting.regression.candidates.judge import Candidate, Judge
from truecurve.fitting.regression.select import Score
from truecurve.fitting.regression.structures.polynomial import WithTrend
from truecurve.provenance import Rung, Scored, figures


def scores(judge: Judge, considered: list[Candidate], chosen: Candidate) -> tuple[Scored, ...]:
    """One row for each model. Of one that was tried again, or under another ridge, the last try stands."""
    rows: dict[tuple[str, int], Scored] = {}
    for candidate in considered:
        row = _scored(judge, candidate, chosen)
        key = row.model, row.bytes
        if key not in rows or not rows[key].chosen:
            rows[key] = row
    return tuple(rows.values())


def rungs(judge: Judge, candidates: list[Candidate]) -> tuple[Rung, ...]:
    """The distilled ones of several inputs, for the report's plot of error against size."""
    return tuple(
        Rung(len(candidate.curve.centres), candidate.structure.degree, _expected_rmse(judge, candidate))
        for candidate in candidates
        if isinstance(candidate.structure, WithTrend) and candidate.structure.probes is not None
    )


def _scored(judge: Judge, candidate: Candidate, chosen: Candidate) -> Scored:
    score, readings, held_out = judge.score(candidate), judge.calibration.readings, candidate.held_out
    return Scored(
        model=candidate.structure.describe(judge.calibration.data.inputs),
        bytes=candidate.size,
        distance=figures([score.distance])[0],
        expected_rmse=_expected_rmse(judge, candidate),
        validated_rmse=() if held_out is None else figures(readings.rms(held_out)),
        validated_worst=() if held_out is None else figures(readings.worst(held_out)),
        chosen=candidate is chosen,
        verdict="chosen" if candidate is chosen else _why_not(judge, candidate, score, chosen),
    )


def _why_not(judge: Judge, candidate: Candidate, score: Score, chosen: Candidate) -> str:
    if score.turns_back:
        return "turns back where the table doesn't"
    if judge.budget.tolerance:
        return "misses the tolerance"
    if candidate.size >= chosen.size:
        return "no smaller, and not clearly better"
    return "too far from the dense model" if candidate.held_out is None else "smaller, but not as good"


def _expected_rmse(judge: Judge, candidate: Candidate) -> tuple[float, ...]:
    return figures(np.hypot(candidate.gap, judge.reference.error))
