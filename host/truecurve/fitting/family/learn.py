"""Learns a family: its typical response and its units' deviations, each in turn given the other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from truecurve.curve import squared_distances
from truecurve.dataset import Floats, Ints
from truecurve.family.basis import Basis
from truecurve.family.points import SAME_CONDITION, Points
from truecurve.family.response import Response, Scaling
from truecurve.family.statistics import Belief, Family, Noise, Observed
from truecurve.fitting.family.roles import state_scaling
from truecurve.fitting.family.spread import estimate_noise, estimate_prior, even_noise
from truecurve.fitting.family.tuning import TUNING
from truecurve.numerics import evidence
from truecurve.numerics.gp import Posterior
from truecurve.numerics.kernels import Kernel


def learn(units: Sequence[Points], conditions: Ints) -> "tuple[Learner, Family, list[Belief]]":
    """On the readings or on their logarithms, whichever is likelier: some units differ by factors."""
    x = np.vstack([unit.x for unit in units])
    positive = (x > 0).all(axis=0) & ~np.isin(np.arange(x.shape[1]), conditions)
    choices = [np.full(x.shape[1], np.nan)]
    if positive.any():
        choices.append(np.where(positive, 0, np.nan))
    learners = [Learner(units, conditions, floors) for floors in choices]
    results = [(learner, *learner.family()) for learner in learners]
    points = np.median([len(unit.x) for unit in units])
    scores = [
        np.median([_log_likelihood(family, unit) for unit in units]) - points * _cost_between(family)
        for _, family, _ in results
    ]
    return results[int(np.argmax(scores))]


def _cost_between(family: Family) -> float:
    """The log likelihood that a point loses by lying between the characterised states, as a new one may."""
    anchors = family.response.anchors
    states = (2 * anchors + np.roll(anchors, 1, axis=0)) / 3
    return float(-np.linalg.slogdet(family.discounts(states, family.response(states)))[1].mean())


def _log_likelihood(family: Family, unit: Points) -> float:
    """Of a unit's readings in their own units, but for a constant."""
    response, observed = family.response, family.observe(unit.x, unit.y)
    information = observed.normal_equations[0]
    narrowing = np.linalg.slogdet(np.eye(len(information)) + family.prior.covariance @ information)[1]
    whitening = np.linalg.slogdet(family.noise.whiteners(response(response.states(unit.x, unit.y))))[1]
    steps = response.of_inputs.step(response.of_inputs(unit.x))
    return float(whitening.sum() - np.log(steps).sum() - (family.surprise(observed) + narrowing) / 2)


class Learner:
    """Holds the characterised points of all the units, and learns from any of them."""

    def __init__(self, units: Sequence[Points], conditions: Ints, floors: Floats) -> None:
        self._x = np.vstack([unit.x for unit in units])
        self._states = np.hstack([np.vstack([unit.y for unit in units]), self._x[:, conditions]])
        self._owners = np.repeat(np.arange(len(units)), [len(unit.x) for unit in units])
        self._conditions, self._floors = conditions, floors
        self._readings = np.setdiff1d(np.arange(self._x.shape[1]), conditions)
        self._of_states = state_scaling(self._states)
        widths = np.repeat([TUNING.same_standard, SAME_CONDITION], [units[0].y.shape[1], len(conditions)])
        self._anchors, self._nearest = _spread_out(self._of_states(self._states), 2 * widths)
        self._distinct, self._of_points = np.unique(self._states, axis=0, return_inverse=True)

    def family(self) -> tuple[Family, list[Belief]]:
        """Of all the units, with each unit's own belief."""
        everyone, response = np.unique(self._owners), self._first_response()
        noise = even_noise(response.at_anchors, np.full(len(self._readings), TUNING.first_noise))
        for turn in range(TUNING.rounds):
            basis = Basis.over(response.at_anchors, response.shares, self._readings)
            family, beliefs, residuals = self._with_spread(response, basis, noise, everyone)
            if turn < TUNING.rounds - 1:
                centred = (
                    response.at_anchors[:, self._readings] + family.shapes_at_anchors @ family.prior.mean
                )
                # Smoothed one by one, readings that share their noise would lose their precise ratio.
                noise = family.noise
                response = replace(response, mixer=np.linalg.inv(noise.decorrelator).astype(float))
                response = self._refitted(response, centred, residuals, everyone, tune=True)
        return family, beliefs

    def of_only(self, family: Family, units: Ints) -> tuple[Family, list[Belief]]:
        """As these units alone give it. The typical readings keep their scale, which is only a convention."""
        family, _, residuals = self._with_spread(family.response, family.basis, family.noise, units)
        typical = family.response.at_anchors[:, self._readings]
        response = self._refitted(family.response, typical, residuals, units, tune=False)
        return self._with_spread(response, family.basis, family.noise, units)[:2]

    def _with_spread(
        self, response: Response, basis: Basis, noise: Noise, units: Ints
    ) -> tuple[Family, list[Belief], Floats]:
        """The family with its prior and noise estimated anew, the units' beliefs, and their residuals."""
        rows = np.isin(self._owners, units)
        typical = response(self._distinct)[self._of_points.ravel()[rows]]
        deviations = (response.of_inputs(self._x[rows]) - typical)[:, self._readings]
        shapes, whiteners = basis(typical), noise.whiteners(typical)
        design, values = whiteners @ shapes, (whiteners @ deviations[:, :, None])[:, :, 0]
        places = np.searchsorted(units, self._owners[rows])
        observed = [Observed(design[places == place], values[places == place]) for place in range(len(units))]
        prior, beliefs = estimate_prior(observed)
        coefficients = np.array([belief.mean for belief in beliefs])[places]
        residuals = deviations - np.einsum("nrs,ns->nr", shapes, coefficients)
        pairs = zip(beliefs, observed, strict=True)
        used = sum(np.vdot(belief.covariance, unit.normal_equations[0]) for belief, unit in pairs)
        noise = estimate_noise(typical, residuals, 1 - float(used) / residuals.size)
        return Family(response, basis, noise, prior), beliefs, residuals

    def _first_response(self) -> Response:
        """Through the readings with each unit's mean and swing made alike: units may not even overlap."""
        count = len(self._floors)
        warped = Scaling(self._floors, np.zeros(count), np.ones(count))(self._x)
        of_units = [warped[self._owners == unit] for unit in np.unique(self._owners)]
        means, swings = np.array([(u.mean(axis=0), u.std(axis=0)) for u in of_units]).transpose(1, 0, 2)
        standard = (warped - means[self._owners]) / np.maximum(swings, 1e-300)[self._owners]
        alike = standard * swings.mean(axis=0) + means.mean(axis=0)
        alike[:, self._conditions] = warped[:, self._conditions]
        plain = Scaling.around(alike, np.full(count, np.nan))
        kernels = np.tile(Kernel.prior(self._states.shape[1]).parameters, (len(self._readings), 1))
        blank = Response(
            self._readings,
            self._conditions,
            replace(plain, floor=self._floors),
            self._of_states,
            self._states[self._anchors],
            np.bincount(self._nearest) / len(self._nearest),
            kernels,
            np.zeros((len(self._anchors) + 1, len(self._readings))),
            np.eye(len(self._readings)),
        )
        nothing, everyone = np.zeros((len(self._anchors), len(self._readings))), np.unique(self._owners)
        return self._refitted(blank, nothing, plain(alike)[:, self._readings], everyone, tune=True)

    def _refitted(
        self, response: Response, typical: Floats, residuals: Floats, units: Ints, tune: bool
    ) -> Response:
        """Through `typical` at the anchors, each moved by the mean of the `residuals` that are nearest it."""
        unmixer = np.linalg.inv(response.mixer).astype(float)
        typical, residuals = typical @ unmixer.T, residuals @ unmixer.T
        nearest = self._nearest[np.isin(self._owners, units)]
        counts = np.bincount(nearest, minlength=len(typical))
        seen = np.flatnonzero(counts)
        states, kernels, weights = response.scaled_anchors[seen], [], np.zeros_like(response.weights)
        for column, parameters in enumerate(response.kernels):
            moves = np.bincount(nearest, residuals[:, column], len(typical))[seen] / counts[seen]
            targets, kernel = (typical[seen, column] + moves)[:, None], Kernel(parameters, states.shape[1])
            if tune:
                kernel = evidence.tune(
                    kernel, states[: TUNING.tuning_anchors], targets[: TUNING.tuning_anchors], 12
                )[0]
            noises = kernel.noise * np.median(counts[seen]) / counts[seen]
            posterior = Posterior(kernel(states, states), targets, noises)
            weights[seen, column], weights[-1, column] = posterior.alpha[:, 0], posterior.bias[0]
            kernels.append(kernel.parameters)
        return replace(response, kernels=np.array(kernels), weights=weights)


def _spread_out(states: Floats, widths: Floats) -> tuple[Ints, Ints]:
    """Anchors, each farthest from those before, until all rows are within `widths`; and the nearest."""
    anchors: list[int] = []
    nearest = np.zeros(len(states), np.int64)
    distances, uncovered = np.full(len(states), np.inf), np.ones(len(states), bool)
    while uncovered.any() and len(anchors) < TUNING.most_anchors:
        anchor = int(np.where(uncovered, distances, -1).argmax())
        new = squared_distances(states, states[[anchor]])[:, 0]
        new[anchor] = -1
        nearest[new < distances] = len(anchors)
        distances = np.minimum(distances, new)
        uncovered &= (np.abs(states - states[anchor]) > widths).any(axis=1)
        anchors.append(anchor)
    return np.array(anchors), nearest
