import base64
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import confusion_matrix

from truecurve.cli import main
from truecurve.dataset import Column, Dataset
from truecurve.fitting import run_fit
from truecurve.simulation.bridge import bridge_table
from truecurve.views.report import calibration_report, canvas, input_plots

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


class Page(HTMLParser):
    """What a browser would find: the tags, the text, the tables' rows and the plots' text."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.rows, self.plots, self._cell = set(), "", [], [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._cell = tag in ("td", "th")
        if tag == "tr":
            self.rows.append([])
        if source := dict(attributes).get("src"):
            svg = ElementTree.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")))
            self.plots += [text.text for text in svg.findall(".//{*}text")]

    def handle_endtag(self, tag):
        self._cell = False

    def handle_data(self, data):
        self.text += data
        if self._cell:
            self.rows[-1].append(data)

    def numbers(self, name):
        return [float(cell) for cell in next(row for row in self.rows if row[0] == name)[1:]]


def report(data, **options):
    result = run_fit(data, **options)
    return result, Page(calibration_report(result, "model.tcm"))


def test_the_command_reports_the_held_out_errors_and_names_a_slipped_row(tmp_path):
    x = np.linspace(1, 5, 40)
    y = np.sqrt(x) * np.where(np.arange(40) == 20, 10, 1)
    np.savetxt(tmp_path / "t.csv", np.c_[x, y], "%.6f", ",", header="u [V],level [mm]", comments="")
    files = [str(tmp_path / name) for name in ("t.csv", "m.tcm", "r.html")]
    arguments = ["fit", files[0], "--inputs", "u", "--outputs", "level", "-o", files[1], "--report", files[2]]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    html = (tmp_path / "r.html").read_text("utf-8")
    page = Page(html)
    assert page.text.index("Left out line 22 as suspect") < page.text.index("centres")
    assert {"u [V]", "error [mm]", "% of span", "straight line", "this model, validated"} <= set(page.plots)
    assert not re.search(r"https?:|url\(", html)


def test_relative_errors_are_those_of_the_held_out_rows():
    rng = np.random.default_rng(0)
    x = np.geomspace(0.1, 1000, 80)
    y = x**0.9 * rng.normal(1, 0.02, 80)
    result, page = report(Dataset.from_arrays(x, y), loss="relative", tolerance=50)
    errors = result.held_out[:, 0] - y
    rmse, percent = np.sqrt(np.nanmean(errors**2)), 100 * np.sqrt(np.nanmean((errors / y) ** 2))
    fitted = result.provenance.fitted  # no figure is below these, which count the ends too
    rmse, percent = max(rmse, fitted.rmse[0]), max(percent, fitted.rmse_percent[0])
    assert page.numbers("validated")[::2] == pytest.approx([rmse, 100 * rmse / np.ptp(y), percent], rel=0.006)
    assert {"error [% of reading]", "tolerance", "0.1", "1000"} <= set(page.plots)
    assert "The tolerance is met" in page.text


def test_values_keep_their_digits_beside_a_large_offset():
    x = np.linspace(0.25, 0.75, 11)
    _, page = report(Dataset.from_arrays(1e7 + x, x))
    assert page.numbers("x1")[:2] == [10_000_000.25, 10_000_000.75]


def test_names_stay_text():
    inputs = Column('<script>alert("x")</script>', "$V$"), Column("电压", "{{ 7*7 }}")
    result = run_fit(
        replace(bridge_table(2, 6), inputs=inputs, outputs=(Column("_$\\x{$\x1b'"), Column("&lt;"))),
        max_centres=0,
    )
    page = Page(calibration_report(result, "</title><iframe>"))
    assert not page.tags & {"script", "iframe"}
    assert '<script>alert("x")</script>, 电压 → _$\\x{$\\x1b\', &lt;' in page.text
    assert {"电压 [{{ 7*7 }}]", "_$\\x{$\\x1b'", "&lt;"} <= set(page.plots)


def test_a_table_too_small_to_validate_claims_no_validated_error():
    _, page = report(Dataset.from_arrays([1, 2], [10, 20]))
    assert "Not validated" in page.text
    assert not [row for row in page.rows if row[0].startswith("validated")]
    assert "Residuals of the fitted rows" in page.plots


@pytest.mark.parametrize("inputs", [1, 2, 3, 12])
def test_constant_columns_and_any_number_of_inputs(inputs):
    x = np.random.default_rng(0).random((40, inputs))
    x[:, 1:2] = 0
    _, page = report(Dataset.from_arrays(x, np.c_[x.sum(axis=1), np.full(40, 3)]), max_centres=0)
    assert page.numbers(f"x{inputs}")[:2] == pytest.approx([x[:, -1].min(), x[:, -1].max()])
    assert {"y1", "y2"} <= set(page.plots)


@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_a_classifier_gets_its_confusion_matrix(inputs):
    rng = np.random.default_rng(0)
    true = rng.integers(3, size=90)
    labels = np.array(["<i>", "_$b$", "水"])
    result, page = report(
        Dataset.from_labels(rng.normal(true[:, None], 0.5, (90, inputs)), labels[true]), max_centres=2
    )
    for index, counts in enumerate(confusion_matrix(true, result.held_out[:, 0])):
        assert [f"{index + 1} · {labels[index]}", *map(str, counts)] in [row[:4] for row in page.rows]
    assert inputs > 2 or set(labels) <= set(page.plots)


def test_a_dynamic_model_gets_a_free_run():
    rng = np.random.default_rng(0)
    drive = rng.random(200)
    level = np.convolve(drive, 0.7 ** np.arange(30))[:200] + rng.normal(0, 0.01, 200)
    result, page = report(Dataset.from_arrays(drive, level), lags=(1, 0), max_centres=0)
    rmse = np.sqrt(np.nanmean((result.free_run[:, 0] - level) ** 2))
    assert page.numbers("validated, free run")[0] == pytest.approx(rmse, rel=0.006)
    assert {"free run", "measured", "y1, 1 back"} <= set(page.plots)


def test_the_region_that_is_drawn_has_the_hole_of_a_ring(monkeypatch):
    angles = np.linspace(0, 2 * np.pi, 400)
    x = np.c_[np.cos(angles), np.sin(angles)] * np.random.default_rng(0).uniform(0.9, 1.1, (400, 1))
    monkeypatch.setattr(canvas, "picture", lambda figure: figure)
    y = np.cos(3 * angles)  # which has no value at the centre, so no fit can be sure of it
    [shading] = input_plots.region(run_fit(Dataset.from_arrays(x, y), max_centres=8)).axes[0].collections
    radii = np.hypot(*shading.get_paths()[0].vertices.T)
    assert 0.3 < radii.min() < 0.9
    assert 1.1 < radii.max() < 1.6


def test_a_long_table_makes_a_short_page_that_keeps_its_worst_row():
    rng = np.random.default_rng(0)
    x = rng.random(100_000)
    y = x + rng.normal(0, 0.01, len(x))
    y[54_321] += 0.5
    result = run_fit(Dataset.from_arrays(x, y), max_centres=0)
    html = calibration_report(result, "long")
    assert len(html) < 1_000_000
    assert "54322" in Page(html).plots
    assert 54_321 in canvas.sample(x, y - x)
