"""A calibration table as numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truecurve.errors import TableError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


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
        arrays = [np.array(values, np.float64, ndmin=1) for values in (x, y)]
        x, y = (values[:, None] if values.ndim == 1 else values for values in arrays)
        columns = [
            tuple(map(Column, names or [f"{letter}{index + 1}" for index in range(values.shape[1])]))
            for letter, names, values in (("x", inputs, x), ("y", outputs, y))
        ]
        labels = None if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
        return cls(columns[0], columns[1], x, y, groups=labels)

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
        classes, indexes = number_labels(list(map(str, labels)))
        return replace(cls.from_arrays(x, indexes, inputs, [output], groups), classes=classes)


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
