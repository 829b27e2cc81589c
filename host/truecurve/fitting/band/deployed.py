"""A program as the band sees it: in floats, for rows of inputs."""

from dataclasses import dataclass

import numpy as np

from truecurve.dataset import Floats, Ints
from truecurve.integer import evaluate
from truecurve.integer.program import Program
from truecurve_formats import fixed

_STEP = 3e-4  # of an input's range: a difference quotient that stands well clear of the rounding


@dataclass(frozen=True, eq=False)
class Deployed:
    program: Program

    @property
    def ranges(self) -> Floats:
        """(Low, high) x inputs."""
        return evaluate.from_codes(self.program.ranges.T, self.program.input_scales)

    @property
    def resolution(self) -> Floats:
        """What one code of each output is worth."""
        return 2.0 ** -np.array([exponent for _, exponent in self.program.result_scales])

    def codes(self, x: Floats) -> evaluate.Codes:
        return evaluate.to_codes(x, self.program.input_scales)

    def __call__(self, x: Floats) -> Floats:
        return evaluate.values_at(self.program, x)

    def is_ok(self, x: Floats) -> evaluate.Flags:
        return np.equal(evaluate.evaluate(self.program, self.codes(x))[1], 0)

    def axes(self, x: Floats) -> Floats:
        return evaluate.find_axes(self.program, self.codes(x))[0].T / fixed.ONE

    def terms(self, x: Floats) -> Floats:
        """Rows x the trend's terms, with the constant first."""
        terms = evaluate.trend_terms(self.program, evaluate.find_axes(self.program, self.codes(x))[0])
        return np.column_stack([np.ones(len(x)), terms.T / fixed.ONE])

    def features(self, x: Floats) -> Ints:
        """Features x rows: what the tree may split on."""
        return evaluate.band_features(self.program, self.codes(x)).astype(np.int64)

    def output_feature(self, output: int) -> int:
        program = self.program
        return len(program.ranges) + len(program.derived) + len(program.axis_shifts) + output

    def moved_by(self, deviations: Floats, x: Floats, values: Floats) -> Floats:
        """The deviation of each output, under noise with these `deviations` in the inputs."""
        low, high = self.ranges
        steps = np.where(x < (low + high) / 2, _STEP, -_STEP) * (high - low)
        rises = np.array([self(x + steps * along) - values for along in np.eye(x.shape[1])])
        in_steps = deviations / (_STEP * (high - low))
        return np.sqrt(np.tensordot(in_steps**2, rises**2, 1))

    def steepness(self, x: Floats, values: Floats) -> Floats:
        """How far noise in the inputs moves each output, if it is the same share of each one's range."""
        return np.hypot(self.moved_by(np.ptp(self.ranges, axis=0), x, values), self.resolution / _STEP)
