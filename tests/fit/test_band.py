"""The band and the `ok` flag, against fresh readings whose true values are known."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from benchmarks.bands import score
from benchmarks.family_sensors import bridge
from benchmarks.gaps import Case, curved_sheet, empty_middle, one_at_a_time, scatter, two_clusters
from benchmarks.logs import sensor_log
from truecurve import Dataset, fit, read_dataset
from truecurve.errors import FitError
from truecurve.fitting import ToleranceError, require_tolerance, run_fit
from truecurve.fitting.band import tree
from truecurve.fitting.band.variance import VarianceField
from truecurve.fitting.diagnostics.plateaus import find_plateaus
from truecurve.fitting.planning.greedy import Variances
from truecurve.fitting.planning.more import next_points
from truecurve.fitting.validation.calibration import Calibration
from truecurve.fitting.validation.rows import Loss
from truecurve.numerics.kernels import Kernel, Smoothness
from truecurve.views.report import calibration_report


def response(x):
    return np.sin(3 * x[:, 0]) + (x[:, 1:] ** 2 * np.cos(4 * x[:, :1])).sum(axis=1)


def gappy(layout, inputs, rows):
    rng = np.random.default_rng(0)
    table, near = layout(rng, inputs, rows, True).T, layout(rng, inputs, 1000, False).T
    fresh = np.vstack([near, rng.random((1000, inputs))])
    sets = (Dataset.from_arrays(x, response(x) + rng.normal(0, 0.002, len(x))) for x in (table, fresh))
    return Case(layout.__name__, *sets, np.arange(2000) < 1000)


def notes(model):
    return " ".join(model.provenance.notes)


def at_temperatures(*celsius):
    kg, warmth = (grid.ravel() for grid in np.meshgrid(np.linspace(0, 100, 11), celsius))
    return load_cell(kg, warmth)


def load_cell(kg, warmth):
    noise = np.random.default_rng(0).normal(0, 2e-4, len(kg))
    return Dataset.from_arrays(np.c_[kg / (100 + 0.1 * kg) * np.exp(warmth / 800) + noise, warmth], kg)


@pytest.mark.parametrize(
    ("layout", "inputs", "rows"),
    [
        (scatter, 2, 100),
        (empty_middle, 1, 40),
        (two_clusters, 2, 80),
        (one_at_a_time, 3, 0),
        (curved_sheet, 2, 80),
    ],
)
def test_ok_readings_lie_within_their_band_whatever_the_gaps(layout, inputs, rows):
    case = gappy(layout, inputs, rows)
    model = fit(case.table, max_centres=12)
    found = score(model, case, model.provenance.validated.worst)
    assert found.near_within > 88
    assert found.ok_within > 85
    assert found.width < 2.5
    assert found.ok_far_off < 1
    assert found.near_ok > 90
    assert not len(model.program.region)
    assert not model.evaluate(case.table.x)[1].any()


def test_a_byte_budget_makes_the_band_coarser_and_no_less_safe():
    case = gappy(two_clusters, 2, 80)
    least = len(fit(case.table, max_centres=0, form="linear").binary)
    for most in (least + 20, 400):
        model = fit(case.table, max_bytes=most)
        assert len(model.binary) <= most
        assert not score(model, case, model.provenance.validated.worst).ok_far_off >= 1


@pytest.mark.parametrize("options", [{}, {"form": "linear"}, {"form": "linear", "loss": "relative"}])
def test_the_band_follows_noise_that_grows_over_the_range(options):
    rng = np.random.default_rng(1)
    x = rng.uniform(1, 10, 300)
    model = fit(Dataset.from_arrays(x, x * rng.normal(1, 0.01, 300)), **options)
    places = np.array([2, 5, 9])
    assert model.uncertainty(places)[:, 0] == pytest.approx(1.2 * 0.0196 * places, rel=0.4)


def test_a_declared_line_has_about_the_textbook_prediction_interval_and_no_flag():
    x = np.r_[np.linspace(0, 1, 15), np.linspace(9, 10, 15)]
    y = 2 * x + np.random.default_rng(2).normal(0, 0.1, 30)
    _, half_widths, status = fit(Dataset.from_arrays(x, y), form="linear").evaluate_with_uncertainty(
        [0.5, 5, 9.5]
    )
    deviation = np.sqrt(np.polyfit(x, y, 1, full=True)[1][0] / 28)
    ratios = half_widths / (stats.t.ppf(0.975, 28) * deviation * np.sqrt(1 + 1 / 30))
    assert ((ratios > 0.95) & (ratios < 1.6)).all()
    assert not status.any()


def test_the_band_of_a_captured_table_holds_a_single_readings_noise(tmp_path):
    rows = "".join(f"{counts},{counts / 10},0.5\n" for counts in range(0, 1000, 100))
    (tmp_path / "t.csv").write_text(f"# means\ncounts,mm,counts spread\n{rows}")
    model = fit(read_dataset(tmp_path / "t.csv", ["counts"], ["mm"]))
    assert 0.098 <= model.uncertainty([450])[0, 0] < 0.112


def test_past_the_ends_the_flag_comes_before_the_error():
    celsius = np.arange(-60.0, 200, 0.25)
    volts = 3.3 / (1 + np.exp(3950 / 298.15 - 3950 / (celsius + 273.15)))
    rows = (celsius % 10 == 0) & (celsius >= -20) & (celsius <= 100)
    model = fit(Dataset.from_arrays(volts[rows].round(4), celsius[rows]))
    values, status = model.evaluate(volts)
    assert np.abs(values[:, 0] - celsius)[status == 0].max() < 5 * model.provenance.validated.worst[0]
    assert not status[(celsius > -20) & (celsius < 100)].any()


def test_an_output_at_its_clamp_is_flagged_even_under_a_declared_form():
    x = np.exp(
        np.random.default_rng(0).uniform(0, 3, (30, 1)) * [1, -1] + np.linspace(0, 0.5, 30)[:, None] * [0, 1]
    )
    model = fit(Dataset.from_arrays(x, x.prod(axis=1) ** 2), form="power")
    values, status = model.evaluate([x.max(axis=0), x[0]])
    assert values[0, 0] < x.max(axis=0).prod() ** 2 / 2
    assert status.tolist() == [1, 0]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_plateau_is_named_and_flagged(sign):
    kg = np.arange(0.0, 101, 5)
    volts = np.minimum(kg / 28, 3) + np.random.default_rng(0).normal(0, 3e-4, len(kg))
    model = fit(Dataset.from_arrays(sign * volts, kg))
    assert "stays on a plateau while y1 goes from 85 to 100" in notes(model)
    assert model.evaluate(sign * np.array([0, 2.7, 2.9995, 3]))[1].tolist() == [0, 0, 1, 1]


def test_a_curve_that_only_levels_off_has_no_plateau():
    lux = np.geomspace(1, 1e4, 13)
    assert "plateau" not in notes(fit(Dataset.from_arrays(1 / (1 + 5 * lux**-0.7), lux), loss="relative"))


def test_nothing_is_claimed_between_two_levels():
    result = run_fit(at_temperatures(0, 50), tolerance=5)
    assert "only two levels, 0 and 50" in notes(result.model)
    assert result.provenance.tolerance_met is False
    with pytest.raises(ToleranceError, match=r"If it is a switch .* --per"):
        require_tolerance(result)
    assert "say nothing of the error between them" in calibration_report(result, "cell")
    assert result.model.evaluate([[0.5, celsius] for celsius in (0, 5, 25, 50)])[1].tolist() == [0, 1, 1, 0]
    assert fit(at_temperatures(0, 50), tolerance=5, form="linear").evaluate([0.5, 25])[1] == 0


def test_a_mild_condition_at_three_levels_is_ok_between_them():
    fresh = load_cell(*np.random.default_rng(0).uniform([1, 0], [99, 50], (500, 2)).T)
    values, half_widths, status = fit(at_temperatures(0, 25, 50)).evaluate_with_uncertainty(fresh.x)
    assert (status == 0).mean() > 0.95
    assert (np.abs(values - fresh.y) <= half_widths).mean() > 0.88


def test_a_monotone_five_point_table_is_ok_with_a_band_within_its_rows():
    table = Dataset.from_arrays([3.1, 3.55, 3.68, 3.8, 4.2], [0, 8, 25, 55, 100])
    model, volts = fit(table), np.linspace(3.1, 4.2, 111)
    _, half_widths, status = model.evaluate_with_uncertainty(volts)
    assert not status.any()
    assert half_widths[volts < 3.5].max() < 1.2 * 8
    assert half_widths.max() < 45
    standards = next_points(model, table, 8).points[:, 0]
    assert len({*standards, *table.y[:, 0]}) == 8 + 5


def test_the_inside_of_a_full_grid_is_ok():
    rng = np.random.default_rng(1)
    design = bridge(rng)
    unit, grid = design.new_unit(), design[0]
    model = fit(Dataset.from_arrays(unit(grid), grid[:, :2]))
    states = rng.uniform(grid.min(axis=0), grid.max(axis=0), (1000, 3))
    values, half_widths, status = model.evaluate_with_uncertainty(unit(states))
    assert (status == 0).mean() > 0.95
    assert (np.abs(values - states[:, :2]) <= half_widths).mean() > 0.93


def test_an_offset_in_the_output_leaves_the_band_alone():
    volts = np.linspace(0, 4, 9)
    model = fit(Dataset.from_arrays(volts, 1e7 + 10 * volts))
    _, half_widths, status = model.evaluate_with_uncertainty(np.linspace(0, 4, 50))
    assert half_widths.max() < 1e-4
    assert not status.any()


@pytest.mark.parametrize("rows", [3, 12])
def test_the_bytes_that_a_refusal_names_are_enough_for_a_model_that_needs_doubles(rows):
    hertz = 1e7 + 50 * np.random.default_rng(0).random(rows)
    table = Dataset.from_arrays(hertz, 2 * (hertz - 1e7))
    with pytest.raises(FitError, match="Allow that many") as refusal:
        fit(table, max_bytes=100)
    named = int(re.search(r"(\d+) bytes", str(refusal.value))[1])
    model = fit(table, max_bytes=named)
    assert model.needs_double
    assert len(model.binary) <= named


def test_a_log_that_lingers_where_it_turns_has_no_plateau_unless_it_is_clipped():
    log = sensor_log(np.random.default_rng(4), 2, curved=False, drifts=True, rows=5000)[0]

    def plateaus(x):
        errors = np.where(x[:, :1] > x[:, 0].max() - 0.01 * np.ptp(x[:, 0]), 10.0, 1.0)
        return find_plateaus(Calibration.of(replace(log, x=x), Loss()), errors)

    assert not plateaus(log.x)
    assert plateaus(np.minimum(log.x, [np.quantile(log.x[:, 0], 0.85), np.inf]))


def test_a_two_point_line_is_ok_and_claims_nothing():
    table = Dataset.from_arrays([1, 3], [0, 10])
    _, half_widths, status = fit(table).evaluate_with_uncertainty([1, 2, 3])
    assert not status.any()
    assert np.isnan(half_widths).all()
    with pytest.raises(ToleranceError, match="no tolerance can be confirmed"):
        fit(table, tolerance=1)


def test_the_variance_field_finds_a_slope_and_no_more():
    x = np.linspace(-1, 1, 2000)
    basis, squares = np.c_[np.ones(2000), x], np.random.default_rng(0).standard_normal(2000) ** 2
    assert VarianceField.of(basis, squares * np.exp(2 * x), 1)(basis) == pytest.approx(np.exp(2 * x), rel=0.2)
    assert VarianceField.of(basis, squares, 1)(basis) == pytest.approx(1, rel=0.1)


def test_the_tree_outlines_a_box_in_four_splits():
    features = np.random.default_rng(0).integers(0, 1000, (3, 3000))
    inside = ((features[:2] > 300) & (features[:2] < 600)).all(axis=0)
    stakes = tree.stakes_of(inside / 3000, ~inside / 3000, np.zeros(3000), np.ones((3000, 1)))
    root = tree.pruned_to(tree.grow(features, stakes, 1e-3), 20, 1e-3)[0]
    assert len(root.splits) == 4
    assert all((inside[leaf.probes] != leaf.is_flagged).all() for leaf in root.leaves)


def test_planned_variances_are_those_of_scikit_learn():
    places = np.random.default_rng(0).uniform(-1, 1, (30, 2))
    variances = Variances(
        Kernel(np.array([0, -99, -99, -99, -6, 0, 0, 0.0]), 2, Smoothness.MATERN_5_2), places, 8
    )
    chosen = variances.choose(8, np.ones(30, bool))
    peer = GaussianProcessRegressor(Matern(0.5**0.5, nu=2.5) + 1.0, alpha=np.exp(-6), optimizer=None)
    deviations = peer.fit(places[chosen], np.zeros(8)).predict(places, return_std=True)[1]
    assert variances.values == pytest.approx(deviations**2, rel=1e-5)


def test_between_a_few_standards_the_band_allows_for_the_bend_that_they_hide():
    def table(kg, warmth):
        return Dataset.from_arrays(np.c_[np.tanh(1.5 * kg) * (1 + 0.2 * warmth), warmth], kg)

    model = fit(table(*np.mgrid[0:1:4j, 0:1:12j].reshape(2, -1)))
    fresh = table(*np.random.default_rng(0).random((2, 1000)))
    values, half_widths, status = model.evaluate_with_uncertainty(fresh.x)
    errors = np.abs(values - fresh.y)[:, 0]
    assert np.mean(errors <= half_widths[:, 0]) > 0.88
    assert np.mean((status == 0) & (errors > 5 * model.provenance.validated.worst[0])) < 0.01
