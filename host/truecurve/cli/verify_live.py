"""The dialogue in which `verify` measures a live unit."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from truecurve.board.trims import Adjustment
from truecurve.capture import Point, capturing
from truecurve.capture.planned import Standard, lacking
from truecurve.capture.settling import Progress
from truecurve.capture.typed import parse_values
from truecurve.cli import board_options
from truecurve.cli.streams import say
from truecurve.dataset import Column
from truecurve.errors import BoardError, SensorError, TableError
from truecurve.model import Model
from truecurve.sensor import read_sensor
from truecurve.sensor.record import require_same_reading
from truecurve.table import TableOptions
from truecurve.text import labelled, model_label
from truecurve.trim import open_unit
from truecurve.verification import Measurements, from_points
from truecurve.views.bench import live_reading, quantities

Plan = list[tuple[Standard, str]]  # each standard, and its note


@dataclass(frozen=True)
class Bench:
    port: str | None
    plan_path: str | None
    options: TableOptions
    settle: float | None
    timeout: float | None

    def through_flashed_board(
        self, model: Model, check: Callable[[Model], None]
    ) -> tuple[Model, Sequence[Adjustment], Measurements]:
        """Return the model with the board's record, which `check` sees first, and the unit's history."""
        plan = self._plan(model)
        with open_unit(self.port) as unit:
            if unit.model.image.id != model.image.id:
                theirs, ours = model_label(unit.model.image.id), model_label(model.image.id)
                raise BoardError(
                    f"The board runs model {theirs}, not {ours}. Name that one, or flash this one."
                )
            record, history = unit.record(), unit.history()
            if model.unit and not (record and record.content == model.unit.content):
                raise BoardError(
                    "The board's record is not the one given. Leave out --unit to verify the unit as it is, "
                    "or store that record with `flash --unit`."
                )
            model = model.with_unit(record)
            check(model)
            unit.start()
            measured = self._converse(
                model,
                plan,
                model.inputs + model.outputs,
                lambda progress: unit.read_point(self.settle, self.timeout, progress),
            )
        return model, history, measured

    def through_sensor_file(self, model: Model, sensor_path: str) -> Measurements:
        plan, sensor = self._plan(model), read_sensor(sensor_path)
        if model.provenance:
            advice = "Put the settings back, since the model holds for those."
            require_same_reading(
                model.provenance.acquisition, sensor, "the model's table was captured", advice
            )
        with capturing(sensor, model.inputs, self.port, self.settle) as session:
            for note in session.notes:
                say(note)
            return self._converse(
                model, plan, model.inputs, lambda progress: session.measure(self.timeout, progress)
            )

    def _plan(self, model: Model) -> Plan:
        if self.plan_path is None:
            return []
        no_rows = np.empty((0, len(model.outputs + model.inputs)))
        return lacking(self.plan_path, self.options, model.outputs, model.inputs, no_rows, ())

    def _converse(
        self, model: Model, plan: Plan, shown: Sequence[Column], read: Callable[[Progress], Point]
    ) -> Measurements:
        """At a terminal a mistake costs one line. It ends a script, whose next line would be out of step."""
        names = " ".join(labelled(column.name, column.unit) for column in model.outputs)
        if plan:
            say("Apply each standard and press Enter, or type its actual values. Also: undo.")
        else:
            say(f"Apply a standard and type its {names}. Also: undo, done.")
        true: list[Standard] = []
        points: list[Point] = []
        undone = 0
        while not plan or len(true) < len(plan):
            planned, note = plan[len(true)] if plan else ((), "")
            prompt = f"({len(plan) - len(true)} left) {quantities(model.outputs, planned)}" if plan else names
            line = board_options.ask(f"{prompt}{f', {note}' if note else ''}> ")
            if line is None or line.casefold() in board_options.STOP_WORDS:
                break
            if line.casefold() in ("undo", "u"):
                undone += len(true[-1:])
                del true[-1:], points[-1:]
            elif line or plan:
                try:
                    standard = parse_values(line, model.outputs, self.options.decimal) if line else planned
                    with live_reading(shown) as progress:
                        points.append(read(progress))
                except (TableError, SensorError) as error:
                    if not sys.stdin.isatty():
                        raise
                    say(str(error))
                    continue
                true.append(standard)
                values = from_points(model, true[-1:], points[-1:]).values[0]
                say(f"It reads {quantities(model.outputs, values.tolist())}.")
        if len(true) < len(plan):
            raise SensorError(
                f"Stopped after {len(true)} of {len(plan)} standards, so the unit is not verified."
            )
        notes = (f"The operator withdrew {undone} of the readings taken.",) if undone else ()
        return replace(from_points(model, true, points), notes=notes)
