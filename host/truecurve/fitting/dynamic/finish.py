"""From a trained curve to a model with its settling time, band and flags."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Dataset, Floats
from truecurve.fitting.assemble import Assembler
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.tuning import COVERAGE
from truecurve.fitting.band.widths import to_levels, with_constant_band
from truecurve.fitting.budget import Budget
from truecurve.fitting.diagnostics.levels import TwoLevels, two_levels
from truecurve.fitting.dynamic.behaviour import settling
from truecurve.fitting.dynamic.series import Record
from truecurve.fitting.dynamic.structures import Trained
from truecurve.integer import evaluate
from truecurve.integer.program import Program
from truecurve.model import Model
from truecurve.provenance import Band, figures
from truecurve_formats.fixed import band_width
from truecurve_formats.status import NEVER_SETTLES

_MOST_UNCHECKED = 4  # columns with two levels: each doubles the band's tree


@dataclass(frozen=True, eq=False)
class Finished:
    model: Model
    trained: Trained
    band: Band
    notes: tuple[str, ...]


def finish(data: Dataset, trained: Trained, free_run: Floats, budget: Budget, rate: float) -> Finished:
    """`free_run` holds the validated predictions, whose errors set the band."""
    quantised, series, record, readings = trained.quantised, trained.series, trained.record, settling(trained)
    assert quantised.program.history
    history = quantised.program.history._replace(settling=readings, rate=rate)
    program = replace(quantised.program, history=history)

    errors = np.abs(free_run - record.y)[trusted_rows(record, free_run, readings)]
    program = with_constant_band(program, np.quantile(errors, COVERAGE, axis=0) + quantised.rounding)
    unchecked = two_levels(record.x, record.y)[:_MOST_UNCHECKED]
    for levels in unchecked:
        program = _flagged_between(program, levels, np.ptp(record.y, axis=0))
    # A weighted sum of filters holds for any pattern of readings in range. Centres hold only near the rows.
    outlined = not trained.memory.filters or len(trained.curve.centres) > 0
    assembler = Assembler(replace(data, x=series.x, y=series.y), budget, outlined)
    model = assembler.model(program, trained.curve.axes)

    half_widths = np.vectorize(band_width)(program.band_leaves[0, 1:]) * Deployed(program).resolution
    band = Band(
        typical=figures(half_widths),
        coverage=figures((errors <= half_widths).mean(axis=0)),
        rows_ok=figures([float(Deployed(model.program).is_ok(trained.probes).mean())])[0],
        unchecked=tuple((data.inputs + data.outputs)[levels.column].name for levels in unchecked),
    )
    notes = (
        *filter(None, [_settling_note(trained, readings)]),
        *(levels.note(data, "Record steps to a third level.") for levels in unchecked),
        *assembler.notes(trained.curve.axes),
    )
    return Finished(model, trained, band, notes)


def trusted_rows(record: Record, predictions: Floats, warming: int) -> NDArray[np.bool_]:
    """Those with a prediction that isn't flagged `warming`, unless that leaves out most of them."""
    predicted = ~np.isnan(predictions[:, 0])
    settled = predicted & (record.ages >= warming)
    return settled if 2 * settled.sum() > predicted.sum() else predicted


def _flagged_between(program: Program, levels: TwoLevels, spans: Floats) -> Program:
    """Two splits above the tree. Between them the reading is flagged, with a band as wide as the outputs."""
    feature, scale = levels.column, program.input_scales[min(levels.column, program.input_count - 1)]
    if (output := levels.column - program.input_count) >= 0:
        feature, scale = Deployed(program).output_feature(output), program.output_scales[output]
    low, high = evaluate.to_codes(np.array(levels.unchecked)[:, None], (scale,))[:, 0].tolist()
    splits, leaves = program.band_splits, program.band_leaves
    between = np.r_[1, to_levels(program, spans)]
    return replace(
        program,
        band_splits=np.vstack([[feature, low, len(splits)], splits, [feature, high, 0], splits]),
        band_leaves=np.vstack([leaves, between, leaves]),
    )


def _settling_note(trained: Trained, readings: int) -> str:
    if readings == NEVER_SETTLES:
        return (
            "A free run never forgets its starting guess, so this model needs measured outputs to start from."
        )
    if trained.memory.filters:
        return f"After a start or a gap, readings are flagged until the filters have caught up: {readings:,}."
    if readings > trained.memory.depth:
        return f"With no measured outputs to start from, the first {readings} readings are flagged."
    return ""
