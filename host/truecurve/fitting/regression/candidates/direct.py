"""Centres or knots fitted to the rows themselves, for a table with more rows than the dense model saw."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from truecurve.curve import Curve
from truecurve.fitting.regression.candidates.judge import Candidate, Judge
from truecurve.fitting.regression.candidates.ladders import (
    centre_counts,
    grown,
    knot_ladder,
    no_centres,
    noise_share,
)
from truecurve.fitting.regression.structures.polynomial import Polynomial
from truecurve.fitting.regression.structures.structure import Structure
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.validation.rows import Rows


def direct_rival(judge: Judge, distilled: Candidate) -> Structure | None:
    """The best size on one fold. None unless it beats the distilled model there."""
    reference, procedure, rows = judge.reference, judge.procedure, judge.calibration.rows
    if len(reference.dense.rows) >= judge.calibration.distinct or not len(procedure.folds):
        return None
    training = procedure.of_folds[0]
    check = rows[procedure.folds.of_rows[rows.origins] == 0].thinned(TUNING.rating_rows)
    degree = distilled.structure.degree if isinstance(distilled.structure, Polynomial) else 1
    errors: dict[Structure, float] = {}
    for structure, curve in _ladder(judge, training.rows.thinned(TUNING.rating_rows), degree):
        judge.progress(f"Fitting the rows directly: size {len(errors) + 1}")
        errors[structure] = reference.relative(check.rms(curve(check.x)))
        if np.argmin([*errors.values()]) < len(errors) - 3:
            break  # it has begun to overfit
    least = min(errors.values(), default=np.inf)
    to_beat = reference.relative(check.rms(distilled.structure.fit(training)(check.x)))
    if least > to_beat * (1 - 1 / np.sqrt(len(check))):
        return None
    return next(structure for structure, error in errors.items() if error <= TUNING.budget_slack * least)


def _ladder(judge: Judge, rows: Rows, degree: int) -> Iterator[tuple[Structure, Curve]]:
    """Structures that learn from the rows alone, each with its curve of `rows`."""
    if len(judge.calibration.varying) == 1:
        for candidate in knot_ladder(judge):
            structure = replace(candidate.structure, probes=None)
            yield structure, structure.fit_rows(rows)
        return
    # A prior of a third of the span on each weight.
    ridge = max(TUNING.rounding_ridge, 10 * noise_share(judge) / len(rows))
    blank = replace(no_centres(judge, degree, None), ridge=ridge)
    unknowns = blank.start.metric.shape[1] + 1 + rows.y.shape[1]  # of a centre
    counts = [count for count in centre_counts(judge, blank) if 1.5 * count * unknowns <= rows.y.size]
    for structure, curve in grown(blank, rows, counts):
        yield replace(structure, start=blank.start), curve
