"""Validates structures in time order: each later stretch is predicted by a fit to the rows before it."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.dynamic.series import Record, Series
from truecurve.fitting.dynamic.structures import Structure, Trained
from truecurve.fitting.dynamic.tuning import TUNING
from truecurve.fitting.validation.folds import NEVER, Folds


def preferred(structures: list[Structure], error: Callable[[Structure, int], float], folds: int) -> Structure:
    """They come plainest first, and a later one must win by a margin.

    Most are spared two fits of three: they first try the fold on which the leader does worst.
    """
    leader = structures[0]
    for rival in structures[1:]:
        errors = np.array([error(leader, fold) for fold in range(folds)])
        if error(rival, int(errors.argmax())) < TUNING.hopeless * errors.max():
            # One fold that leaves the range of the earlier rows mustn't decide, so the mean is geometric.
            # Later folds weigh more, since their fits are more like the final one.
            log_ratios = np.log([error(rival, fold) for fold in range(folds)] / errors)
            if np.average(log_ratios, weights=1 + np.arange(folds)) < np.log(TUNING.gain):
                leader = rival
    return leader


class Validation:
    """Only rows with `depth` others before them are scored, since every structure can predict those."""

    def __init__(self, record: Record, depth: int, seed: int) -> None:
        self.record, self.usable, self._seed = record, record.ages >= depth, seed
        cuts = [round(cut * len(record)) for cut in (*TUNING.cuts, 1)]
        stretches = [np.arange(start, end)[: TUNING.most_checked] for start, end in itertools.pairwise(cuts)]
        stretches = [rows for rows in stretches if self.usable[rows].any()]
        of_rows = np.full(len(record), NEVER)
        for fold, rows in enumerate(stretches):
            of_rows[rows] = fold
        count = f"{sum(map(len, stretches)):,} rows in {len(stretches)} stretches"
        description = f"in time order: {count}, each predicted by a fit to the rows before it"
        self.folds = Folds(of_rows, description, forward=True)
        self._splits = list(self.folds)
        self._trained, self._free_run = functools.cache(self._fit), functools.cache(self._replay)

    def best(self, structures: list[Structure]) -> Structure:
        return preferred(structures, functools.cache(self._error), len(self.folds))

    def predictions(self, structure: Structure) -> Floats:
        """(One step ahead, in a free run) x rows x outputs. Rows that are never held out are NaN."""
        values = np.full((2, *self.record.y.shape), np.nan)
        for fold, (_, held) in enumerate(self._splits):
            values[:, held] = self._free_run(structure, fold)
            if structure.feeds_back:
                values[0, held] = self._one_step(structure, fold)
        return values

    def _error(self, structure: Structure, fold: int) -> float:
        """The geometric mean of the outputs' RMS errors in a free run: a board has no measured outputs."""
        (_, held), y = self._splits[fold], self.record.y
        # With nothing fed back, a free run is a row of single steps, and NumPy takes those all at once.
        predict = self._free_run if structure.feeds_back else self._one_step
        errors = (predict(structure, fold) - y[held])[self.usable[held]]
        squares = (errors**2).mean(axis=0) + (1e-5 * np.ptp(y, axis=0)) ** 2 + 1e-300
        return float(np.exp(np.log(squares).mean() / 2))

    def _fit(self, structure: Structure, fold: int) -> tuple[Trained, Record, int]:
        """The fold's fit, a run that ends in its held-out rows, and how many of those there are."""
        fitted, held = self._splits[fold]
        trained = structure.fit(self.record[fitted], self._seed)
        # A board has long been running by then, so the run starts well before the rows that count.
        lead_in = round(max(min(len(held), TUNING.most_lead_in), TUNING.lead_in * trained.memory.slowest))
        return trained, self.record[np.arange(max(held[0] - lead_in, 0), held[-1] + 1)], len(held)

    def _replay(self, structure: Structure, fold: int) -> Floats:
        trained, run, count = self._trained(structure, fold)
        return run.predicted_by(trained.model, free_run=True)[-count:]

    def _one_step(self, structure: Structure, fold: int) -> Floats:
        trained, run, count = self._trained(structure, fold)
        series, values = Series.of(run, trained.memory), np.full(run.y.shape, np.nan)
        values[series.rows] = trained.quantised.evaluate(series.x)
        return values[-count:]
