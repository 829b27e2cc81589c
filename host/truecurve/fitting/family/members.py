"""The characterised units, and the families that they make with each one left out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from truecurve.dataset import Dataset, Ints
from truecurve.family.points import Points, merge_repeats, point_labels
from truecurve.family.statistics import Belief, Family
from truecurve.fitting.family.learn import learn
from truecurve.fitting.family.oddities import Likeness
from truecurve.fitting.family.roles import find_conditions
from truecurve.fitting.family.tuning import TUNING


class Fold(NamedTuple):
    left_out: Ints
    others: Ints
    family: Family
    beliefs: list[Belief]  # of the others


@dataclass(frozen=True, eq=False)
class Members:
    names: list[str]
    tables: list[Dataset]
    labels: list[Ints]  # for each unit, each row's point
    family: Family
    beliefs: list[Belief]
    folds: list[Fold]
    likenesses: list[Likeness]

    @classmethod
    def of(cls, units: Mapping[str, Dataset], seed: int) -> "Members":
        tables = list(units.values())
        conditions = find_conditions(tables)
        spans = np.ptp(np.vstack([table.x[:, conditions] for table in tables]), axis=0)
        labels = [point_labels(table.y, table.x[:, conditions], spans) for table in tables]
        points = [merge_repeats(table.x, table.y, own) for table, own in zip(tables, labels, strict=True)]
        most, rng = max(TUNING.most_points // len(tables), TUNING.fewest_points), np.random.default_rng(seed)
        samples = [np.sort(rng.permutation(len(unit.x))[:most]) for unit in points]
        sampled = [Points(unit.x[some], unit.y[some]) for unit, some in zip(points, samples, strict=True)]
        learner, family, beliefs = learn(sampled, conditions)

        fold_of = np.arange(len(tables)) % (len(tables) if len(tables) <= TUNING.most_alone else 10)
        splits = [(np.flatnonzero(fold_of == n), np.flatnonzero(fold_of != n)) for n in np.unique(fold_of)]
        folds = [Fold(left_out, others, *learner.of_only(family, others)) for left_out, others in splits]
        likenesses = [Likeness.of(folds[n].family, unit) for n, unit in zip(fold_of, points, strict=True)]
        return cls(list(units), tables, labels, family, beliefs, folds, likenesses)

    @property
    def repeatability(self) -> float:
        """The scatter of one standard's rows, in units of the noise; 0 if no standard is repeated."""
        squares, freedom = 0.0, 0
        for table, labels in zip(self.tables, self.labels, strict=True):
            if spare := len(labels) - int(labels.max()) - 1:
                values = self.family.deviations(table.x, table.y)[1]
                means = merge_repeats(values, table.y, labels).x
                squares += float(np.mean((values - means[labels]) ** 2, axis=1).sum())
                freedom += spare
        return float(np.sqrt(squares / max(freedom, 1)))

    def farthest_rows(self, unit: int) -> Ints:
        return np.flatnonzero(self.labels[unit] == self.likenesses[unit].farthest)
