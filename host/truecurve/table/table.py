"""The chosen columns of a file, and the datasets made from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Column, Dataset, Floats, Ints, number_labels
from truecurve.errors import TableError


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]  # the numeric columns, in the order asked for
    values: Floats  # rows x columns, NaN where missing
    texts: Mapping[str, tuple[str, ...]]  # by the name asked for; "" where missing
    text_names: Mapping[str, str]  # the header's name for each text column that was asked for by number
    lines: Ints  # each row's line in the file, counted from 1
    sha256: str
    comments: tuple[str, ...]  # the leading `#` lines, without the `#`
    ignored_lines: tuple[int, ...] = ()  # notes, totals and other tables below the header
    reading: tuple[tuple[str, object], ...] = ()  # the options given for reading it
    break_lines: tuple[int, ...] = ()  # the first row from each of these on doesn't follow on in time
    text_headers: Mapping[str, str] = field(default_factory=dict)  # each text column's, with its unit
    all_names: tuple[str, ...] = ()  # of every column; these two are sure to be filled only by `keep_cells`
    all_cells: Sequence[Sequence[str]] = ()  # rows x every column, as text with decimal points
    spreads: Floats | None = None  # rows x inputs: how the readings were spread, where each row is their mean

    def with_spreads_after(self, count: int) -> "Table":
        """Any columns after the first `count` are those of `spread_names`."""
        values, spreads = np.hsplit(self.values, [count])
        return replace(self, columns=self.columns[:count], values=values, spreads=spreads)


def spread_names(inputs: Sequence[str], others: Sequence[str]) -> list[str]:
    """The columns that `capture` adds to its means. None if one is among the `others` that are read."""
    names = [f"{name} spread" for name in inputs]
    return names if set(names).isdisjoint(others) else []


def to_dataset(
    table: Table,
    input_count: int,
    group: str | None = None,
    rows: Ints | NDArray[np.bool_] | None = None,
    label: str | None = None,
) -> Dataset:
    """The complete rows among `rows`. The first `input_count` columns are inputs, and the rest outputs.

    With `label`, that text column is the one output, and holds classes.
    """
    chosen = np.arange(len(table.lines))[slice(None) if rows is None else rows]
    complete = ~np.isnan(table.values @ np.zeros(len(table.columns)))[chosen]  # a NaN spreads along its row
    if label is not None:
        complete &= np.array(table.texts[label], dtype=object)[chosen] != ""
    groups = None
    if group is not None:
        labels = np.array(table.texts[group], dtype=object)[chosen]
        complete &= labels != ""
        numbers: dict[str, int] = {}
        groups = np.array([numbers.setdefault(label, len(numbers)) for label in labels[complete]], np.int64)
    kept = chosen[complete]
    if not len(kept):
        names = [column.name for column in table.columns] + [name for name in (label, group) if name]
        advice = " If a program wrote formulas there, open and save the workbook to store their results."
        empty = np.isnan(table.values).all(axis=0).any()
        raise TableError(
            f"No row has a value in every one of the columns {', '.join(names)}.{advice * bool(empty)}"
        )
    values = table.values if rows is None and complete.all() else table.values[kept]
    data = Dataset(
        inputs=table.columns[:input_count],
        outputs=table.columns[input_count:],
        x=values[:, :input_count],
        y=values[:, input_count:],
        lines=table.lines[kept],
        groups=groups,
        skipped_lines=tuple(table.lines[chosen[~complete]].tolist()),
        ignored_lines=table.ignored_lines,
        break_lines=table.break_lines,
        spreads=() if table.spreads is None else _typical(table.spreads[kept]),
        sha256=table.sha256,
        comments=table.comments,
        reading=table.reading + (() if group is None else (("group", group),)),
    )
    if label is None:
        return data
    classes, indexes = number_labels([table.texts[label][row] for row in kept.tolist()])
    column = Column(table.text_names.get(label, label))
    return replace(data, outputs=(column,), y=indexes[:, None].astype(float), classes=classes)


def _typical(spreads: Floats) -> tuple[float, ...]:
    known = spreads[np.isfinite(spreads).all(axis=1)]
    return tuple(np.sqrt((known**2).mean(axis=0)).tolist()) if known.size else ()
