"""The curve that all units share, fitted to their readings as their own records would correct them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from truecurve.dataset import Dataset, Floats
from truecurve.family.correction import Corrector
from truecurve.family.response import Response
from truecurve.family.statistics import Belief, Family
from truecurve.fitting.family.tuning import TUNING
from truecurve.fitting.options import FitOptions, Progress
from truecurve.fitting.regression.run import Regression, fit_calibration
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.rows import Loss
from truecurve.integer.program import pack
from truecurve.model import Model

_STEP = 0.004  # of a scaled reading, for a slope: far above the rounding, and far below any bend


def corrected_rows(family: Family, tables: Sequence[Dataset], beliefs: Sequence[Belief]) -> Dataset:
    corrector = Corrector(family, np.ones((len(family.response.anchors), len(family.response.readings))))
    x = [corrector(belief.mean)(table.x) for table, belief in zip(tables, beliefs, strict=True)]
    lines = [np.array([table.line(row) for row in range(len(table.x))]) for table in tables]
    spreads = np.array([table.spreads for table in tables if table.spreads])
    return replace(
        tables[0],
        x=np.vstack(x),
        y=np.vstack([table.y for table in tables]),
        lines=np.concatenate(lines),
        groups=None,
        spreads=tuple(np.sqrt((spreads**2).mean(axis=0)).tolist()) if spreads.size else (),
        sha256=tables[0].sha256 if len({table.sha256 for table in tables}) == 1 else "",
        skipped_lines=tuple(sorted(line for table in tables for line in table.skipped_lines)),
    )


@dataclass(frozen=True, eq=False)
class SharedCurve:
    regression: Regression
    loss: Loss
    averaged: bool

    @classmethod
    def of(cls, data: Dataset, loss: Loss, options: FitOptions, progress: Progress) -> "SharedCurve":
        """Of the mean at each standard, or of every unit's own row if that validates clearly better.

        The means give the truer curve. But they hide how units scatter, which matters where the response
        folds back, or where one reading's noise tells of another's.
        """
        of_means = Calibration.of(data, loss)
        best = cls(fit_calibration(of_means, options, None, progress), loss, True)
        if len(of_means.rows) < len(of_means.readings) and best._error > TUNING.notable_scatter:
            unaveraged = replace(of_means, rows=of_means.readings)
            of_rows = cls(fit_calibration(unaveraged, options, None, progress), loss, False)
            if of_rows._error < TUNING.unaveraged_gain * best._error:
                return of_rows
        return best

    @property
    def model(self) -> Model:
        return self.regression.fit.model

    def refitted(self, data: Dataset) -> Model:
        """The same structure, from a fold's rows. It has no band or region."""
        _, procedure, structure = self.regression
        calibration = Calibration.of(data, self.loss)
        rows = calibration.rows if self.averaged else calibration.readings
        training = replace(procedure.whole, rows=rows, is_fold=True)
        if structure.probes is not None and training.parent and len(calibration.varying) == 1:
            # A fold's corrections differ a little, and a dense model of one input ends where its rows do.
            training = replace(training, rows=replace(rows, x=_within(rows.x, training.parent.rows.x)))
            structure = replace(structure, probes=_within(structure.probes, training.dense.rows.x))
        curve = structure.fit(training)
        program = procedure.quantise(curve, structure.fine).program
        return Model(pack(program, data.inputs + data.outputs, (), np.zeros((0, 0), np.int64)))

    def slopes(self, response: Response) -> Floats:
        """Anchors x outputs x readings, for each scaled reading."""
        slopes = []
        for step in _STEP * np.eye(response.at_anchors.shape[1])[response.readings]:
            above, below = (response.of_inputs.restore(response.at_anchors + way * step) for way in (1, -1))
            slopes.append((self.model.predict(above) - self.model.predict(below)) / (2 * _STEP))
        return np.stack(slopes, axis=2)

    @property
    def _error(self) -> float:
        fit, readings = self.regression.fit, self.regression.procedure.calibration.readings
        predicted = np.where(np.isnan(fit.held_out), fit.model.predict(readings.x), fit.held_out)
        return float(np.linalg.norm(readings.rms(predicted) / readings.span))


def _within(x: Floats, rows: Floats) -> Floats:
    return np.clip(x, rows.min(axis=0), rows.max(axis=0))
