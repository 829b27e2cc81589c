"""What a unit read for each standard, from a table or from a live sensor."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from truecurve.board.trims import now
from truecurve.dataset import Dataset, Floats, Ints, require_same_units
from truecurve.errors import ModelError, TableError
from truecurve.files import StrPath
from truecurve.logs import LogOptions, read_rows
from truecurve.model import Model
from truecurve.table import TableOptions, read_table, to_dataset
from truecurve.text import passed_over, some_numbers

if TYPE_CHECKING:
    from truecurve.capture.settling import Point

_DEFAULTS, _NO_TIMES = TableOptions(), LogOptions()


@dataclass(frozen=True, eq=False)
class Measurements:
    """Each array has a row for each point."""

    inputs: Floats
    true: Floats
    values: Floats  # the unit's outputs
    status: Ints
    origin: str  # a sentence on where the readings came from
    scatter: Floats | None = None  # the standard deviation of each output's readings, if it was recorded
    counts: Floats | None = None  # of the readings behind each point, with `scatter`
    lines: Ints | None = None  # in a table
    dates: tuple[str, ...] = ()  # the days on which they were taken, where known
    notes: tuple[str, ...] = ()


def require_verifiable(model: Model) -> None:
    if model.labels or model.history:
        kind = "A classifier has no error" if model.labels else "A dynamic model has no single value"
        raise ModelError(f"{kind} at a standard. Check it on a second table with `fit --test`.")


def from_table(
    model: Model, path: StrPath, options: TableOptions = _DEFAULTS, log: LogOptions = _NO_TIMES
) -> Measurements:
    """The table holds the model's inputs and the true outputs. The values are those that a board gives."""
    require_verifiable(model)
    data, recorded, dates = _read(model, path, options, log)
    require_same_units(model.inputs + model.outputs, data.inputs + data.outputs)
    notes = [*data.notes, passed_over(data.ignored_lines)] if data.ignored_lines else list(data.notes)
    if data.skipped_lines:
        notes.append(f"Not checked, since a value is missing: {some_numbers('line', data.skipped_lines)}.")
    if model.provenance and model.provenance.table_sha256 == data.sha256:
        notes.append("The model was fitted to this very table, so this is no independent check.")
    files = " and ".join(os.path.basename(file) for file in (path, log.reference) if file)
    origin = (
        f"The readings are those of {files} (SHA-256 {data.sha256[:16]}). The outputs are worked out from "
        "the recorded inputs, in the unit's own integer arithmetic."
    )
    values, status = model.evaluate(data.x)
    measured = Measurements(
        data.x, data.y, values, status, origin, lines=data.lines, dates=dates, notes=tuple(notes)
    )
    if not recorded.size or np.isnan(recorded).any():
        return measured
    return replace(measured, scatter=_carried(model, data.x, recorded[:, :-1]), counts=recorded[:, -1])


def _read(
    model: Model, path: StrPath, options: TableOptions, log: LogOptions
) -> tuple[Dataset, Floats, tuple[str, ...]]:
    """The rows, with what `capture` adds: each row's spreads and its count of readings, and the days."""
    inputs, outputs = model.image.input_names, model.image.output_names
    if log.time:
        return read_rows(path, inputs, outputs, None, options, log=log), np.zeros((0, 0)), ()
    recorded = [f"{name} spread" for name in inputs] + ["readings"]
    table = read_table(path, inputs + outputs, options=options, optional=("time",), optional_numeric=recorded)
    own, extra = np.hsplit(table.values, [len(inputs + outputs)])
    data = to_dataset(replace(table, columns=table.columns[: own.shape[1]], values=own), len(inputs))
    days = {text[:10] for text in table.texts.get("time", ()) if re.match(r"\d{4}-\d\d-\d\d", text)}
    return data, extra[~np.isnan(own).any(axis=1)], tuple(sorted(days))


def from_points(model: Model, true: Sequence[Sequence[float]], points: "Sequence[Point]") -> Measurements:
    """A flashed board's points hold its own outputs. Those of `capture` hold inputs, which `model` takes."""
    require_verifiable(model)
    if not points:
        raise TableError("No standard was measured, so nothing is verified.")
    count = len(model.inputs)
    inputs, values = np.hsplit(np.array([point.values for point in points]), [count])
    spreads, scatter = np.hsplit(np.array([point.spreads for point in points]), [count])
    status = np.array([point.status for point in points])
    origin = "Each value is the mean of the unit's own outputs, once its inputs held still."
    if not values.size:
        values, flags = model.evaluate(inputs)
        status, scatter = status | flags, _carried(model, inputs, spreads)
        origin = "Each value is worked out from the mean of the unit's inputs, once they held still."
    counts = np.array([point.readings for point in points], float)
    return Measurements(
        inputs, np.array(true, float), values, status, origin, scatter, counts, dates=(now()[:10],)
    )


def _carried(model: Model, inputs: Floats, spreads: Floats) -> Floats:
    """Independent inputs' standard deviations as the outputs', by central differences."""
    variance = np.zeros((len(inputs), len(model.outputs)))
    for direction in np.eye(inputs.shape[1]):
        step = spreads * direction
        variance += ((model.predict(inputs + step) - model.predict(inputs - step)) / 2) ** 2
    return np.sqrt(variance)
