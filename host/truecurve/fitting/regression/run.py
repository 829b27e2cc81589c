"""The default fit, from a calibration to a validated model. docs/methods.md follows these steps."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from truecurve.dataset import Dataset, Floats
from truecurve.fitting.assemble import Assembler
from truecurve.fitting.options import FitOptions, Progress
from truecurve.fitting.probes import between_rows
from truecurve.fitting.regression.candidates import Candidate, Judge, Procedure
from truecurve.fitting.regression.declared import declared_structure
from truecurve.fitting.regression.dense import fit_dense
from truecurve.fitting.regression.levels import level_errors
from truecurve.fitting.regression.reference import Reference
from truecurve.fitting.regression.relative import loss_for
from truecurve.fitting.regression.search import Choice, search
from truecurve.fitting.regression.splines import Interpolant, straight_segments
from truecurve.fitting.regression.structures import Polynomial, Structure, Training
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.regression.validated import validated_fit
from truecurve.fitting.result import Fit
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.calibration import Calibration
from truecurve.provenance import Rung, Scored, figures


class Regression(NamedTuple):
    """A fit, and what it takes to make it again from other rows."""

    fit: Fit
    procedure: Procedure
    structure: Structure


def run(data: Dataset, options: FitOptions, test: Dataset | None, progress: Progress) -> Fit:
    options.settings("the default fit", "tolerance", "loss", "form")
    calibration = Calibration.of(data, loss_for(data, options.relative, options.seed))
    return fit_calibration(calibration, options, test, progress).fit


def fit_calibration(
    calibration: Calibration, options: FitOptions, test: Dataset | None, progress: Progress
) -> Regression:
    data = calibration.data
    assembler = Assembler.of_regressor(calibration, options)
    if options.form != "auto":
        return _declared(calibration, assembler, options, test)

    progress("Fitting the dense model")
    reference = Reference.of(fit_dense(calibration, options.seed), calibration, options.seed)
    folds = calibration.folds(reference.corners, options.seed)
    procedure = Procedure.of(
        calibration, folds, Training(calibration.rows, reference.dense), reference.probes.x
    )
    judge = Judge(procedure, reference, assembler, options.budget, options.seed, progress)
    choice = search(judge)

    chosen = choice.chosen
    result = validated_fit(
        calibration,
        folds,
        chosen.curve,
        procedure.quantise(chosen.curve, chosen.structure.fine),
        chosen.held_out,
        _baselines(procedure, choice.best_polynomial),
        _describe(chosen.structure, data),
        assembler,
        options,
        test,
        level_errors(reference.dense),
    )
    result = result.with_provenance(
        sizes=tuple(_rung(candidate, judge) for candidate in choice.considered if _is_rung(candidate)),
        candidates=tuple(_scored(candidate, choice, judge) for candidate in choice.considered),
    )
    return Regression(result, procedure, chosen.structure)


def _declared(
    calibration: Calibration, assembler: Assembler, options: FitOptions, test: Dataset | None
) -> Regression:
    structure, rows = declared_structure(options.form, calibration), calibration.rows
    folds = calibration.folds(calibration.corners(calibration.plain_axes(rows.x)), options.seed)
    procedure = Procedure.of(calibration, folds, Training(rows), between_rows(rows, options.seed))
    curve = structure.fit(procedure.whole)
    held_out = procedure.held_out(structure) if len(folds) else None
    method = f"the form {options.form}: {_describe(structure, calibration.data)}"
    quantised, baselines = procedure.quantise(curve, structure.fine), _baselines(procedure, None)
    result = validated_fit(
        calibration, folds, curve, quantised, held_out, baselines, method, assembler, options, test
    )
    return Regression(result, procedure, structure)


def _describe(structure: Structure, data: Dataset) -> str:
    return structure.describe([column.name for column in data.inputs])


def _baselines(procedure: Procedure, polynomial: Polynomial | None) -> dict[str, Floats]:
    """The held-out predictions of what users would otherwise write, unhampered by the device's arithmetic."""
    calibration, data = procedure.calibration, procedure.calibration.data
    if not len(procedure.folds):
        return {}
    thinned = [replace(fold, rows=fold.rows.thinned(TUNING.baseline_rows)) for fold in procedure.of_folds]
    procedure = replace(procedure, of_folds=thinned)
    rivals: dict[str, Structure] = {"straight line": Polynomial(Transform(), calibration.plain_axes, 1)}
    if polynomial:
        rivals[f"best polynomial (degree {polynomial.degree})"] = polynomial
    baselines = {name: procedure.held_out(rival, on_device=False) for name, rival in rivals.items()}
    column = int(calibration.varying[0])
    if len(calibration.varying) == 1 and all(np.ptp(fold.rows.x[:, column]) for fold in procedure.of_folds):
        tables = (partial(straight_segments, fold.rows, column) for fold in procedure.of_folds)
        baselines["linear interpolation"] = procedure.folds.predict(tables, data.x, data.y.shape[1])
        baselines["PCHIP interpolation"] = procedure.held_out(Interpolant(column), on_device=False)
    return baselines


def _is_rung(candidate: Candidate) -> bool:
    return isinstance(candidate.structure, Polynomial) and candidate.structure.probes is not None


def _expected_rmse(candidate: Candidate, judge: Judge) -> tuple[float, ...]:
    return figures(np.hypot(candidate.gap, judge.reference.error))


def _rung(candidate: Candidate, judge: Judge) -> Rung:
    assert isinstance(candidate.structure, Polynomial)
    return Rung(len(candidate.curve.centres), candidate.structure.degree, _expected_rmse(candidate, judge))


def _scored(candidate: Candidate, choice: Choice, judge: Judge) -> Scored:
    score, readings = judge.score(candidate), judge.calibration.readings
    return Scored(
        model=_describe(candidate.structure, judge.calibration.data),
        bytes=candidate.size,
        distance=figures([score.distance])[0],
        expected_rmse=_expected_rmse(candidate, judge),
        validated_rmse=() if candidate.held_out is None else figures(readings.rms(candidate.held_out)),
        chosen=candidate is choice.chosen,
    )
