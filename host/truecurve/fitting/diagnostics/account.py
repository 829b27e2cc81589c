"""One account of a table: that some rows are typos, and that the rest lie on a curve."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from truecurve.dataset import Floats, Ints
from truecurve.fitting.diagnostics.order import could_be_knee, discord, is_ordered, neighbours
from truecurve.fitting.diagnostics.slips import DIGIT, FAR, SWAP, UNEXPLAINED, Slip, slips
from truecurve.fitting.diagnostics.tuning import TUNING
from truecurve.fitting.diagnostics.witness import Witness
from truecurve.fitting.validation.rows import Rows


class Finding(NamedTuple):
    slip: Slip
    weight: float  # the log density of the row as a typo, with the odds of one; -inf if it is innocent


class Account:
    """Its witness sees the rows of `sample` that aren't set `aside`. The whole table has `count` rows."""

    def __init__(self, rows: Rows, sample: Ints, aside: frozenset[int], count: int) -> None:
        self.rows, self.aside, self._inputs = rows, aside, rows.x.shape[1]
        self._cells, self._seen = np.column_stack([rows.x, rows.y]), np.setdiff1d(sample, list(aside))
        self._low, self._spans = self._cells[self._seen].min(axis=0), np.ptp(self._cells[self._seen], axis=0)
        self._spans += 1e-9 * np.abs(self._low) + 1e-30
        self._step = min(3 / len(sample) ** (1 / self._inputs), 0.3)  # in spans: a table could go on this far
        reach = rows.x[self._beyond(self._cells)[:, : self._inputs].max(axis=1) < self._step]
        self.witness = Witness(rows[self._seen], reach)
        self._expected, self._deviations = self.witness(rows.x)
        self._expected[self._seen], self._deviations[self._seen] = self.witness.held_out()
        self._misses = rows.y - self._expected
        self.scores = np.abs(self._misses) / self._deviations
        self._typical = np.sqrt((self.scores[self._seen] ** 2).mean(axis=0)) + 1e-9
        # In a long table, a miss of less than this many errors doesn't bend the curve.
        self.decisive = float(np.clip(0.8 * np.sqrt(count), *TUNING.decisive))

    @cached_property
    def findings(self) -> dict[int, Finding]:
        return {row: self.finding(row) for row in sorted(self.aside)}

    @cached_property
    def weight(self) -> float:
        """Its log probability, but for a constant."""
        swapped = {row for row, finding in self.findings.items() if finding.slip.cause == SWAP}
        if any(not swapped & {row - 1, row + 1} for row in swapped):
            return -np.inf
        return self.witness.evidence + sum(finding.weight for finding in self.findings.values())

    def finding(self, row: int) -> Finding:
        output, partners = int(self.scores[row].argmax()), self._partners(row)
        if self.oddness(row) < TUNING.slip_discount * self.decisive and not self.is_far(row):
            return Finding(Slip(UNEXPLAINED, self._inputs + output, np.nan), -np.inf)
        trials, weights = self._explanations(row, output, partners)
        breaks_order, causes = self._breaks_order(row, partners), [slip.cause for slip in trials]
        weights[np.isin(causes, SWAP)] += TUNING.rarity / 2  # one slip explains two rows
        weights[~np.isin(causes, list(self._admissible(row, output, breaks_order, set(causes))))] = -np.inf
        odds = -TUNING.rarity - np.log(self._cells.shape[1] / 2)  # the more columns, the rarer a slip in each
        if self._inputs == 1:
            odds += TUNING.order if breaks_order else -TUNING.order
        weight = np.logaddexp.reduce(weights) + odds - self._log_place(self._cells[[row]])[0]
        slip, beyond = trials[int(weights.argmax())], self._beyond(self._cells[row])[: self._inputs]
        if slip.cause == UNEXPLAINED and beyond.max() > self._step:
            slip = Slip(FAR, int(beyond.argmax()), np.nan)
        return Finding(slip, float(weight))

    def _admissible(self, row: int, output: int, breaks_order: bool, causes: set[str]) -> set[str]:
        """Of the `causes`. Real sensors are rougher than the witness, so its evidence alone isn't enough."""
        beyond, oddness = self._beyond(self._cells[row]), self.oddness(row)
        far, margin = beyond > self._step, 0.2 * abs(self._misses[row, output])
        is_knee = self._inputs == 1 and any(
            could_be_knee(self._cells[:, [0, 1 + output]], row, neighbours(self.rows.x, row, without), margin)
            for without in (self.aside, frozenset())
        )
        if is_knee and not breaks_order:
            return set()
        # A wrong digit can explain nearly any miss, so it needs as large a one as no explanation does.
        whole_slips = causes - {DIGIT, UNEXPLAINED}
        if is_knee or self._is_seconded(row, output):
            return whole_slips
        is_astray = self._inputs == 1 and breaks_order and far.any()
        if far[: self._inputs].any() and (is_astray or (self._inputs > 1 and oddness > self.decisive)):
            return causes
        if oddness < self.decisive and not is_astray:
            return whole_slips
        at_edge = beyond[: self._inputs].max() > -self._reading_noise / self._spans[0]
        if at_edge or (beyond.max() > 0 and not far.any()):
            is_gross = abs(self._misses[row, output]) > TUNING.gross * self._spans[self._inputs + output]
            return causes - {UNEXPLAINED} if breaks_order and is_gross else whole_slips
        return causes

    def oddness(self, row: int) -> float:
        """Its miss, over its neighbours' held-out errors or the table's typical one. 0 for a trifle."""
        x, spans = self.rows.x[row], self._spans[: self._inputs]
        nudges = np.diag(np.maximum(TUNING.finest * np.minimum(np.abs(x), spans), self._reading_noise))
        moved = np.abs(self.witness(np.vstack([x + nudges, x - nudges]))[0] - self._expected[row]).max(axis=0)
        sizes = np.maximum(np.abs(self.rows.y[row]), np.abs(self._expected[row]))  # a table may span decades
        trifle = moved + TUNING.finest * np.minimum(self._spans[self._inputs :], 100 * sizes)
        scores = np.where(np.abs(self._misses[row]) > trifle, self.scores[row], 0)
        nearby = np.sqrt((self.scores[neighbours(self.rows.x, row, self.aside)] ** 2).mean(axis=0))
        return float((scores / np.maximum(nearby, self._typical)).max())

    def guilt(self, row: int) -> tuple[bool, bool, float]:
        """Orders the rows that are set aside, from the first to take back."""
        return self.findings[row].weight > -np.inf, self.is_far(row), self.oddness(row)

    def is_far(self, row: int) -> bool:
        return bool(self._beyond(self._cells[row]).max() > self._step)

    def oddest(self) -> list[int]:
        """Of the witness's rows; none if it isn't odd."""
        scores = self.scores[self._seen]
        odd = (scores / (1.48 * np.median(scores, axis=0) + 1e-9)).max(axis=1)
        return (
            [int(self._seen[odd.argmax()])] if odd.max() > TUNING.odd or len(odd) <= TUNING.few_rows else []
        )

    def log_density(self, cells: Floats) -> Floats:
        """Of such rows, if they are right."""
        expected, deviations = self.witness(cells[:, : self._inputs])
        squares = ((cells[:, self._inputs :] - expected) / deviations) ** 2
        densities = -(TUNING.freedom + 1) / 2 * np.log1p(squares / TUNING.freedom) - np.log(2.6 * deviations)
        return densities.sum(axis=1) + self._log_place(cells)

    def _explanations(self, row: int, output: int, partners: list[int]) -> tuple[list[Slip], Floats]:
        """The slips that mend the row and then no slip at all, each with its log density."""
        inputs, trials = self._inputs, list(slips(self._cells, row, partners))
        mended = np.tile(self._cells[row], (len(trials), 1))
        for cells, slip in zip(mended, trials, strict=True):
            cells[slip.column] = slip.likely
        expected, deviations = self.witness(mended[:, :inputs])
        left, typed = np.abs(mended[:, inputs:] - expected), np.abs(self._misses[row])
        allowed = np.minimum(5 * deviations + typed / 10, TUNING.loosest * self._spans[inputs:])
        mends = (left < allowed).all(axis=1) & (left[:, output] < typed[output] / 2)
        # Any output fits a reading of about zero once it is divided enough, which shows nothing.
        near_zero = np.minimum(deviations, np.abs(self.rows.y[row]) / 5)
        mends &= (np.abs(mended[:, inputs:]) >= near_zero).all(axis=1)
        widths = np.where(np.arange(len(typed)) == output, self._spans[inputs:], 4 * self._deviations[row])
        densities = np.r_[np.where(mends, self.log_density(mended), -np.inf), -np.log(widths).sum()]
        trials.append(Slip(UNEXPLAINED, inputs + output, float(self._expected[row, output])))
        return trials, densities + np.log([slip.share for slip in trials])

    @cached_property
    def _reading_noise(self) -> float:
        """How far noise could move a lone input. On a steep curve, that moves an output a long way."""
        if self._inputs > 1:
            return 0.0
        x, nudge = self.rows.x[self._seen], TUNING.finest * self._spans[0]
        slopes = np.abs(self.witness(x + nudge)[0] - self.witness(x - nudge)[0]) / (2 * nudge) + 1e-100
        return min(4 * float(np.median(np.abs(self._misses[self._seen]) / slopes)), 0.03 * self._spans[0])

    def _beyond(self, cells: Floats) -> Floats:
        """How far each cell lies outside the witness's rows, in their spans."""
        return np.maximum(self._low - cells, cells - self._low - self._spans) / self._spans

    def _log_place(self, cells: Floats) -> Floats:
        """Rows are rare far beyond the others."""
        return -np.log1p((self._beyond(cells).max(axis=1).clip(0) / self._step) ** 2)

    def _is_seconded(self, row: int, output: int) -> bool:
        """Whether a neighbour is off by much the same, as in a real bump or on a second branch."""
        near, misses = neighbours(self.rows.x, row, frozenset()), self._misses[:, output]
        alike = np.abs(misses[near] - misses[row]) < 0.6 * abs(misses[row])
        return bool((alike & (self.scores[near, output] > 3 * self._typical[output])).any())

    def _partners(self, row: int) -> list[int]:
        """The suspects with which it could have been swapped. That always breaks an ordered table's order."""
        partners = [other for other in (row - 1, row + 1) if other in self.aside]
        if self._inputs > 1 or not is_ordered(self._cells[self._seen]):
            return partners
        against = discord(self._cells[np.r_[row, partners, self._seen].astype(int)])[0, 1:]
        return [other for other, amount in zip(partners, against, strict=False) if amount]

    def _breaks_order(self, row: int, partners: list[int]) -> bool:
        """More than noise makes the other rows do. Several inputs have no order to keep."""
        if self._inputs > 1:
            return True
        against = discord(self._cells[np.r_[row, self._seen]]) > 0
        return bool(against[0].sum() + len(partners) > np.quantile(against[1:, 1:].sum(axis=1), 0.9))
