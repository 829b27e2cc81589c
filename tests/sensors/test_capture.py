"""Settling, typed values and the captured table, with no board."""

import csv
import io
import itertools
import os

import numpy as np
import openpyxl
import pytest

from truecurve import Column, read_dataset
from truecurve.capture import CapturedTable, Point, UnsteadyError
from truecurve.capture.settling import Settler
from truecurve.capture.typed import parse_values
from truecurve.errors import FileError, SensorError, TableError
from truecurve.monitor import Reading
from truecurve.sensor import parse_sensor, template
from truecurve.sensor.captured import describe_capture
from truecurve.sensor.compiler import Behaviour
from truecurve.sensor.record import differences, record_acquisition
from truecurve_formats.status import FAULT, RAIL

TURBIDITY = parse_sensor(template("turbidity"))
POINT = Point((3.25, 21.5), (0.001, 0.03), 50, 0)
TIMES = np.arange(2000) / 10


def measure(values, status=(0,), steady=1e-6, memory=0):
    rows = (Reading(0, 0, [v], flags, 0, False) for v, flags in zip(values, itertools.cycle(status)))
    return Settler(["u"], [Behaviour(10, steady, memory)], 0.1, 5).measure(rows)


def noise(seed, size=1e-3):
    return np.random.default_rng(seed).normal(0, size, len(TIMES))


@pytest.mark.parametrize("lag", [0.2, 2, 8])
def test_a_lagging_reading_is_waited_for(lag):
    errors = [measure(2 - np.exp(-TIMES / lag) + noise(seed)).values[0] - 2 for seed in range(20)]
    assert np.abs(errors).max() < 1.5e-3


@pytest.mark.parametrize("spike", [-5, 0.02, 1000])
def test_one_spike_in_nine_does_not_move_a_point(spike):
    point = measure(2 + noise(0) + spike * (np.arange(len(TIMES)) % 9 == 4))
    assert point.values[0] == pytest.approx(2, abs=6e-4)
    assert point.spreads[0] == pytest.approx(1e-3, rel=0.4)


def test_a_slow_or_coarse_converter_settles():
    flicker = np.repeat(20 + np.random.default_rng(0).integers(0, 2, 250) / 16, 8)
    assert 20 <= measure(flicker, steady=1 / 16, memory=0.9).values[0] <= 20.0625
    smoothed = np.convolve(noise(1), np.ones(16) / 16, "valid")
    assert measure(smoothed, memory=1.6).values[0] == pytest.approx(0, abs=5e-4)


@pytest.mark.parametrize(
    ("values", "status", "message"),
    [
        (TIMES * 2e-3 + noise(0), (0,), "u is drifting"),
        (noise(0), (0, RAIL), "end of its range"),
        (noise(0), (FAULT,), "doesn't answer"),
    ],
)
def test_an_unsteady_reading_is_explained(values, status, message):
    with pytest.raises(UnsteadyError, match=message):
        measure(values, status)


ONE, TWO = [Column("t", "NTU")], [Column("x", "mm"), Column("y", "m")]


@pytest.mark.parametrize(
    ("text", "columns", "values"),
    [
        ("0,5", ONE, (0.5,)),
        ("\ufeff 1 234,5 NTU\r", ONE, (1234.5,)),
        ("−2e1NTU", ONE, (-20,)),
        ("0,1 0,5", TWO, (0.1, 0.5)),
        ("0.1,0.5", TWO, (0.1, 0.5)),
        ("1, 5", TWO, (1, 5)),
        ("1 mm 2m", TWO, (1, 2)),
        ("1,5 mm; 2", TWO, (1.5, 2)),
    ],
)
def test_typed_values(text, columns, values):
    assert parse_values(text, columns) == values


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1,234", ONE),
        ("nan", ONE),
        ("1e999", ONE),
        ("1O", ONE),
        ("5 ppm", ONE),
        ("0,5", TWO),
        ("1 m 2 mm", TWO),
    ],
)
def test_doubtful_typed_values_are_refused(text, columns):
    with pytest.raises(TableError):
        parse_values(text, columns)


def test_a_value_in_another_unit_is_named():
    with pytest.raises(TableError, match="'100 FNU' is not in NTU"):
        parse_values("100 FNU", [Column("turbidity", "NTU")])


def test_a_unit_may_hold_brackets_in_pairs(tmp_path):
    for _ in range(2):
        CapturedTable(tmp_path / "t.csv", TURBIDITY, ["signal [mV [rms]]"]).append((1,), POINT)
    assert read_dataset(tmp_path / "t.csv", ["voltage"], ["signal"]).outputs == (
        Column("signal", "mV [rms]"),
    )
    with pytest.raises(SensorError, match="no partner"):
        CapturedTable(tmp_path / "u.csv", TURBIDITY, ["signal (mV [rms)"])


@pytest.fixture
def table(tmp_path):
    table = CapturedTable(tmp_path / "t.csv", TURBIDITY)
    table.append((0.5,), POINT)
    table.append((100,), POINT)
    return table


def resave(path, separator, encoding, quoting=csv.QUOTE_MINIMAL):
    """As a spreadsheet does: every row padded, and a column of the user's added."""
    rows = list(csv.reader(path.read_text("utf-8").splitlines()))
    width, text = max(map(len, rows)) + 1, io.StringIO()
    for row in rows:
        if row[0][0].isdigit() and separator == ";":
            row = [cell.replace(".", ",") for cell in row]
        row += ["note"] * row[0].startswith("voltage")
        csv.writer(text, delimiter=separator, quoting=quoting).writerow(row + [""] * (width - len(row)))
    path.write_bytes(text.getvalue().encode(encoding))


@pytest.mark.parametrize(
    "form", [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "cp1252"), (",", "utf-8", csv.QUOTE_ALL)]
)
def test_a_resaved_table_is_read_and_resumed(table, form):
    before = describe_capture(table.path)
    resave(table.path, *form)
    assert describe_capture(table.path) == before
    assert CapturedTable(table.path, TURBIDITY).append((2.5,), POINT) == 3
    data = read_dataset(table.path, before.inputs, before.outputs)
    assert (data.x.tolist(), data.y.ravel().tolist()) == ([[3.25, 21.5]] * 3, [0.5, 100, 2.5])
    assert data.inputs[1] == Column("temperature", "°C")


def test_a_workbook_is_read_but_never_written(table):
    book, path = openpyxl.Workbook(), table.path.with_suffix(".xlsx")
    for row in csv.reader(table.path.read_text("utf-8").splitlines()):
        book.active.append(row)
    book.save(path)
    assert describe_capture(path) == describe_capture(table.path)
    with pytest.raises(TableError, match="no longer a CSV"):
        CapturedTable(path, TURBIDITY)


def test_awkward_names_stay_text(tmp_path):
    names = ['=cmd(), "a"; b', "温度\x1b"]
    sensor = parse_sensor('[inputs.\'=cmd(), "a"; b\']\npin = 26\n[inputs."温度\\u001b"]\npin = 27')
    CapturedTable(tmp_path / "t.csv", sensor, ["time [s]"]).append((1,), POINT)
    CapturedTable(tmp_path / "t.csv", sensor).append((2,), POINT)
    capture, text = describe_capture(tmp_path / "t.csv"), (tmp_path / "t.csv").read_text("utf-8")
    assert (list(capture.inputs), capture.outputs) == (names, ("time",))
    assert read_dataset(tmp_path / "t.csv", capture.inputs, capture.outputs).y.tolist() == [[1], [2]]
    assert "\x1b" not in text
    assert not any(cell.startswith("=") for row in csv.reader(text.splitlines()) for cell in row)


def test_undo_down_to_nothing_and_on_again(table):
    assert table.undo().startswith("3.25,21.5,100,")
    table.undo()
    with pytest.raises(TableError, match="no row"):
        table.undo()
    again = CapturedTable(table.path, TURBIDITY)
    assert (again.outputs, again.append((7,), POINT)) == (table.outputs, 1)


def test_a_plan_is_followed_from_where_the_table_ends(table, tmp_path):
    (tmp_path / "plan.csv").write_text("Turbidity;note\n0,5;cold\n100;cold\n0,5;warm\n100;warm\n")
    assert table.remaining(tmp_path / "plan.csv") == [((0.5,), "warm"), ((100,), "warm")]


def test_a_full_disk_leaves_the_table_whole(table, monkeypatch):
    before = table.path.read_bytes()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FileError, match="No space"):
        table.append((5,), POINT)
    assert [path.read_bytes() for path in table.path.parent.iterdir()] == [before]


def test_other_files_and_other_settings_are_refused(table, tmp_path):
    (tmp_path / "mine.csv").write_text("a,b\n1,2\n")
    assert describe_capture(tmp_path / "mine.csv") is None
    with pytest.raises(FileError, match="didn't write it"):
        CapturedTable(tmp_path / "mine.csv", TURBIDITY)
    with pytest.raises(SensorError, match=r"divider was 2 and is now 1\.5"):
        CapturedTable(
            table.path, parse_sensor(template("turbidity").replace("divider = 2.0", "divider = 1.5"))
        )
    with pytest.raises(TableError, match="is in FNU"):
        CapturedTable(table.path, TURBIDITY, ["turbidity [FNU]"])
    table.path.write_text(
        table.path.read_text("utf-8").replace("voltage [V],temperature [°C]", "temperature,voltage")
    )
    with pytest.raises(TableError, match="first order"):
        CapturedTable(table.path, TURBIDITY)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("reference = 3.3", "reference = 5", "[signals.U1] reference was 3.3 and is now 5"),
        ("reference = 3.3", 'attenuation = "6dB"', "[signals.U1] attenuation was not set and is now 6dB"),
        ("pin = 26", "pin = 28", "[signals.U1] pin was 26 and is now 28"),
        ("blank = 0.5", "blank = 0.25", "[signals.U2] lamp.blank was 0.5 and is now 0.25"),
        ("rate = 0.25", "rate = 0.5", "[signals.U1] rate was 0.25 and is now 0.5"),
        ('"(U2 - U1) / U2"', '"U1/U2"', "[inputs.absorbed] formula was (U2-U1)/U2 and is now U1/U2"),
        ("oversample = 16", "oversample = 64", None),
        ("reference = 3.3", "scale = 1 ", None),
        ("(U2 - U1) / U2", "( U2-U1 )/U2", None),
    ],
)
def test_differences_in_reading_are_named(old, new, expected):
    recorded = record_acquisition(parse_sensor(template("ndir")))
    found = differences(recorded, parse_sensor(template("ndir").replace(old, new, 1)))
    assert expected in found if expected else not found
