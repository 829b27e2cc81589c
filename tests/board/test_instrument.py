"""`Instrument()` in the user's own program, and `flash --no-app`."""

import json
import zlib

import numpy as np
import pytest
from click.testing import CliRunner

import simulated_app
import unix_micropython
from random_models import Shape, specimen
from random_steps import Steps
from truecurve import Column, Dataset, fit
from truecurve.board import runtime
from truecurve.board.deploy import flash
from truecurve.board.link import connect
from truecurve.board.trims import Standard
from truecurve.cli import main
from truecurve.errors import BoardError
from truecurve.monitor import Decoder, Readings, watch
from truecurve.sensor import Adc, Sensor, parse_sensor, template
from truecurve.simulation.firmware import Firmware
from truecurve.trim import open_unit

START = """import json
from truecurve_device import Instrument
def show(*more):
    began = time.now
    reading = instrument.read()
    print(json.dumps([reading.inputs, reading.values, reading.uncertainty, reading.flags, time.now - began]))
"""
CHIPS = {
    "ads1115": ('sda = 4\nscl = 5\nchannel = "A0"\noversample = 8', "i2c[4, 5, 0x48] = chips.Ads1115"),
    "hx711": ("data = 16\nclock = 17", "hx711[16] = chips.Hx711"),
    "ds18b20": ("pin = 22", "one_wire[22] = chips.Ds18b20"),
}
LAMP = "rate = 2\n[lamp]\npin = 15\nblank = 0.05\n[inputs.u]\npin = 26\npulsed = true"
U = np.random.default_rng(0).uniform(0.5, 2.5, 200)


@pytest.fixture(scope="module")
def doubler():
    return fit(Dataset.from_arrays(U, 2 * U, ["u"]), max_centres=0)


def program(folder, model, sensor, script, before=""):
    """Each reading that is shown: its inputs, values, uncertainty, flags and microseconds."""
    start = simulated_app.prepare(folder, model, sensor, before=before, app=False)
    return [json.loads(line) for line in unix_micropython.run(start + START + script, folder).splitlines()]


def on_chip(folder, model, name, script):
    keys, wire = CHIPS[name]
    sensor = parse_sensor(f'[inputs.u]\nsource = "{name}"\n{keys}')
    shown = program(folder, model, sensor, script, f"level = 1\nchip = wiring.{wire}(lambda *_: level)")
    assert max(micros for *_, micros in shown) < 2500
    return [(round(inputs["u"], 3), flags) for inputs, _, _, flags, _ in shown]


def test_values_bands_and_status_are_the_hosts(tmp_path):
    sample = specimen(1, Shape(2, 2, 4, steps=Steps(splits=31, gauges=2)))
    model, row = sample.model, sample.x[0].tolist()
    sources = {
        c.name: Adc(pin=26, scale=x / (28807 / 65535 * 3.3)) for c, x in zip(model.inputs, row, strict=True)
    }
    [(inputs, values, uncertainty, _, _)] = program(
        tmp_path, model, Sensor(10, sources), "instrument = Instrument()\nshow()"
    )
    read = [inputs[name] for name in model.image.input_names]
    assert read == pytest.approx(row, rel=1e-6)
    assert [values[name] for name in model.image.output_names] == pytest.approx(model.predict(read))
    assert [uncertainty[name] for name in model.image.output_names] == pytest.approx(model.uncertainty(read))


def test_a_classifier_gives_its_label_and_a_reading_outlives_the_next(tmp_path):
    columns = (Column("u"),), (Column("state"),)
    model = fit(Dataset(*columns, U[:, None], (U[:, None] > 1) * 1.0, classes=("low", "high")), max_centres=4)
    script = """instrument = Instrument()
first = instrument.read()
ADC.values[26] = 12000
print(json.dumps([[r.values["state"], round(r.inputs["u"], 2)] for r in (instrument.read(), first)]))"""
    shown = program(tmp_path, model, Sensor(10, {"u": Adc(pin=26)}), script)
    assert shown == [[["low", 0.6], ["high", 1.45]]]


@pytest.mark.parametrize("name", CHIPS)
def test_a_plain_loop_gets_fresh_values_from_a_slow_chip_without_waiting(tmp_path, doubler, name):
    script = """instrument = Instrument()
show()
for level, chip.plugged in ((2, True), (2, False), (1.5, True)):
    time.sleep(3)
    show()"""
    assert on_chip(tmp_path, doubler, name, script) == [(1, "ok"), (2, "ok"), (2, "fault"), (1.5, "ok")]


@pytest.mark.parametrize("name", CHIPS)
def test_no_value_from_before_a_sleep_is_ok(tmp_path, doubler, name):
    script = """instrument = Instrument(timer=False)
for level in (2, 1, 2, 1):
    instrument.wait()
    show()
    for _ in range(40): time.sleep(instrument.tend())
    time.now += 1074 * 10**6
    level += 0.25
    for _ in range(60):
        show()
        time.sleep(0.02)"""
    shown = on_chip(tmp_path, doubler, name, script)
    for start, level in zip(range(61, len(shown), 61), (1, 2, 1), strict=True):
        assert shown[start + 1][1] == "fault"
        assert {value for value, flags in shown[start + 1 : start + 61] if flags == "ok"} <= {level + 0.25}
    assert shown[0][1] == "ok"


def test_asyncio_can_tend_in_place_of_the_timer(tmp_path, doubler):
    before = """time.ticks_us, time.ticks_ms, time.sleep_us = real.ticks_us, real.ticks_ms, real.sleep_us
level = 1
wiring = chips.Wiring(lambda micros: real.ticks_us())
machine.Pin, machine.SoftI2C = wiring.Pin, wiring.SoftI2C
wiring.i2c[4, 5, 0x48] = chips.Ads1115(lambda n: level)"""
    script = """instrument = Instrument(timer=False)
async def tend():
    while True: await asyncio.sleep(instrument.tend())
async def publish():
    global level
    asyncio.create_task(tend())
    level = 2
    await asyncio.sleep(0.6)
    show()
asyncio.run(publish())"""
    sensor = parse_sensor('[inputs.u]\nsource = "ads1115"\nsda = 4\nscl = 5\nchannel = "A0"\nsample_rate = 8')
    start = simulated_app.prepare(tmp_path, doubler, sensor, before=before, app=False)
    [line] = unix_micropython.run(
        "import asyncio, time as real\n" + start + START + script, tmp_path
    ).splitlines()
    assert json.loads(line)[0]["u"] == pytest.approx(2, abs=1e-3)


def test_a_lamp_is_pulsed_between_readings_and_left_off(tmp_path, doubler):
    before = """lit, swing = 0, 1
def switched(pin, level):
    global lit
    lit = level
wiring.switched = switched
ADC.values[26] = lambda: int(65535 / 3.3 * (0.5 + lit * swing))"""
    script = """with Instrument() as instrument:
    show()
    swing = 2
    time.sleep(1.1)
    show()
    time.now += 1074 * 10**6
    show()
    assert lit
assert not lit and not Timer.callback"""
    first, second, third = program(tmp_path, doubler, parse_sensor(LAMP), script, before)
    assert [first[0]["u"], second[0]["u"]] == pytest.approx([1, 2], abs=1e-3)
    assert first[3] == second[3] == "ok"
    assert "late" in third[3]


def test_a_dynamic_model_keeps_its_rate_whatever_the_programs(tmp_path):
    y = np.full(len(U), 1.5)
    for index in range(1, len(U)):
        y[index] = 0.8 * y[index - 1] + 0.2 * U[index]
    model = fit(Dataset.from_arrays(U, y, ["u"]), lags=(1, 1), rate=20, max_centres=0)
    sensor, step = Sensor(20, {"u": Adc(pin=26)}), "WAIT(5.02)\nADC.values[26] = 31000\nWAIT(0.2)\n"
    app = simulated_app.prepare(tmp_path, model, sensor) + step.replace("WAIT", "run")
    streamed = Decoder().feed(unix_micropython.run(app, tmp_path).encode())[0].rows[104]
    script = "instrument = Instrument()\nshow()\n" + step.replace("WAIT", "time.sleep") + "show()"
    first, last = program(tmp_path, model, sensor, script)
    assert "warming" in first[3]
    assert list(last[1].values()) == pytest.approx(streamed.values[1:], rel=1e-9)


def test_ctrl_c_within_the_timer_reaches_the_program(tmp_path, doubler):
    script = """instrument = Instrument()
def interrupt(): raise KeyboardInterrupt
ADC.values[26] = interrupt
time.sleep(1)
try: instrument.read()
except KeyboardInterrupt: print(json.dumps(Timer.callback))"""
    assert program(tmp_path, doubler, parse_sensor(LAMP), script) == [None]


def read_on(board):
    with connect(board.port) as link:
        link.run("from truecurve_device import Instrument\ninstrument = Instrument()")
        return link.evaluate("(instrument.model.id, instrument.read().values)")


def test_no_app_leaves_main_alone_and_reads_as_the_trimmed_stream_does(
    virtual_board, bridge_model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    bridge_model.save("m.tcm")
    (tmp_path / "sensor.toml").write_text(template("bridge"))
    (virtual_board.folder / "main.py").write_text("mine = 1")
    result = CliRunner().invoke(main, ["flash", "m.tcm", "--no-app", "--port", virtual_board.port])
    assert "Instrument" in result.stdout
    assert [path.read_text() for path in virtual_board.folder.glob("main*")] == ["mine = 1"]
    untrimmed = read_on(virtual_board)[1]
    with open_unit(virtual_board.port) as unit:
        unit.set(zero=Standard((0.51, 0.52), (0.5, 0.5), "2027-01-02T10:00:00Z"))
    values = read_on(virtual_board)[1]
    assert values["y"] - untrimmed["y"] == pytest.approx(0.02, abs=1e-5)
    flash(bridge_model, parse_sensor(template("bridge")), virtual_board.port)
    row = next(
        event.rows[0] for event in watch(virtual_board.port, timeout=30) if isinstance(event, Readings)
    )
    assert list(values.values()) == row.values[2:]


def test_after_every_command_of_an_update_a_program_finds_a_whole_set(
    virtual_board, bridge_model, other_bridge_model, bridge_sensor, monkeypatch
):
    flash(bridge_model, bridge_sensor, virtual_board.port, app=False)
    folder, moments, execute = virtual_board.folder, [], Firmware.execute

    def files():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def recording(firmware, code, name):
        execute(firmware, code, name)
        moments.append(files())

    old = files()
    monkeypatch.setattr(Firmware, "execute", recording)
    flash(other_bridge_model, bridge_sensor, virtual_board.port, app=False)
    monkeypatch.undo()
    new = files()
    assert all(old.items() <= moment.items() or new.items() <= moment.items() for moment in moments)
    assert read_on(virtual_board)[0] == other_bridge_model.image.id
    assert not (folder / "main.py").exists()


def test_no_app_keeps_what_a_released_main_runs(virtual_board, bridge_model, bridge_sensor):
    kept = [f"truecurve/{kind}-0123456789ab" for kind in ("runtime", "model", "sensor")]
    body = "#sys.path.insert(0, '{}')\n#load('{}', '{}', 7).run()\n".format(*kept).encode()
    (virtual_board.folder / "truecurve").mkdir()
    for path in kept:
        (virtual_board.folder / path).write_text("")
    (virtual_board.folder / "main.py").write_bytes(
        b"# Written by truecurve flash (%08x).\n" % zlib.crc32(body) + body
    )
    assert "earlier release" in flash(bridge_model, bridge_sensor, virtual_board.port, app=False).notes[-1]
    assert all((virtual_board.folder / path).exists() for path in kept)
    assert flash(bridge_model, bridge_sensor, virtual_board.port).backup is None
    assert not any((virtual_board.folder / path).exists() for path in kept)


@pytest.mark.parametrize("path", ["truecurve_device.py", "truecurve_device/__init__.py"])
def test_the_users_own_module_of_that_name_is_not_replaced(virtual_board, bridge_model, bridge_sensor, path):
    (virtual_board.folder / path).parent.mkdir(exist_ok=True)
    (virtual_board.folder / path).write_text("mine = 1")
    with pytest.raises(BoardError, match="truecurve_device"):
        flash(bridge_model, bridge_sensor, virtual_board.port)
    assert (virtual_board.folder / path).read_text() == "mine = 1"


def test_the_library_alone_says_how_to_get_an_instrument():
    assert "truecurve_device/instrument.py" not in runtime.library_files()
    with pytest.raises(RuntimeError, match="--no-app"):
        unix_micropython.run("from truecurve_device import Instrument\nInstrument()")
