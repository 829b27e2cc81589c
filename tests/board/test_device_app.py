"""The app's own code under real MicroPython, with a simulated clock and ADC."""

import itertools
import json
import math
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import mip_package
import simulated_app
import unix_micropython
from truecurve import Column, Dataset, fit
from truecurve.board import runtime
from truecurve.monitor import Decoder
from truecurve.sensor import Adc, Sensor
from truecurve.targets import ESP32
from truecurve_formats.status import LATE, OUTSIDE, RAIL

LIMIT = 2**30 - 1


def sensor(rate=100, **settings):
    return Sensor(rate, {"u": Adc(pin=26, divider=2, **settings), "v": Adc(pin=27, divider=2, **settings)})


def stream(folder, model, wiring, script, **options):
    text = unix_micropython.run(simulated_app.prepare(folder, model, wiring, **options) + script, folder)
    assert "\x03" not in text
    assert "\x04" not in text
    return [row for event in Decoder().feed(text.encode()) for row in event.rows]


@pytest.mark.parametrize("viper", [True, False])
@pytest.mark.parametrize("rate", [3, 100, 2000, 5000])
def test_readings_are_steady_and_right(tmp_path, bridge_model, viper, rate):
    rows = stream(tmp_path, bridge_model, sensor(rate, oversample=7), "app.turn(1000)", viper=viper)
    assert [row.sequence for row in rows] == list(range(len(rows)))
    assert len(rows) > 20
    assert all(0 <= row.seconds - row.sequence * round(1e6 / rate) / 1e6 < 1e-4 for row in rows)
    assert rows[-1].values[:2] == pytest.approx([28807 / 65535 * 6.6, 30407 / 65535 * 6.6], abs=1e-6)
    assert rows[-1].values[2:] == bridge_model.predict(rows[-1].values[:2]).tolist()
    assert {row.status for row in rows} == {0}


@pytest.mark.parametrize("viper", [True, False])
def test_readings_that_share_frames_keep_their_own_times_bands_and_gaps(tmp_path, bridge_model, viper):
    script = """import random
random.seed(0)
ADC.values = {pin: lambda: random.randint(22000, 36000) for pin in (26, 27)}
for _ in range(12):
    run(0.1)
    time.now += random.randint(0, 900)"""
    start = simulated_app.prepare(tmp_path, bridge_model, sensor(4000), viper=viper)
    text = unix_micropython.run(start + script, tmp_path)
    rows = [row for event in Decoder().feed(text.encode()) for row in event.rows]
    assert len(rows) > 4 * text.count("~") > 3000
    assert all(0 <= row.seconds - row.sequence / 4000 < 2.5e-4 for row in rows)
    assert [bool(row.status & LATE) for row in rows] == [row.lost > 0 for row in rows]
    assert any(row.lost for row in rows)
    values = np.array([row.values for row in rows])
    assert values[:, 2:].tolist() == bridge_model.predict(values[:, :2]).tolist()
    assert [row.uncertainty for row in rows] == bridge_model.uncertainty(values[:, :2]).tolist()
    assert len({tuple(row.uncertainty) for row in rows}) > 1


@pytest.mark.parametrize("pause", [0, 0.105, 600, 1073.75, 3 * 86400])
def test_time_is_right_across_the_wrap_and_long_pauses(tmp_path, bridge_model, pause):
    script = f"app.turn(50)\ntime.now += {round(pause * 1e6)}\napp.turn(1000)"
    rows = stream(tmp_path, bridge_model, sensor(), script, start=2**30 * 1000 - 200_000)
    longest = max(b.seconds - a.seconds for a, b in itertools.pairwise(rows))
    assert longest == pytest.approx(pause + 0.01, abs=0.011)
    assert rows[-1].seconds == pytest.approx(rows[-1].sequence / 100, abs=1e-4)
    assert sum(row.lost for row in rows) + len(rows) == rows[-1].sequence + 1
    assert [bool(row.status & LATE) for row in rows] == [row.lost > 0 for row in rows]


def test_a_paced_stream_loses_nothing_that_its_uart_can_carry(tmp_path, bridge_model):
    rows = stream(tmp_path, bridge_model, sensor(165), "run(6)", uart_rate=11520)
    assert [row.sequence for row in rows] == list(range(len(rows)))
    assert len(rows) > 980


def test_an_unread_port_drops_frames_and_keeps_pace(tmp_path, bridge_model):
    script = """
parts = app._parts
app.turn(300)
app._parts = parts[:12] + (lambda timeout: (),) + parts[13:]
app.turn(500)
app._parts = parts
app.turn(300)
"""
    rows = stream(tmp_path, bridge_model, sensor(1000), script)
    assert sum(row.lost for row in rows) > 100
    assert all(row.seconds == pytest.approx(row.sequence / 1000, abs=1e-4) and not row.status for row in rows)


@pytest.mark.parametrize(("rate", "uart_rate"), [(1000, None), (4000, None), (1000, 11520)])
def test_the_steady_loop_allocates_nothing(tmp_path, bridge_model, rate, uart_rate):
    script = 'print("\\ngrowth", heap_growth(3000))'
    script = (
        simulated_app.prepare(tmp_path, bridge_model, sensor(rate, oversample=4), uart_rate=uart_rate)
        + script
    )
    assert unix_micropython.run(script, tmp_path).endswith("growth 0\n")


@pytest.mark.parametrize(
    ("value", "railed"), [(0, True), (20 << 4, True), (32 << 4, False), (65519, False), (65535, True)]
)
def test_the_rail_is_flagged_and_clears(tmp_path, bridge_model, value, railed):
    script = f"ADC.values[27] = {value}\napp.turn(50)\nADC.values[27] = 30000\napp.turn(50)"
    rows = stream(tmp_path, bridge_model, sensor(), script)
    assert (rows[0].status, rows[-1].status) == (OUTSIDE | RAIL * railed, 0)


def test_an_esp32_reads_calibrated_microvolts(tmp_path, bridge_model):
    script = "assert ADC.atten == ADC.ATTN_11DB\nADC.values = {26: 1450000, 27: 3100000}\napp.turn(50)"
    rows = stream(tmp_path, bridge_model, sensor(attenuation="11dB", oversample=256), script, target=ESP32)
    assert rows[0].values[:2] == pytest.approx([2.9, 6.2], abs=1e-6)
    assert rows[0].status & RAIL


def test_many_inputs_with_awkward_names_and_scales(tmp_path):
    x = np.random.default_rng(0).uniform(0, 3, (200, 12)) * ([1, 1e-3] * 6) + ([1e6, 0] * 6)
    names = [f"\"'\x1b\x04\\~é{index}" for index in range(12)]
    model = fit(Dataset(tuple(map(Column, names)), (Column("温度"),), x, x[:, 1:2] * 2), max_centres=0)
    sources = [Adc(pin=26, offset=1e6), Adc(pin=27, scale=1e-3)] * 6
    script = simulated_app.prepare(tmp_path, model, Sensor(400, dict(zip(names, sources, strict=True))))
    readings = Decoder().feed(unix_micropython.run(script + "app.turn(800)", tmp_path).encode())[0]
    assert [channel.name for channel in readings.header.inputs] == names
    assert readings.rows[-1].values[0] - 1e6 == pytest.approx(28807 / 65535 * 3.3, abs=1e-6)
    assert readings.rows[-1].values[11] == pytest.approx(30407 / 65535 * 3.3e-3, abs=1e-9)
    assert not any(row.lost for row in readings.rows)


def test_an_input_too_far_out_to_carry_is_not_shown_as_a_number(tmp_path, bridge_model):
    row = stream(tmp_path, bridge_model, sensor(scale=1000), "app.turn(50)")[0]
    assert math.isnan(row.values[0])
    assert row.status & OUTSIDE


def test_counts_become_codes_as_exact_fractions_do():
    generator, cases = random.Random(0), []
    for _ in range(200):
        exponent = generator.randint(-10, 40)
        gain = generator.choice([-1, 1]) * 2 ** (generator.uniform(-8, 24) - exponent)
        offset, zero = (
            generator.uniform(-1, 1) * 2 ** (generator.randint(10, 36) - exponent) for _ in range(2)
        )
        centre = round((offset - zero) / gain)
        near = [centre + (generator.randint(-(2**30), 2**30) >> shift) for shift in range(31)]
        counts = [count for count in [*near, 0, 2**29 - 1, 1 - 2**29] if abs(count) < 2**29]
        cases.append(((offset, exponent), gain, zero, counts))
    script = f"""from truecurve_device.scaling import scaler
for scale, gain, zero, counts in {cases!r}:
    print(list(map(scaler(scale, gain, zero), counts)))"""
    for ((offset, exponent), gain, zero, counts), line in zip(
        cases, unix_micropython.run(script).splitlines(), strict=True
    ):
        for count, code in zip(counts, json.loads(line), strict=True):
            exact = (Fraction(zero) + Fraction(gain) * count - Fraction(offset)) * Fraction(2) ** exponent
            assert abs(code - max(-LIMIT, min(LIMIT, exact))) <= 4


def test_the_mip_package_lists_the_library():
    device = Path(__file__).parents[2] / "device"
    assert mip_package.PATH.read_text() == mip_package.package_text(), "run tools/mip_package.py"
    urls = json.loads((device / "package.json").read_text())["urls"]
    assert {target: (device / source).read_bytes() for target, source in urls} == runtime.library_files()
