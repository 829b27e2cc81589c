"""The half-width that a reading deserves, in floats: noise plus doubt, calibrated on the held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from truecurve.curve import squared_distances
from truecurve.dataset import Floats
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.doubt import Doubt, spread_out
from truecurve.fitting.band.layout import Brackets, Grid
from truecurve.fitting.band.sweeps import find_sweeps
from truecurve.fitting.band.tuning import COVERAGE, TUNING
from truecurve.fitting.band.variance import VarianceField
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.folds import Folds
from truecurve.fitting.validation.levels import LevelError
from truecurve.fitting.validation.rows import Rows

_MOST_BUMPS, _POINTS_FOR_A_BUMP = 24, 3
_MOST_INPUTS_FOR_SLOPES = 8  # each takes one more pass through the model
_READINGS_FOR_A_POINT = 3  # a point's readings share its errors, so it counts as at most this many
_FINEST = 1e-7  # of an output's span, or of its least size if that is less
_NORMAL_FACTOR = float(ndtri((1 + COVERAGE) / 2))


class Verdict(NamedTuple):
    half_widths: Floats  # places x outputs
    excess: Floats  # above 1 where a reading deserves the flag


class _Basis:
    """What a variance may follow: the curve's steepness, the output's size, and the place."""

    def __init__(self, deployed: Deployed, x: Floats, values: Floats, points: int) -> None:
        self._deployed = deployed
        self._low, self._span = x.min(axis=0), np.maximum(np.ptp(x, axis=0), 1e-300)
        self._smallest = np.maximum(np.quantile(np.abs(values), 0.1, axis=0), deployed.resolution)
        self._value_spans = np.maximum(np.ptp(values, axis=0), deployed.resolution)
        places = self._places(x, values)
        self._sites = places[spread_out(places, min(max(points // _POINTS_FOR_A_BUMP, 2), _MOST_BUMPS))]
        nearest = np.sort(squared_distances(self._sites, self._sites), axis=1)[:, 1]
        self._width = 1.5 * np.median(nearest) + 1e-12
        trends = self._trends(x, values)
        self._limits, self._middle = (trends.min(axis=1), trends.max(axis=1)), trends.mean(axis=1)

    def __call__(self, x: Floats, values: Floats) -> list[Floats]:
        """For each output, places x functions."""
        bumps = np.exp(-squared_distances(self._places(x, values), self._sites) / self._width)
        parts = zip(self._trends(x, values), *self._limits, self._middle, strict=True)
        return [
            np.column_stack([np.ones(len(x)), np.clip(trends, low, high) - middle, bumps])
            for trends, low, high, middle in parts
        ]

    def _places(self, x: Floats, values: Floats) -> Floats:
        """The outputs are part of the place, so that a steep stretch gets its share of the bumps."""
        return np.hstack([(x - self._low) / self._span, values / self._value_spans])

    def _trends(self, x: Floats, values: Floats) -> Floats:
        """Outputs x places x trends."""
        sizes = [np.hypot(values, self._smallest)]
        if x.shape[1] <= _MOST_INPUTS_FOR_SLOPES:
            sizes.append(self._deployed.steepness(x, values))
        along = np.clip(2 * (x - self._low) / self._span, 0, 2)
        return np.array([np.hstack([own, along]) for own in np.log(sizes).T * [1, 2][: len(sizes)]])


@dataclass(frozen=True, eq=False)
class _Output:
    """One output's variances, as its held-out errors set them."""

    noise: VarianceField  # all that a row at the same place would not remove: the model's own misfit too
    discount: VarianceField  # the held-out rows' actual doubt, over the process's
    checked: float  # the most doubt that those rows speak for, in the units of the loss
    factor: float  # from a deviation to a half-width
    coverage: float  # of the held-out rows

    @classmethod
    def of(
        cls, basis: Floats, rows: Rows, weights: Floats, errors: Floats, doubts: Floats, least_noise: Floats
    ) -> "_Output":
        """`errors` are each row's, fitted and then held out. Their product has the noise's variance."""
        fitted, held_out = errors
        checked = ~np.isnan(held_out)
        count = min(len(rows), _READINGS_FOR_A_POINT * len(np.unique(rows.points)))
        squares, weight = held_out[checked] ** 2, count / len(rows)
        noises = np.fmax(fitted * held_out, fitted**2)
        # A curve through every row has no residuals, however noisy the rows are.
        lacking = np.minimum(least_noise[checked], squares.mean()).mean() - noises[checked].mean()
        if lacking > 0:
            noises[checked] += squares * lacking / max(squares.mean(), 1e-300)
        noise = VarianceField.of(basis, noises, weight)

        basis, doubts, weights = basis[checked], doubts[checked], weights[checked]
        discount = VarianceField.of(basis, np.maximum(squares - noises[checked], 0) / doubts, weight)
        scores = np.sqrt(squares / (noise(basis) + discount(basis) * doubts))
        count = max(round(weight * len(scores)), 2)
        tails = np.quantile(scores, COVERAGE), stdtrit(count, (1 + COVERAGE) / 2)
        safety = 1 + TUNING.safety / (1 + count / (TUNING.safe_rows * rows.x.shape[1]))
        factor = safety * np.average(tails, weights=[count, TUNING.prior_rows])
        most = np.quantile(doubts * weights**2, TUNING.checked_quantile)
        return cls(noise, discount, float(most), float(factor), float((scores <= factor).mean()))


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
        level_errors: Sequence[LevelError],
    ) -> None:
        """`readings` are a sample of the table's. `worst` holds the validated worst errors: under the
        loss, and in the outputs' units.
        """
        self._deployed, self._doubt, self._loss = deployed, doubt, readings.loss
        values = deployed(readings.x)
        self._spreads = np.array(calibration.data.spreads)  # averaged out of the rows, but not of one reading
        self._brackets = Brackets.of(calibration.rows, calibration.varying)
        self._grid = Grid.of(calibration.rows, calibration.varying)
        self._sweeps = list(find_sweeps(doubt, deployed, level_errors))
        self._box = readings.x.min(axis=0), readings.x.max(axis=0)
        sizes = np.minimum(np.abs(values).min(axis=0), np.ptp(values, axis=0))
        self._finest = np.maximum(deployed.resolution, _FINEST * sizes) ** 2
        self._worst, self._plain_worst = worst
        self._basis = _Basis(deployed, readings.x, values, len(np.unique(readings.points)))
        doubts, noises = _held_out_doubts(doubt, readings, values, folds)
        errors = np.array([values, held_out]) - readings.y
        weights = self._loss.weights(values)
        self._least = readings.rms(held_out) * calibration.is_log  # under drift, no place is safer
        self._outputs = [
            _Output.of(
                basis, readings, weights[:, j], errors[..., j], doubts[:, j] + self._finest[j], noises[:, j]
            )
            for j, basis in enumerate(self._basis(readings.x, values))
        ]

    @property
    def coverage(self) -> list[float]:
        """The share of the held-out rows within the half-width that they had while they were held out."""
        return [output.coverage for output in self._outputs]

    def __call__(self, x: Floats) -> Verdict:
        values = self._deployed(x)
        belief, weights = self._doubt.at(x, values), self._loss.weights(values)
        inside = ((x >= self._box[0]) & (x <= self._box[1])).all(axis=1)
        on_grid = self._grid.holds(x, values) if self._grid else np.zeros(len(x), bool)
        caps = self._brackets.largest_errors(x, values) if self._brackets else np.full_like(values, np.inf)
        on_levels = [self._doubt.at(sweeps.nearest(x), values).variance for sweeps in self._sweeps]
        half_widths, excess = np.empty_like(values), np.zeros(len(x))
        for j, (output, basis) in enumerate(zip(self._outputs, self._basis(x, values), strict=True)):
            noise, earned = output.noise(basis) + self._finest[j], output.discount(basis)
            variance, checked = belief.variance[:, j], output.checked / weights[:, j] ** 2
            fading = np.maximum(variance / checked, 1) ** TUNING.discount_fade
            discount = np.minimum(earned * fading, np.maximum(earned, 1))
            allowed = np.where(variance > checked, TUNING.stray, TUNING.checked_stray) * np.sqrt(
                variance + noise
            )
            doubt = (
                discount * variance + np.maximum(np.abs(belief.mean[:, j] - values[:, j]) - allowed, 0) ** 2
            )
            for sweeps, on_level in zip(self._sweeps, on_levels, strict=True):
                from_leaving = np.maximum(variance - on_level[:, j], 0)
                doubt += np.maximum(sweeps.discount[j] - discount, 0) * from_leaving
            deviation = np.maximum(np.sqrt(noise + doubt), self._least[j] / weights[:, j])
            cap = caps[:, j] + output.factor * np.sqrt(noise)
            half_widths[:, j] = np.minimum(output.factor * deviation, cap)

            # Few rows widen the factor and shrink the worst error. Within a bracket, that alone is no gap.
            is_bracketed = np.isfinite(cap)
            judged = np.minimum(np.where(is_bracketed, _NORMAL_FACTOR, output.factor) * deviation, cap)
            worsts = judged * weights[:, j] / self._worst[j]
            unchecked = np.sqrt(doubt / (noise + earned * checked)) / TUNING.doubt_limit
            worsts = np.maximum(worsts, judged / self._plain_worst[j])
            own = np.maximum(worsts / TUNING.worst_limit, np.minimum(unchecked, worsts / TUNING.harmless))
            own[inside & ((variance <= checked) | on_grid | is_bracketed)] /= TUNING.checked_lenience
            excess = np.maximum(excess, own)
        if self._spreads.any():
            of_one_reading = _NORMAL_FACTOR * self._deployed.moved_by(self._spreads, x, values)
            half_widths = np.hypot(half_widths, of_one_reading)
        return Verdict(half_widths, excess)


def _held_out_doubts(doubt: Doubt, readings: Rows, values: Floats, folds: Folds) -> tuple[Floats, Floats]:
    """The variances of the curve and of the noise at each reading, without the rows that its fold lacked."""
    variances, noises = np.zeros((2, *values.shape))
    of_readings = folds.of_rows[readings.origins]
    for fold, (fitted, _) in enumerate(folds):
        held, kept = of_readings == fold, np.isin(doubt.rows.origins, fitted)
        if held.any():
            without = doubt.given(doubt.rows[kept]) if kept.sum() > 1 else doubt
            _, variances[held], noises[held] = without.at(readings.x[held], values[held])
    return variances, noises
