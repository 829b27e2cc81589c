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
from truecurve.fitting.regression.structures.centres import Centres
from truecurve.fitting.regression.structures.polynomial import WithTrend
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
    errors: dict[Structure, float] = {}
    for structure, curve in _ladder(judge, training.rows.thinned(TUNING.rating_rows), distilled.structure):
        judge.progress(f"Fitting the rows directly: size {len(errors) + 1}")
        errors[structure] = reference.relative(check.rms(curve(check.x)))
        if np.argmin([*errors.values()]) < len(errors) - 3:
            break  # it has begun to overfit
    least = min(errors.values(), default=np.inf)
    to_beat = reference.relative(check.rms(distilled.structure.fit(training)(check.x)))
    if least > to_beat * (1 - 1 / np.sqrt(len(check))):
        return None
    return next(structure for structure, error in errors.items() if error <= TUNING.budget_slack * least)


def _ladder(judge: Judge, rows: Rows, distilled: Structure) -> Iterator[tuple[Structure, Curve]]:
    """Structures of rising size, each with its curve of `rows`."""
    if not isinstance(distilled, WithTrend):
        for candidate in knot_ladder(judge):
            structure = replace(candidate.structure, probes=None)
            yield structure, structure.fit_rows(rows)
        return
    ridge = max(TUNING.rounding_ridge, noise_share(judge) / len(rows) / TUNING.weight_prior**2)
    first = replace(no_centres(judge, distilled.degree, None), ridge=ridge)
    unknowns = first.start.metric.shape[1] + 1 + rows.y.shape[1]  # of a centre
    counts = [
        n for n in centre_counts(judge, first) if TUNING.values_for_an_unknown * n * unknowns <= rows.y.size
    ]
    if isinstance(distilled, Centres):  # noisy rows would lead new centres to a worse minimum than these
        first = replace(first, start=distilled.start)
        counts = [n for n in counts if n >= distilled.count]
    for structure, curve in grown(first, rows, counts):
        # Each fold grows its own, since these have seen its held-out rows.
        yield replace(structure, start=first.start), curve
