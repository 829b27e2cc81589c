"""Searches for the input transform and output warp under which a table is simplest."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from truecurve.curve import Derived, monomials, terms_up_to
from truecurve.dataset import Floats
from truecurve.fitting.regression.dense.member import Member, Scaling, Targets
from truecurve.fitting.regression.dense.staircases import standards
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.transforms import Transform, logarithms, ratios_and_products, straightenings
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.levels import few_levels
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.kernels import Kernel
from truecurve_formats.fixed import PRODUCT, RATIO


def find_members(calibration: Calibration, seed: int) -> list[Member]:
    """A few Gaussian processes, tuned on a sample, whose scalings have the best evidence."""
    rows = calibration.rows.sample(TUNING.rating_rows, seed)
    sample = search_sample(rows, seed)
    tried = _search(rows, sample, calibration.data.x)
    ranked = sorted(tried.values(), key=lambda member: member.cost)
    chosen = ranked[: int(np.clip(TUNING.committee_rows // len(rows), *TUNING.members))]
    seen = rows.sample(TUNING.dense_rows, seed)
    if few_levels(seen, TUNING.most_levels):
        chosen += [member for member in ranked if not member.scaling.transform.derived][:1]
    if standards(seen):  # every other member may turn out to be a staircase
        smoothest = sorted(ranked, key=lambda member: _roughness(member.scaling, sample))[:2]
        polynomials = (replace(member, kernel=member.kernel.without_detail()) for member in smoothest)
        chosen += [member.tuned(sample, TUNING.warm_steps) for member in polynomials]
    return list(dict.fromkeys(chosen))


def search_sample(rows: Rows, seed: int) -> Rows:
    """Enough of the rows to tell one kernel from another."""
    count = TUNING.search_rows + TUNING.search_rows_for_an_input * rows.x.shape[1]
    return rows.sample(min(count, TUNING.most_search_rows), seed)


def warp_knees(rows: Rows) -> list[float]:
    """No warp, then a logarithm and a milder one for outputs that range widely on one side of zero."""
    low, high = rows.y.min(axis=0), rows.y.max(axis=0)
    if not ((low > -0.02 * high) & (high > 2 * low)).all():
        return [0.0]
    smallest = float((np.where(rows.y > 0, rows.y, np.inf).min(axis=0) / high).min())
    # With zeros, the warp bends at its knee, so there must be rows on both sides of it to follow the bend.
    knee = max(smallest / 4, 1e-6) if (low > 0).all() else max(5 * smallest, 0.01)
    return [0.0, knee, max(0.15, 3 * knee)]


def _search(rows: Rows, sample: Rows, readings: Floats) -> dict[Scaling, Member]:
    """All that a greedy search tried. A transform must suit all the `readings`."""
    tried: dict[Scaling, Member] = {}

    def best() -> Member:
        return min(tried.values(), key=lambda member: member.cost)

    def attempt(scalings: Iterable[Scaling]) -> None:
        for scaling in scalings:
            if scaling not in tried:
                axes = scaling.transform.axes(rows.x)
                start = best().kernel.on_axes(axes.count) if tried else Kernel.prior(axes.count)
                steps = TUNING.warm_steps if tried else TUNING.fresh_steps
                start = replace(start, zoom=_zoom(axes(sample.x)))
                tried[scaling] = Member(scaling, axes, start).tuned(sample, steps)

    def attempt_promising(transforms: Iterable[Transform], count: int) -> None:
        scalings = [replace(best().scaling, transform=t) for t in transforms if t.keeps_all_inputs()]
        fresh = [scaling for scaling in scalings if scaling not in tried]
        attempt(sorted(fresh, key=lambda scaling: _roughness(scaling, sample))[:count])

    def attempt_whitening() -> None:
        transform = best().scaling.transform
        if transform.whiten or _is_correlated(best().axes(sample.x)):
            attempt_promising([replace(transform, whiten=not transform.whiten)], 1)

    def attempt_warps() -> None:
        attempt([replace(best().scaling, knee=knee) for knee in knees])

    logs, knees = logarithms(readings), warp_knees(rows)
    attempt(Scaling(Transform(derived), knee) for derived in ((), tuple(logs)) for knee in knees[:2])
    changes = logs
    if rows.x.shape[1] <= TUNING.paired_inputs:
        changes = logs + list(ratios_and_products(readings))
        coarse = [column for column, _ in few_levels(rows, columns=rows.x.shape[1])]
        # No row would say how a spline runs between an input's few levels.
        splines = (item for item in straightenings(readings) if item.first not in coarse)
        attempt_promising(map(best().scaling.transform.toggled, splines), 1)
        attempt_whitening()
        attempt_warps()  # first, since a ratio can make up for a wrong warp by lining a grid's rows up
        attempt_promising(_normalisations(changes), 1)
    for _ in range(TUNING.search_rounds):
        start = best()
        attempt_whitening()
        attempt_promising(map(best().scaling.transform.toggled, changes), TUNING.search_trials)
        attempt_warps()
        if best().cost > start.cost - TUNING.deriving_cost - TUNING.round_gain * sample.y.size:
            break
    if any(item.spline for item in best().scaling.transform.derived):
        return tried
    # A spline costs too many bytes to be kept for a share of the committee.
    return {s: m for s, m in tried.items() if not any(item.spline for item in s.transform.derived)}


def _zoom(t: Floats) -> Floats:
    """For axes with long tails: the extremes set their range, but the curve bends among the other rows."""
    bulk = np.diff(np.quantile(t, [0.05, 0.95], axis=0), axis=0)[0] / np.ptp(t, axis=0).max()
    return TUNING.least_bulk / np.clip(bulk, TUNING.least_bulk / TUNING.most_zoom, TUNING.least_bulk)


def _normalisations(changes: list[Derived]) -> Iterator[Transform]:
    """Every other input over one of them, as over a reference channel. One at a time, none would help."""
    for divisor in sorted({item.second for item in changes if item.kind == RATIO}):
        ratios_and_log = (item for item in changes if item.second == divisor and item.kind != PRODUCT)
        yield Transform(tuple(sorted(ratios_and_log)))


def _is_correlated(t: Floats) -> bool:
    """Whitening other axes would only turn them, and cut off the corners of their box."""
    return bool((np.abs(np.triu(np.corrcoef(t.T), 1)) > TUNING.least_correlation).any())


def _roughness(scaling: Scaling, rows: Rows) -> float:
    """How badly polynomials of low degree fit, which is far cheaper to find than the evidence."""
    t, y = Transform(scaling.transform.derived).axes(rows.x)(rows.x), Targets(scaling, rows.y).values
    roughness = 0.0
    for degree in (1, 2, 3):
        basis = monomials(t, terms_up_to(degree, t.shape[1]))
        if degree > 1 and 2 * basis.shape[1] > len(rows):
            break
        gram = basis.T @ basis + 1e-9 * np.eye(basis.shape[1])
        residuals = y - basis @ np.linalg.solve(gram, basis.T @ y)
        roughness += np.log((residuals**2).mean(axis=0) + 1e-14).sum()
    return float(roughness)
