"""Rows that the others contradict are left out and named. Real features never are."""

import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

from truecurve import Dataset, fit
from truecurve.cli import main
from truecurve.fitting.diagnostics.misfit import conflict_notes, misfit_warnings
from truecurve.fitting.diagnostics.suspects import Suspects
from truecurve.fitting.diagnostics.typos import with_unproven
from truecurve.fitting.validation.rows import Loss


def thermistor(rows=21):
    celsius = np.linspace(-20, 80, rows)
    volts = 3.3 / (1 + np.exp(3900 / 298.15 - 3900 / (celsius + 273.15)))
    return np.c_[volts + np.random.default_rng(0).normal(0, 3e-4, rows), celsius]


def found(table, dynamic=False):
    suspects = Suspects(Dataset.from_arrays(table[:, :-1], table[:, -1]), dynamic, 0).listed(True)
    return [(suspect.lines, suspect.column, suspect.likely, suspect.cause) for suspect in suspects]


@pytest.mark.parametrize(
    ("rows", "row", "column", "factor", "cause"),
    [
        (13, 5, 1, 10, "a slipped decimal point"),
        (13, 12, 1, 10, "a slipped decimal point"),
        (40, 20, 0, 0.1, "a slipped decimal point"),
        (21, 8, 0, 1000, "a slipped decimal point"),
        (21, 0, 1, -1, "a lost minus sign"),
        (21, 10, 1, 33 / 30, "one wrong digit"),
        (3000, 1777, 1, 10, "a slipped decimal point"),
    ],
)
def test_a_slip_is_named_with_the_value_that_was_meant(rows, row, column, factor, cause):
    table = thermistor(rows)
    meant = table[row, column]
    table[row, column] *= factor
    assert found(table) == [((row + 1,), ("x1", "y1")[column], pytest.approx(meant), cause)]


def test_a_slip_is_found_in_the_smallest_decade():
    x = np.geomspace(1, 1e4, 20)
    table = np.c_[x, 1e5 * x**-1.3 * np.random.default_rng(0).normal(1, 0.003, 20)]
    table[15, 1] *= 10
    assert [suspect[0] for suspect in found(table)] == [(16,)]


def test_a_swap_is_found_among_several_inputs():
    load, celsius = np.mgrid[0:100:9j, 0:48:5j].T.reshape(-1, 2).T
    signal = np.tanh(load / 150) * (1 + celsius / 900) + np.random.default_rng(0).normal(0, 1e-4, 45)
    table = np.c_[signal, celsius, load]
    assert not found(table)
    table[[20, 21], 2] = table[[21, 20], 2]
    assert [suspect[:3] for suspect in found(table)] == [((21,), "y1", 25), ((22,), "y1", 37.5)]


def test_repeated_readings_of_a_mistyped_standard_go_together():
    table = np.repeat(thermistor(), 3, axis=0)
    table[:, 0] += np.random.default_rng(1).normal(0, 3e-4, 63)
    table[30:33, 1] *= 10
    assert found(table) == [((31, 32, 33), "y1", 30, "a slipped decimal point")]


@pytest.mark.parametrize("noise", [0, 1e-3])
@pytest.mark.parametrize(
    "shape",
    [
        lambda s: s + 5 * np.maximum(s - 0.5, 0),
        lambda s: s + (s > 0.42),
        lambda s: np.maximum(s - 0.15, 0),
        lambda s: np.minimum(s, 0.9),
        lambda s: 1 - np.abs(s - 0.93),
        lambda s: 1 / (s + 0.01),
    ],
    ids=["knee", "step", "dead zone", "plateau", "fold-back", "steep end"],
)
def test_a_real_feature_is_no_typo(shape, noise):
    states = np.linspace(0, 1, 21)
    table = np.c_[states, shape(states) + np.random.default_rng(0).normal(0, noise, 21)]
    assert not found(table)
    assert not found(table[:, ::-1])


def test_heavy_tailed_noise_loses_no_rows():
    rng = np.random.default_rng(0)
    x = rng.random((400, 2))
    assert not found(np.c_[x, x.sum(axis=1) + 0.01 * rng.standard_t(4, 400)])


@pytest.mark.parametrize(("column", "marker"), [(0, 9999), (1, -200), (1, -127)])
def test_a_repeated_marker_is_left_out(column, marker):
    table = thermistor()
    table[2::5, column] = marker
    expected = [((3, 8, 13, 18), ("x1", "y1")[column], None, "a marker for no value")]
    assert found(table) == found(table, dynamic=True) == expected


def test_a_standard_at_minus_200_is_no_marker():
    celsius = np.repeat(np.r_[-200, 0:101:10], 3)
    assert not found(np.c_[100 + 0.39 * celsius + np.random.default_rng(0).normal(0, 0.01, 36), celsius])


def test_the_command_leaves_a_typo_out_and_says_so_first(tmp_path):
    table = thermistor(13).round(4)
    table[6, 1] *= 10
    np.savetxt(tmp_path / "t.csv", table, "%.4f", ",", header="volts,celsius", comments="")
    command = ["fit", str(tmp_path / "t.csv"), "--inputs", "volts", "--outputs", "celsius", "--form", "poly5"]
    command += ["-o", str(tmp_path / "m.tcm")]
    lines = CliRunner().invoke(main, command).stdout.splitlines()
    assert "Left out line 8 as suspect: celsius is 300, and is likely 30" in lines[0]
    assert "with it" in lines[1]
    without, kept = (
        json.loads(CliRunner().invoke(main, [*command, "--json", *extra]).stdout)
        for extra in ([], ["--keep-all"])
    )
    assert (without["rows"], without["suspects"][0]["left_out"]) == (12, True)
    assert (kept["rows"], kept["suspects"][0]["left_out"]) == (13, False)
    assert without["with_suspects"] == kept["validated"]
    assert kept["without_suspects"] == without["validated"]
    assert without["validated"]["rmse"][0] < 0.01 * kept["validated"]["rmse"][0]


def test_the_form_exact_keeps_every_row():
    table = thermistor(13)
    table[6, 1] *= 10
    model = fit(Dataset.from_arrays(*table.T), form="exact")
    assert model.predict(table[:, 0])[:, 0] == pytest.approx(table[:, 1], abs=0.01)
    assert model.provenance.warnings[0].startswith("Kept line 7 as suspect")


def test_a_fold_keeps_a_row_that_its_own_rows_dont_contradict():
    x = np.linspace(0, 1, 100)[:, None]
    rows = Loss().rows(x, x + np.random.default_rng(0).normal(0, 0.01, x.shape))
    grown = with_unproven(rows, Dataset.from_arrays([0.3, 0.7], [0.9, 0.725]))
    assert grown.y[100:].tolist() == [[0.725]]


def test_equal_inputs_that_disagree_are_named():
    x = np.r_[np.linspace(0, 1, 21), 0.5, 0.25]
    y = x**2 + np.random.default_rng(0).normal(0, 0.001, 23)
    y[21] += 0.3
    (note,) = conflict_notes(Dataset.from_arrays(x, y), x[:, None] ** 2)
    assert note.startswith("Lines 11 and 22 have the same inputs but disagree")


STATES, SHUFFLED = np.linspace(0, 1, 48), np.random.default_rng(0).permutation(48)


@pytest.mark.parametrize(
    ("x", "y", "advice"),
    [
        (STATES[:16], 22.5 * np.argsort(SHUFFLED[:16]), "--classify.*angle that wraps at 360"),
        (STATES, (355 * STATES + 100) % 360, "angle that wraps at 360"),
        ((STATES - 0.45) ** 2, STATES, "folds back"),
        (np.sin(6 * STATES), np.cos(6 * STATES) + np.sin(15 * STATES), "more than one branch"),
        (STATES, np.sqrt(SHUFFLED), "looks like noise"),
    ],
)
def test_when_no_curve_fits_the_advice_suits_the_cause(x, y, advice):
    (warning,) = misfit_warnings(Dataset.from_arrays(x, y), np.full((len(y), 1), y.mean()))
    assert re.search(advice, warning)
    assert not list(misfit_warnings(Dataset.from_arrays(x, y), y[:, None] + 0.01 * y.std()))


def test_a_class_for_each_row_is_not_mistyped():
    notes = fit(Dataset.from_labels(np.arange(8.0), "ABCDEFGH")).provenance.notes
    assert not any("mistyped" in note for note in notes)


def test_a_clean_row_alone_in_a_steep_corner_is_kept():
    x = np.random.default_rng(123).uniform(1, 5, (50, 2))
    y = (1 + x[:, 0] ** -2 + x[:, 1] ** -1.5) ** 2
    assert found(np.c_[x, y]), "the quick witness misjudges it"
    provenance = fit(Dataset.from_arrays(x, y)).provenance
    assert (provenance.suspects, provenance.rows) == ((), 50)
