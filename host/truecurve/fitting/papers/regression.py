"""The papers' learner: an LS-SVM or epsilon-SVR, tuned by a search, reduced, and validated as deployed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from truecurve.curve import Curve
from truecurve.dataset import Dataset
from truecurve.errors import FitError
from truecurve.fitting.assemble import Assembler
from truecurve.fitting.budget import DEFAULT_CENTRES
from truecurve.fitting.options import FitOptions, Progress
from truecurve.fitting.papers.settings import KernelSettings
from truecurve.fitting.papers.shrink import shrink
from truecurve.fitting.papers.tuner import Trial, Tuner, combined
from truecurve.fitting.papers.tuning import TUNING
from truecurve.fitting.probes import spread_probes
from truecurve.fitting.regression.relative import loss_for
from truecurve.fitting.regression.validated import validated_fit
from truecurve.fitting.result import Fit
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.points import equal_rows
from truecurve.fitting.validation.rows import Rows
from truecurve.integer.quantise import Quantised
from truecurve.integer.regressor import quantise_regressor
from truecurve.text import counted

MAX_ROWS = {"lssvm": 2000, "svr": 1000}  # memory grows with their square, and time with their cube
_NAMES = {"lssvm": "LS-SVM", "svr": "epsilon-SVR"}
_CENTRES = {"auto": "fitted to its predictions", "kfcm": "chosen by KFCM", "none": "the full support set"}


class _Fitted(NamedTuple):
    trial: Trial
    tuned: Curve  # what the search scored
    deployed: Curve
    converged: bool


def run(data: Dataset, options: FitOptions, test: Dataset | None, progress: Progress) -> Fit:
    own = "search", "criterion", "reduce", "c", "gamma", "epsilon", "evaluations"
    given = options.settings(f"the method {options.method}", "tolerance", "loss", "method", *own)
    settings, name = KernelSettings(options.method, **given), _NAMES[options.method]
    calibration = Calibration.of(data, loss_for(data, options.relative, options.seed))
    learner = _Learner(calibration, settings, options, progress)

    progress("Fitting all rows")
    final, folds = learner.fit(), learner.folds
    quantised = learner.quantised(final.deployed)
    learner.require_usable(final, quantised)
    held_out, baselines, notes = None, {}, []
    if len(folds):
        progress("Validating")
        fits = [learner.fit_fold(rows, final) for rows in learner.fold_rows]
        models = (learner.quantised(fit.deployed).evaluate for fit in fits)
        held_out = folds.predict(models, data.x, data.y.shape[1])
        exact = folds.predict((fit.tuned for fit in fits), data.x, data.y.shape[1])
        baselines = {f"{'dense ' if settings.reduce == 'auto' else ''}{name} in floating point": exact}
        readings = calibration.readings
        loss = (readings.rms(held_out) / np.hypot(readings.rms(exact), 1e-5 * readings.span)).max()
        if settings.reduce == "auto" and loss > TUNING.notable_loss:
            notes.append(
                f"Reduced and rounded, the model has {loss:.3g} times the dense one's validated error."
            )
    if not final.converged:
        notes.append("The SVR solver reached its limit of steps. The errors shown are for where it stopped.")
    method, assembler = learner.describe(final), learner.assembler
    result = validated_fit(
        calibration, folds, final.deployed, quantised, held_out, baselines, method, assembler, options, test
    )
    return result.with_provenance(notes=(*result.provenance.notes, *notes))


class _Learner:
    """Holds the search of the whole table, from which each fold starts."""

    def __init__(
        self, calibration: Calibration, settings: KernelSettings, options: FitOptions, progress: Progress
    ) -> None:
        self._calibration, self._settings, self._seed = calibration, settings, options.seed
        self._name, rows, budget = _NAMES[settings.method], calibration.rows, options.budget
        if len(rows) > (most := MAX_ROWS[settings.method]):
            raise FitError(
                f"{self._name} takes at most {most:,} rows, and the table has {len(rows):,}. "
                "Use the default method, which takes many more."
            )
        if equal_rows(rows.x).max() < 2:
            raise FitError(f"An {self._name} needs three different points. For two, use the default method.")
        if budget.max_centres == 0:
            raise FitError(f"An {self._name} needs centres. For a model with none, use the default method.")
        self._axes, self.assembler = Transform().axes(rows.x), Assembler.of_regressor(calibration, options)
        budget.require(self.assembler.size(self._axes, 1, 1), f"The smallest {self._name} of this table")
        usual = len(rows) if settings.reduce == "none" else DEFAULT_CENTRES
        self._most = self.assembler.most_centres(self._axes, 1, usual)
        if settings.reduce == "none" and settings.method == "lssvm":
            self._require_room(len(rows))
        self._corners = calibration.corners(self._axes(rows.x))
        self.folds = calibration.folds(self._corners, self._seed)
        self.fold_rows = calibration.fitted_rows(self.folds)
        if any(equal_rows(fold.x).max() < 2 for fold in self.fold_rows):
            raise FitError("One group holds nearly all the points, which leaves too few to validate it with.")

        self._tuner = self._tuner_of(rows, settings)
        self._trials = self._tuner.search(lambda count: progress(f"Tuning the {self._name}: trial {count}"))
        winner, count = self._tuner.curve(self._trials[0])[0], max(2 * TUNING.probes, 3 * len(rows))
        self._probes = spread_probes(rows, [self._axes], winner, count, calibration.planned, self._seed).x

    def fit(self) -> _Fitted:
        """Shrinking is too slow for every trial. The winner gets it, then smoother ones that could win."""
        best, cost = self._fitted(self._tuner, self._trials[0])
        last = best.trial
        for _ in range(TUNING.finalists - 1 if self._settings.reduce == "auto" else 0):
            smoother = (trial for trial in self._trials if trial.rounding.max() < last.rounding.max() / 10)
            if (trial := next(smoother, None)) is None or 1.05 * trial.cost >= cost:
                break
            (rival, rival_cost), last = self._fitted(self._tuner, trial), trial
            if rival_cost < cost:
                best, cost = rival, rival_cost
        return best

    def fit_fold(self, rows: Rows, final: _Fitted) -> _Fitted:
        settings = self._settings
        if len(self._calibration.rows) > TUNING.retuning_rows:
            settings = replace(settings, c=final.trial.c, gamma=final.trial.gamma)
        tuner = self._tuner_of(rows, settings)
        return self._fitted(tuner, tuner.search()[0], like=final.deployed)[0]

    def _fitted(self, tuner: Tuner, trial: Trial, like: Curve | None = None) -> tuple[_Fitted, float]:
        """With the trial's cost, raised by what the reduction loses."""
        dense, converged = tuner.curve(trial)
        if self._settings.reduce != "auto":
            return _Fitted(trial, dense, dense, converged), trial.cost
        x = np.vstack([tuner.rows.sample(TUNING.probes, self._seed).x, self._probes[: TUNING.probes]])
        probes = tuner.rows.loss.rows(x, dense(x))
        small = shrink(dense, probes, trial.errors, self._most, self._seed, like)
        gap = probes.rms(small(x)) / probes.span
        return _Fitted(trial, dense, small, converged), trial.cost * combined(np.hypot(1, gap / trial.errors))

    def quantised(self, curve: Curve) -> Quantised:
        """Many weights can be fitted to the rounding at given points, so it is also measured at others."""
        x = self._calibration.data.x
        fresh = np.clip(self._probes[::3], x.min(axis=0), x.max(axis=0))
        fitted = np.vstack([self._calibration.rows.x, self._probes[1::3], self._probes[2::3]])
        quantised = quantise_regressor(curve, x, fitted, scattered=not self._calibration.planned)
        return replace(quantised, probes=np.vstack([quantised.probes, fresh]))

    def require_usable(self, final: _Fitted, quantised: Quantised) -> None:
        self._require_room(len(final.deployed.centres))
        rounding = np.abs(quantised.evaluate(quantised.probes) - quantised.curve(quantised.probes))
        shares = np.quantile(rounding, 1 - TUNING.stray_probes, axis=0) / self._tuner.span
        if (shares > np.maximum(TUNING.unusable_rounding, TUNING.worst_to_rms * final.trial.errors)).any():
            raise FitError(
                f"The device's arithmetic can't hold this {self._name}: rounding moves an output by "
                f"{shares.max():.1%} of its span. Lower C, leave it to the search, or reduce by auto."
            )

    def describe(self, final: _Fitted) -> str:
        settings, centres = self._settings, counted(len(final.deployed.centres), "centre")
        values = f"C {final.trial.c:.6g}, gamma {final.trial.gamma:.6g}"
        if settings.method == "svr":
            values += ", epsilon " + " / ".join(f"{epsilon:.3g}" for epsilon in self._tuner.epsilons)
        how = f"{settings.search} search on {settings.criterion}, {len(self._trials)} evaluations"
        how = "as given" if settings.c and settings.gamma else how
        return f"{self._name} with {values} ({how}); {centres}, {_CENTRES[settings.reduce]}"

    def _tuner_of(self, rows: Rows, settings: KernelSettings) -> Tuner:
        centres = self._most if settings.reduce == "kfcm" else None
        return Tuner(rows, self._axes, self._corners, settings, centres, self._seed)

    def _require_room(self, centres: int) -> None:
        if centres > self._most:
            raise FitError(
                f"The full support set has {centres:,} centres, and the budget has room for {self._most:,}. "
                "Raise the budget, or reduce by auto or kfcm."
            )
