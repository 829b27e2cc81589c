"""`fit_family`: one model for a design, from several units of it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from truecurve import limits
from truecurve.dataset import Dataset, require_same_units
from truecurve.errors import FitError, TruecurveError, require_type
from truecurve.fitting.family.run import run
from truecurve.fitting.options import FitKeywords, FitOptions
from truecurve.fitting.result import Fit, require_tolerance
from truecurve.model import Model
from truecurve.sensor.captured import parse_capture

FEWEST_UNITS, FEWEST_STANDARDS, MAX_INPUTS = 3, 3, 8

Units = Mapping[str, Dataset | TruecurveError]


def fit_family(
    units: Units, *, progress: Callable[[str], None] | None = None, **options: Unpack[FitKeywords]
) -> Model:
    """`units` has each unit's table under its name, as `truecurve.batch.read_units` gives them.

    Raises ToleranceError if no number of points meets `tolerance`.
    """
    result = run_family_fit(units, progress=progress, **options)
    require_tolerance(result)
    return result.model


def run_family_fit(
    units: Units, *, progress: Callable[[str], None] | None = None, **options: Unpack[FitKeywords]
) -> Fit:
    """The fit with all that is known about it. Its `data` holds the units' corrected readings."""
    tables, notes = _usable(units)
    first = next(iter(tables.values()))
    checked, capture = FitOptions.of(options, len(first.outputs)), parse_capture(first.comments)
    with threadpool_limits(1):
        result = run(tables, checked, progress or (lambda _: None))
    provenance = replace(
        result.provenance,
        acquisition=capture.acquisition if capture else "",
        notes=(*notes, *result.provenance.notes),
    )
    model = result.model.with_provenance(provenance)
    checked.budget.require(len(model.binary), "The model")
    return replace(result, model=model, provenance=provenance)


def _usable(units: Units) -> tuple[dict[str, Dataset], list[str]]:
    """The units that have enough rows, and a note on each of the others."""
    require_type("units", units, dict, Mapping)
    tables, notes = {}, []
    for name, table in units.items():
        if isinstance(table, TruecurveError):
            notes.append(f"Left out unit {name}. {table}")
            continue
        require_type(f"Unit {name}", table, Dataset)
        if len(np.unique(table.y, axis=0)) < FEWEST_STANDARDS:
            notes.append(
                f"Left out unit {name}, which has fewer than {FEWEST_STANDARDS} different standards."
            )
            continue
        tables[str(name)] = replace(table, x=np.asarray(table.x, float), y=np.asarray(table.y, float))
    if len(tables) < FEWEST_UNITS:
        raise FitError(
            f"A family needs at least {FEWEST_UNITS} units, each with {FEWEST_STANDARDS} or more different "
            f"standards. Units with that many: {len(tables)} of {len(units):,}."
        )
    first = next(iter(tables.values()))
    for name, table in tables.items():
        if table.classes or (table.x.shape[1:], table.y.shape[1:]) != (first.x.shape[1:], first.y.shape[1:]):
            raise FitError(f"Unit {name} must have the same columns as the others, all of numbers.")
        require_same_units(first.inputs + first.outputs, table.inputs + table.outputs)
    if len(first.inputs) > MAX_INPUTS:
        raise FitError(f"A family has at most {MAX_INPUTS} inputs, and this one has {len(first.inputs)}.")
    x, y = np.vstack([unit.x for unit in tables.values()]), np.vstack([unit.y for unit in tables.values()])
    limits.check_table(Dataset(first.inputs, first.outputs, x, y), None)
    return tables, notes
