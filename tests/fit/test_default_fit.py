"""What the default fit promises, on simulated tables."""

import functools
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.sensors import gas_array, ndir, turbidity
from truecurve import Dataset, fit
from truecurve.errors import FitError, TruecurveError
from truecurve.fitting import ToleranceError, run_fit
from truecurve.simulation.bridge import bridge_table
from truecurve_formats import fixed
from truecurve_formats.status import OUTSIDE


@functools.cache
def bridge(p, points, centres):
    return fit(bridge_table(p, points), max_centres=centres)


def grid(*axes):
    return np.column_stack([values.ravel() for values in np.meshgrid(*axes)])


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def notes(model):
    return " ".join(model.provenance.notes)


@pytest.mark.parametrize(
    ("p", "points", "centres", "percent"), [(2, 17, 16, 0.05), (10, 17, 24, 0.2), (10, 9, 24, 0.5)]
)
def test_bridge(p, points, centres, percent):
    model, test = bridge(p, points, centres), bridge_table(p, 81)
    values, status = model.evaluate(test.x)
    assert 100 * np.abs(values / test.y - 1).max() < percent
    assert not status.any()
    assert model.centres <= centres
    assert len(model.binary) <= 900
    assert (np.array(model.provenance.rounding) < 3e-5 * 0.8).all()


def test_an_impossible_pair_of_readings_is_flagged():
    model = bridge(10, 17, 24)
    assert (model.ranges[:, 0] < 2).all()
    assert (model.ranges[:, 1] > 4).all()
    assert model.evaluate([2, 4])[1] == OUTSIDE


def test_the_same_table_and_seed_give_the_same_file():
    assert fit(bridge_table(10, 9), max_centres=24).content == bridge(10, 9, 24).content


def test_the_region_follows_a_ring():
    angle = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    model = fit(Dataset.from_arrays(np.column_stack([np.cos(angle), np.sin(angle)]), np.cos(2 * angle)))
    assert not model.evaluate(np.column_stack([np.cos(angle + 0.05), np.sin(angle + 0.05)]))[1].any()
    assert model.evaluate([[0, 0], [0.4, 0.3], [0.95, 0.95]])[1].all()


def test_the_gaps_between_sweeps_are_not_flagged():
    def readings(table):
        return np.column_stack([table[:, 1] * np.exp(-table[:, 0] / 600), table[:, 1]])

    standards = grid([0, 50, 200, 800], np.linspace(0.4, 3, 12))
    model = fit(Dataset.from_arrays(readings(standards), standards[:, 0]))
    assert not model.evaluate(readings(grid(np.linspace(0, 800, 30), np.linspace(0.4, 3, 30))))[1].any()


def test_the_trend_carries_on_for_two_spans_and_then_saturates():
    x = np.linspace(2.5, 4.2, 12)
    model = fit(Dataset.from_arrays(x, 3000 - 700 * x))
    near = np.linspace(2.5 - 3.4, 4.2 + 3.4, 50)
    values, status = model.evaluate(near)
    np.testing.assert_allclose(values[:, 0], 3000 - 700 * near, atol=1e-3)
    assert (status == OUTSIDE).tolist() == ((near < 2.45) | (near > 4.25)).tolist()
    assert model.evaluate([5.0])[1] == OUTSIDE
    far = model.predict([-np.inf, -1e30, -100, 100, 1e30, np.inf])[:, 0]
    assert far[0] == far[1] == far[2] >= values[0, 0]
    assert far[5] == far[4] == far[3] <= values[-1, 0]


def test_a_precision_instrument_gets_a_precise_polynomial():
    counts = np.linspace(1e5, 8e6, 25)
    model = fit(Dataset.from_arrays(counts, 1e-3 * counts + 2e-13 * counts**2))
    dense = np.linspace(1e5, 8e6, 5000)
    assert model.centres == 0
    assert np.abs(model.predict(dense)[:, 0] - 1e-3 * dense - 2e-13 * dense**2).max() < 1e-6 * 7900


def test_a_noisy_polynomial_gets_no_centres_unless_its_noise_looks_like_a_bump():
    centres = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 3, ((30, 80, 300)[seed % 3], 1 + seed % 2))
        y = 2 * x[:, 0] + 0.3 * x[:, -1] * x[:, 0] + rng.normal(0, 0.02, len(x))
        centres.append(fit(Dataset.from_arrays(x, y)).centres)
    assert sum(centres) <= 2


def test_inputs_of_very_different_sizes():
    def truth(x):
        return np.sin((x[:, 0] - 1e6) / 400) + (x[:, 1] * 1e3) ** 2

    x, test = (grid(np.linspace(1e6, 1.001e6, n), np.linspace(1e-3, 2e-3, n)) for n in (9, 30))
    assert np.abs(fit(Dataset.from_arrays(x, truth(x))).predict(test)[:, 0] - truth(test)).max() < 1e-3


def test_temperature_as_a_second_input_removes_drift():
    grams, celsius = grid(np.linspace(0, 500, 6), np.linspace(0, 50, 6)).T
    x = np.column_stack([grams * (1 - 0.004 * celsius) + 0.3 * celsius, celsius])
    alone, both = (fit(Dataset.from_arrays(x[:, :count], grams)).provenance.validated for count in (1, 2))
    assert both.rmse[0] < alone.rmse[0] / 100


def test_logarithms_and_ratios_are_found():
    rng = np.random.default_rng(0)
    ohms = 10 ** rng.uniform(2, 6, 50)
    assert fit(Dataset.from_arrays(ohms, 1 / (1e-3 + 2e-4 * np.log(ohms)))).program.derived[:, 0] == [
        fixed.LOG
    ]
    signal, excitation = rng.uniform(-1, 1, 300), rng.uniform(1, 5, 300)
    x, y = np.column_stack([signal * excitation, excitation]), np.tanh(3 * signal)
    model = fit(Dataset.from_arrays(x[:80], y[:80]))
    assert fixed.RATIO in model.program.derived[:, 0]
    assert rms(model.predict(x[80:])[:, 0] - y[80:]) < 1e-3


@pytest.mark.parametrize("seed", range(8))
def test_a_monotone_table_gives_a_monotone_curve(seed):
    rng = np.random.default_rng(seed)
    x = np.cumsum(rng.uniform(0.05, 1, (16, 5, 9, 30)[seed % 4]))
    direction = (-1) ** seed
    y = direction * np.cumsum(rng.exponential(1, len(x)) ** 3)
    curve = direction * fit(Dataset.from_arrays(x, y)).predict(np.linspace(-x[-1], 2 * x[-1], 3000))[:, 0]
    assert (np.maximum.accumulate(curve) - curve).max() <= 3e-5 * np.ptp(y)


def test_tiny_tables():
    two = fit(Dataset.from_arrays([1, 3], [10, 50]))
    np.testing.assert_allclose(two.predict([1, 2, 3])[:, 0], [10, 30, 50], atol=1e-4)
    assert two.provenance.validated is None
    assert "too small to validate" in notes(two)
    for count, error in ((3, 0.1), (4, 0.05), (5, 0.02)):
        x, dense = np.linspace(1, 3, count), np.linspace(1, 3, 100)
        model = fit(Dataset.from_arrays(x, np.exp(x)))
        assert np.abs(model.predict(dense)[:, 0] - np.exp(dense)).max() < error * np.ptp(np.exp(x))
        assert "too small to validate" in notes(model)


@pytest.mark.parametrize("seed", range(30))
def test_any_small_awkward_table_gives_a_finite_model(seed):
    rng = np.random.default_rng(seed)
    rows, inputs, outputs = rng.integers([2, 1, 1], [14, 5, 3])
    x = rng.integers(0, rng.choice([2, 3, 1000]), (rows, inputs)) * 10.0 ** rng.integers(-9, 9, inputs)
    x[:2, 0] = 1, 2
    x[:, -1] = x[:, 0] * rng.choice([1, -3]) if seed % 3 == 0 else x[:, -1]
    y = rng.integers(0, rng.choice([1, 2, 1000]), (rows, outputs)) * 10.0 ** rng.integers(-9, 9)
    model = fit(Dataset.from_arrays(x, y), loss=("absolute", "relative")[seed % 2])
    kept = np.delete(np.arange(rows), [n - 1 for s in model.provenance.suspects for n in s.lines])
    x, y = x[kept], y[kept]
    values, status = model.evaluate(x)
    assert not status.any()
    assert np.abs(values - y).max() <= 1.5 * np.ptp(y) + 1e-6 * np.abs(y).max() + 1e-9


def test_constant_columns_are_named():
    x = np.column_stack([np.linspace(0, 1, 20), np.full(20, 25)])
    model = fit(
        Dataset.from_arrays(x, np.column_stack([x[:, 0] ** 2, np.full(20, 7)]), ["v", "temp"], ["a", "b"])
    )
    assert "temp is constant" in notes(model)
    assert "b is constant" in notes(model)
    np.testing.assert_allclose(model.predict([0.5, 25]), [0.25, 7], atol=1e-5)
    assert model.evaluate([0.5, 30])[1] == OUTSIDE
    with pytest.raises(FitError, match="Every input is constant"):
        fit(Dataset.from_arrays([1, 1, 1], [1, 2, 3]))


@pytest.mark.parametrize("seed", range(4))
def test_the_reported_error_of_pure_noise_is_the_noise(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=60)
    assert fit(Dataset.from_arrays(rng.random((60, 3)), y)).provenance.validated.rmse[0] > 0.85 * y.std()


@pytest.mark.parametrize("named", [False, True])
def test_repeats_and_groups_cant_flatter_the_error(named):
    rng = np.random.default_rng(1)
    place, offset = np.repeat(rng.random((30, 2)), 8, axis=0), np.repeat(rng.normal(0, 0.1, 30), 8)
    x = place + rng.normal(0, 0.02 if named else 0.002, place.shape)
    y = place.sum(axis=1) + offset + named * rng.normal(0, 0.001, 240)
    model = fit(Dataset.from_arrays(x, y, groups=np.arange(240) // 8 if named else None))
    assert model.provenance.validated.rmse[0] > 0.07
    assert "30 groups" in model.provenance.validation


def test_clean_noise_free_tables_have_no_suspects():
    x = np.linspace(0.05, 3, 25)
    assert not bridge(10, 9, 24).provenance.notes
    assert not fit(Dataset.from_arrays(x, 1 / x)).provenance.notes


@pytest.mark.parametrize("most", [270, 450, 600])
def test_a_byte_budget_is_kept_and_used(most):
    assert most - 60 < len(fit(bridge_table(10, 9), max_bytes=most).binary) <= most


def test_an_impossible_byte_budget_names_the_least():
    with pytest.raises(FitError, match=r"takes \d+ bytes"):
        fit(bridge_table(10, 9), max_bytes=50)


def test_a_tolerance_gives_a_small_model_that_meets_it():
    data, test = bridge_table(5, 13), bridge_table(5, 41)
    loose, tight = (fit(data, tolerance=tolerance) for tolerance in (1e-2, 5e-4))
    assert len(loose.binary) < len(tight.binary) < len(fit(data).binary)
    for model, tolerance in ((loose, 1e-2), (tight, 5e-4)):
        assert max(model.provenance.validated.worst) <= tolerance
        assert np.abs(model.predict(test.x) - test.y).max() <= 1.2 * tolerance


def test_a_missed_tolerance_says_how_near_it_came():
    rng = np.random.default_rng(0)
    x = rng.random(50)
    with pytest.raises(ToleranceError, match=r"worst error of 0\.0[12]\d* in y1") as missed:
        fit(Dataset.from_arrays(x, np.sin(4 * x) + rng.normal(0, 0.01, 50)), tolerance=1e-3)
    assert missed.value.nearest.provenance.tolerance_met is False


def test_relative_loss_favours_small_readings_and_takes_zeros():
    rng = np.random.default_rng(0)
    truth = np.r_[0, np.geomspace(1, 1000, 60)]
    data = Dataset.from_arrays(np.log1p(truth / 30), truth * (1 + rng.normal(0, 0.01, 61)))
    absolute, relative = (fit(data, loss=loss, max_centres=2) for loss in ("absolute", "relative"))
    errors = [rms(model.predict(data.x[1:])[:, 0] / truth[1:] - 1) for model in (absolute, relative)]
    assert errors[1] < min(0.01, errors[0])
    assert 0.5 < relative.provenance.validated.rmse_percent[0] < 2


def test_a_noisy_blank_doesnt_rule_a_relative_fit():
    ntu = np.repeat([0.02, 20, 100, 200, 400, 800], 6)
    lamp = np.tile(np.linspace(1, 3, 6), 6)
    x = np.column_stack([lamp * np.exp(-ntu / 900) + np.random.default_rng(0).normal(0, 0.001, 36), lamp])
    model = fit(Dataset.from_arrays(x, ntu), loss="relative")
    assert np.abs(model.predict(x)[6:, 0] / ntu[6:] - 1).max() < 0.1
    assert "below 20 as 20" in notes(model)


def test_a_logarithmic_input_is_flagged_just_below_its_table():
    ohms = np.geomspace(100, 1e5, 20)
    assert fit(Dataset.from_arrays(ohms, np.log(ohms))).evaluate([100, 95, -5])[1].tolist() == [
        0,
        OUTSIDE,
        OUTSIDE,
    ]


@pytest.mark.parametrize("seed", range(8))
def test_three_buffers_give_a_curve_that_is_right_between_them(seed):
    def readings(ph, celsius):
        return np.column_stack([(7 - ph) * 0.1945 * (celsius + 273.15) + 5, celsius])

    ph, celsius = (
        grid([4.01, 7, 10.01], np.linspace(10, 40, 3 + seed % 2 * 2)).repeat(3 - seed % 2 * 2, axis=0).T
    )
    x = readings(ph, celsius) + np.random.default_rng(seed).normal(0, [0.2, 0.05], (len(ph), 2))
    ph_between, celsius = grid([5.5, 8.5], [17, 33]).T
    assert (
        np.abs(
            fit(Dataset.from_arrays(x, ph)).predict(readings(ph_between, celsius))[:, 0] - ph_between
        ).max()
        < 0.02
    )


def test_a_curve_through_few_levels_gets_a_note():
    level, other = grid([1, 2, 3], np.linspace(0, 1, 15)).T
    assert "only 3 levels" in notes(
        fit(Dataset.from_arrays(np.column_stack([level**3 + other, other]), level))
    )


@pytest.mark.parametrize("seed", range(4))
def test_runs_of_the_same_points_are_held_out_whole(seed):
    load, run = grid(np.linspace(0, 100, 11), np.arange(4)).T
    volts = np.sqrt(load + 20) + np.random.default_rng(seed).normal(0, 0.003, 44)
    model, dense = fit(Dataset.from_arrays(volts, load, groups=run)), np.linspace(0, 100, 200)
    assert "4 groups" in model.provenance.validation
    assert rms(model.predict(np.sqrt(dense + 20))[:, 0] - dense) < 0.05


def test_a_relative_fit_over_five_decades():
    lux, dense = np.geomspace(0.1, 1e4, 16), np.geomspace(0.1, 1e4, 300)
    ohms = 1e5 * lux**-0.7 * (1 + np.random.default_rng(0).normal(0, 0.003, 16))
    model = fit(Dataset.from_arrays(ohms, lux), loss="relative", tolerance=2)
    assert np.abs(model.predict(1e5 * dense**-0.7)[:, 0] / dense - 1).max() < 0.01
    assert (model.centres, model.provenance.notes) == (0, ())


def test_a_sensor_that_saturates_is_followed_to_its_steep_end():
    def volts(lux):
        return 3.3 / (1 + (lux / 15) ** -0.75)

    lux, dense = np.geomspace(0.1, 3000, 16), np.geomspace(0.1, 3000, 300)
    readings = volts(lux) + np.random.default_rng(0).normal(0, 2e-4, 16)
    model = fit(Dataset.from_arrays(readings, lux), loss="relative")
    assert np.abs(model.predict(volts(dense))[:, 0] / dense - 1).max() < 0.03
    assert model.provenance.notes == ()


def test_an_error_code_is_named_and_left_out():
    millivolts = np.linspace(0, 40, 21)
    model = fit(Dataset.from_arrays(np.where(millivolts == 18, 9999, millivolts), 25 * millivolts))
    assert "Left out line 10 as suspect: x1 is 9999" in notes(model)
    values, status = model.evaluate([18, 150])
    assert (round(values[0, 0], 3), status.tolist()) == (450, [0, OUTSIDE])
    marked = fit(Dataset.from_arrays(millivolts, np.where(millivolts % 10 == 2, -200, millivolts)))
    assert "--missing -200" in notes(marked)


def test_held_out_predictions_are_what_the_error_is_made_of():
    data = bridge_table(2, 7)
    result = run_fit(data, test=bridge_table(2, 12))
    assert np.isnan(result.held_out[:, 0]).nonzero()[0].tolist() == [0, 6, 42, 48]
    rmse = np.sqrt(np.nanmean((result.held_out - data.y) ** 2, axis=0))
    np.testing.assert_allclose(result.provenance.validated.rmse, rmse, rtol=1e-4)
    assert result.provenance.tested.rmse < result.provenance.baselines["straight line"].rmse


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.eye(65), np.ones(65), "1 to 64 inputs"),
        (np.eye(3), np.ones((3, 17)), "1 to 16 outputs"),
        (np.broadcast_to(0.0, (2_000_001, 1)), np.zeros(2_000_001), "limit is 2,000,000"),
        ([1, 2, np.nan], [1, 2, 3], "Column x1"),
        ([1, 2, 9.9e37], [1, 2, 3], r"line 3 marks an overload, add --missing 9.9e\+37"),
        ([1, 2, 3], [1, 2], "3 rows of inputs and 2 of outputs"),
    ],
)
def test_what_cant_be_fitted_is_refused(x, y, message):
    with pytest.raises(TruecurveError, match=message):
        fit(Dataset.from_arrays(x, y))


def test_outputs_of_unlike_noise_and_shape_are_each_fitted_well():
    def truth(x):
        return np.column_stack(
            [3 * x[:, 1], np.sin(4 * x[:, 0]) * np.exp(x[:, 1]), np.cos(3 * x.sum(axis=1))]
        )

    def errors(seed):
        rng = np.random.default_rng(seed)
        x, test = rng.random((150, 2)), rng.uniform(0.1, 0.9, (500, 2))
        model = fit(Dataset.from_arrays(x, truth(x) + rng.normal(size=(150, 3)) * [0, 1e-4, 0.05]))
        return np.sqrt(((model.predict(test) - truth(test)) ** 2).mean(axis=0))

    # Where 32 centres settle moves one table's error by a factor of two either way.
    assert (np.median([errors(seed) for seed in range(3)], axis=0) < [1e-5, 3e-4, 0.03]).all()


def test_four_standards_with_noisy_readings_give_no_staircase():
    def readings(gas, lamp, celsius):
        absorbed = 0.45 * (1 - np.exp(-0.35 * (gas * 293 / (celsius + 273)) ** 0.8))
        return np.column_stack([lamp * (1 - absorbed), 1.1 * lamp, celsius])

    states = grid(np.linspace(0.05, 5, 4), [0.6, 1, 1.4], np.linspace(-10, 50, 4)).T
    x = readings(*states)
    x += np.random.default_rng(0).normal(0, 1e-3 * np.ptp(x, axis=0), x.shape)
    between = grid([2.5, 4.2], [0.8, 1.2], [0, 40]).T
    assert rms(fit(Dataset.from_arrays(x, states[0])).predict(readings(*between))[:, 0] - between[0]) < 0.1


def test_every_input_is_divided_by_a_reference_channel():
    rng = np.random.default_rng(1)
    lamp, absorbed = rng.uniform(1, 3, (80, 1)), rng.uniform(0.3, 1, (80, 5))
    model = fit(Dataset.from_arrays(np.hstack([lamp, lamp * absorbed]), absorbed**2 @ [1, 2, -1, 3, -2]))
    assert "x2/x1, x3/x1, x4/x1, x5/x1, x6/x1" in model.provenance.method


def test_a_short_table_of_dependent_inputs_gives_no_wild_model():
    rng = np.random.default_rng([0, 30])
    table, fresh = replace(gas_array(rng), rows=30).tables(rng)
    errors = np.abs(fit(table).predict(fresh.x) - fresh.y) / np.ptp(fresh.y, axis=0)
    assert np.quantile(errors, 0.9) < 0.03


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("draw", "levels"), [(turbidity, (5, 12)), (ndir, (4, 5, 5))])
def test_standards_under_many_conditions_give_no_staircase(draw, levels, seed):
    rng = np.random.default_rng(seed)
    sensor = draw(rng)
    x, y = map(np.column_stack, sensor.respond(grid(*(np.linspace(0, 1, count) for count in levels)).T))
    x[:, 0] += rng.normal(0, 2e-3 * np.ptp(x[:, 0]), len(x))
    fresh, truth = map(np.column_stack, sensor.respond(rng.random((len(levels), 500))))
    # A staircase is off by about a fifth of the step between two standards.
    assert rms(fit(Dataset.from_arrays(x, y)).predict(fresh) - truth) < 0.05 * np.ptp(y) / (levels[0] - 1)
