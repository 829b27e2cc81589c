"""Classifiers, dynamic models, trims and plain text in the board's app."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest

import simulated_app
import unix_micropython
from truecurve import Column, Dataset, fit
from truecurve.board.deploy import flash
from truecurve.board.text_layout import text_layout
from truecurve.board.trial import run_steps
from truecurve.board.trims import Standard
from truecurve.errors import ModelError, SensorError
from truecurve.monitor import Decoder, Readings
from truecurve.sensor import Adc, Sensor, parse_sensor
from truecurve.trim import open_unit
from truecurve.trim.offline import trim_record
from truecurve_formats.status import FAULT, LATE, WARMING

SENSOR = Sensor(100, {"u": Adc(pin=26)})
U = np.random.default_rng(0).uniform(0.5, 2.5, 200)


@pytest.fixture(scope="module")
def dynamic():
    y = np.zeros(len(U)) + 1.5
    for index in range(1, len(U)):
        y[index] = 0.3 * y[index - 1] + 0.7 * U[index]
    return fit(Dataset.from_arrays(U, y, ["u"]), lags=(1, 1), rate=100, max_centres=0)


@pytest.fixture(scope="module")
def classifier():
    data = Dataset(
        (Column("u"),), (Column("state"),), U[:, None], (U[:, None] > 1) * 1.0, classes=("low", "high")
    )
    return fit(data, max_centres=4)


def output(folder, model, sensor, script, **options):
    return unix_micropython.run(simulated_app.prepare(folder, model, sensor, **options) + script, folder)


def test_a_history_starts_again_after_a_missed_slot_or_a_fault(tmp_path, dynamic):
    code = "import __main__\\ndef read(): return __main__.volts"
    sensor = parse_sensor(f'rate = 100\n[inputs.u]\nsource = "function"\ncode = "{code}"\nrange = [0, 100]')
    script = "run(1)\ntime.now += 50000\nrun(1)\nvolts = None\nrun(0.05)\nvolts = 1.5\nrun(1)"
    text = output(tmp_path, dynamic, sensor, script, before="volts = 1.5")
    events = Decoder().feed(text.encode())
    rows = [row for event in events if isinstance(event, Readings) for row in event.rows]
    late = next(index for index, row in enumerate(rows) if row.status & LATE)
    mended = 1 + max(index for index, row in enumerate(rows) if row.status & FAULT)
    for start in (late, mended):
        again = [(row.values, row.status & ~LATE) for row in rows[start : start + 80]]
        assert again == [(row.values, row.status) for row in rows[:80]]
    assert (rows[0].status, rows[79].status) == (WARMING, 0)


def test_a_dynamic_model_on_a_board(virtual_board, dynamic):
    with pytest.raises(SensorError, match="Set rate = 100"):
        flash(dynamic, dataclasses.replace(SENSOR, rate=10), virtual_board.port)
    flash(dynamic, SENSOR, virtual_board.port)
    with open_unit(virtual_board.port) as unit, pytest.raises(ModelError, match="can't be trimmed"):
        unit.measure([1])
    rows = np.where(np.arange(200) == 90, np.nan, U)[:, None]
    values, status = dynamic.decode(rows, *run_steps(dynamic, dynamic.steps(rows), virtual_board.port))
    np.testing.assert_equal((values, status), dynamic.evaluate(rows))


def test_a_dynamic_model_of_unknown_rate_is_not_given_the_default_one(dynamic):
    unknown = SimpleNamespace(inputs=dynamic.inputs, provenance=None, history=(*dynamic.history[:3], 0))
    with pytest.raises(SensorError, match="Set `rate`"):
        flash(unknown, parse_sensor("[inputs.u]\npin = 26"), "loop://")


def test_a_classifier_streams_its_labels(tmp_path, classifier):
    readings = Decoder().feed(output(tmp_path, classifier, SENSOR, "run(0.5)").encode())[0]
    assert readings.header.labels[int(readings.rows[0].values[1])] == "high"
    text = output(tmp_path, classifier, SENSOR, "run(0.05)", text=text_layout(classifier, "plotter"))
    assert text.splitlines()[1].startswith("1,")


@pytest.mark.parametrize("viper", [True, False])
@pytest.mark.parametrize(("gain", "offset"), [(-3, 0), (1e-7, 0), (1, 1e6), (-1e12, 0)])
def test_trimmed_text_is_right_at_any_scale_and_allocates_nothing(tmp_path, viper, gain, offset):
    model = fit(Dataset.from_arrays(U, offset + gain * U, ["u"]), max_centres=0)
    zero, span = (
        Standard((offset + gain * (1.1 * u - 0.05),), (offset + gain * u,), "2027-01-02") for u in (1, 2)
    )
    trim_record(model, zero, span, force=True).save(tmp_path / "unit.tcu")
    lock = "import micropython\nmicropython.heap_lock()\n" * viper
    options = {"viper": viper, "unit": "unit.tcu", "text": text_layout(model, "plotter")}
    lines = output(tmp_path, model, SENSOR, f"run(0.02)\n{lock}app.turn(20)", **options).splitlines()[1:]
    expected = offset + gain * (1.1 * 28807 / 65535 * 3.3 - 0.05)
    assert "e" not in "".join(lines)
    assert list(map(float, lines)) == pytest.approx(
        [expected] * len(lines), abs=abs(gain) * 1e-4 + offset * 1e-8
    )
    assert len(lines) > 5
