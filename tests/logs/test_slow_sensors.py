"""`--lags auto`, and what every dynamic fit promises, on simulated sensors."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.interpolate import CubicSpline
from scipy.signal import lfilter

from benchmarks.systems import filtered_cell, gas_sensor, slow_thermistor
from truecurve import Dataset, fit, load
from truecurve.cli import main
from truecurve.errors import FitError
from truecurve.fitting.dynamic import run
from truecurve.fitting.dynamic.behaviour import settling
from truecurve.fitting.dynamic.blocks import Blocks, spline_slopes
from truecurve.fitting.dynamic.series import Record
from truecurve.fitting.dynamic.structures import Structure
from truecurve.fitting.dynamic.validation import preferred
from truecurve_formats.status import OUTSIDE, WARMING


def lagged(values, readings):
    keep = readings / (1 + readings)
    return values[0] + lfilter([1 - keep], [1, -keep], values - values[0])


def test_a_filter_starts_again_with_each_recording():
    values = np.random.default_rng(0).random(30)
    record = Record.of(Dataset.from_arrays(values, values, groups=np.arange(30) // 12))
    looped = []
    for row, age in enumerate(record.ages):
        looped.append(looped[-1] + 0.3 * (values[row - 1] - looped[-1]) if age else values[row])
    np.testing.assert_allclose(record.low_pass(values, 0.3), looped)


@pytest.mark.parametrize(
    ("sensor", "right", "wrong"),
    [
        (slow_thermistor, Blocks(1, pieces=8), Blocks(1, degree=3)),
        (filtered_cell, Blocks(2, degree=3), Blocks(2, pieces=8)),
    ],
)
def test_a_static_curve_goes_before_or_after_the_filters(sensor, right, wrong):
    data = sensor(np.random.default_rng(10), 800)
    record = Record.of(replace(data, groups=np.arange(800) // 500))
    errors = []
    for blocks in (right, wrong):
        trained = Structure(blocks).fit(record, 0)
        values = record.predicted_by(trained.model, free_run=True)
        assert np.nanmax(np.abs(values - trained.curve(trained.series.x))) < 1e-3
        errors.append(np.std((values - data.y)[record.ages > 30]))
    assert errors[0] < min(0.5 * errors[1], 0.006)


@pytest.mark.parametrize(
    ("errors", "winner"),
    [
        (
            [(1, 1, 1), (0.98, 0.98, 0.98), (0.9, 0.9, 0.9), (0.89, 0.89, 0.89)],
            2,
        ),  # near ties go to the plainer
        ([(1, 1, 1.1), (2.5, 0.3, 0.5)], 1),  # one bad stretch doesn't decide
        ([(1, 1, 1), (1.15, 1, 0.87)], 1),  # a later stretch weighs more
        ([(1, 1, 2), (None, None, 3)], 0),  # a hopeless rival is fitted only once
    ],
)
def test_the_choice_among_structures(errors, winner):
    assert preferred(list(range(len(errors))), lambda rival, fold: float(errors[rival][fold]), 3) == winner


def test_fit_finds_the_time_constant_and_says_what_it_costs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(1)
    true = lagged(np.repeat(rng.permutation(12) * 5.0, 60), 2)
    reading = lagged(true, 20) + rng.normal(0, 0.002, 720)
    rows = np.delete(np.column_stack([2 * np.arange(720), reading, true]), range(300, 310), axis=0)
    np.savetxt("log.csv", rows, delimiter=",", header="seconds,probe,bath", comments="")
    line = "fit log.csv --time seconds --inputs probe --outputs bath --lags auto --max-centres 0 -o m.tcm"
    shown = CliRunner().invoke(main, [*line.split(), "--report", "m.html"], catch_exceptions=False).output
    assert "probe follows bath with a time constant of" in shown
    assert "with 1 gap" in shown
    assert "time constant" in Path("m.html").read_text("utf-8")

    model = load("m.tcm")
    (response,) = model.provenance.responses
    assert (model.history.rate, response.corrects_lag) == (0.5, True)
    assert response.time_constant == pytest.approx(20, rel=0.03)
    noise = rng.normal(0, 0.01, 4000)
    assert response.noise_gain == pytest.approx(model.predict(30 + noise)[200:].std() / 0.01, rel=0.1)

    fresh = lagged(np.repeat(rng.uniform(5, 50, 10), 60), 2)
    values, bands, status = model.evaluate_with_uncertainty(
        (lagged(fresh, 20) + rng.normal(0, 0.002, 600))[65:]
    )
    assert status[0] == WARMING
    assert np.mean(status == 0) > 0.9
    assert 0.88 < np.mean((np.abs(values[:, 0] - fresh[65:]) <= bands[:, 0])[status == 0]) < 0.995


def test_a_model_that_runs_away_is_refused():
    push = np.random.default_rng(0).uniform(-1, 1, 200)
    with pytest.raises(FitError, match="runs away"):
        fit(Dataset.from_arrays(push, lfilter([1], [1, -1.02], push)), lags=(1, 0), max_centres=0)


@pytest.mark.parametrize("sensor_is_input", [False, True])
def test_nothing_is_claimed_between_on_and_off(sensor_is_input):
    steps = np.tile(np.repeat([0.0, 10.0], 40), 5)
    columns = (lagged(steps, 5), steps) if sensor_is_input else (steps, lagged(steps, 5))
    model = fit(Dataset.from_arrays(*columns), lags=(0, 1) if sensor_is_input else (1, 0), max_centres=0)
    assert "Nothing between them was checked" in " ".join(model.provenance.notes)
    for level, flag in ((0, 0), (5, OUTSIDE), (10, 0)):
        _, bands, status = model.evaluate_with_uncertainty(np.full(100, level))
        assert (status[-1], bands[-1, 0] >= 9) == (flag, bool(flag))


def test_a_byte_budget_holds():
    data = slow_thermistor(np.random.default_rng(3), 200)
    assert len(fit(data, lags=(0, 1), max_bytes=500).binary) <= 500
    with pytest.raises(FitError, match="over the budget"):
        fit(data, lags=(0, 1), max_bytes=50)


def test_a_static_curves_slopes_are_scipys():
    knots = 1000 + np.cumsum(np.random.default_rng(0).uniform(1, 9, 9))
    assert spline_slopes(knots) == pytest.approx(CubicSpline(knots, np.eye(9))(knots, 1), abs=1e-9)


def test_an_unstable_favourite_gives_way_to_the_next_best(monkeypatch):
    monkeypatch.setattr(run, "runs_away", lambda trained: len(trained.curve.centres) > 0)
    assert fit(gas_sensor(np.random.default_rng(0), 200), lags=(2, 2), max_centres=4).centres == 0


def test_filters_of_opposite_weights_are_flagged_for_as_long_as_their_start_shows():
    """Two equal lags in a row take two nearly equal filters."""
    rng = np.random.default_rng(0)
    drive = np.repeat(rng.permutation(np.linspace(0, 1, 12)), 50)
    response = lagged(lagged(drive, 10), 10)
    trained = Structure(Blocks(2)).fit(Record.of(Dataset.from_arrays(drive, response)), 0)
    step = np.r_[0, np.ones(200)]
    shows = np.abs(trained.model.predict(step)[:, 0] - 1) > 0.01 * np.ptp(response)
    assert settling(trained) == pytest.approx(shows.sum(), abs=2)


@pytest.mark.parametrize("most", [3, 12])
def test_members_share_a_limit_on_centres(most):
    assert 0 < fit(gas_sensor(np.random.default_rng(0), 200), lags=(2, 1), max_centres=most).centres <= most
