"""`fit --family`, `plan` and `adapt`, as a production line uses them."""

import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.family_sensors import DESIGNS
from truecurve import adapt, load_unit, plan_unit
from truecurve.board.deploy import flash
from truecurve.errors import RefusedError
from truecurve.sensor import parse_sensor
from truecurve.simulation.board import VirtualBoard
from truecurve.simulation.families import SENSOR_FILE, PressureSensor
from truecurve.trim import open_unit
from truecurve.views.report import calibration_report
from truecurve.views.report.residuals import Residuals


@pytest.fixture(scope="module")
def states(line_model):
    plan = plan_unit(line_model, 7)
    return np.column_stack([plan.y, plan.x[:, 1]])


def test_fit_says_how_many_points_a_unit_needs(run, write_units):
    design = DESIGNS["tank"](np.random.default_rng(0))
    write_units("tanks.csv", {f"T{n}": design.table(design.new_unit()) for n in range(5)})
    line = "fit tanks.csv --inputs x1 --outputs y1,y2 --family serial --tolerance 0.002,1 -o tank.tcm --json"
    family = json.loads(run(line).stdout)["family"]
    within = [row["points"] for row in family["expected"] if np.less_equal(row["worst"], [0.002, 1]).all()]
    assert 2 <= within[0] <= family["points_needed"] <= 5
    assert "statistics" not in family
    shown = run("inspect tank.tcm").stdout
    assert f"Each unit needs {family['points_needed']} points" in shown
    assert "compare: zero and span" in shown
    enough = run("plan tank.tcm")
    assert len(enough.stdout.splitlines()) == 1 + family["points_needed"]
    assert "will refuse" not in enough.stderr
    assert "`adapt` will refuse these" in run("plan tank.tcm --points 1").stderr


def test_the_report_has_a_section_on_the_family(line_fit):
    page = calibration_report(line_fit, "design")
    assert "A new unit of the family" in page
    assert "<td>C7</td>" in page


def test_adapted_units_errors_are_not_drawn_in_an_unadapted_units_band(line_fit):
    assert line_fit.model.has_band
    assert [output.half_widths for output in Residuals.of(line_fit)] == [None]


def test_a_plan_is_held_to_what_the_line_can_do(run):
    Path("standards.csv").write_text("pressure\n0\n250\n650\n950\n")
    result = run("plan design.tcm --points 3 --standards standards.csv --at temperature=25")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert len({row["pressure [kPa]"] for row in rows} & {"0", "250", "650", "950"}) == 3
    assert {row["temperature [°C]"] for row in rows} == {"25"}
    assert (
        "only 2 different points"
        in run("plan design.tcm --points 3 --at temperature=25 --at pressure=0,9", 1).output
    )
    assert "outside what was characterised" in run("plan design.tcm --at temperature=200", 1).output
    assert "but not bridge" in run("plan design.tcm --at bridge=1", 1).output


def test_one_temperature_leaves_a_wider_band_that_still_covers(line_model):
    plan, covered = plan_unit(line_model, 5, at={"temperature": 25}), []
    assert plan.band[0] > 5 * plan_unit(line_model, 5).band[0]
    for sensor in map(PressureSensor, range(100, 120)):
        record = adapt(line_model, sensor.measure(np.column_stack([plan.y, plan.x[:, 1]]))).record
        whole = sensor.table()
        values, bands, _ = line_model.with_unit(record).evaluate_with_uncertainty(whole.x)
        covered.append(np.abs(values - whole.y) <= bands)
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("wrong", range(7))
def test_a_wrong_standard_is_refused_by_name(line_model, states, wrong):
    applied = states.copy()
    applied[wrong, 0] += 150 if applied[wrong, 0] < 500 else -150
    with pytest.raises(RefusedError, match=f"(?i)point {wrong + 1} ") as refusal:
        adapt(line_model, replace(PressureSensor(60).measure(applied), y=states[:, :1]))
    assert wrong in refusal.value.rows


def test_repeated_readings_are_one_point_and_must_agree(line_model, states):
    repeated = PressureSensor(60).measure(np.repeat(states, 4, axis=0))
    assert adapt(line_model, repeated).points == 7
    repeated.x[1, 0] += 0.1
    with pytest.raises(RefusedError, match=r"Points 1, 2, 3, 4 .* disagree"):
        adapt(line_model, repeated)


def test_a_table_gives_a_record_that_predict_uses(run, write_units, states):
    sensor = PressureSensor(60)
    write_units("points.csv", {"": sensor.measure(states)})
    write_units("whole.csv", {"": sensor.table()})
    shown = run("adapt design.tcm points.csv -o A17.tcu").stdout
    assert "Unit A17 is adapted from 7 points" in shown
    assert "Wrote A17.tcu." in shown
    rows = list(csv.reader(io.StringIO(run("predict design.tcm whole.csv --unit A17.tcu").stdout)))[1:]
    assert [float(row[0]) for row in rows] == pytest.approx(sensor.table().y[:, 0], abs=1)
    write_units("few.csv", {"": sensor.measure(states[:2])})
    refusal = run("adapt design.tcm few.csv -o A17.tcu --tolerance 1", 1).output
    assert "this unit has 2. No record was made. Still there from an earlier run" in refusal
    assert "not a unit record" in run("adapt design.tcm points.csv -o whole.csv", 1).output


def test_a_batch_has_a_pass_and_fail_list(run, write_units, states):
    units = {f"A{n}": PressureSensor(70 + n).measure(states) for n in range(4)}
    units["A1"].x[:, 0] = 0.01
    units["A2"].y[0] = 5000
    write_units("batch.csv", units)
    listed = json.loads(run("adapt design.tcm batch.csv --per serial -o records --json", 1).stdout)["units"]
    assert [unit["passed"] for unit in listed] == [True, False, False, True]
    assert "bridge doesn't respond" in listed[1]["error"]
    assert listed[2]["error"].startswith("Line 16 (pressure 5000")
    assert [load_unit(path).serial for path in sorted(Path("records").iterdir())] == ["A0", "A3"]


def test_a_live_board_is_walked_through_the_plan(run, line_model):
    sensor = PressureSensor(80)
    plan = plan_unit(line_model, 1)
    sensor.apply([plan.y[0, 0] + 20, plan.x[0, 1]])
    with VirtualBoard(sensor, speed=10) as board:
        flash(line_model, parse_sensor(SENSOR_FILE), board.port)
        line = f"adapt design.tcm --points 1 --port {board.port} -o B1.tcu"
        assert "Nothing was changed" in run(line, 1, typed="quit\n").output
        assert not Path("B1.tcu").exists()
        run(line, typed=f"{plan.y[0, 0] + 20}\n")
        with open_unit(board.port) as unit:
            record = unit.record()
    assert record.content == load_unit("B1.tcu").content
    point = sensor.measure(np.array([[plan.y[0, 0] + 20, plan.x[0, 1]]]))
    assert line_model.with_unit(record).predict(point.x) == pytest.approx(point.y, abs=1)


def test_the_demo_runs_a_whole_line(run):
    shown = run("demo line --count 2").stdout
    assert "6 passed, 2 failed." in shown
    assert "Unit B01 is adapted" in shown
    assert [line.split()[-1] for line in shown.splitlines()[-2:]] == ["ok", "ok"]
