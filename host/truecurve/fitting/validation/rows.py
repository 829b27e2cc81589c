"""The rows that a learner sees, with how much each one's error counts."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Floats, Ints


@dataclass(frozen=True, eq=False)
class Loss:
    """Absolute error, or error relative to the reading when `floor` is set."""

    floor: Floats | None = None  # for each output: smaller readings, zero among them, count as this size

    def weights(self, y: Floats) -> Floats:
        return np.ones_like(y) if self.floor is None else 1 / np.maximum(np.abs(y), self.floor)

    def rows(self, x: Floats, y: Floats, points: Ints | None = None) -> "Rows":
        index = np.arange(len(x))
        return Rows(x, y, self.weights(y), index if points is None else points, index, self)


@dataclass(frozen=True, eq=False)
class Rows:
    x: Floats
    y: Floats
    weights: Floats  # rows x outputs: they multiply the errors
    points: Ints  # rows with equal numbers are always held out together
    origins: Ints  # each row's index in its table
    loss: Loss

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: slice | Ints | NDArray[np.bool_]) -> "Rows":
        values = self.x[chosen], self.y[chosen], self.weights[chosen]
        return Rows(*values, self.points[chosen], self.origins[chosen], self.loss)

    def errors(self, predicted: Floats) -> Floats:
        return (predicted - self.y) * self.weights

    def rms(self, predicted: Floats) -> Floats:
        """For each output, over the rows that have a prediction."""
        return np.sqrt(np.nanmean(self.errors(predicted) ** 2, axis=0))

    def worst(self, predicted: Floats) -> Floats:
        return np.nanmax(np.abs(self.errors(predicted)), axis=0)

    @property
    def span(self) -> Floats:
        """Each output's span, in the units of the loss; 1 for a constant output."""
        span = np.ptp(self.y, axis=0) * np.sqrt((self.weights**2).mean(axis=0))
        return np.where(span > 0, span, 1.0)

    def logarithmic(self, lift: Floats | None) -> "Rows":
        """As a curve with this `lift` sees them. An error in a logarithm is a relative one already."""
        if lift is None:
            return self
        lowest = np.maximum(self.y + lift, 1e-9 * (self.y + lift).max(axis=0))
        return replace(self, y=np.log2(lowest), weights=np.ones_like(self.y), loss=Loss())

    def averaged(self, labels: Ints) -> "Rows":
        """One row for each label: the mean of the rows that have it."""
        if (np.diff(labels) > 0).all():
            return self
        _, first, labels, counts = np.unique(labels, True, True, True)

        def means(values: Floats) -> Floats:  # from each label's first row, so that equal values stay exact
            shifts = [np.bincount(labels, column) / counts for column in (values - values[first][labels]).T]
            return values[first] + np.column_stack(shifts)

        return replace(self[first], x=means(self.x), y=means(self.y), weights=means(self.weights))

    def thinned(self, most: int) -> "Rows":
        """At most `most` rows, evenly spaced. Unlike `sample`, it gives the extremes no extra weight."""
        return self[:: 1 + len(self) // most]

    def sample(self, most: int, seed: int) -> "Rows":
        """At most `most` rows at random, in order, with those at the ends of each column."""
        if len(self) <= most:
            return self
        rng = np.random.default_rng(seed)
        priority = rng.random(len(self))
        for values in (self.x, self.y):
            priority[values.argmin(axis=0)] = priority[values.argmax(axis=0)] = -rng.random()
        return self[np.sort(np.argpartition(priority, most)[:most])]
