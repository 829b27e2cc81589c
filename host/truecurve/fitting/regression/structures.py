"""The kinds of small model. A structure is all that is chosen; `fit` finds the rest, from any rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from truecurve.curve import Axes, Curve, monomials, term_degrees, terms_up_to
from truecurve.dataset import Floats
from truecurve.fitting.regression.dense import Dense
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.centres import Layout, Problem, Solution, refine
from truecurve.numerics.growth import grow
from truecurve.numerics.ridge import Moments

LEAST_RIDGE = 1e-13  # settles collinear inputs
_STEPS, _DISTILLED_STEPS = 15, 4  # distilled centres are polished once their number is chosen


@dataclass(frozen=True, eq=False)
class Training:
    """The rows that one model may see: the whole table's, or a fold's."""

    rows: Rows
    parent: Dense | None = None  # of the whole table
    is_fold: bool = False

    @cached_property
    def dense(self) -> Dense:
        assert self.parent
        return self.parent.refitted(self.rows) if self.is_fold else self.parent


@dataclass(frozen=True, eq=False, kw_only=True)
class Structure(ABC):
    probes: Floats | None = None  # if set, it is distilled: fitted to the dense model's values there
    lift: Floats | None = None  # if set, it is fitted to the outputs' logarithms
    fine: bool = True  # whether a board computes centres' distances with the extra bits

    def fit(self, training: Training) -> Curve:
        rows = training.rows
        return self.fit_rows(
            rows if self.probes is None else rows.loss.rows(self.probes, training.dense(self.probes))
        )

    def fit_rows(self, rows: Rows) -> Curve:
        return replace(self._solve(rows.logarithmic(self.lift)), lift=self.lift)

    def describe(self, names: list[str]) -> str:
        source = "fitted to the rows" if self.probes is None else "distilled from a dense model"
        shape, inputs = self._describe(names)
        outputs = "" if self.lift is None else "logarithmic outputs"
        return "; ".join(filter(None, [f"{shape}, {source}", inputs, outputs]))

    @abstractmethod
    def _solve(self, rows: Rows) -> Curve: ...

    @abstractmethod
    def _describe(self, names: list[str]) -> tuple[str, str]:
        """Its shape, and any transform of its inputs."""


@dataclass(frozen=True, eq=False)
class Polynomial(Structure):
    transform: Transform
    axes: Axes
    degree: int
    ridge: float = LEAST_RIDGE

    @property
    def blank(self) -> Curve:
        return Curve.polynomial(self.axes, terms_up_to(self.degree, self.axes.count), np.empty((0, 0)))

    @property
    def ridges(self) -> Floats:
        """The ridge falls on the curvature, and not on the plane."""
        degrees = term_degrees(self.blank.terms)
        return np.where(degrees > 1, self.ridge, LEAST_RIDGE * degrees)

    def _solve(self, rows: Rows) -> Curve:
        return _with_coefficients(self.blank, rows, self.ridges)

    def _describe(self, names: list[str]) -> tuple[str, str]:
        shape = "straight line" if self.degree == 1 else f"polynomial of degree {self.degree}"
        return shape, self.transform.describe(names)


@dataclass(frozen=True, eq=False, kw_only=True)
class Centres(Polynomial):
    """Gaussians on a polynomial trend. They grow from `start` until there are `count`, and then move."""

    count: int
    start: Layout
    noise: Floats  # each output counts in units of its own, so that a noisy one can't take all the centres
    seed: int
    stress: Floats | None = None  # probes x 1: extra weight on those that would be fitted worst

    def moving_rows(self, rows: Rows, generosity: float = 1) -> Rows:
        """Those that move the centres. The weights are solved on all."""
        if self.stress is not None:
            return rows
        moving = self.count * (1 + self.start.metric.shape[1])
        if self.probes is None:
            most = np.clip(TUNING.direct_flops / moving**2, *TUNING.direct_rows)
        else:
            unknowns = moving / rows.y.shape[1] + self.count + len(self.blank.terms)
            enough = np.multiply(TUNING.probes_for_an_unknown, unknowns)
            most = generosity * (200 + np.clip(TUNING.distilled_flops / moving**2, *enough))
        return rows[np.random.default_rng(self.seed).permutation(len(rows))[: int(most)]]

    def problem(self, rows: Rows) -> Problem:
        t, sizes = self.axes(rows.x), np.sqrt((rows.weights**2).mean(axis=0))
        emphasis = np.sqrt(((rows.weights / sizes) ** 2).mean(axis=1, keepdims=True))
        targets = (rows.y - rows.y.mean(axis=0)) * sizes / self.noise
        return Problem(t, monomials(t, self.blank.terms), targets, emphasis, self.ridge)

    def _solve(self, rows: Rows) -> Curve:
        if self.stress is not None:
            rows = replace(rows, weights=rows.weights * self.stress)
        start = Solution(self.problem(self.moving_rows(rows)), self.start)
        steps = _STEPS if self.probes is None else _DISTILLED_STEPS
        solution = refine(grow(start, self.count, self.seed), steps)
        layout = solution.layout
        placed = replace(self.blank, metric=layout.metric, centres=layout.centres, sharpness=layout.sharpness)
        return _with_coefficients(placed, rows, solution.ridges)

    def _describe(self, names: list[str]) -> tuple[str, str]:
        trend = ("linear", "quadratic", "cubic")[self.degree - 1]
        return f"{self.count} centre{'s' * (self.count > 1)} on a {trend} trend", self.transform.describe(
            names
        )


def _with_coefficients(curve: Curve, rows: Rows, ridges: Floats) -> Curve:
    mean = rows.y.mean(axis=0)
    coefficients = Moments.of(curve.basis, curve.axes(rows.x), rows.y - mean, rows.weights).solve(ridges)
    coefficients[0] += mean
    trend, weights = np.split(coefficients, [1 + len(curve.terms)])
    return replace(curve, trend=trend, weights=weights)
