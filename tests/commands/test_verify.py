"""`verify`: its verdicts, its budget against GTC, and its certificate."""

import json
import math
import re
from html.parser import HTMLParser
from pathlib import Path

import GTC
import numpy as np
import pytest

from environment import ROOT
from truecurve import Column, Dataset, fit, load, load_unit
from truecurve.board.deploy import flash
from truecurve.errors import TruecurveError
from truecurve.sensor import parse_sensor
from truecurve.simulation.board import VirtualBoard
from truecurve.verification import Amount, Sources, budget, from_table, parse_amounts, verify

VOLTS = np.linspace(1, 2, 13)
SENSOR = "[inputs.v]\npin = 26"


@pytest.fixture(scope="module")
def line():
    """0 kg at 1 V, and 100 kg at 2 V."""
    data = Dataset((Column("v", "V"),), (Column("load", "kg"),), VOLTS[:, None], 100 * VOLTS[:, None] - 100)
    return fit(data, max_centres=0)


@pytest.fixture
def desk(run, write, line):
    line.save("m.tcm")
    write("check.csv", "v,load", [1.1, 1.503, 1.894], [10, 50, 90])  # errors of 0, +0.3 and -0.6


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.words = set(), []
        self.feed(Path(path).read_text("utf-8"))
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.words += data.split()


@pytest.mark.parametrize(
    ("options", "passes"),
    [
        ("--tolerance 0.7", [True, True, True]),
        ("--tolerance 0.5kg", [True, True, False]),
        ("--tolerance 0.65%", [True, True, False]),
        ("--tolerance 0.5%+0.2", [True, True, True]),
        ("--tolerance 0.7 --reference-uncertainty 0.2", [True, True, True]),
        ("--tolerance 0.7 --reference-uncertainty 0.2 --rule guarded", [True, True, False]),
    ],
)
@pytest.mark.usefixtures("desk")
def test_verdicts(run, options, passes):
    status = 0 if all(passes) else 1
    points = json.loads(run(f"verify m.tcm check.csv --json {options}", status=status).stdout)["points"]
    assert [point["passed"] for point in points] == passes
    assert [point["error"]["load"] for point in points] == pytest.approx([0, 0.3, -0.6], abs=1e-3)
    text = run(f"verify m.tcm check.csv {options}", status=status).stdout
    assert text.splitlines()[-1].startswith("FAIL: 1 of 3" if status else "PASS")


@pytest.mark.usefixtures("desk")
def test_a_percentage_that_fails_at_zero_shows_the_error_and_says_why(run, write):
    write("zero.csv", "v,load", [1.0002, 1.5], [0, 50])
    text = run("verify m.tcm zero.csv --tolerance 1% --reference-uncertainty 3", status=1).stdout
    assert "+0.020" in text
    assert "allows no error at a standard of 0" in text
    assert "allows no error" not in run("verify m.tcm zero.csv --tolerance 1%+0.1").stdout


@pytest.mark.parametrize("text", ["", "0", "-1", "nan", "inf", "0,5", "1,2", "1+", "2 lb", "%"])
def test_a_tolerance_that_makes_no_sense(text):
    with pytest.raises(TruecurveError, match="above zero"):
        parse_amounts("--tolerance", text, [Column("load", "kg")])


def test_percent_of_an_output_in_percent():
    with pytest.raises(TruecurveError, match="ambiguous"):
        parse_amounts("--tolerance", "2%", [Column("humidity", "%")])
    assert parse_amounts("", "2%rd + 1e+0", [Column("humidity", "%")]) == (Amount(1, 2),)


def test_the_budget_agrees_with_gtc(write, tmp_path, line):
    sources = Sources([Amount(0.02, 0.1)], [Amount(0.1)], {"air": [Amount(0.05)]})

    def agrees(repeatability):
        """`repeatability` is the unit's value at each point, as GTC's uncertain number."""
        result = verify(line, from_table(line, tmp_path / "t.csv"), 1, sources)
        for point, value in enumerate(repeatability):
            true = result.measured.true[point, 0]
            error = value - GTC.ureal(true, (0.02 + 0.001 * true) / 2)
            error += GTC.ureal(0, GTC.type_b.uniform(0.05)) + GTC.ureal(0, 0.025)
            assert result.errors[point, 0] == pytest.approx(GTC.value(error), abs=1e-3)
            assert result.uncertainty[point, 0] == pytest.approx(2 * GTC.uncertainty(error), rel=1e-3)
            assert budget.effective_freedom(result.budget)[point, 0] == pytest.approx(
                GTC.dof(error), rel=5e-3
            )

    # As `capture` records it: GTC carries the input's scatter through the line.
    volts, spreads, counts = [1.2, 1.7], [0.002, 0.0005], [9, 30]
    write("t.csv", "v,load,v spread,readings", volts, [20, 70], spreads, counts)
    agrees(100 * GTC.ureal(v, s, n - 1) - 100 for v, s, n in zip(volts, spreads, counts, strict=True))

    # Four readings at each of two standards.
    volts = np.repeat([[1.2], [1.7]], 4, axis=1) + np.random.default_rng(0).normal(0, 0.002, (2, 4))
    write("t.csv", "v,load", volts.ravel(), np.repeat([20, 70], 4))
    pooled = math.hypot(*(GTC.type_a.standard_deviation(list(100 * row)) for row in volts)) / math.sqrt(2)
    agrees(GTC.ureal(100 * v - 100, pooled, 6) for v in volts.ravel())


@pytest.mark.usefixtures("desk")
def test_a_certificate_is_written_on_a_fail_and_holds_text_as_text(run, write):
    hostile = '</style><script>alert("x")</script>'
    particulars = [word for name in ("--number", "--serial", "--conditions") for word in (name, hostile)]
    options = "--tolerance 0.5 --reference-uncertainty 0.08 --reference-name DW-7 --certificate c.html"
    run(f"verify m.tcm check.csv {options} --add-uncertainty <b>=0.06", *particulars, status=1)
    page = Page("c.html")
    assert not page.tags & {"script", "link", "a"}
    for text in (
        f"Serial number {hostile}",
        "Reference DW-7 Its uncertainty (k = 2) load: 0.08 kg",
        "Fail As left, 1 of 3 points missed",
        "Customer not stated",
        "<b> as stated",
        "Simple acceptance",
        "claims no accreditation",
    ):
        assert text in page.text
    assert re.search(r"4 1.894 90 89.40 -0.60 FAIL 0.1[01] 0.5 ok", page.text)

    assert "certificate to c.html" in run("verify m.tcm check.csv --tolerance 1 --certificate c.html").stdout
    assert "reference's uncertainty was not stated" in Page("c.html").text
    Path("mine.html").write_text("mine")
    for target in ("mine.html", "check.csv", "no/c.html"):
        assert not run(f"verify m.tcm check.csv --tolerance 1 --certificate {target}", status=1).stdout


@pytest.mark.usefixtures("desk")
def test_a_record_trimmed_with_no_board(run, write):
    run("trim --model m.tcm --zero 10 --zero-reads 1.12 --span 90 --span-reads 1.94 --serial A17 -o a.tcu")
    assert load_unit("a.tcu").gains == pytest.approx([80 / 82])
    assert "unit A17" in run("inspect a.tcu").stdout
    assert "gain 0.975610, offset -1.707" in run("inspect a.tcu --model m.tcm").stdout
    write("t.csv", "v,load", [1.12, 1.53, "", 1.94], [10, 50, 70, 90])
    assert float(run("predict m.tcm t.csv --unit a.tcu").stdout.split()[2].split(",")[0]) == pytest.approx(
        50, 1e-4
    )
    run("verify m.tcm t.csv --tolerance 0.1", status=1)
    text = run("verify m.tcm t.csv --tolerance 0.1 --unit a.tcu --certificate c.html").stdout
    assert re.search(r"missing: line 4.*As found, without its trim .*: 3 of 3 points missed", text, re.S)
    assert "Serial number A17" in Page("c.html").text
    assert "unit A17" in run("verify m.tcm t.csv --tolerance 1 --unit a.tcu --serial B", status=1).stderr
    assert "give the zero" in run("trim --model m.tcm --span 90 --span-reads 1.9 -o a.tcu", status=1).stderr
    other = "trim --model m.tcm --zero 10 --zero-reads 1.1 --serial B -o a.tcu"
    assert "record of unit A17" in run(other, status=1).stderr
    golden = str(ROOT / "tests" / "golden" / "curve.tcm")
    assert "is for model" in run("predict --unit a.tcu", golden, "t.csv", status=1).stderr


def test_a_released_model_with_no_band(run, write):
    path = ROOT / "tests" / "golden" / "curve.tcm"
    model = load(path)
    x = model.ranges.mean(axis=1) + np.ptp(model.ranges, axis=1) * [[-0.1], [0.1]]
    write("t.csv", model.image.input_names + model.image.output_names, *x.T, *(model.predict(x) + 0.01).T)
    run("verify --tolerance 0.02 --certificate c.html", str(path), "t.csv")
    run("verify --tolerance 0.005", str(path), "t.csv", status=1)
    assert "Expanded uncertainty" in Page("c.html").text


@pytest.mark.usefixtures("desk")
def test_a_live_unit_as_found_and_as_left(run, write, line, monkeypatch):
    from truecurve.cli import board_options

    volts, answers = [1.23], []

    def ask(prompt):
        volts[0], answer = answers.pop(0) if answers else (volts[0], None)
        return answer

    monkeypatch.setattr(board_options, "ask", ask)
    with VirtualBoard(lambda pin, seconds: volts[0], noise=0, speed=10) as board:
        flash(line, parse_sensor(SENSOR), board.port)
        live = f"--port {board.port} --settle 0.5"
        run(f"trim --zero 21 --serial A17 {live}")
        history = json.loads(run(f"trim --zero 20 --json -o a.tcu {live}").stdout)["history"]
        checks = [(*c["as_found"], *c["as_left"]) for change in history for c in change["standards"]]
        np.testing.assert_allclose(checks, [(23, 21), (21, 20)], atol=0.1)

        answers[:] = [(1.53, "49"), (1.53, "undo"), (1.53, "50"), (1.83, "80 kg")]
        report = json.loads(run(f"verify m.tcm --tolerance 0.5 --json --certificate c.html {live}").stdout)
        errors = [(point["as_found_error"]["load"], point["error"]["load"]) for point in report["points"]]
        np.testing.assert_allclose(errors, [(3, 0), (3, 0)], atol=0.15)
        page = Page("c.html").text
        assert (page.count("zero trimmed"), "withdrew 1" in page, report["serial"]) == (2, True, "A17")

        write("plan.csv", "load", [50, 80])
        answers[:] = [(1.53, "")]
        assert "1 of 2 standards" in run(f"verify m.tcm plan.csv --tolerance 1 {live}", status=1).stderr
        Path("sensor.toml").write_text(SENSOR)
        answers[:] = [(1.53, ""), (1.83, "")]
        run(f"verify m.tcm --plan plan.csv --sensor sensor.toml --unit a.tcu --tolerance 0.5 {live}")


@pytest.mark.usefixtures("desk")
def test_a_long_log_against_a_reference_log(run, write):
    seconds = np.arange(2000)
    true = 50 + 30 * np.sin(seconds / 90) + 10 * np.sin(seconds / 37)
    write("unit.csv", "t,v", seconds, 1 + (true + 0.2) / 100)
    write("reference.csv", "t,load", seconds, true)
    line = "verify m.tcm unit.csv --time t --reference reference.csv --clock-offset 0 --tolerance"
    run(f"{line} 0.1", status=1)
    run(f"{line} 0.3 --certificate c.html")
    assert "lists the 500 worst points" in Page("c.html").text
