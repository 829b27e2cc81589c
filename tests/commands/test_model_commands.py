"""fit, inspect, predict and export, as users type them."""

import csv
import hashlib
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from c_compiler import STRICT, cc
from truecurve import load
from truecurve.cli import COMMANDS
from truecurve.export.c_header import c_header
from truecurve.simulation.bridge import bridge_table

FIT = "fit bridge.csv --inputs u,v --outputs x,y -o bridge.tcm --max-centres 4"
NASTY = ['*/ #error "x" /*', "=1+1\\", "<script>??/\n'\x1b[2J[/bold]"]


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


@pytest.fixture
def bridge(write):
    data = bridge_table(2, 7)
    write("bridge.csv", "u (V),v (V),x [mm],y [mm]", *data.x.T, *data.y.T)
    return data


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(run, command):
    assert f"truecurve {command}" in run(f"{command} --help").stdout.partition("Example")[2]


def test_fit_inspect_predict_export(run, bridge):
    fitted = run(FIT)
    for text in (
        "x [mm]",
        "y [mm]",
        "validated",
        "straight line",
        "best polynomial",
        "Worst residuals: line",
    ):
        assert text in fitted.stdout
    assert "Validating" in fitted.stderr

    facts = json.loads(run("inspect bridge.tcm --json").stdout)
    run("export bridge.tcm --format bin -o bridge.bin")
    assert facts["bytes"] == Path("bridge.bin").stat().st_size
    assert f"{facts['centres']} centres, {facts['bytes']} bytes" in fitted.stdout
    assert facts["table_sha256"] == hashlib.sha256(Path("bridge.csv").read_bytes()).hexdigest()
    assert facts["options"]["max_centres"] == 4
    assert facts["table_sha256"] in run("inspect bridge.tcm").stdout
    assert facts["id"] in run("inspect bridge.bin").stdout

    predicted = rows(run("predict bridge.bin bridge.csv"))
    assert {row["status"] for row in predicted} == {"ok"}
    values = [[float(row["x"]), float(row["y"])] for row in predicted]
    np.testing.assert_allclose(values, load("bridge.tcm").predict(bridge.x), rtol=1e-10)
    run("export bridge.tcm --format c -o bridge.h")
    assert "int bridge_predict(const float *inputs, float *outputs)" in Path("bridge.h").read_text()


def test_the_summary_names_a_polynomial_and_writes_thousands_in_full(run, write):
    volts = np.arange(12.0)
    write("line.csv", "volts,pascals", volts, 1e5 * volts + 3000 * (-1) ** volts)
    shown = run("fit line.csv --inputs volts --outputs pascals --form linear -o line.tcm").stdout
    assert "a polynomial" in shown.splitlines()[-2]
    assert "e+0" not in shown
    assert "measure more points" not in shown


def test_a_table_too_small_for_a_band_is_not_told_to_be_fitted_again(run, write):
    write("few.csv", "volts,litres", [0.4, 1.0, 1.7], [0, 10, 25])
    fit = "fit few.csv --inputs volts --outputs litres -o few.tcm"
    refused = run(f"{fit} --tolerance 1", status=1)
    assert "Nothing was written" in refused.stderr
    assert "Wrote" not in refused.stdout
    assert "To get a validated error and a band, measure more points" in run(fit).stdout
    assert len(rows(run("plan few.tcm few.csv --points 3"))) == 3
    assert "measure more points" in run("predict few.tcm few.csv --uncertainty", status=1).stderr


def test_five_points_are_told_how_to_narrow_the_band_and_what_was_written(run, write):
    write("tank.csv", "counts,litres", [112, 298, 455, 671, 803], [0, 10, 20, 40, 60])
    shown = run("fit tank.csv --inputs counts --outputs litres -o tank.tcm --report tank.html").stdout
    assert "To narrow the band, measure more points" in shown
    assert shown.endswith("Wrote tank.tcm and tank.html.\n")
    assert "Wrote tank.h." in run("export tank.tcm --format c -o tank.h").stderr


def test_predict_keeps_and_flags_every_row_here_and_on_a_board(run, bridge, write, board_port):
    run(FIT)
    write("readings.csv", "note,V,U", "abcd", [2.5, 4, "", 2.5], [2.5, 1, 2, -200])
    here = run("predict bridge.tcm readings.csv --missing -200")
    assert [(row["status"], bool(row["x"])) for row in rows(here)] == [
        ("ok", True),
        ("outside", True),
        ("missing", False),
        ("missing", False),
    ]
    assert run("predict bridge.tcm readings.csv --missing -200 --port", board_port).stdout == here.stdout


def test_an_untidy_table_gives_the_clean_tables_model(run, bridge):
    run(FIT.replace("u,v", "u --inputs v"))
    clean = load("bridge.tcm").binary
    text = Path("bridge.csv").read_text().replace(",", ";").replace(".", ",").replace("u (V)", "U (V)")
    Path("bridge.csv").write_text(f"Bridge no. 7\n\n{text}1,5;;0,2;0,3\n\nchecked;\n", encoding="utf-16")
    assert "Left out 1 row with missing values: line 53" in run(FIT).stdout
    assert load("bridge.tcm").binary == clean


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        (FIT.replace("u,v", "u,w"), 1, "'w'"),
        (FIT.replace("bridge.csv", "absent.csv"), 1, "absent.csv"),
        (FIT.replace("bridge.csv", "typo.csv"), 1, "oops"),
        (FIT.replace("bridge.tcm", "bridge.csv"), 1, "also an input"),
        (FIT.replace("bridge.tcm", "typo.csv"), 1, "Choose another name"),
        (FIT.replace("bridge.tcm", "no/bridge.tcm"), 1, "folder"),
        (FIT.replace("--inputs u,v", ""), 2, "--inputs"),
        (FIT + " --tolerance 1e-9", 1, "validated worst error of"),
        (FIT + " --tolerance 2%", 2, "--loss relative"),
        (FIT + " --max-bytes 20", 1, "bytes"),
        (FIT + " --beta 0.3", 1, "doesn't apply"),
        (FIT + " --lags 2", 2, "as in 2,3"),
        (FIT + " --test millivolts.csv", 1, "is in mV"),
        ("predict bridge.tcm millivolts.csv", 1, "is in mV"),
        ("predict bridge.tcm bridge.csv --free-run", 2, "--lags"),
        ("inspect bridge.csv", 1, "not a truecurve model"),
        ("export cut.tcm --format c -o bridge.h", 1, "damaged"),
        ("export bridge.tcm --format c --name 1x -o bridge.h", 1, "C name"),
        ("export bridge.tcm --format bin -o bridge.tcm", 1, "also an input"),
        ("export bridge.tcm --format c -o cut.tcm", 1, "not a C header"),
        (FIT + " --report cut.tcm", 1, "not a report"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(run, bridge, bridge_model, line, status, message):
    text = Path("bridge.csv").read_text()
    Path("typo.csv").write_text(text.replace("0.5,0.5", "0.5,oops"))
    Path("millivolts.csv").write_text(text.replace("(V)", "(mV)"))
    Path("bridge.h").write_text(c_header(bridge_model))
    Path("cut.tcm").write_bytes(bridge_model.content[:-1])
    bridge_model.save("bridge.tcm")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line, status=status)
    assert result.stderr.count("Error:") == 1
    assert message in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "line",
    [
        "export bridge.tcm --format c -o",
        "export bridge.tcm --format bin -o",
        f"{FIT} --report",
    ],
)
def test_a_result_replaces_a_result_and_never_a_log(run, bridge, bridge_model, line):
    bridge_model.save("bridge.tcm")
    for name in ("overnight", "run.log", "run.jsonl"):
        Path(name).write_text("host_time,u\n")
        assert "Choose another name" in run(line, name, status=1).stderr
        assert Path(name).read_text() == "host_time,u\n"
    run(line, "result")
    run(line, "result")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_a_clear_error(run, bridge_model):
    bridge_model.save("bridge.tcm")
    assert "No space left" in run("export bridge.tcm --format c -o /dev/full", status=1).stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("line", ["--help", "inspect bridge.tcm", "predict bridge.tcm bridge.csv"])
def test_a_full_disk_under_standard_output_is_a_clear_error(run, bridge, bridge_model, monkeypatch, line):
    bridge_model.save("bridge.tcm")
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "truecurve", *line.split()]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: Can't write the output: No space left on device.\n")


@pytest.mark.parametrize("classify", [False, True])
def test_names_stay_text(run, write, classify):
    x = np.linspace(0, 1, 30)
    write("t.csv", NASTY, x, x**2, [NASTY[int(3 * v) % 3] for v in x] if classify else np.sin(x))
    quoted = ['"' + name.replace('"', '""') + '"' for name in NASTY]
    shown = run(
        "fit t.csv -o t.tcm" + " --classify" * classify,
        "--inputs",
        ",".join(quoted[:2]),
        "--outputs",
        quoted[2],
    ).output
    predicted = run("predict t.tcm t.csv").stdout
    assert "\x1b" not in shown + predicted + run("inspect t.tcm").output
    assert not [cell for row in csv.reader(io.StringIO(predicted)) for cell in row if cell.startswith("=")]
    run("export t.tcm --format c -o t.h")
    Path("t.c").write_text('#include "t.h"\nint run(float *x) { return t_predict(x, x); }\n')
    cc("-std=c99", *STRICT, "-c", "t.c", "-o", "t.o")


def test_a_batch_gets_a_model_for_each_unit_in_tolerance(run, write):
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 15)
    units = {"A1": (1, 1e-4), "../b": (2, 1e-4), "a1": (3, 1e-4), "noisy": (4, 0.1)}
    y = np.concatenate([gain * x**2 + rng.normal(0, noise, 15) for gain, noise in units.values()])
    write("batch.csv", "serial,v,load", [*np.repeat(list(units), 15), "lone"], [*np.tile(x, 4), 1], [*y, 1])
    line = "fit batch.csv --inputs v --outputs load --per serial --tolerance 0.01 -o"
    shown = run(line, "models", status=1)
    assert [("OUT OF TOLERANCE" in row) for row in shown.stdout.splitlines() if "noisy " in row] == [True]
    assert "2 of 5 units failed" in shown.stderr
    gains = {path.name: round(load(path).predict([1])[0, 0]) for path in Path("models").iterdir()}
    assert gains == {"A1.tcm": 1, "b.tcm": 2, "a1~2.tcm": 3}
    assert "from an earlier fit" in run(line.replace("0.01", "1e-9"), "models", status=1).stderr
    listed = json.loads(run(line, "cell.tcm", "--json", status=1).stdout)["units"]
    assert [unit["file"] for unit in listed] == ["cell-A1.tcm", "cell-b.tcm", "cell-a1~2.tcm", None, None]


@pytest.mark.parametrize(
    "options", ["--method svr --search gwo --evaluations 12", "--reduce kfcm --criterion loo"]
)
def test_a_papers_method_runs_on_a_board(run, bridge, board_port, options):
    run(f"{FIT} {options}")
    assert ("SVR" if "svr" in options else "LS-SVM") in load("bridge.tcm").provenance.method
    assert (
        run("predict bridge.tcm bridge.csv --port", board_port).stdout
        == run("predict bridge.tcm bridge.csv").stdout
    )


@pytest.mark.parametrize("options", ["", "--method lssvm --beta 0.4 --evaluations 12"])
def test_a_classifier(run, write, board_port, options):
    rng = np.random.default_rng(0)
    radius, angle = np.repeat([0.2, 1, 2], [60, 60, 12]) + rng.normal(0, 0.07, 132), rng.uniform(0, 6.28, 132)
    labels = np.repeat(["good", "worn", "Cracked"], [60, 60, 12])
    write("t.csv", "a,b,state", radius * np.cos(angle), radius * np.sin(angle), ["GOOD", *labels[1:]])
    shown = run(f"fit t.csv --inputs a,b --outputs state --classify -o t.tcm --test t.csv {options}").stdout
    assert "recall" in shown
    facts = json.loads(run("inspect t.tcm --json").stdout)
    assert facts["classes"] == ["Cracked", "good", "worn"]
    assert np.sum(facts["confusion"], axis=1).tolist() == [12, 60, 60]
    assert min(facts["recall"]) > 0.6

    write("new.csv", "a,b", [0, 1, 9, ""], [0, 0, 9, 1])
    here = run("predict t.tcm new.csv")
    assert (
        [row["state"] for row in rows(here)[:2]]
        == load("t.tcm").classify([[0, 0], [1, 0]])
        == ["good", "worn"]
    )
    assert [row["status"] for row in rows(here)] == ["ok", "ok", "outside", "missing"]
    assert float(rows(here)[0]["margin"]) > 0
    assert run("predict t.tcm new.csv --port", board_port).stdout == here.stdout
