"""The drivers under real MicroPython, against chips modelled at the level of registers and timing."""

import functools
import itertools
import json

import numpy as np
import pytest

import simulated_app
import unix_micropython
from truecurve import Dataset, fit
from truecurve.board.startup import FIND_SILENT
from truecurve.errors import SensorError
from truecurve.monitor import Decoder, Readings
from truecurve.sensor import parse_sensor
from truecurve.simulation import chips
from truecurve_formats.status import FAULT, LATE, RAIL

ADS = 'source = "ads1115"\nsda = 4\nscl = 5\n'
HX = 'source = "hx711"\ndata = 16\nclock = 17\n'
THERMOMETER = '[inputs.a]\npin = 26\n[inputs.b]\nsource = "ds18b20"\npin = 22\n'
VOLT = 65535 / 3.3


@functools.cache
def wide_model(names, reach):
    x = np.random.default_rng(0).uniform(-reach, reach, (30, len(names)))
    return fit(Dataset.from_arrays(x, x.sum(axis=1), names), max_centres=0)


@pytest.fixture
def stream(tmp_path):
    """Rows of time, each input, and the sources' flags. What the script prints after `#` is in `said`."""

    def run(toml, before, script, reach=200, **options):
        sensor = parse_sensor(toml)
        model = wide_model(tuple(sensor.inputs), reach)
        text = unix_micropython.run(
            simulated_app.prepare(tmp_path, model, sensor, before=before, **options) + script, tmp_path
        )
        run.said = [json.loads(line.partition("#")[2]) for line in text.splitlines() if "#" in line]
        events = Decoder().feed(text.encode())
        run.notices = [event.text for event in events if not isinstance(event, Readings)]
        rows = [row for event in events if isinstance(event, Readings) for row in event.rows]
        return np.array([(row.seconds, *row.values[:-1], row.status & (FAULT | RAIL | LATE)) for row in rows])

    return run


def phases(rows):
    return [int(status) for status, _ in itertools.groupby(rows[:, -1])]


def good(rows):
    return rows[rows[:, -1] == 0]


@pytest.mark.parametrize(("rate", "slowness"), [(8, 1.1), (128, 0.9), (860, 1.1)])
def test_ads1115_channels_never_swap(stream, rate, slowness):
    toml = f"rate = 50\n[inputs.a]\n{ADS}channel = 'A0'\nsample_rate = {rate}\n"
    toml += f"[inputs.b]\n{ADS}channel = 'A1'\nsample_rate = {rate}\noversample = 2"
    before = f"""chip = wiring.i2c[4, 5, 0x48] = chips.Ads1115(lambda n: (1, 3, 0, 0)[n], {slowness})
chip.write(1, 0xD303, time.now)  # the last program left a slow conversion of A1 running"""
    rows = stream(toml, before, "run(2)")
    assert len(rows) >= 100
    assert np.allclose(rows[:, 1:], [1, 3, 0], atol=2e-4)


@pytest.mark.parametrize(
    ("settings", "value", "status"),
    [
        ("channel = 'A2-A3'\nfull_scale = 0.256", -0.125, 0),
        ("channel = 'A0-A1'\nfull_scale = 2.048", -1.0, 0),  # a reset's own config, but for one bit
        ("channel = 'A1'\ndivider = 2\nfull_scale = 6.144", 4.0, 0),
        ("channel = 'A1'\nfull_scale = 1.024", 1.024, RAIL),
        ("channel = 'A0'\nrange = [1.1, 2]", 1.0, RAIL),
        ("channel = 'A3'", 3.5, RAIL),  # above its supply
    ],
)
def test_ads1115_ranges(stream, settings, value, status):
    before = "wiring.i2c[4, 5, 0x49] = chips.Ads1115(lambda n: (1, 2, 3.375, 3.5)[n])"
    rows = stream(f"[inputs.a]\n{ADS}address = 0x49\n{settings}", before, "run(0.3)")
    assert np.allclose(rows[:, 1:], [value, status], atol=4e-4)


CHIPS = {
    "ads1115": (
        ADS + "channel = 'A0-A1'\nfull_scale = 2.048",
        "wiring.i2c[4, 5, 0x48] = chips.Ads1115(lambda n: 1.5 - 1.5 * n)",
    ),
    "hx711": (
        HX + "gain = 64\noversample = 1\ndiscard = 0",
        "wiring.hx711[16] = chips.Hx711(lambda channel: 1.5)",
    ),
    "ds18b20": ('source = "ds18b20"\npin = 22', "wiring.one_wire[22] = chips.Ds18b20(lambda: 1.5)"),
}


@pytest.mark.parametrize("viper", [True, False])
@pytest.mark.parametrize("name", CHIPS)
def test_an_unplugged_chip_is_flagged_recovers_and_stalls_nothing(stream, name, viper):
    settings, wire = CHIPS[name]
    script = "run(1)\nchip.plugged = False\nrun(3)\nchip.plugged = True\nchip.power_on()\nrun(3)"
    rows = stream(
        f"rate = 200\n[inputs.a]\npin = 26\n[inputs.b]\n{settings}", f"chip = {wire}", script, viper=viper
    )
    assert phases(rows) == [0, FAULT, 0]
    assert rows[rows[:, -1] > 0][0, 0] < 2
    assert np.allclose(good(rows)[:, 2], 1.5, atol=1e-4)
    assert np.allclose(np.diff(rows[:, 0]), 0.005, atol=2e-4)


@pytest.mark.parametrize("name", CHIPS)
def test_a_dip_in_a_chips_supply_never_gives_a_wrong_reading(stream, name):
    settings, wire = CHIPS[name]
    script = "for i in range(25):\n run(0.3 + i * 0.0737)\n chip.power_on()\nrun(3)"
    rows = stream(f"rate = 100\n[inputs.a]\n{settings}", f"chip = {wire}", script)
    assert np.allclose(good(rows)[:, 1], 1.5, atol=1e-4)
    assert rows[-1, -1] == 0


@pytest.mark.parametrize("name", CHIPS)
def test_a_chip_that_is_absent_at_the_start_is_named(stream, name):
    script = "plan = flashed.load_plan('app', app.model)\n" + FIND_SILENT
    rows = stream(f"[inputs.a]\n{CHIPS[name][0]}", "", script + "\nrun(1)\nprint('\\n#', len(silent))")
    assert (phases(rows), stream.said) == ([FAULT], [1])


@pytest.mark.parametrize(("gain", "value"), [(128, -1.25), (64, -1.25), (32, 7.5)])
def test_hx711_gains_and_channels(stream, gain, value):
    before = "wiring.hx711[16] = chips.Hx711(lambda channel: {'A': -1.25, 'B': 7.5}[channel], 80)"
    rows = stream(f"[inputs.a]\n{HX}gain = {gain}\nsample_rate = 80", before, "run(1)")
    assert np.allclose(rows[:, 1:], [value, 0], atol=1e-5)


def test_hx711_spikes_are_removed_but_overload_is_flagged(stream):
    before = """count, weight = 0, 2
def signal(channel):
    global count
    count += 1
    return weight if count % 9 else (50, -50)[count % 2]
wiring.hx711[16] = chips.Hx711(signal)"""
    rows = stream(f"[inputs.a]\n{HX}", before, "run(5)\nweight = 4\nrun(1)")
    assert np.allclose(rows[:50, 1:], [2, 0], atol=1e-5)
    assert rows[-1, -1] == RAIL


def test_an_hx711_line_shorted_to_ground_is_not_a_reading_of_zero(stream):
    before = "chip = wiring.hx711[16] = chips.Hx711(lambda channel: 2)"
    rows = stream(f"[inputs.a]\n{HX}", before, "run(1)\nchip.data = lambda now: 0\nrun(1)")
    assert phases(rows) == [0, FAULT]


@pytest.mark.parametrize("celsius", [21.5, 85, -10.125])
def test_ds18b20_power_on_value_is_never_used_but_a_true_85_is(stream, celsius):
    rows = stream(THERMOMETER, f"wiring.one_wire[22] = chips.Ds18b20(lambda: {celsius})", "run(3)")
    assert np.allclose(rows[:, 2:], [celsius, 0], atol=1e-5)


@pytest.mark.parametrize(
    "fault",
    [
        "write = chip.write\nchip.write = lambda byte, now: write(byte ^ (byte == 0x44), now)",
        "chip.read_byte = lambda: 0",  # zeros pass the CRC
        "read = chip.read_byte\nchip.read_byte = lambda: read() ^ (len(chip._answer) == 8)",
    ],
)
def test_ds18b20_noise_on_the_line_is_a_fault(stream, fault):
    before = f"chip = wiring.one_wire[22] = chips.Ds18b20(lambda: 20)\n{fault}"
    assert phases(stream(THERMOMETER, before, "run(3)")) == [FAULT]


@pytest.mark.parametrize("busy_after", [1000, 10**9])
def test_ds18b20_clones_that_show_busy_late_or_never(stream, busy_after):
    before = f"chip = wiring.one_wire[22] = chips.Ds18b20(lambda: 21.5, {busy_after})"
    rows = stream(THERMOMETER, before, "run(2)\nchip.power_on()\nrun(3)")
    assert phases(rows) == [0, FAULT, 0]
    assert np.allclose(good(rows)[:, 2], 21.5, atol=1e-5)


def test_ds18b20_on_parasite_power_is_a_fault(stream):
    before = "wiring.one_wire[22] = chips.Ds18b20(lambda: 21.5, parasite=True)"
    assert phases(stream(THERMOMETER, before, "run(3)")) == [FAULT]


def test_ds18b20_that_stops_converting_gives_no_stale_value(stream):
    script = (
        "run(1)\nwrite = chip.write\nchip.write = lambda byte, now: write(byte ^ (byte == 0x44), now)\nrun(3)"
    )
    rows = stream(THERMOMETER, "chip = wiring.one_wire[22] = chips.Ds18b20(lambda: 20)", script)
    assert phases(rows) == [0, FAULT]


def test_ads1115_flags_ground_at_its_highest_gain(stream):
    before = "wiring.i2c[4, 5, 0x48] = chips.Ads1115(lambda n: 150e-6)"  # its own offset
    assert phases(stream(f"[inputs.a]\n{ADS}channel = 'A0'\nfull_scale = 0.256", before, "run(0.3)")) == [
        RAIL
    ]


def test_the_users_function(stream):
    code = "import __main__\\ndef pressure(): return __main__.values[0] / 1"
    toml = f'[inputs.a]\nsource = "function"\nfunction = "pressure"\ncode = "{code}"\nrange = [30, 110]'
    script = "for values in [101.325], [None], [], [float('nan')], [99], [1e30], [29]: run(0.3)"
    rows = stream(toml, "values = [50]", script)
    assert phases(rows) == [0, FAULT, 0, RAIL]
    assert sorted(set(good(rows)[:, 1].round(4))) == [99, 101.325]
    [notice] = stream.notices  # a source speaks once a second at most
    assert notice.startswith("The function of input a raised TypeError")


@pytest.mark.parametrize("viper", [True, False])
def test_discarding_matches_a_trimmed_mean(stream, viper):
    codes = np.random.default_rng(0).integers(512, 65000, (20, 9))
    codes[:, 4] = 65535  # a spike to the rail
    before = f"feed = iter({codes.ravel().tolist()})\nADC.values[26] = lambda: next(feed)"
    rows = stream("[inputs.a]\npin = 26\noversample = 9\ndiscard = 2", before, "run(1.95)", 4, viper=viper)
    assert rows[:, 1] == pytest.approx(np.sort(codes)[:, 2:-2].mean(axis=1) / VOLT, abs=1e-6)
    assert phases(rows) == [0]


@pytest.mark.parametrize("viper", [True, False])
def test_ratios_match_division(stream, viper):
    toml = """[inputs.a]\npin = 26\noffset = -1.5\n[signals.b]\npin = 27\noffset = -1\nscale = -2e-1
[inputs.c]\nsource = "ratio"\nformula = "a / b"\nminimum = 0.1
[inputs.d]\nsource = "ratio"\nformula = "(a - b)/a"\nminimum = 0.1\nscale = 2"""
    codes = np.random.default_rng(1).integers(512, 65000, (2, 100))
    before = "\n".join(f"ADC.values[{26 + i}] = iter({c.tolist()}).__next__" for i, c in enumerate(codes))
    rows = stream(toml, before, "run(9.95)", 40, viper=viper)
    a, b = codes[0] / VOLT - 1.5, codes[1] / VOLT * -0.2 - 1
    strong = abs(a) >= 0.1
    assert rows[:, -1].tolist() == (FAULT * ~strong).tolist()
    assert rows[strong, 1:4] == pytest.approx(np.column_stack([a, a / b, 2 * (a - b) / a])[strong], abs=2e-5)


NDIR = """rate = 2\n[lamp]\npin = 15\nblank = 0.05\nsamples = 4\nactive_low = {low}
[inputs.U1]\n{0}\npulsed = true\n[signals.U2]\n{1}\npulsed = true
[inputs.r]\nsource = "ratio"\nformula = "U1/U2"\nminimum = 0.2"""
ADC_PAIR = ("pin = 26\noversample = 5\ndiscard = 1", "pin = 27")
ADS_PAIR = tuple(f"{ADS}sample_rate = 860\nchannel = 'A{n}'" for n in range(2))

# The detectors ring for 49 ms after each edge.
LAMP = """lit, edge, power, edges = 0, 0, 1, []
def switched(pin, level):
    global lit, edge
    if level ^ {low} != lit:
        lit, edge = level ^ {low}, time.now
        if edges is not None: edges.append(edge)
wiring.switched = switched
def volts(n): return 3 if time.now - edge < 49000 else 0.5 + lit * power * (1.2, 1.6)[n]
def counts(n): return 60000 if time.now - edge < 49000 else 10000 + lit * power * (23831, 31775)[n]
ADC.values = {{26: lambda: counts(0), 27: lambda: counts(1)}}
wiring.i2c[4, 5, 0x48] = chips.Ads1115(volts)
"""


@pytest.mark.parametrize(("pair", "low"), [(ADC_PAIR, False), (ADC_PAIR, True), (ADS_PAIR, False)])
def test_the_lamp_is_pulsed_blanked_and_a_weak_reference_flagged(stream, pair, low):
    script = "run(2.1)\nprint('\\n#', edges)\npower = 0\nrun(1.5)\npower = 1\nrun(1.5)"
    rows = stream(NDIR.format(*pair, low=str(low).lower()), LAMP.format(low=int(low)), script, 4)
    assert np.allclose(rows[[0, 1, 2, 3, -1], 1:], [1.2, 0.75, 0], atol=3e-4)
    assert phases(rows) == [0, FAULT, 0]
    assert np.allclose(np.diff(stream.said[0]), 250_000, atol=2000)


def test_a_cycle_cut_short_by_a_pause_is_flagged(stream):
    rows = stream(
        NDIR.format(*ADC_PAIR, low="false"), LAMP.format(low=0), "run(1.1)\ntime.now += 300000\nrun(1.5)", 4
    )
    assert phases(rows) == [0, FAULT, 0]


@pytest.mark.parametrize("error", ["KeyboardInterrupt", "MemoryError"])
def test_the_lamp_is_off_when_the_app_stops(stream, error):
    script = f"""def stop():
    print('\\n#', lit)
    raise {error}
ADC.values[27] = stop
try: app.stream()
except {error}: print('#', lit)"""
    stream(NDIR.format(*ADC_PAIR, low="false"), LAMP.format(low=0), script)
    assert stream.said == [1, 0]


def test_the_lamp_and_ratios_allocate_nothing(stream):
    script = "edges = None\nrun(1)\nimport micropython\nmicropython.heap_lock()"
    script += "\napp.turn(500)\nmicropython.heap_unlock()"
    rows = stream(NDIR.format(*ADC_PAIR, low="false"), LAMP.format(low=0), script, 4)
    assert len(rows) > 10
    assert phases(rows) == [0]


CLIMATES = {
    "sht3x": ("wiring.i2c[4, 5, 0x44] = chips.Sht(lambda: air, (3,))", ("temperature", "humidity")),
    "sht4x": ("wiring.i2c[4, 5, 0x44] = chips.Sht(lambda: air, (4,))", ("temperature", "humidity")),
    "bme280": ("wiring.i2c[4, 5, 0x76] = chips.Bme280(lambda: air)", ("temperature", "humidity", "pressure")),
}


def climate(stream, name, script, more=""):
    wire, quantities = CLIMATES[name]
    toml = "".join(
        f'[inputs.{q}]\nsource = "{name}"\nsda = 4\nscl = 5\nquantity = "{q}"\n' for q in quantities
    )
    return stream(
        "rate = 100\n" + toml, f"air = (23.4, 56.7, 987.6)\nchip = {wire}\n{more}", script, reach=2000
    )


def test_the_simulated_chips_give_their_data_sheets_examples():
    assert chips.sensirion_crc(b"\xbe\xef") == 0x92
    bme280 = chips.Bme280(None)
    assert bme280.t_fine(519888) / 5120 == pytest.approx(25.08, abs=0.005)
    assert bme280.pascals(415148, bme280.t_fine(519888)) == pytest.approx(100653.27, abs=0.02)


@pytest.mark.parametrize("name", CLIMATES)
def test_one_measurement_feeds_each_quantity_across_its_range(stream, name):
    airs = [(-39, 2, 310), (0, 30, 700), (45, 99, 1013), (84, 50, 1090)]
    rows = climate(stream, name, f"run(0.5)\nfor air in {airs}: run(0.5)\nair = (-44, 50, 900)\nrun(0.5)")
    assert phases(rows) == [0, RAIL]
    width = len(CLIMATES[name][1])
    for second, air in enumerate(airs, 2):
        assert rows[50 * second - 2, 1:-1] == pytest.approx(air[:width], abs=0.01)
    assert np.allclose(np.diff(rows[:, 0]), 0.01, atol=2e-4)


@pytest.mark.parametrize("name", CLIMATES)
def test_no_flipped_bit_dip_or_pulled_plug_gives_a_wrong_climate(stream, name):
    noisy = """import random
random.seed(1)
send, noise = chip.send, 0
def flipping(count, now):
    reply = bytearray(send(count, now))
    if random.random() < noise: reply[random.randrange(count)] ^= 1 << random.randrange(8)
    return reply
chip.send = flipping"""
    script = """noise = 0.1
run(20)
noise = 0
for i in range(120):
    run(0.1 + i * 0.0037)
    chip.power_on()
chip.plugged = False
run(1)
chip.plugged = True
run(1)"""
    rows = climate(stream, name, script, noisy)
    assert np.allclose(good(rows)[:, 1:-1], (23.4, 56.7, 987.6)[: rows.shape[1] - 2], atol=0.01)
    assert (rows[-130, -1], rows[-1, -1]) == (FAULT, 0)
    assert any("pull-ups" in notice for notice in stream.notices)


def test_a_bmp280_sold_as_a_bme280_is_named(stream):
    rows = climate(stream, "bme280", "run(0.5)", "chip._identity = 0x58\nchip.power_on()")
    assert phases(rows) == [FAULT | RAIL]
    assert "has the id 0x58" in stream.notices[0]


def several(*items, more=""):
    code = "import __main__\\ndef read(): return __main__.measure()"
    section = f'source = "function"\ncode = "{code}"\nrange = [-1000, 1000]\n{more}\n'
    return "".join(
        f"[inputs.{name}]\n{section}item = {item!r}\n" for name, item in zip("abc", items, strict=False)
    )


COUNTER = """calls, result = 0, {}
def measure():
    global calls
    calls += 1
    if calls == 20: raise OSError(5)
    result[0], result["minus"] = calls, -calls  # the same object each time, as many drivers return
    return result"""


def test_one_call_of_a_function_feeds_several_inputs(stream):
    rows = stream(several(0, "minus", more="oversample = 3"), COUNTER, "run(2)")
    assert phases(rows) == [0, FAULT, 0]
    assert np.allclose(good(rows)[:, 1], -good(rows)[:, 2], atol=1e-3)
    assert np.allclose(np.diff(rows[-5:, 1]), 3, atol=1e-3)
    assert stream.notices == [f"The function of input {name} raised OSError(5,)." for name in "ab"]


def test_a_slow_driver_is_called_once_an_interval_and_a_wrong_item_is_named(stream):
    rows = stream(several(0, "plus", more="interval = 2"), COUNTER, "run(5)")
    assert sorted(set(rows[:, 1].round())) == [1, 2, 3]
    assert "input b" in stream.notices[0]
    assert "has no item 'plus'" in stream.notices[0]


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (several(0, 1) + "oversample = 2", "needs the same `oversample`"),
        (
            "".join(
                f'[inputs.{n}]\nsource = "sht{n}x"\nsda = 4\nscl = 5\nquantity = "humidity"\n' for n in "34"
            ),
            "address",
        ),
        ('[inputs.a]\nsource = "sht4x"\nsda = 4\nscl = 5\nquantity = "pressure"', "Choose from: 'humidity'"),
    ],
)
def test_sources_that_cannot_share_a_read_are_refused(toml, message):
    with pytest.raises(SensorError, match=message):
        parse_sensor(toml)
