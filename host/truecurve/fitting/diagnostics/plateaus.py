"""Finds where a sensor saturates inside its table: the truth goes on changing, and the reading doesn't."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Dataset, Floats
from truecurve.fitting.diagnostics.tuning import TUNING
from truecurve.fitting.validation.calibration import Calibration


@dataclass(frozen=True)
class Plateau:
    column: int
    side: int  # 0 at the input's low end, 1 at its high end
    edge: float  # readings beyond it are flagged

    def holds(self, x: Floats) -> NDArray[np.bool_]:
        return x[:, self.column] > self.edge if self.side else x[:, self.column] < self.edge

    def note(self, data: Dataset) -> str:
        y = data.y[self.holds(data.x)]
        output = int((np.ptp(y, axis=0) / (np.ptp(data.y, axis=0) + 1e-300)).argmax())
        return (
            f"The sensor saturates: {data.inputs[self.column].name} stays on a plateau while "
            f"{data.outputs[output].name} goes from {y[:, output].min():g} to {y[:, output].max():g}. "
            f"Readings {'above' if self.side else 'below'} {self.edge:.5g} are flagged."
        )


def find_plateaus(calibration: Calibration, errors: Floats) -> list[Plateau]:
    """`errors` are those of the readings, held out where they could be."""
    x, found = calibration.data.x, []
    for column in calibration.varying.tolist():
        for side, sign in enumerate((-1, 1)):
            readings = sign * x[:, column]
            if len(calibration.varying) == 1:
                on_it = _flat_end(readings, calibration.data.y[:, 0])
            else:
                on_it = _misfitted_pile(readings, errors, calibration.is_log)
            if on_it.any() and not on_it.all():
                first, before = readings[on_it].min(), readings[~on_it].max()
                slack = max(2 * np.ptp(readings[on_it]), 1e-3 * np.ptp(readings))
                slack = min(slack, max(first - before, 1e-3 * np.ptp(readings)) / 2)
                found.append(Plateau(column, side, float(sign * (first - slack))))
    return found


def _flat_end(readings: Floats, truth: Floats) -> NDArray[np.bool_]:
    """The rows of the longest stretch at the highest readings over which they hardly rise at all."""
    ranks = np.unique(truth * np.sign(np.cov(readings, truth)[0, 1]), return_inverse=True)[1]
    steps = ranks * min(TUNING.plateau_steps, ranks.max() + 1) // (ranks.max() + 1)
    levels, truths = (np.bincount(steps, values) / np.bincount(steps) for values in (readings, truth))
    for start in range(2, len(levels) - 1):
        rise, run = levels[start] - levels[start - 2], abs(truths[start] - truths[start - 2])
        width = min(2 * abs(truths[-1] - truths[start]) / run, 1)
        is_long = abs(truths[-1] - truths[start]) >= TUNING.shortest_plateau * np.ptp(truths)
        if is_long and np.ptp(levels[start:]) < TUNING.flat * width * rise / 2:
            return steps >= start
    return np.zeros(len(readings), bool)


def _misfitted_pile(readings: Floats, errors: Floats, is_log: bool) -> NDArray[np.bool_]:
    """A set point piles rows up too, but as much at its other values, and a model can follow them."""
    depths = ((readings.max() - readings) / np.ptp(readings) / TUNING.pile_depth).astype(int)
    counts, pile = np.bincount(depths), depths == 0
    stands_out = counts[0] >= 3 and counts[0] > 3 * np.median(counts[1:][counts[1:] > 0])
    if is_log:
        # A smooth signal lingers where it turns: as long in the first depth as in the next three.
        stands_out = stands_out and counts[0] > 3 * counts[1:4].sum()
    ours, theirs = (np.median(np.abs(errors[rows]), axis=0) for rows in (pile, ~pile))
    return pile & (stands_out and bool((ours > TUNING.pile_misfit * theirs).any()))
