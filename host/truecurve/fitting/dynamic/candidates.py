"""Lists the structures that a table and a budget have room for, plainest first."""

from dataclasses import dataclass

import numpy as np

from truecurve.dataset import Dataset
from truecurve.fitting.budget import DEFAULT_CENTRES, Budget
from truecurve.fitting.dynamic.blocks import Blocks
from truecurve.fitting.dynamic.finish import finish
from truecurve.fitting.dynamic.series import Memory
from truecurve.fitting.dynamic.structures import Aim, Structure
from truecurve.fitting.dynamic.tuning import TUNING
from truecurve.fitting.dynamic.validation import Validation
from truecurve_formats.image import CENTRES, MAX_FILTERS, MAX_INPUTS


def rows_needed(width: int) -> int:
    """With a full history, for a curve of so many inputs."""
    return 4 * (width + 1) + 10


@dataclass(frozen=True, eq=False)
class Candidates:
    data: Dataset
    validation: Validation
    budget: Budget

    def automatic(self) -> list[Structure]:
        """Filters, then centres on the best of those, then lags."""
        inputs = len(self.data.inputs)
        curves = [(0, 1), (0, TUNING.degree_after), (TUNING.pieces, 1)]
        structures = [
            Structure(Blocks(count, pieces, degree))
            for pieces, degree in curves
            for count in TUNING.filters
            if count * inputs <= MAX_FILTERS and self._has_room(count * inputs + max(inputs, pieces))
        ]
        if structures:
            best = self.validation.best(structures)
            structures += self._with_centres(best.past, Aim.ONE_STEP, TUNING.even_members)
        for lags in (Memory(*pair) for pair in TUNING.lags):
            if self._has_room(lags.width(self.data)):
                structures += self.with_lags(lags)
        return structures

    def with_lags(self, lags: Memory) -> list[Structure]:
        if not lags.output_lags:
            return [Structure(lags), *self._with_centres(lags, Aim.ONE_STEP, TUNING.even_members)]
        return [
            Structure(lags),
            Structure(lags, Aim.FREE_RUN),
            *self._with_centres(lags, Aim.FREE_RUN, TUNING.growing_members),
            *self._with_centres(lags, Aim.IN_TURN, TUNING.even_members),
        ]

    def _has_room(self, width: int) -> bool:
        return width <= MAX_INPUTS and rows_needed(width) <= self.validation.usable.sum()

    def _with_centres(self, past: Memory | Blocks, aim: Aim, members: tuple[int, ...]) -> list[Structure]:
        """As many members as the budget holds, if any. The last takes the centres that are left over."""
        most = min(self._most_centres(past), sum(members))
        whole = members[: max(int(np.sum(np.cumsum(members) <= most)) - 1, 0)]
        return [Structure(past, aim, (*whole, most - sum(whole)))] if most else []

    def _most_centres(self, past: Memory | Blocks) -> int:
        most = DEFAULT_CENTRES if self.budget.max_centres is None else self.budget.max_centres
        if not most or self.budget.max_bytes is None:
            return most
        record = self.validation.record
        trained = Structure(past, members=(1,)).fit(record, seed=0)
        model = finish(self.data, trained, record.y, self.budget, rate=0).model
        spare = (self.budget.max_bytes - len(model.binary)) // len(model.image.sections[CENTRES])
        return int(np.clip(1 + spare, 0, most))
