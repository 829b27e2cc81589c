"""One file's rows in time order, with its rate and its gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from truecurve.dataset import Dataset, Floats, Ints, column_names
from truecurve.errors import TableError
from truecurve.files import StrPath
from truecurve.logs import monitored
from truecurve.logs.options import LogOptions
from truecurve.logs.times import Times, in_zone, parse_times, spell_time
from truecurve.table import Table, TableOptions, read_table, to_dataset
from truecurve.table.table import spread_names
from truecurve.text import counted, duration, some_numbers

GAP = 1.5  # intervals: a longer step is nearer to two readings than to one
_FEW_STEPS_BACK = 0.01  # of the rows: with more, the file was never in time order
_FEW_STRAYS = 10  # rows written late; more than this in a row are a second pass of the clock


@dataclass(frozen=True, eq=False)
class Log:
    name: str
    rows: Dataset  # in time order within each group; every column is in `x`
    times: Times

    @cached_property
    def interval(self) -> float:
        """The mean time between readings, gaps apart. The median alone would keep the stamps' rounding."""
        steps = np.diff(self.times.seconds)
        steps = steps[steps > 0]
        return float(steps[steps <= GAP * np.median(steps)].mean())

    @property
    def extent(self) -> str:
        ends = self.times.seconds.min(), self.times.seconds.max()
        return " to ".join(spell_time(end, self.times.clock) for end in ends)

    def after_gaps(self) -> Ints:
        """The rows that don't follow on from the one before."""
        return 1 + np.flatnonzero(np.diff(self.times.seconds) > GAP * self.interval)

    def summary(self) -> str:
        text = f"{self.name} has {counted(len(self.rows.x), 'reading')}, {duration(self.interval)} apart"
        after = self.after_gaps()
        if not len(after):
            return f"{text}, with no gaps."
        steps = self.times.seconds[after] - self.times.seconds[after - 1]
        return (
            f"{text}, with {counted(len(after), 'gap')}. The longest is {duration(steps.max())}, "
            f"before line {self.rows.line(after[steps.argmax()])}."
        )

    def dataset(self, input_count: int) -> Dataset:
        rows = self.rows
        assert rows.lines is not None
        return replace(
            rows,
            inputs=rows.inputs[:input_count],
            outputs=rows.inputs[input_count:],
            x=rows.x[:, :input_count],
            y=rows.x[:, input_count:],
            break_lines=tuple(rows.lines[self.after_gaps()].tolist()),
            interval=self.interval,
            notes=(self.summary(), *rows.notes),
        )


def read_log(
    path: StrPath,
    numeric: Sequence[str],
    time: str | Sequence[str],
    group: str | None,
    options: TableOptions,
    log: LogOptions,
    inputs: Sequence[str] = (),
) -> Log:
    """Any spreads of the `inputs` among the `numeric` columns are read too."""
    name, time = Path(path).name, column_names(time)
    stamped = monitored.is_monitor_log(path, options)
    if stamped:
        time = [monitored.HOST_TIME]
    texts = [*time, *([group] if group else []), *([monitored.STATUS] if stamped else [])]
    numbers = [*numeric, *([monitored.BOARD_TIME] if stamped else [])]
    table = read_table(path, numbers, texts, options, optional_numeric=spread_names(inputs, numbers))
    table = table.with_spreads_after(len(numbers))
    try:
        times, notes = _read_times(table, time, log), []
        if times.reading:
            notes.append(f"{name}: Read column {time[0]} as {times.reading}.")
        if stamped:
            times = replace(times, seconds=monitored.reading_times(times.seconds, table.values[:, -1]))
            table = replace(table, columns=table.columns[:-1], values=table.values[:, :-1])
            unread = monitored.unread_rows(table.texts[monitored.STATUS])
            table.values[unread] = np.nan
        table.values[np.isnan(times.seconds)] = np.nan
        rows = to_dataset(table, len(numeric), group)
        assert rows.lines is not None
        seconds = times.seconds[np.searchsorted(table.lines, rows.lines)]
        order, order_notes = _time_order(rows, seconds)
    except TableError as error:
        raise TableError(f"{path}: {error}") from error
    rows = replace(
        rows,
        x=rows.x[order],
        y=rows.y[order],
        lines=rows.lines[order],
        groups=None if rows.groups is None else rows.groups[order],
        reading=(*rows.reading, ("time", ",".join(time))),
        notes=(*notes, *(f"{name}: {note}" for note in order_notes)),
    )
    return Log(name, rows, replace(times, seconds=_spread(seconds[order])))


def _read_times(table: Table, time: list[str], log: LogOptions) -> Times:
    cells: Sequence[str] = table.texts[time[0]]
    if len(time) > 1:
        parts = zip(*(table.texts[column] for column in time), strict=True)
        cells = [" ".join(part) if all(part) else "" for part in parts]
    header = table.text_headers.get(time[0], time[0])
    times = parse_times(cells, table.lines, header, log)
    return in_zone(times, log.time_zone) if log.time_zone and times.clock == "local" else times


def _time_order(rows: Dataset, seconds: Floats) -> tuple[Ints, list[str]]:
    """The rows to keep, in order. Groups that overlap in time are separate recordings, and stay apart."""
    if not np.ptp(seconds):
        raise TableError("Every row has the same time.")
    groups = np.zeros(len(seconds), np.int64) if rows.groups is None else rows.groups
    order = np.argsort(seconds, kind="stable")
    notes: list[str] = []
    if (np.diff(seconds) >= 0).all() or (np.diff(seconds) <= 0).all():
        return (order if seconds[0] < seconds[-1] else np.arange(len(seconds))[::-1]), notes
    # Downloads that overlap repeat their rows. Neighbours that are alike are just a steady reading.
    alike = np.diff(np.column_stack([seconds, groups, rows.x])[order], axis=0) == 0
    copies = order[1:][alike.all(axis=1) & (np.diff(order) > 1)]
    if len(copies):
        lines = some_numbers("line", [rows.line(row) for row in copies.tolist()])
        notes.append(f"Passed over what repeats an earlier row: {lines}.")
    kept = np.setdiff1d(order, copies)
    kept = kept[np.argsort(groups[kept], kind="stable")]
    parts = np.split(kept, 1 + np.flatnonzero(np.diff(groups[kept])))
    for part in parts:
        _refuse_second_pass(rows, seconds, part)
    order = np.concatenate([part[np.argsort(seconds[part], kind="stable")] for part in parts])
    if (np.diff(order) < 0).any():
        notes.append("Sorted the rows by time.")
    return order, notes


def _refuse_second_pass(rows: Dataset, seconds: Floats, part: Ints) -> None:
    """Sorting would shuffle two recordings together, if a clock was set back between them."""
    times = seconds[part]
    steps_back = 1 + np.flatnonzero(np.diff(times) < 0)
    if not 0 < len(steps_back) <= max(_FEW_STEPS_BACK * len(times), 1):
        return
    passes = np.searchsorted(steps_back, np.arange(len(times)), "right")
    changes = np.count_nonzero(np.diff(passes[np.argsort(times, kind="stable")]))
    if changes > _FEW_STRAYS * len(steps_back):
        row = steps_back[np.argmax(times[steps_back - 1] - times[steps_back])]
        raise TableError(
            f"The time goes back by {duration(times[row - 1] - times[row])} at line {rows.line(part[row])}, "
            "and repeats. If summer time ended, give --time-zone. If the logger restarted, tell the "
            "recordings apart with --group, or choose one with --lines."
        )


def _spread(seconds: Floats) -> Floats:
    """Readings that come faster than their stamps tick are spread evenly over each tick."""
    steps = np.diff(seconds)
    if np.count_nonzero(steps == 0) <= _FEW_STEPS_BACK * len(steps):
        return seconds
    firsts = np.flatnonzero(np.r_[True, steps != 0])
    counts = np.diff(firsts, append=len(seconds))
    places = np.arange(len(seconds)) - np.repeat(firsts, counts)
    return seconds + places / np.repeat(counts, counts) * np.median(np.abs(steps[steps != 0]))
