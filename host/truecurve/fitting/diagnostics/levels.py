"""Finds the columns that have only two levels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Dataset, Floats
from truecurve.fitting.diagnostics.tuning import TUNING


@dataclass(frozen=True)
class TwoLevels:
    """A column with rows at two values only. No row could show a bend between them."""

    column: int  # among the inputs and then the outputs
    levels: tuple[float, float]
    unchecked: tuple[float, float]

    def holds(self, x: Floats, y: Floats) -> NDArray[np.bool_]:
        values = np.hstack([x, y])[:, self.column]
        return np.logical_and(values > self.unchecked[0], values < self.unchecked[1])

    def note(self, data: Dataset, advice: str = "Measure at a third level, or declare a form.") -> str:
        name, (low, high) = (data.inputs + data.outputs)[self.column].name, self.levels
        return (
            f"Column {name} has only two levels, {low:.4g} and {high:.4g}. "
            f"Nothing between them was checked, so readings there are flagged. {advice}"
        )


def two_levels(x: Floats, y: Floats) -> list[TwoLevels]:
    found = []
    for column, values in enumerate(np.hstack([x, y]).T):
        span, is_high = np.ptp(values), values > (values.min() + values.max()) / 2
        if not span or min(is_high.sum(), (~is_high).sum()) < 2:
            continue
        low, high = values[~is_high], values[is_high]
        if max(np.ptp(low), np.ptp(high)) < TUNING.level_width * span:
            slack = TUNING.level_slack * span + max(np.ptp(low), np.ptp(high))
            unchecked = low.max() + slack, high.min() - slack
            found.append(TwoLevels(column, (float(low.mean()), float(high.mean())), unchecked))
    return found
