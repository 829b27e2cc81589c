"""Turns any learner's class scores into a model, with its confusion matrix and notes."""

from dataclasses import replace

import numpy as np

from truecurve.curve import Axes, Curve
from truecurve.dataset import Column, Dataset, Floats, Ints
from truecurve.errors import FitError
from truecurve.fitting.assemble import Assembler
from truecurve.fitting.budget import Budget
from truecurve.fitting.classification import novelty
from truecurve.fitting.classification.softmax import calibrate
from truecurve.fitting.classification.tuning import TUNING
from truecurve.fitting.options import FitOptions
from truecurve.fitting.result import Fit, origin
from truecurve.fitting.validation.labels import Labelled
from truecurve.integer.quantise import Quantised, quantise_classifier


def score_assembler(table: Labelled, budget: Budget) -> Assembler:
    """For a curve with one score for each class, whose model gives the winner and its margin."""
    name = table.data.outputs[0].name
    columns = Column(name), Column("_margin" if name == "margin" else "margin")
    return Assembler(
        replace(table.data, outputs=columns, y=np.eye(len(table.data.classes))[table.labels]), budget
    )


def validated_classifier(
    table: Labelled,
    curve: Curve,
    fold_curves: list[Curve],
    method: str,
    assembler: Assembler,
    options: FitOptions,
    test: Dataset | None,
) -> Fit:
    data, folds, classes = table.data, table.folds, len(table.data.classes)

    def quantised(curve: Curve, rows: Ints, nearness: float = 0) -> Quantised:
        probes = data.x[
            table.sample(rows, TUNING.probes * (len(curve.centres) + len(curve.trend)), options.seed)[0]
        ]
        return quantise_classifier(curve, data.x, probes, nearness)

    models = (quantised(own, fitted).evaluate for own, (fitted, _) in zip(fold_curves, folds, strict=True))
    scores = folds.predict(models, data.x, classes)
    held_out = np.where(np.isnan(scores[:, 0]), np.nan, scores.argmax(axis=1))
    if len(folds):
        rows, targets = table.sample(folds.checked, TUNING.final_rows, options.seed)
        to_log_odds = calibrate(scores[rows].T, targets)[0]
        curve = replace(curve, trend=curve.trend * to_log_odds, weights=curve.weights * to_log_odds)
    nearness = novelty.threshold(table, curve, fold_curves)
    model = assembler.model(quantised(curve, np.arange(len(data.x)), nearness).program, curve.axes)

    notes = [*_stray_notes(curve.axes, data.x), *assembler.notes(curve.axes)]
    if table.is_log and (runs := 1 + np.count_nonzero(np.diff(table.labels))) < TUNING.few_runs:
        notes.append(
            f"The log has only {runs} runs of one label, so the validated accuracy is rough. "
            "Record each class several times, on different occasions."
        )
    if not nearness:
        notes.append("Only the input ranges and the region's outline flag an unfamiliar input to this model.")
    result = Fit(model, origin(data, options, method, folds.description, *notes), data, held_out[:, None])
    if test is not None:
        tested = _confusion(_test_labels(data.classes, test), model.predict(test.x)[:, 0], classes)
        result = result.with_provenance(tested_confusion=tested)
    return result.with_provenance(confusion=_confusion(table.labels, held_out, classes))


def _test_labels(classes: tuple[str, ...], test: Dataset) -> Ints:
    known = {label.casefold(): index for index, label in enumerate(classes)}
    if not test.classes:
        raise FitError("The test table must hold labels too.")
    for label in test.classes:
        if label.casefold() not in known:
            raise FitError(f"The test table has the label {label!r}, and the calibration table doesn't.")
    return np.array([known[label.casefold()] for label in test.classes])[test.y[:, 0].astype(int)]


def _confusion(labels: Ints, predicted: Floats, classes: int) -> tuple[tuple[int, ...], ...]:
    cells = (labels * classes + predicted)[~np.isnan(predicted)].astype(np.int64)
    return tuple(map(tuple, np.bincount(cells, minlength=classes**2).reshape(classes, -1).tolist()))


def _stray_notes(axes: Axes, x: Floats) -> list[str]:
    logged, notes = {item.first for item in axes.derived}, []
    for index, column in enumerate(x.T):
        low, middle, high = np.quantile(column, [0.02, 0.5, 0.98], method="nearest")
        if index not in logged and 0 < high - low < TUNING.squeezed * np.ptp(column):
            wildest = column[np.abs(column - middle).argmax()]
            notes.append(
                f"Input {index + 1} reaches {wildest:g}, while nearly all rows lie from {low:g} to {high:g}, "
                "which blurs its detail. If such values are error codes, leave their rows out."
            )
    return notes
