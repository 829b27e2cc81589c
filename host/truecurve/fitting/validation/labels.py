"""A table of labelled rows: its folds, and how much each row counts."""

from dataclasses import dataclass, replace

import numpy as np

from truecurve.dataset import Dataset, Floats, Ints
from truecurve.errors import FitError
from truecurve.fitting.validation import logs
from truecurve.fitting.validation.folds import NEVER, Folds, describe_folds
from truecurve.fitting.validation.points import equal_rows, joined
from truecurve_formats.image import MAX_OUTPUTS

_FOLDS = 5
_HEAVIEST = 100  # rows that one row of a rare class can count for: it may be a mistyped label

Sample = tuple[Ints, Floats]  # rows, and their targets: classes x rows, with each row's weight at its class


@dataclass(frozen=True, eq=False)
class Labelled:
    data: Dataset
    labels: Ints
    is_log: bool
    folds: Folds
    tuning_folds: Folds  # the same, unless groups leave too little to hold out for any choice

    @classmethod
    def of(cls, data: Dataset, seed: int) -> "Labelled":
        labels, count = data.y[:, 0].astype(np.int64), len(data.classes)
        if not 2 <= count <= MAX_OUTPUTS:
            name = data.outputs[0].name
            raise FitError(
                f"Column {name} holds {count:,} different labels. A classifier has 2 to {MAX_OUTPUTS}."
            )
        if not np.array_equal(np.unique(labels), np.arange(count)):
            raise FitError(f"The labels must be the numbers 0 to {count - 1}, each on at least one row.")
        is_log = logs.is_log(data)
        folds = _folds(data, labels, is_log, seed)
        too_few = 2 * len(folds.checked) < len(labels)
        tuning_folds = _folds(replace(data, groups=None), labels, False, seed) if too_few else folds
        return cls(data, labels, is_log, folds, tuning_folds)

    def sample(self, among: Ints, most: int, seed: int) -> Sample:
        """At most `most` of these rows, thinning the largest classes first."""
        labels = self.labels[among]
        rows = np.sort(classes_in_turn(labels, seed)[:most])
        kept = labels[rows]
        weights = row_weights(labels)[rows] * np.bincount(labels)[kept] / np.bincount(kept)[kept]
        return among[rows], (kept == np.arange(len(self.data.classes))[:, None]) * weights / weights.mean()


def classes_in_turn(labels: Ints, seed: int) -> Ints:
    """All rows in an order that takes one at random from each class, then another, and so on."""
    order = np.lexsort([np.random.default_rng(seed).random(len(labels)), labels])
    place_in_class = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return order[np.argsort(place_in_class, kind="stable")]


def row_weights(labels: Ints) -> Floats:
    """Half of the weight goes evenly to the rows and half evenly to the classes. The mean is 1."""
    counts = np.bincount(labels)
    weights = np.minimum(0.5 + 0.5 * len(labels) / np.count_nonzero(counts) / counts[labels], _HEAVIEST)
    return weights / weights.mean()


def _folds(data: Dataset, labels: Ints, is_log: bool, seed: int) -> Folds:
    """Equal rows and rows of one group stay together, and every class is spread over the folds."""
    points = equal_rows(data.x)
    if data.groups is not None:
        points = joined([points, equal_rows(data.groups[:, None])])
    of_rows = logs.labelled_time_folds(labels) if is_log else _stratified(points, labels, seed)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        if not np.ptp(of_rows[members]):  # no model could name a class that it never saw
            of_rows[points == points[members[0]]] = NEVER
    checked = of_rows != NEVER
    if not checked.any():
        return Folds(of_rows, "not validated: no row can be held out without losing its whole class")
    of_rows[checked] = np.unique(of_rows[checked], return_inverse=True)[1]
    count, rows = int(of_rows.max()) + 1, len(labels)
    text = (
        logs.describe_log(count, rows)
        if is_log
        else describe_folds(count, rows, points.max() + 1, data.groups)
    )
    if not checked.all():
        text += f"; {rows - checked.sum():,} never held out, since a whole class would go with them"
    return Folds(of_rows, text)


def _stratified(points: Ints, labels: Ints, seed: int) -> Ints:
    """Each row's fold. Points are dealt in order of the rarest class that they hold."""
    present = np.zeros((points.max() + 1, labels.max() + 1), bool)
    present[points, labels] = True
    rarest = np.where(present, present.sum(axis=0), np.inf).argmin(axis=1)
    order = np.lexsort([np.random.default_rng(seed).random(len(present)), rarest])
    return np.argsort(order)[points] % _FOLDS
