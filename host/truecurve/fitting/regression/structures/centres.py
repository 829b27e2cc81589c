"""The structure that is Gaussians on a polynomial trend."""

from dataclasses import dataclass, replace

import numpy as np

from truecurve.curve import Curve, monomials
from truecurve.dataset import Floats
from truecurve.fitting.regression.structures.polynomial import WithTrend, with_coefficients
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.centres import Layout, Problem, Solution, refine
from truecurve.numerics.growth import grow
from truecurve.text import counted


@dataclass(frozen=True, eq=False, kw_only=True)
class Centres(WithTrend):
    """They grow from `start` until there are `count`, and then move."""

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
        steps = TUNING.direct_steps if self.probes is None else TUNING.distilled_steps
        solution = refine(grow(start, self.count, self.seed), steps)
        layout = solution.layout
        placed = replace(self.blank, metric=layout.metric, centres=layout.centres, sharpness=layout.sharpness)
        return with_coefficients(placed, rows, solution.ridges)

    def _describe(self, names: list[str]) -> tuple[str, str]:
        trend = ("linear", "quadratic", "cubic")[self.degree - 1]
        centres = counted(self.count, "centre")
        return f"{centres} on a {trend} trend", self.transform.describe(names)
