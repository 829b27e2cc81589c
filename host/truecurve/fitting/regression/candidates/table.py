"""The table of scores, as a model's provenance records it."""

import numpy as np

from truecurve.fitting.regression.candidates.judge import Candidate, Judge
from truecurve.fitting.regression.structures.polynomial import Polynomial
from truecurve.provenance import Rung, Scored, figures


def scored(judge: Judge, candidate: Candidate, is_chosen: bool) -> Scored:
    readings, held_out = judge.calibration.readings, candidate.held_out
    return Scored(
        model=candidate.structure.describe(judge.calibration.data.inputs),
        bytes=candidate.size,
        distance=figures([judge.score(candidate).distance])[0],
        expected_rmse=_expected_rmse(judge, candidate),
        validated_rmse=() if held_out is None else figures(readings.rms(held_out)),
        chosen=is_chosen,
    )


def rungs(judge: Judge, candidates: list[Candidate]) -> tuple[Rung, ...]:
    """The distilled ones of several inputs, for the report's plot of error against size."""
    return tuple(
        Rung(len(candidate.curve.centres), candidate.structure.degree, _expected_rmse(judge, candidate))
        for candidate in candidates
        if isinstance(candidate.structure, Polynomial) and candidate.structure.probes is not None
    )


def _expected_rmse(judge: Judge, candidate: Candidate) -> tuple[float, ...]:
    return figures(np.hypot(candidate.gap, judge.reference.error))
