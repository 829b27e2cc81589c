import pytest
from click.testing import CliRunner

from truecurve import Column
from truecurve.board.file_set import runtime_files
from truecurve.cli import main
from truecurve.errors import SensorError
from truecurve.sensor import compile_sensor, parse_sensor, read_sensor, template
from truecurve.targets import ESP32, RP2040

TEXT = template("bridge")
INPUTS = (Column("u", "V"), Column("v"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    text = TEXT.replace("[inputs.v]", '# at 25 °C, ±1%\n[inputs."é"]', 1)
    (tmp_path / "sensor.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    sensor = read_sensor(tmp_path / "sensor.toml")
    assert list(sensor.inputs.values()) == list(parse_sensor(text).inputs.values())
    assert list(sensor.inputs) == ["u", "é"] or encoding == "gb18030"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("divider", "devider", r"\[inputs.u\].*unknown field `devider`"),
        ("rate = 10", "speed = 10", "unknown field `speed`"),
        ("rate = 10", "rate = nan", "`rate`"),
        ("rate = 10", "rate = 0,5", "not valid TOML.*line 4"),
        ("rate = 10", "rate =\u00a010", "no-break space"),
        ("rate = 10", r'file = "C:\Users\read.py"', "path with /"),
        (
            "[inputs.v]",
            '[inputs.t]\nsource="function"\nrange=[0,1]\nfile="lib\\read.py"\n[inputs.v]',
            "path with /",
        ),
        ("divider = 2.0", "divider = 0.5", ">= 1.*`divider`"),
        ("divider = 2.0", "offset = inf", "finite"),
        ("oversample = 16", "oversample = 1000", "`oversample`"),
        ("pin = 27", "", r"\[inputs.v\].*missing required field `pin`"),
        ('"adc"', '"dac"', "unknown source 'dac'"),
        ("inputs.v", "inputs.w", r"\[inputs.w\], which the model lacks"),
        ("discard = 2", "discard = 8", "leaves none of oversample = 16"),
        ("discard = 2", "range = [3, 1]", "`range` must be"),
        ("discard = 2", 'unit = "mV"', "number of mV in 1 V"),
        ("discard = 2", "attenuation = 11", "Choose from: '0dB'"),
        ("discard = 2", "pulsed = true", r"needs a \[lamp\]"),
        ("settle = 5", "setle = 5", r"\[capture\].*`setle`"),
        ("reference = 3.3", 'attenuation = "11dB"', "only an ESP32"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    with pytest.raises(SensorError, match=message):
        compile_sensor(parse_sensor(TEXT.replace(old, new, 1)), INPUTS, RP2040)


@pytest.mark.parametrize(
    ("inputs", "target", "message"),
    [
        ((*INPUTS, Column("t")), RP2040, r"needs an \[inputs.t\]"),
        ((Column("u", "mV"), Column("v")), RP2040, "number of mV in 1 V"),
        (INPUTS, ESP32, "needs an attenuation"),
    ],
)
def test_it_must_suit_the_model_and_the_board(inputs, target, message):
    with pytest.raises(SensorError, match=message):
        compile_sensor(parse_sensor(TEXT), inputs, target)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(U2 - U1) / U2", "U1 * U2", "must have the form"),
        ("(U2 - U1) / U2", "(U2 - U3) / U2", r"needs a \[signals.U3\]"),
        ("(U2 - U1) / U2", "U2 / U2", r"\[signals.U1\]: no `formula` uses it"),
        ("pin = 15", "pin = 27", r"pin 27 is already used by \[lamp\]"),
        ("rate = 0.25", "rate = 2", "leaves no time"),
        ("minimum = 0.2", "minimum = 1e-9", "`minimum` must be between"),
    ],
)
def test_a_mistake_in_a_lamp_or_ratio_is_named(old, new, message):
    with pytest.raises(SensorError, match=message):
        compile_sensor(parse_sensor(template("ndir").replace(old, new, 1)), [Column("absorbed")], RP2040)


def test_the_bridges_commented_ratios_work():
    wiring, _, ratios = TEXT.partition("and add:")
    wiring = wiring.replace("[inputs.u]", "[signals.U]").replace("[inputs.v]", "[signals.V]")
    sensor = parse_sensor(wiring + ratios.replace("\n# ", "\n"))
    assert len(compile_sensor(sensor, INPUTS, RP2040).settings["ratios"]) == 2


def test_only_the_sources_in_use_are_flashed():
    columns = [Column("voltage"), Column("temperature")]
    files = runtime_files(compile_sensor(parse_sensor(template("turbidity")), columns, RP2040).settings)
    sources = {path.rpartition("/")[2] for path in files if "/sources/" in path}
    assert sources == {"__init__.py", "adc.py", "ds18b20.py", "window.py"}


def test_init_never_overwrites(tmp_path):
    path = tmp_path / "sensor.toml"
    assert CliRunner().invoke(main, ["init", "bridge", "-o", str(path)]).exit_code == 0
    assert list(read_sensor(path).inputs) == ["u", "v"]
    path.write_text("mine")
    assert CliRunner().invoke(main, ["init", "bridge", "-o", str(path)]).exit_code == 1
    assert path.read_text() == "mine"
