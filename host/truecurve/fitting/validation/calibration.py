"""A table of continuous outputs as calibration points, and the folds that validate a model of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from truecurve.curve import Axes
from truecurve.dataset import Dataset, Floats, Ints
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation import logs
from truecurve.fitting.validation.folds import NEVER, Folds, deal, describe_folds
from truecurve.fitting.validation.points import calibration_points, corner_rows, equal_rows, is_planned
from truecurve.fitting.validation.rows import Loss, Rows

_NEAR = 0.2  # of an input's span
_SPARE_POINTS = 4  # beyond one for each input: with fewer, a fold can't tell a curve from a plane
_MOST_FITTED = 100_000  # rows in a fold: more would lower its error by a thousandth


@dataclass(frozen=True, eq=False)
class Calibration:
    data: Dataset
    readings: Rows  # the table's own rows, on which errors are measured
    rows: Rows  # what models are fitted to: repeated readings are averaged
    planned: bool  # the rows are set points, and not a scatter
    is_log: bool = False  # neighbouring rows share their errors, so the points are blocks of time

    @classmethod
    def of(cls, data: Dataset, loss: Loss) -> "Calibration":
        together, repeats = calibration_points(data)
        is_log = logs.is_log(data)
        if is_log:
            together = logs.time_blocks(data.y)
            repeats = equal_rows(np.column_stack([together, repeats]))
        readings = loss.rows(data.x, data.y, together)
        rows = readings.averaged(repeats)
        return cls(data, readings, rows, not is_log and is_planned(rows.x, rows.y), is_log)

    @property
    def points(self) -> int:
        return int(self.readings.points.max()) + 1

    @cached_property
    def extremes(self) -> Floats:
        """(Lowest, highest) x inputs."""
        return np.array([self.data.x.min(axis=0), self.data.x.max(axis=0)])

    @cached_property
    def plain_axes(self) -> Axes:
        return Transform().axes(self.rows.x)

    @cached_property
    def varying(self) -> Ints:
        """The inputs that aren't constant."""
        return np.flatnonzero(np.ptp(self.extremes, axis=0) > 1e-13 * np.abs(self.extremes).max(axis=0))

    @property
    def reach(self) -> Floats:
        """The lowest and highest of the one input that varies.

        A typo just past an end may still have a good reading, so the curve is made to bend on up to it.
        """
        x = self.rows.x[:, self.varying[0]]
        left_out = x[:0] if self.data.typos is None else self.data.typos.x[:, self.varying[0]]
        x = np.r_[x, left_out[np.abs(left_out - np.clip(left_out, x.min(), x.max())) < _NEAR * np.ptp(x)]]
        return np.array([x.min(), x.max()])

    @cached_property
    def distinct(self) -> int:
        """The number of different inputs among `rows`."""
        return int(equal_rows(self.rows.x).max()) + 1

    @property
    def can_validate(self) -> bool:
        return bool(self.points > 1 and self.distinct >= len(self.varying) + _SPARE_POINTS)

    def corners(self, t: Floats) -> Ints:
        """The points without which a fold would have to extrapolate, as the final model never does.

        `t` is `rows` as the model will see them.
        """
        bounded = self.planned or len(self.varying) == 1
        if not bounded or self.is_log or self.data.groups is not None or self.points <= 4:
            return np.empty(0, np.int64)
        return np.unique(self.rows.points[corner_rows(t, self.points)])

    def folds(self, corners: Ints, seed: int) -> Folds:
        """Of `readings`."""
        readings, of_rows = self.readings, np.full(len(self.readings), NEVER)
        if not self.can_validate:
            return Folds(of_rows, "not validated: the table is too small")
        if self.is_log:
            of_rows = readings.points * logs.FOLDS // logs.BLOCKS
            return Folds(of_rows, logs.describe_log(logs.FOLDS, len(readings)))
        checked = ~np.isin(readings.points, corners)
        wanted = 10 if len(self.rows) < 60 else 5 if len(self.rows) < 20000 else 3
        count, rng = min(self.points - len(corners), wanted), np.random.default_rng(seed)
        of_rows[checked] = deal(readings.points[checked], readings.y[checked, 0], count, rng)
        text = describe_folds(count, len(readings), self.points, self.data.groups)
        if len(corners):
            text += (
                f"; {len(corners)} {'end' if len(self.varying) == 1 else 'corner'} points are never held out"
            )
        return Folds(of_rows, text)

    def fitted_rows(self, folds: Folds) -> list[Rows]:
        """What each fold's model is fitted to."""
        return [self.rows[np.isin(self.rows.origins, fitted)].sample(_MOST_FITTED, 0) for fitted, _ in folds]
