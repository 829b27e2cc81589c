"""Dynamic fits of freshly drawn systems, to measure what a rule or a tuned number is worth.

    cd tools && python -m benchmarks.fresh_systems [--seed N] [--count N]

Each system is fitted to one simulated record and tested on another.
"""

import argparse
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from benchmarks.papers.runs import show
from truecurve import Dataset, fit
from truecurve.dataset import Floats
from truecurve.errors import FitError

KINDS = ("linear", "Wiener", "Hammerstein", "asymmetric", "tanks", "spring")
_ROWS = (250, 500, 1000, 2000)
_TEST_ROWS = 1000
_HEADINGS = ("one step", "free run", "ok readings in the band", "CPU s")


class Case(NamedTuple):
    name: str
    lags: tuple[int, int]  # what a user might give
    train: Dataset
    test: Dataset


def _between(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _lag(values: Floats, readings: float) -> Floats:
    keep = np.exp(-1 / readings)
    return values[0] + lfilter([1 - keep], [1, -keep], values - values[0])


class _System:
    """A plant is fitted from its drive to its response. A sensor is fitted the other way, to undo its lag."""

    def __init__(self, kind: str, is_sensor: bool, rows: int, rng: Generator) -> None:
        self._kind, self._is_sensor = kind, is_sensor
        self._slow = _between(rng, 2, min(rows / 30, 40))
        self._fast = self._slow * rng.choice([0.01, 0.2, 0.6])
        self._delay = 0 if is_sensor else rng.choice([0, 0, 1, 2])
        self._bend = _between(rng, 1, 4)
        self._noise = _between(rng, 1e-4, 2e-3) if is_sensor else _between(rng, 1e-3, 1.5e-2)
        self._steps = rng.random() < 0.4
        self._period = self._slow * rng.uniform(1.5, 4)

    def record(self, rng: Generator, rows: int) -> Dataset:
        """It starts in motion, as a log does."""
        lead_in = round(5 * self._slow)
        drive = self._drive(rng, lead_in + rows)
        response = self._respond(np.roll(drive, self._delay))
        drive, response = drive[lead_in:], response[lead_in:]
        response = response + self._noise * np.ptp(response) * rng.standard_normal(rows)
        return Dataset.from_arrays(*((response, drive) if self._is_sensor else (drive, response)))

    def _drive(self, rng: Generator, rows: int) -> Floats:
        if self._steps:
            levels = rng.permutation(np.linspace(0, 1, rows // round(self._period) + 1))
            return _lag(np.repeat(levels, round(self._period))[:rows], 2)
        waves = _lag(_lag(np.r_[0, rng.standard_normal(rows - 1)], self._period / 4), self._period / 4)
        return 0.5 + 0.5 * np.tanh(0.6 * waves / waves.std())

    def _respond(self, drive: Floats) -> Floats:
        if self._kind == "linear":
            return self._lags(drive)
        if self._kind == "Wiener":
            return self._saturated(self._lags(drive))
        if self._kind == "Hammerstein":
            return self._lags(self._saturated(drive))
        state, states = (0.5, 0.5), []
        for value in drive:
            state = self._step(value, *state)
            states.append(state[1])
        return np.array(states)

    def _lags(self, values: Floats) -> Floats:
        return _lag(_lag(values, self._slow), self._fast)

    def _saturated(self, values: Floats) -> Floats:
        return values / (1 + self._bend * values)

    def _step(self, drive: float, inner: float, outer: float) -> tuple[float, float]:
        rate = 1 / self._slow
        if self._kind == "asymmetric":  # it takes up faster than it lets go
            inner += rate * (drive * (1 - inner) - inner / (1 + self._bend))
            return inner, outer + (inner - outer) / (1 + self._fast)
        if self._kind == "tanks":  # either can overflow
            inner = min(max(inner + rate * (1.2 * drive - inner**0.5), 0), 1)
            return inner, min(max(outer + rate * (inner**0.5 - 0.95 * outer**0.5), 0), 1)
        inner += rate * (2 * drive - 1 - outer - self._bend / 2 * outer**3 - 0.8 * inner)
        return inner, outer + rate * inner


def draw(count: int, seed: int) -> Iterator[Case]:
    for number in range(count):
        rng, kind = np.random.default_rng([seed, number]), KINDS[number % len(KINDS)]
        is_sensor = number // len(KINDS) % 2 == 1 and kind not in ("tanks", "spring")
        rows, order = int(rng.choice(_ROWS)), int(rng.choice([2, 3]))
        system = _System(kind, is_sensor, rows, rng)
        name = f"{kind} {'sensor' if is_sensor else 'plant'}, {rows:,} rows"
        yield Case(name, (order, order), system.record(rng, rows), system.record(rng, _TEST_ROWS))


def measure(case: Case, lags: tuple[int, int] | Literal["auto"]) -> list[float]:
    """For `_HEADINGS`, or NaN if refused. The band is tried from a guessed start, as on a board."""
    start, test = time.process_time(), case.test
    try:
        model = fit(case.train, lags=lags, test=test)
    except FitError:
        return [np.nan] * len(_HEADINGS)
    seconds, provenance = time.process_time() - start, model.provenance
    assert provenance
    assert provenance.tested
    assert provenance.tested_free_run
    values, bands, status = model.evaluate_with_uncertainty(test.x)
    covered = (np.abs(values - test.y) <= bands)[status == 0]
    errors = np.r_[provenance.tested.rmse, provenance.tested_free_run.rmse] / np.ptp(test.y)
    return [*errors, covered.mean() if len(covered) else np.nan, seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=36)
    given = parser.parse_args()
    cases = list(draw(given.count, given.seed))
    names = [*(case.name for case in cases), "geometric mean"]
    for title in ("given lags", "auto"):
        figures = np.array([measure(case, "auto" if title == "auto" else case.lags) for case in cases])
        figures = np.vstack([figures, np.exp(np.nanmean(np.log(figures), axis=0))])
        rows = [[name, *(f"{value:.3g}" for value in row)] for name, row in zip(names, figures, strict=True)]
        show(f"Fresh systems, {title}: test RMSE, in spans of the output.", ["system", *_HEADINGS], rows)


if __name__ == "__main__":
    main()
