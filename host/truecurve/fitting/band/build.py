"""Gives a validated curve its band."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Dataset, Floats
from truecurve.fitting.band import limits
from truecurve.fitting.band.compress import Compressor
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.doubt import Doubt, Leverage, Process
from truecurve.fitting.band.gauges import with_gauges
from truecurve.fitting.band.probes import probe
from truecurve.fitting.band.target import Target
from truecurve.fitting.band.tuning import TUNING
from truecurve.fitting.diagnostics.levels import two_levels
from truecurve.fitting.diagnostics.plateaus import Plateau, find_plateaus
from truecurve.fitting.options import FitOptions
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.folds import Folds
from truecurve.fitting.validation.levels import HeldOutLevels
from truecurve.fitting.validation.rows import Loss, Rows
from truecurve.integer import evaluate
from truecurve.integer.program import Program
from truecurve.provenance import Band, figures

_BETWEEN = 500  # places between pairs of rows, of which the summary gives the share that is `ok`
_FEW_ROWS_OK, _FEW_OK_BETWEEN = 0.9, 0.6  # shares below which the user is told


@dataclass(frozen=True, eq=False)
class Banded:
    program: Program
    summary: Band | None  # None where nothing could be checked
    notes: list[str]


def add_band(
    program: Program,
    calibration: Calibration,
    folds: Folds,
    held_out: Floats | None,
    options: FitOptions,
    size_of: Callable[[Program], int],
    held_out_levels: Sequence[HeldOutLevels],
) -> Banded:
    """`size_of` gives the bytes of a program's model."""
    if held_out is None:
        return Banded(program, None, [])
    data, seed, is_declared = calibration.data, options.seed, options.form != "auto"
    deployed = Deployed(program)
    fitted = deployed(data.x)
    plateaus, sound = _plateaus(calibration, fitted, held_out)
    rows = calibration.rows[sound[calibration.rows.origins]]
    sample = calibration.readings[sound].sample(TUNING.most_readings, seed)
    unchecked = [] if is_declared else two_levels(calibration.rows.x, calibration.rows.y)

    doubt: Doubt
    if options.form in ("auto", "exact"):
        doubt = Process.of(deployed, rows, seed)
    else:
        doubt = Leverage(deployed, rows.sample(TUNING.most_readings, seed))
    worst = [
        _worst(loss, data, fitted, held_out, held_out_levels) for loss in (calibration.readings.loss, Loss())
    ]
    target = Target(
        deployed, doubt, sample, held_out[sample.origins], folds, worst, calibration, held_out_levels
    )
    if len(calibration.varying) == 1 and isinstance(doubt, Process):
        program = limits.with_checked_margins(program, sample.x, int(calibration.varying[0]), target)
    program = limits.off_plateaus(program, plateaus)

    wanted = size_of(program) + TUNING.most_bytes(len(calibration.varying))
    most_bytes = min(wanted, options.budget.max_bytes or wanted)
    # The table's own rows stay `ok`, unless a byte budget leaves the tree too small to keep them safely.
    compressor = Compressor(size_of, most_bytes, may_flag_rows=most_bytes < wanted)
    probes = probe(Deployed(program), target, sample.x, unchecked, seed)
    if is_declared:  # the form is trusted over the whole range
        program = compressor.best_of([program], probes._replace(excess=np.zeros(len(probes.x))))
    else:
        program = compressor.best_of([program, *with_gauges(program, doubt.rows.x, seed)], probes)

    names = tuple((data.inputs + data.outputs)[levels.column].name for levels in unchecked)
    summary = _summary(program, sample, target, names)
    notes = [plateau.note(data) for plateau in plateaus] + [levels.note(data) for levels in unchecked]
    if summary.rows_ok < _FEW_ROWS_OK and compressor.may_flag_rows:
        notes.append(
            f"The byte budget leaves the band too little room to follow the table, so it flags "
            f"{1 - summary.rows_ok:.0%} of the table's own rows. Allow {wanted} bytes."
        )
    elif summary.between_ok is not None and summary.between_ok < _FEW_OK_BETWEEN and not unchecked:
        notes.append(
            "In the table's gaps the model is much less sure than it validated, so "
            f"{1 - summary.between_ok:.0%} of the places between its rows are flagged. "
            "`truecurve plan` says where to add points."
        )
    return Banded(program, summary, notes)


def _plateaus(
    calibration: Calibration, fitted: Floats, held_out: Floats
) -> tuple[list[Plateau], NDArray[np.bool_]]:
    """With the readings that are on none of them."""
    unseen = np.isnan(held_out)
    plateaus = find_plateaus(calibration, calibration.readings.errors(np.where(unseen, fitted, held_out)))
    sound = np.ones(len(fitted), bool)
    for plateau in plateaus:
        sound &= ~plateau.holds(calibration.data.x)
    if np.count_nonzero(sound & ~unseen[:, 0]) < 2:
        return [], np.ones(len(fitted), bool)
    return plateaus, sound


def _worst(
    loss: Loss, data: Dataset, fitted: Floats, held_out: Floats, levels: Sequence[HeldOutLevels]
) -> Floats:
    readings = loss.rows(data.x, data.y)
    between = [loss.rows(own.rows.x, own.rows.y).worst(own.expected) for own in levels]
    return np.max([readings.worst(held_out), readings.worst(fitted), *between], axis=0) + 1e-6 * readings.span


def _summary(program: Program, sample: Rows, target: Target, unchecked: tuple[str, ...]) -> Band:
    banded, rng = Deployed(program), np.random.default_rng(0)
    starts, ends = rng.choice(sample.x, (2, _BETWEEN))
    between = starts + rng.random((_BETWEEN, 1)) * (ends - starts)
    bands = evaluate.evaluate_with_bands(program, banded.codes(sample.x))[1]
    rows_ok, between_ok = figures(banded.is_ok(x).mean() for x in (sample.x, between))
    typical = figures(np.median(bands, axis=0) * banded.resolution)
    return Band(typical, figures(target.coverage), rows_ok, unchecked, between_ok)
