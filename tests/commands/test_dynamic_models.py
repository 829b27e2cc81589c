"""Models of past inputs and outputs, on simulated systems."""

import csv
import io
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.signal import lfilter

from benchmarks.systems import gas_sensor
from c_compiler import STRICT, cc
from truecurve import Dataset, fit, load
from truecurve.errors import FitError
from truecurve.fitting.dynamic import narx, structures
from truecurve.fitting.dynamic.series import Memory, Record, Series
from truecurve_device import Model as DeviceModel
from truecurve_formats.status import MISSING, WARMING


def two_coupled_lags(rows, seed=0):
    rng = np.random.default_rng(seed)
    u, y = rng.uniform(-1, 1, (rows, 2)), np.zeros((rows, 2))
    for t in range(2, rows):
        y[t] = [[0.6, 0.2], [-0.3, 0.5]] @ y[t - 1] - 0.1 * y[t - 2] + u[t] + 0.5 * u[t - 1, ::-1]
    return Dataset.from_arrays(u, y + np.array([100, 0]))


def test_the_banded_free_run_and_its_gradient_match_a_plain_loop():
    data = replace(two_coupled_lags(90), groups=np.arange(90) // 50)
    linear, rng = structures.Structure(Memory(2, 1)).fit(Record.of(data), 0), np.random.default_rng(0)
    series, metric = linear.series, structures.natural_metric(linear.curve.axes, linear.series.x)
    curve = structures.with_idle_centres(linear.curve, series, 3, metric, rng)
    curve = replace(curve, weights=rng.normal(0, 0.3, curve.weights.shape))

    x, looped = series.x.copy(), []
    for t, age in enumerate(np.r_[:48, :38]):
        for lag in range(min(age, 2)):
            x[t, 4 + 2 * lag : 6 + 2 * lag] = looped[t - 1 - lag]
        looped.append(curve(x[[t]])[0])
    np.testing.assert_allclose(narx._FreeRun(curve, series, series.y).values, looped, atol=1e-6)

    unknowns = narx._unknowns(curve)

    def trial(values):
        prior = unknowns, np.ones(len(unknowns))
        return narx._Point(narx._with_unknowns(curve, values), series, True, prior, np.array(looped))

    numeric = approx_fprime(unknowns, lambda values: trial(values).cost, 1e-7)
    np.testing.assert_allclose(2 * trial(unknowns).quadratic()[1], numeric, rtol=2e-3, atol=0.02)


def test_no_lag_reaches_across_a_gap():
    lines = np.r_[1:6, 7:13]
    data = replace(Dataset.from_arrays(lines, lines), lines=lines, skipped_lines=(6,), groups=lines // 10)
    assert Series.of(Record.of(data), Memory(2, 1)).x.tolist() == [
        [t, t - 1, t - 1, t - 2] for t in (3, 4, 5, 9, 12)
    ]


def test_a_linear_system_is_recovered_with_no_centres():
    model, test = fit(two_coupled_lags(200), lags=(2, 1)), two_coupled_lags(100, seed=1)
    values, status = model.evaluate(test.x, test.y, free_run=True)
    assert model.centres == 0
    np.testing.assert_allclose(values[2:], test.y[2:], atol=1e-4)
    assert (status & WARMING).nonzero()[0].tolist() == [0, 1]
    # From a guessed history, no reading is called good until it is.
    values, status = model.evaluate(test.x)
    assert 2 < model.history.settling < 30
    assert np.abs(values - test.y)[status & WARMING == 0].max() < 0.02 * np.ptp(test.y[:, 0])


def test_a_one_step_start_escapes_a_minimum_of_the_free_run():
    drive = np.repeat(np.random.default_rng(0).permutation(np.linspace(0, 1, 20)), 25)
    felt = lfilter([0.1], [1, -0.9], drive)
    record, errors = Record.of(Dataset.from_arrays(drive, felt / (1 + 3 * felt))), []
    for aim in (structures.Aim.IN_TURN, structures.Aim.FREE_RUN):
        model = structures.Structure(Memory(2, 2), aim, (8,)).fit(record, 0).model
        errors.append(np.nanstd(record.predicted_by(model, free_run=True) - record.y))
    assert errors[0] < 0.7 * errors[1]


def test_a_nonlinear_system_beats_the_linear_model_in_free_run():
    rng = np.random.default_rng(5)
    provenance = fit(gas_sensor(rng, 500), lags=(2, 2), test=gas_sensor(rng, 300), max_centres=8).provenance
    linear = provenance.baselines["linear ARX, free run"].rmse[0]
    assert max(provenance.free_run.rmse[0], provenance.tested_free_run.rmse[0]) < 0.6 * linear


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lags": (20, 20)}, "limit is 64"),
        ({"lags": (6, 6)}, "fewer lags"),
        ({"lags": (1, 1), "tolerance": 1}, "apply"),
    ],
)
def test_impossible_requests(options, message):
    with pytest.raises(FitError, match=message):
        fit(two_coupled_lags(60), **options)


@pytest.mark.skipif(not Path("/dev/stdin").exists(), reason="needs a path for a pipe")
@pytest.mark.parametrize("header", ["x1,x2,y1,y2", "x1,x2,y1,other"])
def test_a_piped_table_gives_the_files_predictions(run, write, header):
    data = two_coupled_lags(60)
    fit(data, lags=(2, 1), max_centres=0).save("t.tcm")
    write("t.csv", header, *data.x.T, *data.y.T)
    command = [sys.executable, "-m", "truecurve", "predict", "t.tcm", "/dev/stdin"]
    piped = subprocess.run(command, input=Path("t.csv").read_text(), capture_output=True, text=True)
    assert piped.stdout == run("predict t.tcm t.csv").stdout
    assert ("free run" in piped.stderr) == ("other" in header)


def test_commands_board_and_header_keep_the_same_history(run, write, board_port):
    data = two_coupled_lags(120)
    x, y = data.x.astype(np.float32).astype(float), data.y.astype(np.float32).astype(float)
    x[60, 0] = np.nan
    write("t.csv", "a,b,p,q", np.where(np.isnan(x[:, 0]), "", x[:, 0].astype(str)), x[:, 1], *y.T)
    shown = run("fit t.csv --inputs a,b --outputs p,q --lags 2,1 -o t.tcm").stdout
    assert "validated, one step" in shown
    assert "validated, free run" in shown
    for option in ("", "--free-run"):
        here = run(f"predict t.tcm t.csv {option}").stdout
        flags = [row["status"] for row in csv.DictReader(io.StringIO(here))]
        assert [index for index, text in enumerate(flags) if "warming" in text] == [0, 1, 61, 62]
        assert run(f"predict t.tcm t.csv {option} --port", board_port).stdout == here

    run("export t.tcm --format c -o t.h")
    Path("t.c").write_text("""#include <stdio.h>
#include "t.h"
int main(void) {
    float row[4], out[2];
    t_restart(1);
    while (fread(row, 4, 4, stdin) == 4) {
        int status = t_predict(row, out);
        printf("%.9g %.9g %d\\n", (double)out[0], (double)out[1], status);
        if (status == T_MISSING) t_restart(1); else t_observe(row + 2);
    }
    return t_failed_checks();
}
""")
    cc(*STRICT, "-fsanitize-trap=undefined", "t.c", "-o", "t.exe")
    rows = np.hstack([x, y]).astype(np.float32).tobytes()
    printed = subprocess.run([Path("t.exe").absolute()], input=rows, capture_output=True, check=True).stdout
    values, status = load("t.tcm").evaluate(x, y)
    device = DeviceModel("t.tcm")
    device.restart(measured=True)
    for t in range(10):
        assert device.predict(*x[t]) == (values[t].tolist(), status[t])
        device.observe(*y[t])
    assert status[60] == MISSING
    np.testing.assert_allclose(np.loadtxt(io.BytesIO(printed)), np.column_stack([values, status]), rtol=2e-7)
