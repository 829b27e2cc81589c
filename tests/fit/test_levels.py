"""Tables whose columns take only a few levels, against the truth between those levels."""

import numpy as np
import pytest

from benchmarks.grids import draw_grid
from benchmarks.sensors import gas_array
from truecurve import Dataset, fit, fit_family
from truecurve.fitting import ToleranceError, run_fit
from truecurve.fitting.validation.levels import few_levels
from truecurve.fitting.validation.rows import Loss
from truecurve.views.report import calibration_report


def grid(*levels):
    """States x points, from 0 to 1."""
    return np.indices(levels).reshape(len(levels), -1) / (np.array(levels)[:, None] - 1)


def table(sensor, states):
    return Dataset.from_arrays(*map(np.column_stack, sensor.respond(states)))


def sweeps(states, gain=1.0):
    """The second input bends the output more than its few levels can show."""
    return Dataset.from_arrays(states.T * [gain, 1], np.tanh(states[0]) + 0.3 * np.sin(4 * states[1]))


def test_between_the_sweeps_of_a_precise_table_ok_is_still_a_promise():
    model, fresh = fit(sweeps(grid(12, 4))), sweeps(np.random.default_rng(0).random((2, 1000)))
    values, half_widths, status = model.evaluate_with_uncertainty(fresh.x)
    errors, provenance = np.abs(values - fresh.y), model.provenance
    assert np.median(errors) > 20 * provenance.at_levels.worst[0], "no row shows the bend"
    assert errors.max() < 2 * provenance.validated.worst[0]
    assert np.median(half_widths) > np.median(errors)
    assert (status == 0).mean() > 0.95


def test_the_validated_error_of_most_coarse_grids_describes_their_insides():
    cases = [draw_grid(np.random.default_rng(seed)) for seed in range(12)]
    facts = [fit(case.table, test=case.fresh).provenance for case in cases]
    ratios = np.array([np.divide(own.tested.rmse, own.validated.rmse).max() for own in facts])
    assert 1 / 2 < np.median(ratios) < 2
    assert np.count_nonzero(ratios > 5) <= 2


def test_a_tolerance_that_holds_only_at_the_levels_is_not_met():
    with pytest.raises(ToleranceError, match="too few levels to confirm the tolerance") as caught:
        fit(sweeps(grid(12, 4)), tolerance=0.005)
    assert caught.value.nearest.provenance.at_levels.worst[0] < 0.005
    assert fit(sweeps(grid(12, 12)), tolerance=0.005).provenance.between_levels is None


def test_the_report_names_the_column_and_gives_both_figures():
    page = calibration_report(run_fit(sweeps(grid(12, 4))), "cell")
    assert all(text in page for text in ("x2 has only 4 levels", "at the levels", "between them, estimated"))


def test_a_family_claims_no_more_between_the_levels_than_its_curve_does():
    units = {f"u{n}": sweeps(grid(12, 4), 1 + 0.01 * n) for n in range(6)}
    with pytest.raises(ToleranceError, match="too few levels") as caught:
        fit_family(units, tolerance=0.005)
    provenance = caught.value.nearest.provenance
    assert provenance.validated.worst[0] > 0.01 > provenance.at_levels.worst[0]


def test_no_spline_is_drawn_through_an_inputs_three_levels():
    sensor = gas_array(rng := np.random.default_rng(0))
    fresh = table(sensor, rng.random((4, 500)))
    provenance = fit(table(sensor, grid(4, 3, 3, 3)), test=fresh).provenance
    assert "spline" not in provenance.method
    assert (provenance.tested.rmse < 0.06 * np.ptp(fresh.y, axis=0)).all()


def test_a_chamber_that_wanders_about_its_set_points_still_has_levels():
    states = grid(12, 4)
    states[1] += np.random.default_rng(0).uniform(-0.03, 0.03, states.shape[1])
    provenance = fit(sweeps(states), test=sweeps(np.random.default_rng(1).random((2, 500)))).provenance
    assert any("x2 has only 4 levels" in note for note in provenance.notes)
    assert provenance.tested.rmse[0] < 3 * provenance.validated.rmse[0]


def test_a_long_sweep_at_room_temperature_is_held_out_from_a_few_cold_and_hot_points():
    room = np.array([np.linspace(0, 1, 30), np.full(30, 0.5)])
    provenance = fit(sweeps(np.hstack([room, grid(5, 2)]))).provenance
    assert any("x2 has only 3 levels" in note for note in provenance.notes)


@pytest.mark.parametrize("seed", range(20))
def test_a_scatter_has_no_levels(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((rng.integers(20, 200), 3))
    assert few_levels(Loss().rows(x, x.sum(axis=1, keepdims=True))) == []
