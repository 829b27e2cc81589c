"""Tables of one input, declared forms, and what happens past the ends."""

import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator

from truecurve import Dataset, fit
from truecurve.curve import Curve
from truecurve.errors import FitError
from truecurve.integer import evaluate
from truecurve.integer.regressor import quantise_regressor
from truecurve.numerics.knots import interpolate, monotone
from truecurve.spline import Spline
from truecurve_formats import fixed
from truecurve_formats.status import OUTSIDE


def fitted(x, y, **options):
    return fit(Dataset.from_arrays(x, y), **options)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([3150, 3580, 3690, 3810, 4200], [0, 10, 25, 50, 100]),
        ([40, 90, 160, 290, 2000], [100, 80, 60, 45, 0]),
        ([0, 1.1, 1.15, 1.2, 1.24, 1.32, 1.52, 1.96, 2.66], [0, 1, 10, 20, 30, 50, 100, 210, 400]),
    ],
)
def test_a_few_points_give_a_monotone_curve_through_them(x, y):
    model = fitted(x, y)
    assert np.abs(model.predict(x)[:, 0] - y).max() < 0.04 * np.ptp(y)
    steps = np.diff(model.predict(np.linspace(x[0] - np.ptp(x), x[-1] + np.ptp(x), 20001))[:, 0])
    assert (steps * np.sign(y[-1] - y[0]) >= 0).all()
    assert {"linear interpolation", "PCHIP interpolation"} < set(model.provenance.baselines)


def test_three_points_on_a_line_give_the_line():
    assert fitted([1, 2, 5], [3, 5, 11]).predict([3.5])[0, 0] == pytest.approx(8, abs=1e-6)


def test_a_knee_is_followed_better_than_by_interpolation():
    def truth(x):
        return x + 6 * np.logaddexp(0, 40 * (x - 0.62)) / 40

    x, between = np.linspace(0, 1, 25), np.linspace(0, 1, 500)
    ours = fitted(x, truth(x)).predict(between)[:, 0]
    assert rms(ours - truth(between)) < 0.5 * rms(PchipInterpolator(x, truth(x))(between) - truth(between))


@pytest.mark.parametrize("seed", range(20))
def test_a_monotone_spline_never_steps_back_from_one_code_to_the_next(seed):
    rng = np.random.default_rng(seed)
    x = np.cumsum(rng.exponential(1, 9) ** 3 + 1e-4)
    y = (-1) ** seed * np.cumsum(rng.exponential(1, 9) ** 8 * (rng.random(9) > 0.2)) + 50 * (seed % 3)
    program = quantise_regressor(Curve.of_splines([interpolate(x, y)], 0, 1), x[:, None], x[:, None]).program
    # Every position in every piece, and the codes on both sides of each knot.
    starts = np.r_[program.pieces[:, 0], program.ends[0, 1]]
    codes = np.r_[
        np.linspace(starts[:-1], starts[1:], 2**17).astype(np.int32).ravel(), starts - 1, starts + 1
    ]
    outputs = evaluate.evaluate(program, np.sort(codes).astype(np.int32)[:, None])[0][:, 0]
    assert ((-1) ** seed * np.diff(outputs) >= 0).all()


@pytest.mark.parametrize("form", ["auto", "power", "poly4"])
def test_past_the_ends_the_curve_carries_on_at_its_own_slope(form):
    x = np.geomspace(2, 6, 12)
    model = fitted(x, 100 / x, form=form)
    for end, outward in ((2, -1), (6, 1)):
        at_end, just_inside = model.predict([end, end - 0.01 * outward])[:, 0]
        beyond = outward * np.array([0.5, 1.5, 4])
        values, status = model.evaluate(end + beyond)
        assert (values[:, 0] - at_end) / beyond == pytest.approx(
            (at_end - just_inside) / 0.01 * outward, rel=0.03
        )
        assert (status == OUTSIDE).all()


def test_past_a_temperatures_end_the_slope_follows_the_reading():
    def truth(volts, celsius):
        return 40 * volts**2 * (1 + 0.3 * np.log(celsius / 20))

    volts, celsius = (axis.ravel() for axis in np.meshgrid(np.linspace(0.5, 3, 7), np.linspace(10, 40, 7)))
    model, volts = fitted(np.column_stack([volts, celsius]), truth(volts, celsius)), np.array([1.0, 2.8])
    straight = truth(volts, 10) - 10 * 40 * volts**2 * 0.3 / 10
    assert model.predict(np.column_stack([volts, [0, 0]]))[:, 0] == pytest.approx(straight, rel=0.05)


def test_a_spline_straightens_one_input_among_several():
    def table(count, seed):
        celsius, humidity = np.random.default_rng(seed).uniform([-30, 0], [160, 1], (count, 2)).T
        counts = 4095 / (1 + np.exp(3950 / 320 - 3950 / (celsius + 273.15)))
        return np.column_stack([counts, humidity]), celsius * (1 + 0.1 * humidity**2)

    model, (x, y) = fitted(*table(70, 0)), table(500, 1)
    values, status = model.evaluate(x)
    assert fixed.KNOTS in model.program.derived[:, 0]
    assert rms((values[:, 0] - y)[status == 0]) < 0.05


@pytest.mark.parametrize(("form", "degree"), [("linear", 1), ("poly2", 2), ("poly9", 9)])
def test_a_declared_polynomial_is_the_least_squares_one(form, degree):
    x = np.linspace(1, 4, 30)
    y = np.exp(x) + np.random.default_rng(0).normal(0, 0.1, 30)
    expected = np.polynomial.Polynomial.fit(x, y, degree)(x)
    assert fitted(x, y, form=form).predict(x)[:, 0] == pytest.approx(expected, abs=1e-3)


def test_two_points_settle_a_power_law():
    model = fitted([9e5, 100], [0.1, 1e4], form="power")
    assert model.predict([3800])[0, 0] == pytest.approx(1e4 * 38 ** (-np.log(1e5) / np.log(9e3)), rel=1e-4)


def test_the_exact_form_passes_through_every_point_without_overshoot():
    x, y = np.array([1.7, 2.2, 2.25, 3.0, 3.1, 4.0]), np.array([35, 38, 60, 60, 41, 94])
    model = fitted(x[::-1], y[::-1], form="exact")
    assert model.predict(x)[:, 0] == pytest.approx(y, abs=1e-4)
    between = model.predict(np.linspace(x[:-1], x[1:], 200).ravel()).reshape(200, -1)
    assert (between >= np.minimum(y[:-1], y[1:]) - 1e-4).all()
    assert (between <= np.maximum(y[:-1], y[1:]) + 1e-4).all()


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, 2, 3], [1, 4, 9], {"form": "poly3"}, "needs 4 different points"),
        ([1, 2, 3], [1, 0, 9], {"form": "power"}, "y1 is 0 on line 2"),
        ([1, 2, 2], [1, 4, 9], {"form": "exact"}, "both lines 2 and 3"),
        ([[1, 2], [2, 1], [3, 5]], [1, 4, 9], {"form": "exact"}, "for one input"),
        ([1, 2, 3], [1, 4, 9], {"form": "cubic"}, "one of auto, linear"),
        ([1, 2, 3], [1, 4, 9], {"form": "linear", "method": "svr"}, "form doesn't apply"),
    ],
)
def test_a_form_that_cant_be_fitted_says_why(x, y, options, message):
    with pytest.raises(FitError, match=message):
        fitted(x, y, **options)


@pytest.mark.parametrize("seed", range(20))
def test_the_interpolant_has_scipys_slopes(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.random(rng.integers(2, 9)))
    y = rng.integers(0, 5, len(x)).astype(float)
    theirs = Spline.smooth(x, y, PchipInterpolator(x, y)(x, 1)).without_overshoot()
    assert interpolate(x, y).slopes == pytest.approx(theirs.slopes, abs=1e-9)


@pytest.mark.parametrize("direction", [1, -1])
def test_values_are_made_monotone_by_half_of_their_largest_setback(direction):
    values = direction * np.cumsum(np.random.default_rng(0).normal(0.3, 1, 60))
    setback = max(direction * (values[i] - values[j]) for j in range(60) for i in range(j + 1))
    assert (direction * np.diff(monotone(values, direction)) >= 0).all()
    assert np.abs(monotone(values, direction) - values).max() == pytest.approx(setback / 2)
