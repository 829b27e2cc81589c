"""The statistics and the fit, against brute force and against simulated units that the fit never saw."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.families import fresh_units
from benchmarks.family_sensors import DESIGNS
from truecurve import Dataset, Model, TruecurveError, adapt, fit_family, plan_unit
from truecurve.batch import read_units
from truecurve.family.checks import distances
from truecurve.family.design import best_points
from truecurve.family.storage import adapter_of
from truecurve.fitting import ToleranceError
from truecurve.fitting.family import run_family_fit
from truecurve.fitting.family.roles import find_conditions
from truecurve.fitting.family.screening import screened
from truecurve.simulation.families import PressureSensor


def drawn(name, units=8, seed=0):
    rng = np.random.default_rng(seed)
    design = DESIGNS[name](rng)
    return design, {f"u{n}": design.table(design.new_unit()) for n in range(units)}, rng


def test_a_points_distance_is_that_from_the_posterior_of_the_others(line_model):
    family, table = adapter_of(line_model).family, PressureSensor(50).table()
    points = family.observe(table.x[::9], table.y[::9])
    design, values = points.design[:, 0], points.values[:, 0]
    covariance = design @ family.prior.covariance @ design.T + np.eye(len(design))
    precision, gaps = np.linalg.inv(covariance), values - design @ family.prior.mean
    expected = np.abs(precision @ gaps) / np.sqrt(precision.diagonal())
    assert distances(family, points, family.belief(points)) == pytest.approx(expected, rel=1e-3)
    assert family.surprise(points) == pytest.approx(gaps @ precision @ gaps, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_the_chosen_points_are_nearly_the_best_of_all_sets(seed):
    rng = np.random.default_rng(seed)
    candidates, prior, cost = rng.normal(size=(9, 2, 5)), np.diag(rng.random(5) * 9), np.diag(rng.random(5))

    def left(chosen):
        design = candidates[list(chosen)].reshape(-1, 5)
        return np.trace(cost @ np.linalg.inv(np.linalg.inv(prior) + design.T @ design))

    chosen = best_points(candidates, prior, cost, 3, np.zeros(9, int))
    assert left(chosen) <= 1.15 * min(map(left, itertools.combinations(range(9), 3)))


@pytest.mark.parametrize(
    ("name", "conditions"),
    [("pressure", [1]), ("bridge", [2]), ("ndir_channels", [2]), ("thermistor", []), ("tank", [])],
)
def test_conditions_are_told_from_readings(name, conditions):
    assert find_conditions(list(drawn(name)[1].values())).tolist() == conditions


def test_fresh_units_get_what_the_fit_promised(line_model):
    facts, bands = line_model.provenance.family, []
    expected = {row.points: row for row in facts.expected}
    for count in (2, 3, 5, 9):
        plan, errors, covered = plan_unit(line_model, count), [], []
        for sensor in map(PressureSensor, range(100, 120)):
            result = adapt(line_model, sensor.measure(np.column_stack([plan.y, plan.x[:, 1]])))
            whole = sensor.table()
            values, band, status = line_model.with_unit(result.record).evaluate_with_uncertainty(whole.x)
            errors.append(np.sqrt(np.mean((values - whole.y) ** 2)))
            covered.append(np.abs(values - whole.y) <= band)
            assert count < 5 or not status.any()
        assert 0.4 < np.median(errors) / expected[count].rmse[0] < 2
        assert np.mean(covered) > 0.9
        bands.append(result.band[0])
    assert bands == sorted(set(bands), reverse=True)
    assert expected[5].rmse[0] < facts.zero_and_span.rmse[0] / 10
    assert len(result.record.content) <= 128


def test_fewer_readings_than_outputs():
    design, units, rng = drawn("tank", 6)
    outcomes = [o for o in fresh_units(design, fit_family(units), 10, rng) if o.points == 3]
    assert np.median([outcome.rmse for outcome in outcomes]) < 0.03
    assert np.mean([outcome.covered for outcome in outcomes]) > 0.9


def far_apart(rng, heights):
    """Offsets of several spans, and gains from a half to two."""
    offset, gain = rng.normal(3e6, 3e4), 2 ** rng.uniform(-1, 1)
    return lambda h=heights: Dataset.from_arrays(
        offset + gain * 2e4 * np.exp(-h / 3) + rng.normal(0, 1, len(h)), h
    )


def test_units_that_share_no_points_and_do_not_overlap():
    rng = np.random.default_rng(3)
    model = fit_family(
        {f"u{n}": far_apart(rng, np.r_[0, 4, rng.uniform(0, 4, 14)] + n / 500)() for n in range(7)}
    )
    unit = far_apart(rng, np.linspace(0.1, 3.9, 30))
    record = adapt(model, unit(np.array([0.3, 1.7, 3.6]))).record
    whole = unit()
    assert np.abs(model.with_unit(record).predict(whole.x) - whole.y).max() < 0.01


@pytest.mark.parametrize("fault", ["gain", "dead", "ripple"])
def test_a_unit_that_is_not_like_the_others_is_named_and_left_out(fault):
    _, units, _ = drawn("pressure")
    x = units["u3"].x.copy()
    x[:, 0] = {"gain": 3 * x[:, 0], "dead": 0.5, "ripple": x[:, 0] + 0.003 * np.sin(40 * x[:, 0])}[fault]
    units["u3"] = replace(units["u3"], x=x)
    members, odd_units, notes = screened(units, False, 0)
    assert odd_units == ("u3",)
    assert "Unit u3 isn't like the others" in notes[-1]
    assert "u3" not in members.names
    assert "u3" in screened(units, True, 0).members.names


@pytest.mark.parametrize(("side", "column"), [("x", 0), ("x", 1), ("y", 0)])
def test_a_slipped_decimal_costs_its_row_and_not_its_unit(side, column):
    _, units, _ = drawn("pressure")
    getattr(units["u2"], side)[43, column] *= 10
    members, odd_units, notes = screened(units, False, 0)
    assert (len(members.names), odd_units, len(notes)) == (8, (), 1)
    assert "line 44 as suspect" in notes[0]


def test_the_statistics_stay_on_the_host(line_model):
    assert len(line_model.binary) < 1000 < len(line_model.content)
    with pytest.raises(TruecurveError, match=r"Give the \.tcm file"):
        plan_unit(Model(line_model.binary), 3)


def test_a_tolerance_that_no_points_meet():
    with pytest.raises(ToleranceError, match="No number of points meets"):
        fit_family(drawn("tank", 3)[1], tolerance=1e-9, form="poly3")


def test_too_few_units_and_options_that_do_not_apply():
    units = drawn("tank", 3)[1]
    with pytest.raises(TruecurveError, match="at least 3 units"):
        fit_family(dict(list(units.items())[:2]))
    with pytest.raises(TruecurveError, match="lags doesn't apply to a family"):
        fit_family(units, lags=(1, 1))


def test_a_relative_tolerance_over_decades():
    design, units, _ = drawn("gas", 5)
    model = fit_family(units, loss="relative", tolerance=5)
    unit, plan = design.new_unit(), plan_unit(model)
    record, whole = adapt(model, design.table(unit, plan.y)).record, design.table(unit)
    assert model.with_unit(record).predict(whole.x) == pytest.approx(whole.y, rel=0.05)


def test_three_standards_give_a_family_with_no_band():
    buffers, rng = np.array([4.0, 7.0, 10.0]), np.random.default_rng(0)
    units = {
        f"u{n}": Dataset.from_arrays(rng.normal(-59, 2) * buffers + rng.normal(413, 9), buffers)
        for n in range(5)
    }
    model = fit_family(units)
    result = adapt(model, Dataset.from_arrays([170, -178], [4, 10]))
    assert result.band == ()
    assert model.with_unit(result.record).predict([-4]) == pytest.approx(7, abs=0.01)
    with pytest.raises(ToleranceError, match="too small to validate"):
        fit_family(units, tolerance=1)


def test_the_band_of_captured_units_holds_a_single_readings_noise(tmp_path):
    rows = [
        f"U{n},{counts * (1 + n / 100) + n},{counts / 10},5\n"
        for n in range(4)
        for counts in range(0, 1000, 100)
    ]
    (tmp_path / "units.csv").write_text("serial,counts,mm,counts spread\n" + "".join(rows))
    units = read_units(tmp_path / "units.csv", ["counts"], ["mm"], "serial")
    model = fit_family(units)
    assert 0.9 < model.with_unit(adapt(model, units["U1"]).record).uncertainty([450])[0, 0] < 1.3


def test_a_good_unit_is_adapted_from_points_between_the_characterised_standards():
    rng = np.random.default_rng(3)

    def new_unit():
        zero, gain, bow, drift = rng.normal([0.45, 2.3, 0.25, 8e-4], [0.02, 0.06, 0.015, 2e-4])

        def table(states):
            load, warmth = (np.array(states, float) - [0, 25]).T
            volts = zero + gain * (load / 10 - bow * (load / 10) ** 2) * (1 - warmth / 1000) + drift * warmth
            return Dataset.from_arrays(np.c_[volts + rng.normal(0, 3e-4, len(load)), warmth + 25], load)

        return table

    levels = list(itertools.product(range(0, 11, 2), (0, 25, 60)))
    model = fit_family({f"u{n}": new_unit()(levels) for n in range(8)})
    between = [(1, 0), (5, 0), (9, 0), (3, 60), (7, 60), (9, 25)]
    for unit in (new_unit() for _ in range(20)):
        check = unit(levels)
        adapted = model.with_unit(adapt(model, unit(between), "new").record)
        assert np.abs(adapted.predict(check.x) - check.y).max() < 0.05


def test_the_last_standard_of_a_steep_sensor_validates_like_the_others():
    result = run_family_fit(drawn("gas", 10)[1])
    assert result.held_out == pytest.approx(result.data.y, rel=0.01, abs=0.5)
