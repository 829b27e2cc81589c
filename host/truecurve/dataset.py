"""A calibration table as numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truecurve.errors import TableError, require_type

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

GAIN_COLUMN = "planned_gain_percent"  # of a plan that adds to a table
SAME_POINT = 0.03  # of each input's span: a row this near a planned point, at its true values, is it


@dataclass(frozen=True)
class Column:
    name: str
    unit: str = ""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Complete rows only: `x` is rows x inputs and `y` is rows x outputs, all finite."""

    inputs: tuple[Column, ...]
    outputs: tuple[Column, ...]
    x: Floats
    y: Floats
    lines: Ints | None = None  # each row's line in its file, counted from 1
    groups: Ints | None = None  # rows with equal numbers are validated together
    classes: tuple[str, ...] = ()  # for a classifier: `y` is one column of indexes into these labels
    skipped_lines: tuple[int, ...] = ()  # rows left out because a value is missing
    ignored_lines: tuple[int, ...] = ()  # notes and totals that were passed over
    sha256: str = ""  # of the file that the rows came from
    reading: tuple[tuple[str, object], ...] = ()  # the options that picked these rows from that file
    comments: tuple[str, ...] = ()  # its leading `#` lines, where `capture` records how the sensor was read
    break_lines: tuple[int, ...] = ()  # rows struck out and a logger's restarts, which no lag reaches across
    # Seconds between rows, if their times were read. They are then in time order, and `break_lines` are
    # exactly the rows that follow a gap.
    interval: float = 0.0
    notes: tuple[str, ...] = ()  # what the user should know of how the rows were put together
    spreads: tuple[float, ...] = ()  # each input's deviation in a single reading, if the rows are means
    typos: "Dataset | None" = None  # rows that a fit has left out, which each of its folds judges again

    def line(self, row: int) -> int:
        """A row's line in its file, or its number from 1 if there is no file."""
        return int(row + 1 if self.lines is None else self.lines[row])

    @classmethod
    def from_arrays(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        groups: ArrayLike | None = None,
    ) -> "Dataset":
        """A flat array is one column. The default names are x1, x2, ... and y1, y2, ..."""
        input_columns, x = _named_columns("x", x, inputs)
        output_columns, y = _named_columns("y", y, outputs)
        if len(x) != len(y):
            raise TableError(f"There are {len(x):,} rows of inputs and {len(y):,} of outputs.")
        numbered = None if groups is None else _number_groups(groups, len(x))
        return cls(input_columns, output_columns, x, y, groups=numbered)

    @classmethod
    def from_labels(
        cls,
        x: ArrayLike,
        labels: Iterable[object],
        inputs: Sequence[str] = (),
        output: str = "class",
        groups: ArrayLike | None = None,
    ) -> "Dataset":
        """A table for a classifier."""
        require_type("labels", labels, list, Iterable)
        classes, indexes = number_labels(list(map(str, labels)))
        return replace(cls.from_arrays(x, indexes, inputs, [output], groups), classes=classes)


def as_numbers(name: str, values: ArrayLike) -> Floats:
    """An argument of the Python API as an array."""
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise TableError(f"{name} must be numbers, in rows of one length: {error}") from error


def column_names(names: Iterable[str]) -> list[str]:
    """An argument of the Python API as a list of names. A bare string is one name."""
    require_type("The columns' names", names, list, Iterable)
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        require_type("A column's name", name, str)
    return listed


def _named_columns(letter: str, given: ArrayLike, names: Sequence[str]) -> tuple[tuple[Column, ...], Floats]:
    values = as_numbers(letter, given).copy()
    if values.ndim > 2:
        raise TableError(f"{letter} must be rows x columns, not an array of {values.shape}.")
    if values.ndim < 2:
        values = values.reshape(-1, 1)
    count = values.shape[1]
    listed = column_names(() if names is None else names) or [f"{letter}{n + 1}" for n in range(count)]
    if len(listed) != count:
        raise TableError(f"{letter} is an array of {values.shape}, which doesn't suit the names {listed}.")
    return tuple(map(Column, listed)), values


def _number_groups(groups: ArrayLike, rows: int) -> Ints:
    try:
        numbers = np.unique(np.asarray(groups), return_inverse=True)[1].ravel()
    except (TypeError, ValueError) as error:
        raise TableError("groups must be all numbers or all strings, with none missing.") from error
    if len(numbers) != rows:
        raise TableError(f"groups must have one value for each of the {rows:,} rows, not {len(numbers):,}.")
    return numbers


def number_labels(labels: Sequence[str]) -> tuple[tuple[str, ...], Ints]:
    """The classes in order, and each label's index. Case doesn't count; the commonest spelling is kept."""
    spellings = {label.casefold(): label for label, _ in reversed(Counter(labels).most_common())}
    order = {
        key: index
        for index, key in enumerate(sorted(spellings, key=lambda key: (key.isdigit() and len(key), key)))
    }
    return tuple(spellings[key] for key in order), np.array(
        [order[label.casefold()] for label in labels], np.int64
    )


def require_same_units(fitted: Sequence[Column], given: Sequence[Column]) -> None:
    for ours, theirs in zip(fitted, given, strict=False):
        if ours.unit and theirs.unit and ours.unit != theirs.unit:
            raise TableError(
                f"Column {ours.name} is in {theirs.unit} here, but the calibration has it in {ours.unit}. "
                "Convert it, or spell the unit the same way."
            )


@dataclass(frozen=True, eq=False)
class Plan:
    """A list of points to measure."""

    columns: tuple[Column, ...]  # the outputs, and then the inputs that are to be set or expected
    points: Floats  # points x columns
    gains: Floats | None = None  # for each point: the share of the doubt that is gone once it is measured
    summary: str = ""
    notes: tuple[str, ...] = ()  # for each point, to show the operator
