"""`adapt` at a board: it walks the operator through the plan, and stores the record."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from truecurve.capture import capturing
from truecurve.capture.settling import Point, Progress
from truecurve.capture.typed import parse_values
from truecurve.cli import board_options
from truecurve.cli.streams import say
from truecurve.dataset import Dataset, Floats
from truecurve.errors import BoardError, RefusedError, SensorError, TableError
from truecurve.family.adapt import Adaptation, adapt
from truecurve.family.checks import BEYOND
from truecurve.family.plan import UnitPlan
from truecurve.family.storage import adapter_of
from truecurve.model import Model
from truecurve.sensor import read_sensor
from truecurve.sensor.record import require_same_reading
from truecurve.table.options import DecimalMark
from truecurve.text import model_label
from truecurve.trim import Unit, open_unit
from truecurve.unit_record import UnitRecord
from truecurve.views.bench import live_reading, quantities

Reader = Callable[[Progress], Point]


@dataclass(frozen=True)
class Station:
    model: Model
    plan: UnitPlan
    serial: str | None = None
    tolerance: tuple[float, ...] | None = None
    force: bool = False
    settle: float | None = None
    timeout: float | None = None
    decimal: DecimalMark | None = None
    ask: Callable[[str], str | None] = board_options.ask

    def run(self, port: str | None, sensor_path: str | None = None, target: str | None = None) -> Adaptation:
        """With a sensor file, the board need not be flashed, and the record goes only to `target`."""
        if not self.force:  # before any standard is used up
            adapt(self.model, self._table(self.plan.x, self.plan.y), tolerance=self.tolerance)
        if sensor_path is not None:
            return self._without_model(port, sensor_path, target)
        with open_unit(port) as unit:
            _require_model(unit, self.model)
            old = unit.record()
            unit.start()
            serial = old.serial if self.serial is None and old else self.serial
            result = self._walk(lambda progress: unit.read_point(self.settle, self.timeout, progress), serial)
            if target is not None:
                result.record.save(target)
            _store(unit, result.record)
        return result

    def _without_model(self, port: str | None, sensor_path: str, target: str | None) -> Adaptation:
        assert target is not None
        sensor = read_sensor(sensor_path)
        if acquisition := self.model.provenance and self.model.provenance.acquisition:
            advice = "Use the sensor file that they were captured with."
            require_same_reading(acquisition, sensor, "the family's units were captured", advice)
        with capturing(sensor, self.model.inputs, port, self.settle) as session:
            for note in session.notes:
                say(note)
            result = self._walk(lambda progress: session.measure(self.timeout, progress), self.serial)
        result.record.save(target)
        return result

    def _walk(self, read: Reader, serial: str | None) -> Adaptation:
        """At a terminal, points that are refused can be measured again. A script would be out of step."""
        x, y = self.plan.x.copy(), self.plan.y.copy()
        say("Apply each standard and press Enter, or type its actual values. Also: quit.")
        wanted = list(range(len(x)))
        while True:
            for point in wanted:
                x[point], y[point] = self._take(read, point)
            try:
                return adapt(
                    self.model, self._table(x, y), serial or "", tolerance=self.tolerance, force=self.force
                )
            except RefusedError as error:
                if not sys.stdin.isatty():
                    raise
                wanted = list(error.rows or range(len(x)))
                say(f"{error} Measure again, or type quit.")

    def _take(self, read: Reader, point: int) -> tuple[Floats, Floats]:
        model, planned, note = self.model, self.plan.y[point], self.plan.notes[point]
        prompt = f"({point + 1} of {len(self.plan.y)}) {quantities(model.outputs, planned.tolist())} {note}"
        while True:
            line = self.ask(f"{prompt.rstrip()}> ")
            if line is None or line.casefold() in board_options.STOP_WORDS:
                raise BoardError("Stopped before every point was measured. Nothing was changed.")
            try:
                true = np.array(parse_values(line, model.outputs, self.decimal)) if line else planned
                with live_reading(model.inputs) as progress:
                    values = read(
                        lambda latest, waiting: progress(latest[: len(model.inputs)], waiting)
                    ).values
                break
            except (TableError, SensorError) as error:
                if not sys.stdin.isatty():
                    raise
                say(str(error))
        inputs = np.array(values[: len(model.inputs)])
        found = quantities(model.inputs, inputs.tolist())
        say(f"Point {point + 1}: {quantities(model.outputs, true.tolist())} at {found}")
        self._mention_conditions(inputs, point)
        return inputs, true

    def _mention_conditions(self, inputs: Floats, point: int) -> None:
        response = adapter_of(self.model).family.response
        gaps = np.abs(response.of_inputs(inputs) - response.of_inputs(self.plan.x[point]))
        for index in response.conditions[gaps[response.conditions] > 2 * BEYOND]:
            say(f"{self.model.inputs[index].name} is far from the plan's. The point counts as it was read.")

    def _table(self, x: Floats, y: Floats) -> Dataset:
        return Dataset(self.model.inputs, self.model.outputs, x, y)


def store(model: Model, record: UnitRecord, port: str) -> None:
    with open_unit(port) as unit:
        _require_model(unit, model)
        _store(unit, record)


def _store(unit: Unit, record: UnitRecord) -> None:
    for note in unit.store(record):
        say(note)
    say("The record is stored on the board.")


def _require_model(unit: Unit, model: Model) -> None:
    if unit.model.image.id != model.image.id:
        raise BoardError(
            f"The board runs model {model_label(unit.model.image.id)}, not {model_label(model.image.id)}. "
            "Flash this one first."
        )
