"""Each shortcut of the learner, held to brute force."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from truecurve.curve import monomials, squared_distances, terms_up_to
from truecurve.dataset import Dataset
from truecurve.fitting.regression.candidates.polynomials import rate_polynomials
from truecurve.fitting.regression.structures.polynomial import LEAST_RIDGE, Polynomial
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.folds import deal
from truecurve.fitting.validation.levels import few_levels
from truecurve.fitting.validation.points import calibration_points
from truecurve.fitting.validation.rows import Loss
from truecurve.numerics import centres, kfcm, population
from truecurve.numerics.evidence import Evidence
from truecurve.numerics.gp import Posterior
from truecurve.numerics.kernels import NOISE, Kernel, Smoothness


def table(seed, rows=40, inputs=2):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, inputs))
    y = np.column_stack([np.sin(2 * x.sum(axis=1)), x[:, 0] ** 2]) + rng.normal(0, 0.05, (rows, 2))
    return rng, x, y


def bordered_solution(kernel, y, ridge):
    ones = np.ones((len(y), 1))
    matrix = np.block([[0, ones.T], [ones, kernel + ridge * np.eye(len(y))]])
    solution = np.linalg.solve(matrix, np.vstack([np.zeros(y.shape[1]), y]))
    return solution[1:], solution[0]


@pytest.mark.parametrize("seed", range(3))
def test_lssvm_and_its_cross_validation_match_refitting(seed):
    rng, x, y = table(seed)
    kernel, ridge, blocks = (
        np.exp(-squared_distances(x, x)),
        10.0 ** -(2 * seed),
        rng.integers(15, size=len(x)),
    )
    machine = Posterior(kernel, y, ridge)
    for ours, theirs in zip((machine.alpha, machine.bias), bordered_solution(kernel, y, ridge), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    residuals = machine.held_out_residuals(blocks)
    for block in set(blocks):
        out = blocks == block
        alpha, bias = bordered_solution(kernel[~out][:, ~out], y[~out], ridge)
        np.testing.assert_allclose(residuals[out], y[out] - kernel[out][:, ~out] @ alpha - bias, atol=1e-7)


@pytest.mark.parametrize(
    ("smoothness", "order"), [(Smoothness.MATERN_3_2, 1.5), (Smoothness.MATERN_5_2, 2.5)]
)
def test_the_posterior_of_weighted_rows_matches_scikit_learn(smoothness, order):
    rng, x, y = table(4)
    noise, new = 0.01 / rng.uniform(0.3, 3, len(x)) ** 2, rng.uniform(-2, 2, (30, 2))
    posterior = Posterior(smoothness.correlation(squared_distances(x, x), 0), y, noise)
    cross = smoothness.correlation(squared_distances(new, x), 0)
    kernel = Matern(0.5**0.5, nu=order) + ConstantKernel(1e6)  # so wide a prior on the constant is flat
    truth = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(x, y[:, 0])
    mean, deviation = truth.predict(new, return_std=True)
    np.testing.assert_allclose(posterior.mean(cross)[:, 0], mean, atol=1e-4)
    np.testing.assert_allclose(posterior.variance(cross, 1), deviation**2, atol=1e-4)


@pytest.mark.parametrize("smoothness", Smoothness)
@pytest.mark.parametrize("skewed", [False, True])
def test_evidence_gradient_matches_finite_differences(skewed, smoothness):
    rng, x, y = table(1, inputs=3)
    kernel = Kernel.prior(3, smoothness).skewed() if skewed else Kernel.prior(3, smoothness)
    start = kernel.parameters + rng.normal(0, 0.3, len(kernel.parameters))
    start[NOISE] = -4

    def evidence(parameters):
        return Evidence(replace(kernel, parameters=parameters), x, y)

    expected = approx_fprime(start, lambda parameters: evidence(parameters).cost, 1e-6)
    np.testing.assert_allclose(evidence(start).quadratic().gradient, expected, atol=1e-3)


def test_a_population_finds_a_narrow_leaning_peak():
    peak, lean = (
        np.array([1.5, -1, 0.5, 2]),
        np.random.default_rng(0).normal(size=(4, 4)) * [30, 10, 10, 10],
    )

    def likelihood(points):
        return -(((points - peak) @ lean) ** 2).sum(axis=1) / 2

    sample = population.sample(likelihood, (48, 4), 120, np.random.default_rng(0))
    assert np.median(likelihood(sample)) > -4


def test_refinement_gradient_matches_finite_differences():
    rng, x, y = table(2, rows=80)
    problem = centres.Problem(x, monomials(x, terms_up_to(1, 2)), y, rng.uniform(0.5, 2, (80, 1)), 1e-4)
    layout = centres.Layout(np.array([[1, 0], [0.2, 0.8]]), x[:5] / 2, rng.uniform(1, 3, 5))
    solution = centres.Solution(problem, layout)
    free = centres._free_metric_entries(solution)
    gradient = centres._quadratic(solution, free).gradient

    def cost(step):
        return np.exp(centres.Solution(problem, centres._moved(layout, step, free)).cost)

    np.testing.assert_allclose(2 * gradient, approx_fprime(0 * gradient, cost, 1e-7), atol=1e-4)
    assert centres.refine(solution, 30).cost < solution.cost - np.log(2)


def test_polynomial_ratings_match_scikit_learn():
    rng, x, y = table(3, rows=60)
    folds = deal(np.arange(60), y[:, 0], 5, rng)
    rows, line = Loss().rows(x, y), Polynomial(Transform(), Transform().axes(x), 1)
    ratings = {(p.degree, p.ridge): rmse for p, rmse in rate_polynomials(line, rows, folds).items()}
    for degree in (1, 2, 4):
        peer = make_pipeline(PolynomialFeatures(degree), LinearRegression())
        predicted = cross_val_predict(peer, x, y, cv=PredefinedSplit(folds))
        np.testing.assert_allclose(ratings[degree, LEAST_RIDGE], rows.rms(predicted), rtol=1e-5)


def test_kfcm_takes_one_row_from_the_heart_of_each_cluster():
    rng = np.random.default_rng(0)
    hearts = np.array([[0, 0], [5, 0], [0, 5], [5, 5]])
    points = np.repeat(hearts, 50, axis=0) + rng.normal(0, 0.3, (200, 2))
    chosen = kfcm.representatives(points, 4, 0.2, rng)
    assert (chosen // 50).tolist() == [0, 1, 2, 3]
    assert np.abs(points[chosen] - hearts).max() < 0.2


def test_repeated_readings_share_a_point_and_a_fold():
    rng = np.random.default_rng(0)
    load, celsius = (np.repeat(grid.ravel(), 6) for grid in np.meshgrid(np.arange(5.0), [10, 25, 40]))
    x = np.column_stack([load + rng.normal(0, 0.01, 90), celsius + rng.normal(0, 0.1, 90)])
    points, repeats = calibration_points(Dataset.from_arrays(x, load))
    folds = deal(points, load, 5, rng)
    for labels, count in ((points, 15), (repeats, 15), (folds, 5)):
        assert len(set(labels)) == count
        assert (np.ptp(labels.reshape(15, 6), axis=1) == 0).all()


def test_a_sweep_at_one_standard_is_not_one_point():
    load, celsius = (grid.ravel() for grid in np.meshgrid(np.arange(5.0), np.linspace(0, 50, 200)))
    points, repeats = calibration_points(Dataset.from_arrays(np.column_stack([load, celsius]), load))
    assert 50 < len(set(points)) < 100
    assert len(set(repeats)) == 1000


def test_measured_standards_are_levels_in_a_short_table_too():
    rng = np.random.default_rng(0)
    y = np.repeat([0.0, 500, 1000], 10) + rng.normal(0, 0.1, 30)
    ((column, levels),) = few_levels(Loss().rows(rng.random((30, 2)), y[:, None]), most=40)
    assert column == 2
    assert np.array_equal(levels, np.repeat([0, 1, 2], 10))
