"""What every candidate is measured against: the dense model's values between the rows, and its error."""

from dataclasses import dataclass, replace

import numpy as np

from truecurve.curve import Axes, Curve
from truecurve.dataset import Floats, Ints
from truecurve.fitting.probes import along_one_input, spread_probes
from truecurve.fitting.regression.dense import Dense
from truecurve.fitting.regression.dense.committee import Committee
from truecurve.fitting.regression.dense.one_input import OneInput
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.knots import monotone


@dataclass(frozen=True, eq=False)
class Reference:
    dense: Dense
    axes: Axes  # under the dense model's transform
    corners: Ints  # the calibration points that are never held out
    probes: Rows  # all that a model may be distilled at
    few_probes: Rows  # enough for comparing sizes
    checks: Rows  # other places, for measuring how near a model of `few_probes` comes
    error: Floats  # each output's held-out RMS error
    uncertainty: Floats  # how far it may be from the truth: a small model need not be much nearer to it
    varying: Ints  # the outputs that aren't constant
    directions: Floats  # for each output of one input: 1 if it only rises, -1 if it only falls, or 0

    @classmethod
    def of(cls, dense: Dense, calibration: Calibration, seed: int) -> "Reference":
        rows = calibration.rows
        axes = dense.transform.axes(rows.x)
        corners = calibration.corners(axes(rows.x))
        error, uncertainty = _errors(dense, corners, rows.span)
        directions = np.zeros(len(error))
        if isinstance(dense, OneInput):
            x = along_one_input(dense.rows.x, dense.column, calibration.reach)
            probes, directions = _monotone(rows.loss.rows(x, dense(x)), dense.rows, error)
            few = checks = probes
        else:
            probes, few, checks = _spread(dense, calibration, axes, seed)
        spans = np.ptp(rows.y, axis=0)
        varying = np.flatnonzero(spans) if spans.any() else np.arange(len(spans))
        return cls(dense, axes, corners, probes, few, checks, error, uncertainty, varying, directions)

    def gap(self, curve: Curve) -> Floats:
        """Each output's RMS difference from the dense model."""
        return _winsorised_rms(self.checks.errors(curve(self.checks.x)))

    def relative(self, errors: Floats) -> float:
        """One figure for all outputs, each in units of the dense model's error."""
        return self.pooled(errors / self.error)

    def pooled(self, ratios: Floats) -> float:
        """Their RMS, over the outputs that vary."""
        return float(np.sqrt((ratios[self.varying] ** 2).mean()))


def _spread(dense: Committee, calibration: Calibration, axes: Axes, seed: int) -> tuple[Rows, Rows, Rows]:
    """All the probes of several inputs, which start with some rows' own places; a few; and the checks."""
    rows, (fewest, most) = calibration.rows, TUNING.sizing_probes
    count = min(fewest + TUNING.sizing_probes_for_an_axis * axes.count**2, most)
    anchors = rows.sample(count // 2, seed).x
    all_axes = [axes, *(fitted.member.axes for fitted in dense.members)]
    spread = spread_probes(rows, all_axes, dense, TUNING.probes, calibration.planned, seed)
    probes = rows.loss.rows(np.vstack([anchors, spread.x]), np.vstack([dense(anchors), spread.y]))
    end = len(anchors) + count
    some_anchors, unseen = np.arange(0, len(anchors), axes.count), np.arange(len(probes))[end : end + count]
    return probes, probes[:end], probes[np.r_[some_anchors, unseen]]


def _errors(dense: Dense, corners: Ints, span: Floats) -> tuple[Floats, Floats]:
    """The held-out error, and the part of it that isn't noise."""
    inner = ~np.isin(dense.rows.points, corners)
    inner |= not inner.any()
    rows, held_out, floor = dense.rows[inner], dense.held_out()[inner], TUNING.finest * span
    error = np.hypot(_winsorised_rms(rows.errors(held_out)), floor)
    # A few held-out edge points can dominate the RMS; the final model doesn't extrapolate to them.
    typical = np.minimum(
        error, 2 * np.quantile(np.abs(rows.errors(held_out)), TUNING.typical_quantile, axis=0)
    )
    # As in generalised cross-validation, the noise's variance is held-out error times fitted error.
    noise_share = np.minimum(rows.rms(dense(rows.x)) / error, 1)
    share = np.maximum(np.sqrt(1 - noise_share), TUNING.least_uncertainty) * min(
        len(rows) / TUNING.trusted_rows, 1
    )
    return error, np.hypot(typical * share, floor)


def _winsorised_rms(errors: Floats) -> Floats:
    """Of each column. A few places in empty corners or far out in a tail would otherwise set it."""
    squares = np.sort(errors**2, axis=0)
    return np.sqrt(np.minimum(squares, squares[int((1 - TUNING.stray_share) * len(squares))]).mean(axis=0))


def _monotone(probes: Rows, rows: Rows, error: Floats) -> tuple[Rows, Floats]:
    """The direction of each output that has one, and `probes` with no step against it.

    Noise can turn a table back, so it is enough that the dense model does so by about its own error.
    """
    directions, y = np.zeros(len(error)), probes.y.copy()
    for sign in (1, -1):
        setbacks = ((np.maximum.accumulate(sign * y) - sign * y) * probes.weights).max(axis=0)
        slight = setbacks <= np.minimum(TUNING.noise_reach * error, TUNING.slight_step * probes.span)
        directions += sign * (slight | (sign * np.diff(rows.y, axis=0) >= 0).all(axis=0))
    for output in np.flatnonzero(directions):
        y[:, output] = monotone(y[:, output], directions[output])
    return replace(probes, y=y), directions
