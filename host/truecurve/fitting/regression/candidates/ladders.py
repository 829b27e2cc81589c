"""Distilled candidates of rising size: centres for several inputs, and knots for one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from truecurve.curve import Curve
from truecurve.dataset import Floats
from truecurve.fitting.budget import DEFAULT_CENTRES
from truecurve.fitting.regression.candidates.judge import Candidate, Judge
from truecurve.fitting.regression.candidates.polynomials import highest_degree
from truecurve.fitting.regression.dense.committee import Committee
from truecurve.fitting.regression.structures.centres import Centres
from truecurve.fitting.regression.structures.polynomial import Polynomial
from truecurve.fitting.regression.structures.splines import Knots
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.centres import Layout

_SIZES = (2, 4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128, 192, 256, 384)
_SIZES_BETWEEN = (1, 3, 5, 7, 10, 14, 18, 22, 28)  # a tolerance asks for the very smallest
_MOST_PIECES = 64
_MOST_FULL_RANK, _REDUCED_RANK = 16, 8


def distilled_ladders(judge: Judge, lift: Floats | None) -> list[Iterator[Candidate]]:
    """Each rises in size until it leaves the budget. The most promising comes first."""
    if len(judge.calibration.varying) == 1:
        return [knot_ladder(judge)] if lift is None else []
    top = highest_degree(judge.reference.axes, 3, TUNING.most_trend_terms)
    return [_distilled_centres(judge, degree, lift) for degree in range(top, 0, -1)]


def knot_ladder(judge: Judge) -> Iterator[Candidate]:
    probes, column = judge.reference.probes, int(judge.calibration.varying[0])
    for pieces in sorted(size for size in {*_SIZES, 1, 3} if size <= _MOST_PIECES):
        structure = Knots.placed(probes, column, pieces, judge.reference.directions)
        candidate = judge.candidate(structure, structure.fit_rows(probes))
        if not judge.budget.allows(candidate.size):
            return
        yield candidate


def _distilled_centres(judge: Judge, degree: int, lift: Floats | None) -> Iterator[Candidate]:
    reference, probes = judge.reference, judge.reference.few_probes
    ridge = max(TUNING.rounding_ridge, 1e-4 * noise_share(judge))
    blank = replace(no_centres(judge, degree, lift), probes=probes.x, ridge=ridge)
    trend = Polynomial(
        blank.transform, reference.axes, degree, TUNING.rounding_ridge / 10, probes=probes.x, lift=lift
    )
    if judge.budget.allows(judge.size(trend)):
        yield judge.candidate(trend, trend.fit_rows(probes))
    for structure, curve in grown(blank, probes, centre_counts(judge, blank)):
        judge.progress(f"Reducing: {structure.count} centres")
        yield judge.candidate(structure, curve)


def grown(structure: Centres, rows: Rows, counts: list[int]) -> Iterator[tuple[Centres, Curve]]:
    """Each starts from the last one's centres, so all the sizes cost one pass."""
    for count in counts:
        curve = replace(structure, count=count).fit_rows(rows)
        if len(curve.centres) <= structure.count:
            return
        layout = Layout(curve.metric, curve.centres, curve.sharpness)
        structure = replace(structure, count=len(curve.centres), start=layout)
        yield structure, curve


def no_centres(judge: Judge, degree: int, lift: Floats | None) -> Centres:
    reference = judge.reference
    metric, noise = _start_metric(judge), np.hypot(reference.error, 1e-4 * judge.calibration.rows.span)
    start = Layout(metric, np.empty((0, metric.shape[1])), np.empty(0))
    transform = reference.dense.transform
    return Centres(
        transform, reference.axes, degree, count=0, start=start, noise=noise, seed=judge.seed, lift=lift
    )


def noise_share(judge: Judge) -> float:
    """The noise's variance over the span's square. Noisy rows call for smaller weights."""
    return float((judge.reference.error / judge.calibration.rows.span).min()) ** 2


def centre_counts(judge: Judge, blank: Centres) -> list[int]:
    budget = judge.budget
    most = DEFAULT_CENTRES if budget.tolerance is None else TUNING.tolerance_centres
    most = most if budget.max_bytes is None else TUNING.byte_budget_centres
    most = judge.assembler.most_centres(blank.axes, blank.degree, most, blank.lift)
    return sorted(
        size for size in {*_SIZES, most, *(_SIZES_BETWEEN if budget.tolerance else ())} if 0 < size <= most
    )


def _start_metric(judge: Judge) -> Floats:
    """The dense model's own. With many axes, the few directions along which its slope varies most."""
    dense, axes = judge.reference.dense, judge.reference.axes
    assert isinstance(dense, Committee)
    metric = dense.members[0].member.kernel.metric
    if len(metric) > _MOST_FULL_RANK:
        slopes = dense.members[0].slopes(axes(dense.rows.x[:100]))
        slopes -= slopes.mean(axis=1, keepdims=True)
        directions, sizes, _ = np.linalg.svd(slopes.reshape(len(metric), -1), full_matrices=False)
        metric = (directions * np.sqrt(sizes + 1e-6 * sizes[0] + 1e-300))[:, :_REDUCED_RANK]
    return metric / np.abs(metric).max()
