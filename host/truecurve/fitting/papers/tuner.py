"""Searches C and gamma for one set of rows, scoring each pair as its model will be deployed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from truecurve.curve import DATA_EDGE, Axes, Curve, squared_distances, terms_up_to
from truecurve.dataset import Floats, Ints
from truecurve.fitting.papers.machines import EpsilonInsensitive, LeastSquares, Machine
from truecurve.fitting.papers.search import GRIDS, minimise
from truecurve.fitting.papers.settings import KernelSettings
from truecurve.fitting.papers.tuning import TUNING
from truecurve.fitting.validation.folds import deal
from truecurve.fitting.validation.points import equal_rows
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics import kfcm

_C_RANGES = {"lssvm": (1e-1, 1e11), "svr": (2.0**-10, 2.0**20)}  # a precise table calls for a very large C
_GAMMA_RANGE = 2.0**-10, 2.0**10
_FOLDS = {"lssvm": 10, "svr": 5}  # SVR has no closed form, so each fold is a fit
_EVALUATIONS = {"lssvm": 200, "svr": 100}
_PILOT = KernelSettings(criterion="loo", evaluations=TUNING.pilot_evaluations)


@dataclass(frozen=True, eq=False)
class Trial:
    c: float
    gamma: float
    cost: float
    errors: Floats  # each output's cross-validated RMS error in floating point, in spans


class Tuner:
    """`corners` are points whose held-out errors don't count. KFCM picks up to `centres` rows."""

    def __init__(
        self, rows: Rows, axes: Axes, corners: Ints, settings: KernelSettings, centres: int, seed: int
    ) -> None:
        self.rows, self._axes, self._corners, self._settings, self._seed = rows, axes, corners, settings, seed
        self._metric = np.eye(axes.matrix.shape[1]) / (2 * DATA_EDGE)
        self._z = axes(rows.x) @ self._metric
        self._distances = squared_distances(self._z, self._z)
        self._mean, self.span = rows.y.mean(axis=0), np.where(np.ptp(rows.y, 0) > 0, np.ptp(rows.y, 0), 1)
        self._y = (rows.y - self._mean) / self.span
        self._weights = rows.weights / np.sqrt((rows.weights**2).mean(axis=0))
        self._scored = ~np.isin(rows.points, corners)
        self._centres, self._support = centres, np.arange(len(rows))
        if settings.reduce == "kfcm" and centres < len(rows):
            sharpness = 1 / (2 * self._z.var(axis=0).sum())
            self._support = kfcm.representatives(self._z, centres, sharpness, np.random.default_rng(seed))
        self._evaluations = settings.evaluations or _EVALUATIONS[settings.method]
        self._at_width = lru_cache(maxsize=1)(self._machine)

    def search(self, progress: Callable[[int], None] = lambda _: None) -> list[Trial]:
        """Every pair that was tried, the winner first."""
        settings, trials = self._settings, list[Trial]()

        def cost(point: Floats) -> float:
            progress(len(trials) + 1)
            trials.append(self.trial(settings.c or 10 ** point[0], settings.gamma or 10 ** point[1]))
            return trials[-1].cost

        c_range = (settings.c, settings.c) if settings.c else _C_RANGES[settings.method]
        gamma_range = (settings.gamma, settings.gamma) if settings.gamma else _GAMMA_RANGE
        low, high = np.log10([c_range, gamma_range]).T
        minimise(cost, low, high, settings.search, self._evaluations, self._seed)
        return sorted(trials, key=lambda trial: (trial.cost, trial.c))

    def trial(self, c: float, gamma: float) -> Trial:
        machine, to_weights = self._at_width(gamma)
        residuals, alpha, log_evidence = machine.assess(c, self.blocks)
        squares = ((residuals * self._weights)[self._scored] ** 2).mean(axis=0)
        figures = errors = np.hypot(np.sqrt(squares), TUNING.finest)
        if self._settings.criterion == "evidence" and log_evidence is not None:
            figures = np.hypot(np.exp(-log_evidence / (len(alpha) - 1)), TUNING.finest)  # like an RMS error
        # The automatic reduction solves for small weights of its own, so these never reach the device.
        if self._settings.reduce != "auto":
            rounding = TUNING.kernel_noise * np.linalg.norm(to_weights(alpha), axis=0)
            figures = figures * np.hypot(1, rounding / errors)
        # With a geometric mean, a noisy output doesn't outvote a quiet one.
        return Trial(c, gamma, float(np.exp(np.log(figures).mean())), errors)

    def curve(self, trial: Trial) -> tuple[Curve, bool]:
        """The model of all these rows, and whether its solver converged."""
        machine, to_weights = self._at_width(trial.gamma)
        dual = machine.solve(trial.c)
        weights = to_weights(dual.alpha) * self.span
        used = weights.any(axis=1)
        # The plane starts flat. The quantiser tilts it to make up for rounding.
        terms = terms_up_to(1, len(self._metric))
        trend = np.pad([self._mean + dual.bias * self.span], ((0, len(terms)), (0, 0)))
        centres, sharpness = self._z[self._support[used]], np.full(used.sum(), trial.gamma)
        curve = Curve(self._axes, terms, trend, self._metric, centres, sharpness, weights[used])
        return curve, dual.converged

    def refitted(self, rows: Rows, winner: Trial) -> Curve:
        """A fold's model. On a small table it searches again, since its held-out rows swayed the `winner`."""
        settings = replace(self._settings, evaluations=min(self._evaluations, TUNING.fold_evaluations))
        if len(self.rows) > TUNING.retuning_rows:
            settings = replace(settings, c=winner.c, gamma=winner.gamma)
        return self._tuned(rows, settings)

    def describe(self, trials: list[Trial]) -> str:
        settings, values = self._settings, f"C {trials[0].c:.6g}, gamma {trials[0].gamma:.6g}"
        if settings.method == "svr":
            values += ", epsilon " + " / ".join(f"{epsilon:.3g}" for epsilon in self.epsilons)
        how = f"{settings.search} search on {settings.criterion}, {len(trials)} evaluations"
        return f"{values} ({'as given' if settings.c and settings.gamma else how})"

    @cached_property
    def blocks(self) -> Ints:
        """Rows with equal numbers are held out together. If all are in one group, it has to be split."""
        points = self.rows.points if np.ptp(self.rows.points) else equal_rows(self.rows.x)
        if self._settings.criterion != "kfold":
            return points
        rng = np.random.default_rng(self._seed)
        return deal(points, self.rows.y[:, 0], _FOLDS[self._settings.method], rng)

    @cached_property
    def epsilons(self) -> Floats:
        """If none is given, half the residual of a quickly tuned LS-SVM, where the loss is strictest."""
        if self._settings.epsilon is not None:
            return np.full(self._y.shape[1], self._settings.epsilon)
        sample = self.rows.sample(TUNING.pilot_rows, self._seed)
        residuals = sample.rms(self._tuned(sample, _PILOT)(sample.x))
        strictest = sample.weights.max(axis=0)
        return np.maximum(0.5 * residuals / strictest / self.span, TUNING.least_epsilon)

    def _tuned(self, rows: Rows, settings: KernelSettings) -> Curve:
        tuner = Tuner(rows, self._axes, self._corners, settings, self._centres, self._seed)
        return tuner.curve(tuner.search()[0])[0]

    def _machine(self, gamma: float) -> tuple[Machine, Callable[[Floats], Floats]]:
        """The machine at one width, and the map from its alpha to the weights of the centres."""
        kernel = np.exp(np.maximum(-gamma * self._distances[self._support], -60))
        if len(self._support) == len(self.rows):
            return self._on(kernel), lambda alpha: alpha
        # Nystrom's kernel confines the machine to the span of the centres, while it still fits every row.
        values, vectors = np.linalg.eigh(kernel[:, self._support])
        inverse_root = vectors / np.sqrt(np.maximum(values, 0) + TUNING.rounding_ridge)
        features = kernel.T @ inverse_root
        return self._on(features @ features.T), lambda alpha: inverse_root @ (features.T @ alpha)

    def _on(self, kernel: Floats) -> Machine:
        if self._settings.method == "svr":
            return EpsilonInsensitive(kernel, self._y, self._weights, self.epsilons)
        many_c = self._settings.search in GRIDS and self._settings.c is None
        return LeastSquares(kernel, self._y, self._weights, many_c)
