"""A table in time order, as rows of what a model remembers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from truecurve.curve import Derived, slots
from truecurve.dataset import Dataset, Floats, Ints
from truecurve.model import Model
from truecurve_formats.image import WHOLE_RATE


class Filter(NamedTuple):
    """A first-order low-pass filter of the readings before the present one."""

    column: int  # the input that it follows, through that input's static curve if it has one
    rate: float  # the share of the gap that it closes at each reading: 1 over its time constant

    @property
    def stored_rate(self) -> int:
        return max(round(self.rate * WHOLE_RATE), 1)


@dataclass(frozen=True)
class Memory:
    """Lags, or else filters."""

    output_lags: int = 0
    input_lags: int = 0
    filters: tuple[Filter, ...] = ()
    bend: Derived | None = None  # a static curve of one input, ahead of its filters

    @property
    def depth(self) -> int:
        return max(self.output_lags, self.input_lags)

    @property
    def slowest(self) -> float:
        """The longest time constant, in readings."""
        return max((1 / item.rate for item in self.filters), default=0.0)

    @property
    def derived(self) -> tuple[Derived, ...]:
        return (self.bend,) if self.bend else ()

    def width(self, data: Dataset) -> int:
        """The inputs of a curve of these lags."""
        return len(data.inputs) * (1 + self.input_lags) + len(data.outputs) * self.output_lags

    def sources(self, x: Floats) -> Floats:
        """Each input as its filters see it."""
        if self.bend is None:
            return x
        values = x.copy()
        values[:, self.bend.first] = slots(x, self.derived)[:, -1]
        return values


@dataclass(frozen=True, eq=False)
class Record:
    """The rows of one or more recordings, end to end."""

    x: Floats
    y: Floats
    ages: Ints  # how many rows before each one follow on without a break

    @classmethod
    def of(cls, data: Dataset) -> "Record":
        """It breaks at a left-out row, a gap or a logger's restart, and between groups."""
        starts = np.zeros(len(data.x) + 1, bool)
        if data.lines is not None and data.interval:
            starts[:-1] = np.isin(data.lines, data.break_lines)
        elif data.lines is not None:
            starts[np.searchsorted(data.lines, data.skipped_lines + data.break_lines)] = True
        if data.groups is not None:
            starts[1:-1] |= np.diff(data.groups) != 0
        return cls(data.x, data.y, _ages(starts[:-1]))

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Ints) -> "Record":
        return Record(self.x[rows], self.y[rows], _ages((self.ages[rows] == 0) | _is_jump(rows)))

    def longest(self) -> Ints:
        """The rows of the longest recording."""
        last = int(self.ages.argmax())
        return np.arange(last - self.ages[last], last + 1)

    def predicted_by(self, model: Model, free_run: bool) -> Floats:
        """In the board's own code. Each recording's first rows fill the lags, and so get no prediction."""
        assert model.history
        starts = np.flatnonzero(self.ages == 0)[1:]
        x, y = (np.insert(values, starts, np.nan, axis=0) for values in (self.x, self.y))  # a NaN restarts it
        values = np.delete(model.evaluate(x, y, free_run)[0], starts + np.arange(len(starts)), axis=0)
        values[self.ages < max(model.history.depth, 1)] = np.nan
        return values

    def low_pass(self, values: Floats, rate: float) -> Floats:
        """Each recording's filter starts at its first value. The recursion is a banded triangular system."""
        follows_on = self.ages[1:] > 0
        band, driven = np.zeros((len(values), 2)), values.copy()
        band[:-1, 1] = follows_on * (rate - 1)
        driven[1:] = np.where(follows_on, rate * values[:-1], values[1:])
        return lapack.dtbtrs(band.T, driven, uplo="L", diag="U")[0]


@dataclass(frozen=True, eq=False)
class Series:
    """A row of `x` is the inputs now and at each lag, then the outputs at each lag, then the filters."""

    x: Floats
    y: Floats
    rows: Ints  # each row's index in its record
    output_lags: int

    @classmethod
    def of(cls, record: Record, memory: Memory) -> "Series":
        rows = np.flatnonzero(record.ages >= memory.depth)
        inputs = [record.x[rows - lag] for lag in range(memory.input_lags + 1)]
        outputs = [record.y[rows - lag] for lag in range(1, memory.output_lags + 1)]
        sources = memory.sources(record.x)
        filters = [record.low_pass(sources[:, column], rate)[rows] for column, rate in memory.filters]
        return cls(np.column_stack(inputs + outputs + filters), record.y[rows], rows, memory.output_lags)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, part: slice | Ints) -> "Series":
        return Series(self.x[part], self.y[part], self.rows[part], self.output_lags)

    @cached_property
    def fed_back(self) -> list[Ints]:
        """For each lag of the outputs, the rows that take it from an earlier row of this series."""
        ages = _ages(_is_jump(self.rows))
        return [np.flatnonzero(ages > lag) for lag in range(self.output_lags)]

    @cached_property
    def spans(self) -> Floats:
        return np.maximum(np.ptp(self.y, axis=0), 1e-30)


def excerpt(count: int, most: int, stretches: int) -> Ints:
    """At most `most` of `count` rows, as stretches spread evenly through them."""
    if count <= most:
        return np.arange(count)
    starts = np.linspace(0, count - most // stretches, stretches).astype(int)
    return (starts[:, None] + np.arange(most // stretches)).ravel()


def _is_jump(rows: Ints) -> NDArray[np.bool_]:
    return np.diff(rows, prepend=-2) != 1


def _ages(starts: NDArray[np.bool_]) -> Ints:
    index = np.arange(len(starts))
    return index - np.maximum.accumulate(index * starts)
