"""Validates structures in time order: each later stretch is predicted by a fit to the rows before it."""

import functools
import itertools

import numpy as np

from truecurve.dataset import Dataset, Floats
from truecurve.fitting.dynamic.replay import curve_values, follow
from truecurve.fitting.dynamic.series import Record, Series
from truecurve.fitting.dynamic.structures import Structure
from truecurve.fitting.dynamic.tuning import TUNING


class Validation:
    """Only rows with `depth` others before them are scored, since every structure can predict those."""

    def __init__(self, data: Dataset, depth: int, scores_one_step: bool, seed: int) -> None:
        self._seed, self._scores_one_step = seed, scores_one_step
        self.record = Record.of(data)
        self.usable = self.record.ages >= depth
        cuts = [round(cut * len(data.x)) for cut in (*TUNING.cuts, 1)]
        stretches = (np.arange(start, end)[: TUNING.most_checked] for start, end in itertools.pairwise(cuts))
        self.stretches = [rows for rows in stretches if self.usable[rows].any()]
        self._predictions = functools.cache(self._predict)

    @property
    def description(self) -> str:
        count = f"{sum(map(len, self.stretches)):,} rows in {len(self.stretches)} stretches"
        return f"in time order: {count}, each predicted by a fit to the rows before it"

    def preferred(self, structures: list[Structure]) -> Structure:
        """They come plainest first, and a later one must win by a margin.

        Most are spared two fits of three: they first try the stretch on which the leader does worst.
        """
        leader, stretches = structures[0], range(len(self.stretches))
        for rival in structures[1:]:
            errors = np.array([self._error(leader, stretch) for stretch in stretches])
            if self._error(rival, int(errors.argmax())) < TUNING.hopeless * errors.max():
                # With a geometric mean, one stretch that leaves the range of the earlier rows can't decide.
                ratios = np.array([self._error(rival, stretch) for stretch in stretches]) / errors
                leader = rival if np.log(ratios).mean() < np.log(TUNING.gain) else leader
        return leader

    def predictions(self, structure: Structure) -> Floats:
        """(One step ahead, in a free run) x rows x outputs. Rows outside the stretches are NaN."""
        values = np.full((2, *self.record.y.shape), np.nan)
        for stretch, rows in enumerate(self.stretches):
            values[:, rows] = self._predictions(structure, stretch)
        return values

    def _error(self, structure: Structure, stretch: int) -> float:
        """The geometric mean of the outputs' RMS errors."""
        rows, y = self.stretches[stretch], self.record.y
        errors = (self._predictions(structure, stretch) - y[rows])[:, self.usable[rows]]
        squares = (errors**2).mean(axis=1) + (1e-5 * np.ptp(y, axis=0)) ** 2 + 1e-300
        return float(np.exp(np.log(squares if self._scores_one_step else squares[1]).mean() / 2))

    def _predict(self, structure: Structure, stretch: int) -> Floats:
        rows = self.stretches[stretch]
        trained = structure.fit(self.record[np.arange(rows[0])], self._seed)
        model, memory = trained.model, trained.memory
        # A board has long been running by then, so the run starts well before the rows that count.
        lead_in = round(max(min(len(rows), TUNING.most_lead_in), TUNING.lead_in * memory.slowest))
        run = self.record[np.arange(max(rows[0] - lead_in, 0), rows[-1] + 1)]
        values = np.array([follow(model, run, free_run=True)] * 2)
        if memory.output_lags:
            series = Series.of(run, memory)
            values[0, series.rows] = curve_values(model, series.x)[0]
        return values[:, -len(rows) :]
