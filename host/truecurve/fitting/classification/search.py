"""Chooses the default classifier's architecture, one thing at a time, from the most centres down."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from truecurve.curve import Curve
from truecurve.dataset import Floats
from truecurve.fitting.assemble import Assembler
from truecurve.fitting.budget import DEFAULT_CENTRES, Budget
from truecurve.fitting.classification.network import Architecture, train
from truecurve.fitting.classification.softmax import calibrate
from truecurve.fitting.classification.tuning import TUNING
from truecurve.fitting.options import Progress
from truecurve.fitting.transforms import Transform, logarithms
from truecurve.fitting.validation.folds import Folds
from truecurve.fitting.validation.labels import Labelled, Sample
from truecurve.fitting.validation.points import equal_rows


@dataclass(frozen=True, eq=False)
class Validated:
    architecture: Architecture
    curves: list[Curve]  # one for each fold
    error: float  # the held-out Brier score

    def beats(self, other: "Validated") -> bool:
        """Whether it is better by enough to be worth a cost."""
        return self.error < TUNING.worthwhile * other.error - TUNING.negligible


@dataclass(frozen=True, eq=False)
class CrossValidation:
    table: Labelled
    folds: Folds
    seed: int

    def score(self, architecture: Architecture) -> Validated:
        if not len(self.folds):
            return Validated(architecture, [], 0.0)
        x = self.table.data.x
        curves = train(architecture, x, self._samples, TUNING.fold_effort, self.seed)
        rows, targets = self._checked
        scores = np.empty_like(targets)
        for fold, curve in enumerate(curves):
            held = self.folds.of_rows[rows] == fold
            scores[:, held] = curve(x[rows[held]]).T
        return Validated(architecture, curves, calibrate(scores, targets)[1])

    @cached_property
    def _samples(self) -> list[Sample]:
        return [self.table.sample(fitted, TUNING.fold_rows, self.seed) for fitted, _ in self.folds]

    @cached_property
    def _checked(self) -> Sample:
        return self.table.sample(self.folds.checked, TUNING.final_rows, self.seed)


def search(
    validation: CrossValidation, assembler: Assembler, budget: Budget, progress: Progress
) -> Validated:
    def better(incumbent: Validated, rival: Architecture) -> Validated:
        scored = validation.score(rival)
        return scored if scored.beats(incumbent) else incumbent

    progress("Choosing the input transform")
    plain, *logged = _largest(validation.table.data.x, assembler, budget)
    best = reduce(better, logged, validation.score(plain))
    classes, largest = len(validation.table.data.classes), best.architecture
    plane = validation.score(replace(largest, centres=min(largest.centres, 2 * classes), plane_only=True))
    if not largest.centres:
        return plane
    if largest.axes.count > 1:
        best = better(best, replace(largest, mixed=True))

    progress("Choosing the number of centres")
    chosen = best
    while chosen.architecture.centres > classes:
        halved = validation.score(
            replace(best.architecture, centres=max(chosen.architecture.centres // 2, classes))
        )
        if best.beats(halved):
            break
        chosen, best = halved, min(best, halved, key=lambda scored: scored.error)
    return plane if plane.error < chosen.error else chosen


def _largest(x: Floats, assembler: Assembler, budget: Budget) -> list[Architecture]:
    """On the inputs as they are, and with logarithms of those that have a long tail."""
    skewed = [
        log for log in logarithms(x) if _skew(x[:, log.first]) > max(1, 1.5 * abs(_skew(log.values(x))))
    ]
    candidates = [Transform(derived).axes(x) for derived in dict.fromkeys([(), tuple(skewed)])]
    distinct = int(equal_rows(x).max()) + 1
    if budget.max_bytes is not None:  # a size takes an outline, which takes time
        budget.require(assembler.size(candidates[0], 1))
        candidates = [axes for axes in candidates if budget.allows(assembler.size(axes, 1))]
    return [
        Architecture(axes, min(assembler.most_centres(axes, 1, DEFAULT_CENTRES), distinct))
        for axes in candidates
    ]


def _skew(values: Floats) -> float:
    """Importing SciPy's would take longer than a small fit."""
    return float((((values - values.mean()) / values.std()) ** 3).mean())
