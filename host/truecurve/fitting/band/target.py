"""The half-width that a reading deserves, in floats: noise plus doubt, calibrated on the held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from truecurve.dataset import Floats
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.doubt import Doubt
from truecurve.fitting.band.layout import Brackets, Grid
from truecurve.fitting.band.sweeps import doubt_between
from truecurve.fitting.band.tuning import COVERAGE, NORMAL_FACTOR, TUNING
from truecurve.fitting.band.variance import Covariates, VarianceField
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.folds import Folds
from truecurve.fitting.validation.levels import HeldOutLevels
from truecurve.fitting.validation.rows import Rows


class Verdict(NamedTuple):
    half_widths: Floats  # places x outputs
    excess: Floats  # above 1 where a reading deserves the flag


@dataclass(frozen=True, eq=False)
class _Output:
    """One output's variances, as its held-out errors set them."""

    noise: VarianceField  # all that a row at the same place would not remove: the model's own misfit too
    discount: VarianceField  # the held-out rows' actual doubt, over the process's
    factor: float  # from a deviation to a half-width
    coverage: float  # of the held-out rows

    @classmethod
    def of(cls, basis: Floats, rows: Rows, errors: Floats, doubts: Floats, least_noise: Floats) -> "_Output":
        """`errors` are each row's, fitted and then held out. Their product has the noise's variance."""
        fitted, held_out = errors
        checked = ~np.isnan(held_out)
        weight = min(TUNING.readings_for_a_point * len(np.unique(rows.points)) / len(rows), 1)
        squares, noises = held_out[checked] ** 2, np.fmax(fitted * held_out, fitted**2)
        # A curve through every row has no residuals, however noisy the rows are.
        lacking = np.minimum(least_noise[checked], squares.mean()).mean() - noises[checked].mean()
        if lacking > 0:
            noises[checked] += squares * lacking / max(squares.mean(), 1e-300)
        noise = VarianceField.of(basis, noises, weight)

        basis, doubts = basis[checked], doubts[checked]
        discount = VarianceField.of(basis, np.maximum(squares - noises[checked], 0) / doubts, weight)
        factor = TUNING.safety * stdtrit(max(weight * len(squares), 2), (1 + COVERAGE) / 2)
        within = squares <= factor**2 * (noise(basis) + discount(basis) * doubts)
        return cls(noise, discount, float(factor), float(within.mean()))


class Target:
    def __init__(
        self,
        deployed: Deployed,
        doubt: Doubt,
        readings: Rows,
        held_out: Floats,
        folds: Folds,
        worst: list[Floats],
        calibration: Calibration,
        levels: Sequence[HeldOutLevels],
    ) -> None:
        """`readings` are a sample of the table's. `worst` holds the validated worst errors: under the
        loss, and in the outputs' units.
        """
        self._deployed, self._doubt, self._loss = deployed, doubt, readings.loss
        self._worst, self._plain_worst = worst
        self._spreads = np.array(calibration.data.spreads)  # averaged out of the rows, but not of one reading
        self._brackets = Brackets.of(calibration.rows, calibration.varying)
        self._grid = Grid.of(calibration.rows, calibration.varying)
        self._levels = levels
        self._least = readings.rms(held_out) if calibration.is_log else 0  # under drift, no place is safer

        values = deployed(readings.x)
        sizes = np.minimum(np.abs(values).min(axis=0), np.ptp(values, axis=0))
        self._rounding = np.maximum(deployed.resolution, TUNING.finest * sizes) ** 2
        self._covariates = Covariates(deployed, readings.x, values, len(np.unique(readings.points)))
        doubts, noises = _held_out_doubts(doubt, readings, held_out, folds)
        doubts += self._rounding
        weighted = doubts * self._loss.weights(values) ** 2
        self._checked = np.nanquantile(weighted, TUNING.checked_quantile, axis=0)
        errors = np.array([values, held_out]) - readings.y
        self._outputs = [
            _Output.of(basis, readings, errors[..., j], doubts[:, j], noises[:, j])
            for j, basis in enumerate(self._covariates(readings.x, values))
        ]

    @property
    def coverage(self) -> list[float]:
        """The share of the held-out rows within the half-width that they had while they were held out."""
        return [output.coverage for output in self._outputs]

    def __call__(self, x: Floats) -> Verdict:
        values = self._deployed(x)
        belief, weights = self._doubt.at(x, values), self._loss.weights(values)
        outputs = list(zip(self._outputs, self._covariates(x, values), strict=True))
        noise = np.column_stack([output.noise(basis) for output, basis in outputs]) + self._rounding
        discount = np.column_stack([output.discount(basis) for output, basis in outputs])
        factors = np.array([output.factor for output in self._outputs])

        unchecked = np.maximum(belief.doubt * weights**2 / self._checked, 1)
        doubt = belief.doubt * np.minimum(discount * unchecked**TUNING.discount_fade, np.maximum(discount, 1))
        between_levels = np.zeros_like(doubt)
        for held_out in self._levels:
            between_levels += doubt_between(held_out, x, belief.mean)
        deviations = np.maximum(np.sqrt(noise + np.maximum(doubt, between_levels)), self._least / weights)
        caps = self._brackets.largest_errors(x, values) if self._brackets else np.full_like(values, np.inf)
        caps += factors * np.sqrt(noise)
        half_widths = np.minimum(factors * deviations, caps)
        scatter = self._deployed.moved_by(self._spreads, x, values) if self._spreads.any() else 0
        half_widths = np.hypot(half_widths, NORMAL_FACTOR * scatter)

        # Few rows widen the factor and shrink the worst error, which alone is no reason for a flag.
        judged = np.minimum(NORMAL_FACTOR * deviations, caps)
        # The rows are means. Even at their own places, single readings are off by their scatter too.
        worst = np.minimum(self._worst / weights, self._plain_worst) + TUNING.worst_scatter * scatter
        in_worst_errors = judged / worst
        is_covered = (unchecked == 1) | np.isfinite(caps)
        if self._grid:
            is_covered[self._grid.holds(x, values)] = True
        limits = np.where(is_covered, TUNING.covered_limit, TUNING.gap_limit)
        return Verdict(half_widths, (in_worst_errors / limits).max(axis=1))


def _held_out_doubts(doubt: Doubt, readings: Rows, held_out: Floats, folds: Folds) -> tuple[Floats, Floats]:
    """The doubt and the noise at each reading, without the rows that its fold lacked; NaN if it had none."""
    doubts, noises = np.full((2, *held_out.shape), np.nan)
    of_readings = folds.of_rows[readings.origins]
    for fold, (fitted, _) in enumerate(folds):
        held, kept = of_readings == fold, np.isin(doubt.rows.origins, fitted)
        if held.any():
            without = doubt.given(doubt.rows[kept]) if kept.sum() > 1 else doubt
            _, doubts[held], noises[held] = without.at(readings.x[held], held_out[held])
    return doubts, noises
