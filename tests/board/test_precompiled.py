"""What `flash` compiles on the host, run by unix MicroPython through the board's own entry module."""

import json

import numpy as np
import pytest

import older_mpy_cross
import simulated_app
import unix_micropython
from emitted_viper import Emitter
from random_models import specimen
from truecurve import Dataset, fit
from truecurve.board.cross import cross_compiler
from truecurve.board.text_layout import text_layout
from truecurve.board.trims import Standard
from truecurve.errors import SensorError
from truecurve.monitor import Decoder, Readings
from truecurve.sensor import Adc, Sensor, parse_sensor
from truecurve.trim.offline import trim_record
from truecurve_formats.status import FAULT

U = np.linspace(0.5, 2.5, 20)
ADC = "rate = 50\n[inputs.u]\npin = 26\n"
# Each is a sensor file, and what it is wired to.
SENSORS = {
    "adc": (ADC + "oversample = 9\ndiscard = 2", ""),
    "lamp": ("rate = 2\n[lamp]\npin = 15\nblank = 0.05\n[inputs.u]\npin = 26\npulsed = true", ""),
    "function": ('[inputs.u]\nsource = "function"\ncode = "def read(): return 1.5 # é"\nrange = [0, 9]', ""),
    "climate": (
        '[signals.a]\nsource = "sht4x"\nsda = 4\nscl = 5\nquantity = "humidity"\n'
        '[signals.b]\nsource = "bme280"\nsda = 4\nscl = 5\nquantity = "temperature"\n'
        '[inputs.u]\nsource = "ratio"\nformula = "a / b"\nminimum = 1',
        "wiring.i2c[4, 5, 0x44] = chips.Sht(lambda: (23, 40, 990), (4,))\n"
        "wiring.i2c[4, 5, 0x76] = chips.Bme280(lambda: (23, 40, 990))",
    ),
    "ds18b20": ('[inputs.u]\nsource = "ds18b20"\npin = 22', "wiring.one_wire[22] = chips.Ds18b20(lambda: 2)"),
    "two chips": (
        '[signals.a]\nsource = "ads1115"\nsda = 4\nscl = 5\nchannel = "A0"\n'
        '[signals.b]\nsource = "hx711"\ndata = 16\nclock = 17\n'
        '[inputs.u]\nsource = "ratio"\nformula = "a / b"\nminimum = 0.1',
        "wiring.i2c[4, 5, 0x48] = chips.Ads1115(lambda n: 1.5)\n"
        "wiring.hx711[16] = chips.Hx711(lambda *_: 1.2)",
    ),
}
REPORT = """
import json
from_source = [name for name in sys.modules if name.startswith("truecurve_device.")]
print("\\n" + json.dumps([model.precompiled, from_source]))
"""
READ = """from truecurve_device import Instrument
instrument = Instrument()
model = instrument.model
print(instrument.read().values["y"])
"""


@pytest.fixture(scope="module", autouse=True)
def needs_a_compiler():
    if not cross_compiler(unix_micropython.mpy()):
        pytest.skip("mpy-cross has no emitter for this computer")


@pytest.fixture(scope="module")
def doubler():
    return fit(Dataset.from_arrays(U, 2 * U, ["u"], ["y"]), max_centres=0)


def run(script, folder):
    """What it printed, whether the kernel was precompiled, and the modules that came from source."""
    printed, _, report = unix_micropython.run(script + REPORT, folder).rstrip().rpartition("\n")
    return printed, *json.loads(report)


def rows(printed):
    events = Decoder().feed(printed.encode())
    return [row for event in events if isinstance(event, Readings) for row in event.rows]


def test_every_kind_of_kernel_passes_its_check_vectors(tmp_path):
    script = (
        "from truecurve_device import FLASHED, Model\nmodel = Model(FLASHED[0])\nprint(model.input_scales)"
    )
    for seed in range(0, 40, 5):
        model = specimen(seed).model
        sensor = Sensor(
            10,
            {
                c.name: Adc(pin=26, scale=2.0**-e)
                for c, (_, e) in zip(model.inputs, model.image.input_scales, strict=True)
            },
        )
        start = simulated_app.prepare(tmp_path, model, sensor, app=False, precompiled=True)
        printed, precompiled, from_source = run(start + script, tmp_path)
        assert (eval(printed), precompiled, from_source) == (model.image.input_scales, True, [])


@pytest.mark.parametrize("name", SENSORS)
def test_the_compiled_app_and_instrument_do_as_the_source_does(tmp_path, doubler, name):
    sensor, before = parse_sensor(SENSORS[name][0]), SENSORS[name][1]

    def outcomes(precompiled):
        app = simulated_app.prepare(tmp_path, doubler, sensor, before=before, precompiled=precompiled)
        streamed, *app_origin = run(app + "model = app.model\nrun(2)", tmp_path)
        program = simulated_app.prepare(
            tmp_path, doubler, sensor, before=before, precompiled=precompiled, app=False
        )
        read, *origin = run(program + READ, tmp_path)
        assert (app_origin == origin == [True, []]) == precompiled
        return rows(streamed), read

    streamed, read = outcomes(precompiled=False)
    assert not streamed[-1].status & FAULT
    assert outcomes(precompiled=True) == (streamed, read)


def test_a_record_written_later_applies_to_paced_text_with_no_source_loaded(tmp_path, doubler):
    options = {"unit": "unit.tcu", "text": text_layout(doubler, "plotter"), "uart_rate": 11520}
    script = simulated_app.prepare(tmp_path, doubler, parse_sensor(ADC), precompiled=True, **options)
    script += "model = app.model\nrun(0.1)"
    before = float(run(script, tmp_path)[0].split()[2])
    trim_record(doubler, Standard((2.1,), (2,), "2027-01-02"), None).save(tmp_path / "unit.tcu")
    printed, _, from_source = run(script, tmp_path)
    assert (float(printed.split()[2]), from_source) == (pytest.approx(before + 0.1, abs=1e-4), [])


def test_other_firmware_runs_the_source(tmp_path, doubler):
    script = simulated_app.prepare(tmp_path, doubler, parse_sensor(ADC), app=False, precompiled=True) + READ
    value = run(script, tmp_path)[0]
    for path in (tmp_path / "truecurve_device.py", *tmp_path.rglob("parts.py")):
        path.write_text(path.read_text().replace("implementation._mpy", "implementation._mpy + 1"))
    assert run(script, tmp_path)[:2] == (value, False)


def test_damaged_code_is_passed_over_and_other_damage_is_reported(tmp_path, doubler):
    script = simulated_app.prepare(tmp_path, doubler, parse_sensor(ADC), app=False, precompiled=True) + READ
    value, passed_over = run(script, tmp_path)[0], 0
    for path in (tmp_path / "truecurve").glob("*.*"):
        whole = path.read_bytes()
        path.write_bytes(whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:])
        if path.suffix == ".mpy":
            printed, _, from_source = run(script, tmp_path)
            assert printed == value
            passed_over += bool(from_source)
        else:
            with pytest.raises(RuntimeError, match="is damaged"):
                run(script, tmp_path)
        path.write_bytes(whole)
    assert passed_over == 4  # the library, the model's data and kernel, and the instrument


def test_another_model_opens_beside_two_copies_of_the_flashed_one(tmp_path, doubler, bridge_model):
    (tmp_path / "other.bin").write_bytes(bridge_model.binary)
    script = """from truecurve_device import FLASHED, Model
from truecurve_device.scaling import scaler
from truecurve_formats import status
model, copy, other = Model(FLASHED[0]), Model(FLASHED[0]), Model("other.bin")
model.predict(1.0)
copy.predict(2.0)
model.run()
print([model.outputs[0] != copy.outputs[0], other.id, other.failed_checks(), status.OUTSIDE])"""
    start = simulated_app.prepare(tmp_path, doubler, parse_sensor(ADC), app=False, precompiled=True)
    assert run(start + script, tmp_path)[:2] == (f"{[True, bridge_model.image.id, 0, 1]}\n", True)


def test_a_scale_that_cannot_suit_the_model_is_explained(tmp_path, doubler):
    with pytest.raises(SensorError, match="scale is far too large"):
        simulated_app.prepare(tmp_path, doubler, parse_sensor(ADC + "scale = 1e12"), precompiled=True)


def test_the_hosts_emitter_needs_no_mends(tmp_path):
    assert Emitter(older_mpy_cross.executable(), "armv6m", tmp_path).mends == []


@pytest.mark.parametrize("mpy", [0, 0x1307, 0x1206, 0x0306], ids=["none", "newer", "older", "no emitter"])
def test_there_is_no_compiler_for_other_firmware(mpy):
    assert cross_compiler(mpy) is None
