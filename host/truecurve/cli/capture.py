"""truecurve capture"""

import contextlib
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from truecurve.cli import board_options
from truecurve.cli.streams import say
from truecurve.cli.table_options import split_names
from truecurve.errors import FileError, SensorError, TableError
from truecurve.table.options import DecimalMark, TableOptions
from truecurve.text import labelled, printable

if TYPE_CHECKING:
    from truecurve.capture import CapturedTable, Point, Session


@click.command("capture")
@click.option(
    "-o", "--output", "path", required=True, metavar="TABLE", help="The CSV file to start or add to."
)
@board_options.sensor
@click.option(
    "--outputs", metavar="X,Y", help="The true values, as NAME or NAME [UNIT], if the sensor file has none."
)
@click.option("--plan", metavar="TABLE", help="Ask for each of these standards that the table still lacks.")
@click.option("--point", metavar="VALUES", help="Measure the standard that is applied now, and stop.")
@click.option("--undo", is_flag=True, help="Remove the table's last row, and stop.")
@board_options.measuring
@board_options.port
@click.option("--json", "as_json", is_flag=True, help="Report each row as a line of JSON.")
def command(
    path: str,
    sensor_path: str,
    outputs: str | None,
    plan: str | None,
    point: str | None,
    undo: bool,
    settle: float | None,
    timeout: float | None,
    decimal: DecimalMark | None,
    port: str | None,
    as_json: bool,
) -> None:
    """Measure standards into a calibration table.

    Apply a standard and type its true values. Once the reading holds still, it is averaged and saved.
    A script can send the same lines to standard input, or use --point. The board's model stays as it is.

    \b
    Example:
      truecurve capture --sensor sensor.toml -o probe.csv
      truecurve fit probe.csv -o probe.tcm
    """
    if (plan is not None) + (point is not None) + undo > 1:
        raise click.UsageError("Give only one of --plan, --point and --undo.")
    from truecurve.capture import CapturedTable, capturing
    from truecurve.capture.typed import parse_values
    from truecurve.sensor import read_sensor
    from truecurve.views.progress import progress_line

    sensor = read_sensor(sensor_path)
    table = CapturedTable(path, sensor, split_names(outputs) if outputs else ())
    if undo:
        _undo(table, as_json)
        return
    true = None if point is None else parse_values(point, table.outputs, decimal)
    if plan and not table.remaining(plan, TableOptions(decimal=decimal)):
        say(f"{path} has every point of {plan}.")
        return
    with contextlib.ExitStack() as stack:
        with progress_line() as progress:
            progress("Starting the sensor")
            session = stack.enter_context(
                capturing(
                    sensor, table.inputs, port, settle, lambda step: progress(f"Starting the sensor: {step}")
                )
            )
        for note in session.notes:
            say(note)
        dialogue = _Dialogue(table, session, timeout, decimal, plan, as_json)
        if true is not None:
            dialogue.take(true)
            return
        dialogue.run()
    if rows := len(table.standards()):
        say(f"{path} has {rows} row{'s' * (rows > 1)}. Fit it with: truecurve fit {path} -o MODEL.tcm")


@dataclass
class _Dialogue:
    table: "CapturedTable"
    session: "Session"
    timeout: float | None
    decimal: DecimalMark | None
    plan: str | None
    as_json: bool
    last: "tuple[Sequence[float], Point] | None" = None

    def run(self) -> None:
        """At a terminal a mistake costs one line. It ends a script, whose next line would be out of step."""
        at_terminal = sys.stdin.isatty()
        names = " ".join(column.name for column in self.table.outputs)
        if self.plan:
            say("Apply each standard and press Enter, or type its actual values. Also: skip, undo, quit.")
        else:
            say(f"Apply a standard and type its {names}. Enter alone shows the reading. Also: undo, quit.")
        skipped: list[tuple[float, ...]] = []
        while True:
            try:
                if not self._turn(skipped):
                    return
            except (TableError, SensorError, FileError) as error:
                if not at_terminal:
                    raise
                say(str(error))

    def _turn(self, skipped: list[tuple[float, ...]]) -> bool:
        from truecurve.capture.typed import parse_values
        from truecurve.views.bench import quantities
        from truecurve_formats.status import describe

        table, planned = self.table, None
        prompt = " ".join(labelled(c.name, c.unit) for c in table.outputs)
        if self.plan:
            left = self._left(skipped)
            if not left:
                return False
            planned, note = left[0]
            prompt = f"({len(left)} left) {quantities(table.outputs, planned)}{f', {note}' if note else ''}"
        line = board_options.ask(f"{prompt}> ")
        word = "quit" if line is None else line.casefold()
        if word in board_options.STOP_WORDS:
            return False
        if word in ("undo", "u"):
            _undo(table, self.as_json)
        elif planned and word in ("skip", "s"):
            skipped.append(planned)
        elif line or planned:
            true = parse_values(line, table.outputs, self.decimal) if line else planned
            assert true
            try:
                self.take(true)
            except KeyboardInterrupt:
                if not sys.stdin.isatty():
                    raise
                say("That point was not saved.")
                return True
            # Its row may differ from the plan's: in the values that were typed, or in what the sensor read.
            if planned and self._left(skipped).count(left[0]) == left.count(left[0]):
                skipped.append(planned)
        else:
            reading = self.session.latest()
            say(f"{quantities(table.inputs, reading.values)}: {describe(reading.status)}")
        return True

    def _left(self, skipped: list[tuple[float, ...]]) -> list[tuple[tuple[float, ...], str]]:
        assert self.plan
        return self.table.remaining(self.plan, TableOptions(decimal=self.decimal), skipped)

    def take(self, true: Sequence[float]) -> None:
        from truecurve.views.bench import live_reading, quantities

        table = self.table
        with live_reading(table.inputs) as progress:
            point = self.session.measure(self.timeout, progress)
        row = table.append(true, point)
        if self.last and self.last[0] != true and self.last[1].resembles(point):
            say("The sensor reads as it did for the last standard. If you didn't change it, undo this row.")
        self.last = true, point
        if not self.as_json:
            read = quantities(table.inputs, point.values, point.spreads)
            click.echo(f"Row {row}: {quantities(table.outputs, true)} at {read}")
            return
        inputs, outputs = ([column.name for column in columns] for columns in (table.inputs, table.outputs))
        groups = {
            "inputs": (inputs, point.values),
            "spreads": (inputs, point.spreads),
            "outputs": (outputs, true),
        }
        record = {key: dict(zip(*pair, strict=True)) for key, pair in groups.items()}
        click.echo(json.dumps({"row": row, **record, "readings": point.readings}))


def _undo(table: "CapturedTable", as_json: bool) -> None:
    row = table.undo()
    click.echo(json.dumps({"removed": row}) if as_json else printable(f"Removed: {row}"))
