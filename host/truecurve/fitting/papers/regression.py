"""The papers' learner: an LS-SVM or epsilon-SVR, tuned by a search, reduced, and validated as deployed."""

from dataclasses import replace

import numpy as np

from truecurve.curve import Curve
from truecurve.dataset import Dataset, Floats
from truecurve.errors import FitError
from truecurve.fitting.assemble import Assembler
from truecurve.fitting.budget import DEFAULT_CENTRES
from truecurve.fitting.options import FitOptions, Progress
from truecurve.fitting.papers.settings import KernelSettings
from truecurve.fitting.papers.shrink import predictions, shrink
from truecurve.fitting.papers.tuner import Tuner
from truecurve.fitting.papers.tuning import TUNING
from truecurve.fitting.probes import spread_probes
from truecurve.fitting.regression.relative import loss_for
from truecurve.fitting.regression.structures.polynomial import LEAST_RIDGE, with_coefficients
from truecurve.fitting.regression.validated import Outcome, validated_fit
from truecurve.fitting.result import Fit
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.points import equal_rows
from truecurve.fitting.validation.rows import Loss, Rows
from truecurve.integer.quantise import Quantised
from truecurve.integer.regressor import quantise_regressor
from truecurve.text import counted

MAX_ROWS = {"lssvm": 2000, "svr": 1000}  # memory grows with their square, and time with their cube
_NAMES = {"lssvm": "LS-SVM", "svr": "epsilon-SVR"}
_CENTRES = {"auto": "fitted to its predictions", "kfcm": "chosen by KFCM", "none": "the full support set"}
_UNCONVERGED = "The SVR solver reached its limit of steps. The errors shown are for where it stopped."


def run(data: Dataset, options: FitOptions, test: Dataset | None, progress: Progress) -> Fit:
    own = "search", "criterion", "reduce", "c", "gamma", "epsilon", "evaluations"
    given = options.settings(f"the method {options.method}", "tolerance", "loss", "method", *own)
    settings, name, seed = KernelSettings(options.method, **given), _NAMES[options.method], options.seed
    calibration = Calibration.of(data, loss_for(data, options.relative, seed))
    rows, assembler = calibration.rows, Assembler.of_regressor(calibration, options)
    _require_suitable(rows, options)
    axes, shrinks = calibration.plain_axes, settings.reduce == "auto"
    options.budget.require(assembler.size(axes, 1, 1), f"The smallest {name} of this table")
    most = assembler.most_centres(axes, 1, len(rows) if settings.reduce == "none" else DEFAULT_CENTRES)
    if settings.reduce == "none" and settings.method == "lssvm":  # known before the search
        _require_room(len(rows), most)
    corners = calibration.corners(axes(rows.x))
    folds = calibration.folds(corners, seed)
    fold_rows = calibration.fitted_rows(folds)
    if any(equal_rows(fitted.x).max() < 2 for fitted in fold_rows):
        raise FitError("One group holds nearly all the points, which leaves too few to validate it with.")

    tuner = Tuner(rows, axes, corners, settings, most, seed)
    trials = tuner.search(lambda count: progress(f"Tuning the {name}: trial {count}"))
    progress("Fitting all rows")
    winner, count = trials[0], max(2 * TUNING.probes, 3 * len(rows))
    curve, converged = tuner.curve(winner)
    probes = spread_probes(rows, [axes], curve, count, calibration.planned, seed).x
    if shrinks:
        targets = predictions(curve, rows, probes, seed)
        structure = shrink(curve, targets, winner.errors, most, seed)
        curve, structure = structure.fit_rows(targets), replace(structure, probes=probes)
    _require_room(len(curve.centres), most)
    quantised = _quantised(curve, calibration, probes)
    _require_usable(quantised, winner.errors, tuner.span, name)

    progress("Validating")
    held_out, baselines, notes = None, {}, [] if converged else [_UNCONVERGED]
    if fold_rows:
        tuned, deployed = [tuner.refitted(fitted, winner) for fitted in fold_rows], []
        for dense, fitted in zip(tuned, fold_rows, strict=True):
            small = structure.fit_rows(predictions(dense, fitted, probes, seed)) if shrinks else dense
            deployed.append(_quantised(small, calibration, probes).evaluate)
        held_out, exact = (folds.predict(models, data.x, data.y.shape[1]) for models in (deployed, tuned))
        baselines = {f"{'dense ' if shrinks else ''}{name} in floating point": exact}
        notes += _loss_notes(calibration.readings, held_out, exact) if shrinks else []
    centres = f"{counted(len(curve.centres), 'centre')}, {_CENTRES[settings.reduce]}"
    method = f"{name} with {tuner.describe(trials)}; {centres}"
    outcome = Outcome(curve, quantised, method, folds, held_out, baselines)
    result = validated_fit(outcome, calibration, assembler, options, test)
    return result.with_provenance(notes=(*result.provenance.notes, *notes))


def _loss_notes(readings: Rows, held_out: Floats, exact: Floats) -> list[str]:
    loss = (readings.rms(held_out) / np.hypot(readings.rms(exact), 1e-5 * readings.span)).max()
    note = f"Reduced and rounded, the model has {loss:.3g} times the dense one's validated error."
    return [note] if loss > TUNING.notable_loss else []


def _quantised(curve: Curve, calibration: Calibration, probes: Floats) -> Quantised:
    """Many weights can be fitted to the rounding at given points, so it is also measured at others."""
    x = calibration.data.x
    fresh = np.clip(probes[::3], x.min(axis=0), x.max(axis=0))
    fitted = np.vstack([calibration.rows.x, probes[1::3], probes[2::3]])
    # Large weights that cancel only magnify the kernel's noise, so a slight ridge sheds them first.
    ridges = np.repeat([0, LEAST_RIDGE, TUNING.shedding_ridge], [1, len(curve.terms), len(curve.centres)])
    lighter = with_coefficients(curve, Loss().rows(fitted, curve(fitted)), ridges)
    quantised = quantise_regressor(lighter, x, fitted, scattered=not calibration.planned)
    return Quantised(quantised.program, curve, np.vstack([quantised.probes, fresh]))


def _require_suitable(rows: Rows, options: FitOptions) -> None:
    name, most = _NAMES[options.method], MAX_ROWS[options.method]
    if len(rows) > most:
        raise FitError(
            f"{name} takes at most {most:,} rows, and the table has {len(rows):,}. "
            "Use the default method, which takes many more."
        )
    if equal_rows(rows.x).max() < 2:
        raise FitError(f"An {name} needs three different points. For two, use the default method.")
    if options.budget.max_centres == 0:
        raise FitError(f"An {name} needs centres. For a model with none, use the default method.")


def _require_room(centres: int, most: int) -> None:
    if centres > most:
        raise FitError(
            f"The full support set has {centres:,} centres, and the budget has room for {most:,}. "
            "Raise the budget, or reduce by auto or kfcm."
        )


def _require_usable(quantised: Quantised, errors: Floats, span: Floats, name: str) -> None:
    rounding = np.abs(quantised.evaluate(quantised.probes) - quantised.curve(quantised.probes))
    shares = np.quantile(rounding, 1 - TUNING.stray_probes, axis=0) / span
    if (shares > np.maximum(TUNING.unusable_rounding, TUNING.worst_to_rms * errors)).any():
        raise FitError(
            f"The device's arithmetic can't hold this {name}: rounding moves an output by "
            f"{shares.max():.1%} of its span. Lower C, leave it to the search, or reduce by auto."
        )
