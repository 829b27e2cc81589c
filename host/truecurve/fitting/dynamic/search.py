"""Lists the structures that a table has room for, and finishes the best one that is stable."""

from dataclasses import dataclass

import numpy as np

from truecurve.dataset import Dataset
from truecurve.errors import FitError
from truecurve.fitting.budget import DEFAULT_CENTRES, Budget
from truecurve.fitting.dynamic.behaviour import runs_away
from truecurve.fitting.dynamic.blocks import Blocks
from truecurve.fitting.dynamic.finish import Finished, finish
from truecurve.fitting.dynamic.series import Memory
from truecurve.fitting.dynamic.structures import Structure
from truecurve.fitting.dynamic.tuning import TUNING
from truecurve.fitting.dynamic.validation import Validation
from truecurve_formats.image import CENTRES, MAX_FILTERS, MAX_INPUTS


def rows_needed(width: int) -> int:
    """With a full history, for a curve of so many inputs."""
    return 4 * (width + 1) + 10


@dataclass(frozen=True, eq=False)
class Search:
    data: Dataset
    validation: Validation
    budget: Budget
    rate: float
    seed: int

    def choose(self, lags: Memory | None) -> tuple[Structure, Finished]:
        """The best that is stable and within the budget. With no `lags`, it chooses those too."""
        record, sizes = self.validation.record, []
        left = [Structure(lags), *self._with_lags(lags)] if lags else self._automatic()
        while left:
            best = self.validation.preferred(left)
            left = [structure for structure in left if structure != best]
            trained = best.fit(record, self.seed)
            if not runs_away(trained):
                free_run = self.validation.predictions(best)[1]
                finished = finish(self.data, trained, free_run, self.budget, self.rate)
                sizes.append(len(finished.model.binary))
                if self.budget.allows(sizes[-1]):
                    return best, finished
        if sizes:
            self.budget.require(min(sizes), "The smallest model with these lags")
        raise FitError(
            "With these lags every model runs away once it feeds on its own outputs, as it must on a board. "
            "Use --lags auto, or no past outputs, as in --lags 0,2."
        )

    def _automatic(self) -> list[Structure]:
        """Filters, then centres on the best of those, then lags."""
        inputs = len(self.data.inputs)
        curves = [(0, 1), (0, TUNING.degree_after), *((knots, 1) for knots in TUNING.knots)]
        structures = [
            Structure(Blocks(count, knots, degree))
            for knots, degree in curves
            for count in range(1, min(TUNING.most_filters, MAX_FILTERS // inputs) + 1)
            if self._has_room(count * inputs + max(inputs, knots))
        ]
        if structures:
            best, record = self.validation.preferred(structures), self.validation.record
            if TUNING.least_memories * best.fit(record, self.seed).memory.slowest < len(record):
                structures += self._with_centres(best)
        for lags in (Memory(*pair) for pair in TUNING.lags):
            if self._has_room(lags.width(self.data)):
                structures += self._with_lags(lags)
        return structures

    def _has_room(self, width: int) -> bool:
        return width <= MAX_INPUTS and rows_needed(width) <= self.validation.usable.sum()

    def _with_lags(self, lags: Memory) -> list[Structure]:
        linear = Structure(lags, free_run=lags.output_lags > 0)
        return [linear, *self._with_centres(linear)]

    def _with_centres(self, plain: Structure) -> list[Structure]:
        most = DEFAULT_CENTRES if self.budget.max_centres is None else self.budget.max_centres
        if most and self.budget.max_bytes is not None:
            record = self.validation.record
            trained = Structure(plain.past, centres=1).fit(record, self.seed)
            model = finish(self.data, trained, record.y, self.budget, self.rate).model
            spare = (self.budget.max_bytes - len(model.binary)) // len(model.image.sections[CENTRES])
            most = int(np.clip(1 + spare, 0, most))
        sizes = sorted({min(size, most) for size in TUNING.sizes} - {0})
        return [Structure(plain.past, plain.free_run, n, min(most // n, TUNING.most_members)) for n in sizes]
