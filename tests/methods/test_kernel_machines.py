"""The solvers and their shortcuts, held to brute force."""

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.svm import SVR

from benchmarks.papers import paper1, runs
from truecurve.fitting.papers.machines import EpsilonInsensitive, LeastSquares
from truecurve.simulation.bridge import bridge_table

ROWS = 23
BLOCKS = {"kfold": np.arange(ROWS) % 5, "loo": np.arange(ROWS)}


def problem(seed, weighted, noise=0.05):
    rng = np.random.default_rng(seed)
    x = rng.random((ROWS, 2))
    y = np.sin(3 * x) + x[:, ::-1] + noise * rng.standard_normal((ROWS, 2))
    weights = rng.uniform(0.2, 3, y.shape) if weighted else np.ones_like(y)
    return np.exp(-2 * cdist(x, x, "sqeuclidean")), y, weights


def bordered_solution(kernel, y, weights, c):
    ones = np.ones((len(y), 1))
    system = np.block([[np.zeros((1, 1)), ones.T], [ones, kernel + np.diag(1 / (c * weights**2))]])
    solution = np.linalg.solve(system, np.r_[0, y])
    return solution[1:], solution[0]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("criterion", BLOCKS)
@pytest.mark.parametrize("many_c", [False, True])
def test_lssvm_cross_validation_equals_refitting(many_c, criterion, weighted):
    (kernel, y, weights), blocks = problem(0, weighted), BLOCKS[criterion]
    expected = np.empty_like(y)
    for block, j in np.ndindex(blocks.max() + 1, 2):
        kept = blocks != block
        alpha, bias = bordered_solution(kernel[kept][:, kept], y[kept, j], weights[kept, j], 300)
        expected[~kept, j] = y[~kept, j] - kernel[~kept][:, kept] @ alpha - bias
    machine = LeastSquares(kernel, y, weights, many_c)
    assert machine.assess(300, blocks).residuals == pytest.approx(expected, abs=1e-9)
    alpha, bias = bordered_solution(kernel, y[:, 1], weights[:, 1], 300)
    assert machine.solve(300).alpha[:, 1] == pytest.approx(alpha, abs=1e-7)
    assert machine.assess(300, blocks).alpha[:, 1] == pytest.approx(alpha, abs=1e-7)
    assert machine.solve(300).bias[1] == pytest.approx(bias)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("many_c", [False, True])
def test_evidence_equals_the_gaussian_density_of_the_contrasts(many_c, weighted):
    kernel, y, weights = problem(1, weighted)
    contrasts, differences = null_space(np.ones((1, ROWS))), []
    for c, power in ((1, 1), (50, 0.5), (1e4, 3)):
        covariance = contrasts.T @ (kernel**power + np.diag(1 / (c * weights[:, 0] ** 2))) @ contrasts
        seen = contrasts.T @ y[:, 0]
        scale = seen @ np.linalg.solve(covariance, seen) / (ROWS - 1)
        found = LeastSquares(kernel**power, y, weights, many_c).assess(c, BLOCKS["loo"]).log_evidence[0]
        differences.append(multivariate_normal(cov=scale * covariance).logpdf(seen) - found)
    assert np.ptp(differences) < 1e-7


@pytest.mark.parametrize("seed", range(12))
def test_the_interior_point_method_agrees_with_libsvm_left_to_finish(seed):
    kernel, y, weights = problem(seed, weighted=seed % 2)
    c, epsilon = (0.1, 3, 100)[seed % 3], (0.1, 0, 0.001, 0.03)[seed % 4]
    truth = SVR(kernel="precomputed", C=c, epsilon=epsilon, tol=1e-9)
    truth.fit(kernel, y[:, 1].copy(), weights[:, 1].copy())
    alpha, bias, converged = EpsilonInsensitive(kernel, y, weights, np.full(2, epsilon)).solve(c)
    assert converged
    assert (kernel @ alpha + bias)[:, 1] == pytest.approx(truth.predict(kernel), abs=1e-4)
    assert np.flatnonzero(alpha[:, 1]).tolist() == truth.support_.tolist()


def test_svr_keeps_a_precise_table_within_its_tube_at_a_large_c():
    kernel, y, weights = problem(2, False, noise=0)
    dual = EpsilonInsensitive(kernel, y, weights, np.full(2, 1e-4)).solve(1e6)
    assert dual.converged
    assert np.abs(kernel @ dual.alpha + dual.bias - y).max() == pytest.approx(1e-4, rel=0.02)


@pytest.mark.parametrize("fold", [0, 4])  # folds differ in size
def test_svr_cross_validation_equals_refitting(fold):
    (kernel, y, weights), kept = problem(3, False), BLOCKS["kfold"] != fold
    residuals = EpsilonInsensitive(kernel, y, weights, np.full(2, 0.01)).assess(10, BLOCKS["kfold"]).residuals
    truth = SVR(kernel="precomputed", C=10, epsilon=0.01, tol=1e-9).fit(kernel[kept][:, kept], y[kept, 1])
    assert residuals[~kept, 1] == pytest.approx(y[~kept, 1] - truth.predict(kernel[~kept][:, kept]), abs=1e-4)


@pytest.mark.parametrize(("p", "expected"), [(2, [0.153, 0.155]), (10, [1.025, 1.370])])
def test_the_bridge_papers_parameters_give_the_recomputed_errors(p, expected):
    run, test = paper1.with_own_parameters(p, on_device=False)(bridge_table(p, 17)), bridge_table(p, 81)
    assert list(map(runs.worst_percent, test.y.T, run.predict(test.x).T)) == pytest.approx(
        expected, abs=0.005
    )
