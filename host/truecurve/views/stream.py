"""What `monitor` prints in a pipe, and its count of the readings."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import click

from truecurve.errors import BoardError
from truecurve.monitor import Readings
from truecurve.monitor.events import Trim
from truecurve.monitor.rows import csv_heading, csv_rows, json_rows
from truecurve.views.readings import describe_trim

_MOST_WAITING = 3000  # batches, of 20 ms or more each


class CsvView:
    """A pipe has one row of names, so it can't carry other columns."""

    def __init__(self) -> None:
        self._heading = ""

    def render(self, readings: Readings) -> str:
        heading = csv_heading(readings.header)
        if not self._heading:
            self._heading = heading
            return heading + csv_rows(readings)
        if heading == self._heading:
            return csv_rows(readings)
        raise BoardError("The board now runs a model with other columns. Start the monitor again.")


class JsonView:
    def render(self, readings: Readings) -> str:
        return json_rows(readings)


class PipeView:
    """Readings go to standard output, and all else to standard error."""

    def __init__(self, rows: CsvView | JsonView) -> None:
        self._rows = rows
        self._trim: Trim | None = None

    def show(self, readings: Readings) -> None:
        if readings.header.trim != self._trim:
            self._trim = readings.header.trim
            self.notify(describe_trim(readings.header) or "The trim has been removed.")
        self._print(self._rows.render(readings), err=False)

    def notify(self, text: str) -> None:
        self._print(text + "\n", err=True)

    def _print(self, text: str, err: bool) -> None:
        click.echo(text, nl=False, err=err)


class PipeBesideLog(PipeView):
    """Never holds up the log. A thread prints, and readings that the pipe can't take count as its losses."""

    def __init__(self, rows: CsvView | JsonView) -> None:
        super().__init__(rows)
        self._printer = ThreadPoolExecutor(1)
        self._waiting: deque[Future[None]] = deque()
        self._skipped = 0

    def show(self, readings: Readings) -> None:
        while self._waiting and self._waiting[0].done():
            self._waiting.popleft().result()
        if len(self._waiting) >= _MOST_WAITING:
            self._skip(readings, "Nothing is reading it.")
            return
        first, *rest = readings.rows
        try:
            super().show(Readings(readings.header, [first._replace(lost=first.lost + self._skipped), *rest]))
        except BoardError:
            self._skip(readings, "The board now runs a model with other columns.")
        else:
            self._skipped = 0

    def close(self) -> None:
        self._printer.shutdown()
        for printed in self._waiting:
            printed.result()

    def _skip(self, readings: Readings, reason: str) -> None:
        if not self._skipped:
            self.notify(f"Standard output has stopped, and the log carries on. {reason}")
        self._skipped += sum(1 + row.lost for row in readings.rows)

    def _print(self, text: str, err: bool) -> None:
        self._waiting.append(self._printer.submit(super()._print, text, err))


@dataclass
class Tally:
    readings: int = 0
    flagged: int = 0
    lost: int = 0
    restarts: int = 0

    def add(self, readings: Readings) -> None:
        self.readings += len(readings.rows)
        for row in readings.rows:
            self.flagged += row.status != 0
            self.lost += row.lost
            self.restarts += row.restarted

    def summary(self) -> str:
        return ", ".join(f"{name}: {count:,}" for name, count in vars(self).items()).capitalize()
