"""The classifiers' parts, each against brute force or scikit-learn."""

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsOneClassifier

from benchmarks.papers.paper4 import winners
from truecurve.dataset import Dataset
from truecurve.fitting.classification.network import Architecture, Network
from truecurve.fitting.classification.softmax import calibrate, cross_entropy, descend
from truecurve.fitting.papers import support, vote
from truecurve.fitting.papers.classifier import UNIT, as_scores
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.labels import Labelled, row_weights


class PlainLsSvm(ClassifierMixin, BaseEstimator):
    """C = 5 and a width of 0.5, by solving the paper's equations as they stand."""

    def fit(self, x, y):
        ones = np.ones((len(x), 1))
        system = np.block([[0, ones.T], [ones, rbf_kernel(x, gamma=2) + np.eye(len(x)) / 5]])
        self.x_, self.solution_, self.classes_ = x, np.linalg.solve(system, np.r_[0, 2 * y - 1]), np.unique(y)
        return self

    def decision_function(self, x):
        return self.solution_[0] + rbf_kernel(x, self.x_, gamma=2) @ self.solution_[1:]

    def predict(self, x):
        return (self.decision_function(x) > 0).astype(int)


def test_the_vote_is_scikit_learns_one_against_one():
    rng = np.random.default_rng(0)
    points, labels, new = rng.random((100, 3)), np.arange(100) % 5, rng.random((500, 3))
    expected = OneVsOneClassifier(PlainLsSvm()).fit(points, labels).predict(new)
    assert np.array_equal(winners(vote.Vote.of(points, labels, 5, 0.5), new), expected)


def test_the_closed_form_error_is_that_of_refitting():
    x, labels = load_iris(return_X_y=True)
    points, folds = np.random.default_rng(0).normal(x / 5, 0.1), np.arange(len(x)) % 5
    lost = 0
    for fold in range(5):
        machines = vote.Vote.of(points[folds != fold], labels[folds != fold], 5, 0.5)
        leads = machines.leads(machines.kernel(points[folds == fold]))
        lost += np.count_nonzero(np.choose(labels[folds == fold], leads) <= 0)
    assert lost > 5
    assert vote.held_out_error(points, labels, folds, 5, 0.5) == pytest.approx(lost / len(x))


def test_the_scores_follow_the_vote_on_unseen_rows():
    x, labels = load_wine(return_X_y=True)
    axes = Transform().axes(x)
    points = axes(x) * UNIT
    machines = vote.Vote.of(points[::2], labels[::2], 10, 1)
    curve = as_scores(machines, axes, points[::2], 0)
    assert (curve(x[1::2]).argmax(axis=1) == winners(machines, points[1::2])).mean() > 0.98


def test_kfcm_keeps_each_class_and_the_outskirts_of_each_cluster():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], 100)
    offsets = rng.normal(0, 0.03, (200, 2))
    points, radius = offsets + labels[:, None], np.linalg.norm(offsets, axis=1)
    assert np.bincount(labels[support.representatives(points, labels, 0.2, rng)]).tolist() == [20, 20]
    edge = support.boundary(points, labels, 0.1, rng)
    assert np.bincount(labels[edge]).tolist() == [10, 10]
    assert radius[edge].min() > np.quantile(radius, 0.75)


@pytest.mark.parametrize("mixed", [False, True])
def test_the_networks_gradient_and_curve_belong_to_its_loss(mixed):
    rng = np.random.default_rng(0)
    x, targets = rng.normal(size=(40, 3)), np.eye(3)[:, np.arange(40) % 3] * rng.uniform(0.5, 2, (2, 1, 40))
    axes = Transform().axes(x)
    start = rng.normal(size=(2, 3, 3)), rng.normal(0, 0.5, (2, 4, 3))
    network, unfitted = (
        Network(Architecture(axes, 4, mixed), np.array([axes(x)] * 2), t, *start)
        for t in (targets, 0 * targets)
    )
    point = rng.normal(0, 0.3, network.units.shape)
    nudges = 1e-5 * np.eye(point.size).reshape(-1, *point.shape)
    slopes = np.array([network.cost(point + h)[0] - network.cost(point - h)[0] for h in nudges]) / 2e-5
    assert network.cost(point)[1].ravel() == pytest.approx(slopes, abs=1e-4)
    loss = network.cost(point)[0] - unfitted.cost(point)[0]
    scores = np.array([curve(x).T for curve in network.curves(point)])
    assert cross_entropy(scores, targets)[0] == pytest.approx(loss, rel=1e-4)


def test_descent_takes_its_units_and_stops_once_its_steps_gain_little():
    """Rosenbrock's valley bends, and is not convex. A parameter whose unit is 0 stays where it is."""
    units = np.array([0.3, 2, 1, 0])

    def cost(point):
        return rosen(point[:3]) + point[3], np.r_[rosen_der(point[:3]), 1]

    assert descend(cost, units, 500, 1e-12) == pytest.approx([1, 1, 1, 0], abs=1e-3)
    assert cost(descend(cost, units, 500, 1))[0] > 0.01


def test_calibration_finds_the_factor_that_drew_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 2, (3, 20_000))
    labels = (0.6 * scores + rng.gumbel(size=scores.shape)).argmax(axis=0)
    assert calibrate(scores, np.eye(3)[:, labels])[0] == pytest.approx(0.6, rel=0.04)


@pytest.mark.parametrize("seed", range(30))
def test_folds_keep_groups_and_duplicates_together_and_train_on_every_class(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(8, 60)
    x, groups = rng.integers(3 * rows, size=(rows, 1)).astype(float), rng.integers(rows // 2, size=rows)
    labels = np.unique(rng.geometric(0.5, rows), return_inverse=True)[1]
    folds = Labelled.of(Dataset.from_labels(x, labels, groups=groups), seed).folds
    for fitted, unseen in folds:
        assert len(unseen)
        assert not set(groups[fitted]) & set(groups[unseen])
        assert not set(x[fitted, 0]) & set(x[unseen, 0])
        assert set(labels[fitted]) == set(labels)


def test_a_sample_keeps_rare_rows_and_each_classs_weight():
    labels = np.repeat([0, 1, 2], [9000, 900, 60])
    table = Labelled.of(Dataset.from_labels(labels, labels), 0)
    rows, targets = table.sample(np.arange(len(labels)), 600, 0)
    assert np.bincount(labels[rows]).tolist() == [270, 270, 60]
    assert targets.mean(axis=1) == pytest.approx(np.bincount(labels, row_weights(labels)) / 9960)
