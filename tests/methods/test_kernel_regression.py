"""The LS-SVM and SVR learners, from a table to the device's integers."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.papers.runs import rmse, tuner_for
from truecurve.dataset import Dataset
from truecurve.errors import FitError
from truecurve.fit_choices import METHODS, REDUCTIONS, SEARCH_NAMES
from truecurve.fitting import run_fit
from truecurve.fitting.papers.regression import MAX_ROWS
from truecurve.fitting.papers.search import SEARCHES
from truecurve.fitting.papers.settings import KernelSettings
from truecurve.integer.quantise import quantise
from truecurve.simulation.bridge import bridge_table

BRIDGE, BRIDGE_TEST = bridge_table(2, 9), bridge_table(2, 30)


def fitted(data, max_centres=None, relative=False, method="lssvm", **options):
    loss = "relative" if relative else "absolute"
    result = run_fit(data, max_centres=max_centres, loss=loss, method=method, **options)
    return result.model, result


def bridge_rmse(model):
    return np.sqrt(((model.predict(BRIDGE_TEST.x) - BRIDGE_TEST.y) ** 2).mean())


def scatter(rows=40, noise=0.02):
    rng = np.random.default_rng(0)
    x = rng.random((rows, 2))
    return Dataset.from_arrays(x, np.sin(3 * x[:, 0]) + x[:, 1] + noise * rng.standard_normal(rows))


def test_the_settings_name_every_search():
    assert tuple(SEARCHES) == SEARCH_NAMES


@pytest.mark.parametrize("search", SEARCH_NAMES)
def test_every_search_finds_a_full_model_that_the_device_holds(search):
    model, _ = fitted(BRIDGE, search=search, reduce="none", evaluations=60)
    assert model.centres == 81
    assert bridge_rmse(model) < 1e-3
    assert search in model.provenance.method


@pytest.mark.parametrize("criterion", ["loo", "evidence"])
def test_the_other_criteria_do_too(criterion):
    assert bridge_rmse(fitted(BRIDGE, criterion=criterion, reduce="none")[0]) < 1e-3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("reduce", "most"), [("auto", 1e-3), ("kfcm", 1e-2)])
def test_reductions_keep_to_the_centres(method, reduce, most):
    model, _ = fitted(BRIDGE, max_centres=14, method=method, reduce=reduce, gamma=4, evaluations=8)
    assert model.centres <= 14
    assert bridge_rmse(model) < most


@pytest.mark.parametrize("reduce", ["auto", "kfcm"])
def test_reductions_keep_to_the_bytes(reduce):
    model, _ = fitted(BRIDGE, max_bytes=520, reduce=reduce, evaluations=18)
    assert model.centres
    assert len(model.binary) <= 520


def test_svr_keeps_only_its_support_vectors():
    data = scatter()
    model, _ = fitted(data, method="svr", reduce="none", c=100, gamma=1, epsilon=0.05)
    assert 0 < model.centres < 20
    assert np.abs(model.predict(data.x) - data.y).max() == pytest.approx(0.05 * np.ptp(data.y), rel=0.05)


@pytest.mark.parametrize("reduce", ["kfcm", "none"])
@pytest.mark.parametrize("method", METHODS)
def test_a_rows_output_never_reaches_its_own_held_out_prediction(method, reduce):
    data = scatter(20)
    data = replace(data, y=np.column_stack([data.x[:, 0], data.y]), outputs=BRIDGE.outputs)
    y = data.y.copy()
    y[7, 1] += 0.5  # the folds are dealt by the first output, so they stay the same
    before, after = (
        fitted(table, 8 if reduce == "kfcm" else None, method=method, reduce=reduce, evaluations=8)[
            1
        ].held_out
        for table in (data, replace(data, y=y))
    )
    assert after[7] == pytest.approx(before[7], abs=2e-3)
    assert np.nanmax(np.abs(after - before)) > 0.02


def test_groups_are_held_out_whole():
    x = np.repeat(np.arange(8.0), 5) + np.tile(np.linspace(0, 0.5, 5), 8)
    y = np.repeat([1, -1] * 4, 5) + 0.01 * x
    errors = [
        fitted(Dataset.from_arrays(x, y, groups=groups), reduce="none")[1].provenance.validated.rmse[0]
        for groups in (None, x // 1)
    ]
    assert errors[1] > 3 * errors[0]


@pytest.mark.parametrize("method", METHODS)
def test_relative_loss_favours_small_readings(method):
    x = np.linspace(0, 1, 30)
    data = Dataset.from_arrays(x, np.exp(5 * x) * np.random.default_rng(0).normal(1, 0.1, 30))
    errors = []
    for relative in (False, True):
        model, _ = fitted(data, 4, relative=relative, method=method, reduce="kfcm", c=1e4, gamma=2)
        errors.append(np.abs(model.predict(x) / data.y - 1).mean())
    assert errors[1] < 0.7 * errors[0]


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_a_constant_output_needs_no_centres(reduce):
    model, _ = fitted(Dataset.from_arrays(range(9), [4] * 9), reduce=reduce, evaluations=8)
    assert model.centres == 0
    assert model.predict([2.5]) == pytest.approx(4)


def test_two_points_are_refused():
    with pytest.raises(FitError, match="three different points"):
        fitted(Dataset.from_arrays([0, 1], [2, 5]))


def test_weights_too_large_for_the_device_are_refused_or_their_loss_is_stated():
    with pytest.raises(FitError, match="can't hold"):
        fitted(BRIDGE, reduce="none", c=1e12, gamma=0.2)
    model, _ = fitted(BRIDGE, reduce="none", c=1e6, gamma=5)
    assert any("arithmetic moves x" in note for note in model.provenance.notes)


def test_weights_that_cancel_are_shed_before_rounding():
    model, _ = fitted(BRIDGE, reduce="none", c=1e10, gamma=2)
    tuner = tuner_for(BRIDGE, KernelSettings(reduce="none"))
    as_it_stands = quantise(tuner.curve(tuner.trial(1e10, 2))[0], BRIDGE.x, BRIDGE_TEST.x, fine=True)
    assert bridge_rmse(model) < rmse(BRIDGE_TEST.y, as_it_stands.evaluate(BRIDGE_TEST.x)) / 2


def test_a_stray_probe_beyond_the_region_refuses_no_model():
    table = bridge_table(10, 17)
    model, _ = fitted(table, reduce="none", c=2.85e4, gamma=71.6)
    assert np.abs(model.predict(table.x) - table.y).max() < 0.002 * np.ptp(table.y)


def test_a_costly_reduction_is_stated():
    assert any("times the dense" in note for note in fitted(BRIDGE, 2, c=1e8, gamma=4)[1].provenance.notes)


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [3, 6])
def test_tiny_tables_with_constant_columns(method, reduce, rows):
    x = np.linspace(0, 1, rows)
    data = Dataset.from_arrays(
        np.column_stack([x, np.ones(rows)]), np.column_stack([3 * x, np.full(rows, 7)])
    )
    model, _ = fitted(data, method=method, reduce=reduce, evaluations=18)
    assert model.predict(data.x) == pytest.approx(data.y, abs=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reduce": "none", "max_centres": 10}, "room for 10"),
        ({"reduce": "none", "max_centres": 3, "method": "svr", "evaluations": 1}, "room for 3"),
        ({"max_centres": 0}, "needs centres"),
        ({"max_bytes": 100}, "takes .* bytes"),
        ({"search": "luck"}, "one of grid"),
        ({"c": float("nan")}, "C must be"),
        ({"gamma": 0}, "Gamma must be"),
        ({"evaluations": 0}, "evaluations"),
        ({"epsilon": 0.1}, "parameter of SVR"),
        ({"method": "svr", "criterion": "loo"}, "for LS-SVM"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(FitError, match=message):
        fitted(BRIDGE, **options)


@pytest.mark.parametrize("method", METHODS)
def test_too_many_rows_are_refused(method):
    with pytest.raises(FitError, match="at most"):
        fitted(scatter(MAX_ROWS[method] + 1), method=method)
