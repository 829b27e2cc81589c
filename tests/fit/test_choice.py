"""The rules that choose a model, on tables of scores written by hand."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from truecurve import Dataset, fit
from truecurve.cli import main
from truecurve.fitting.regression.select import Score, choose_model, choose_size

LOSSES = np.random.default_rng(0).chisquare(3, 40)
DISTILLED = Score(600, 0.3, stray=0.2, losses=LOSSES)


def rival(size, factor, distance=1.0, **others):
    return Score(size, distance, losses=factor * LOSSES, **others)


def test_the_smallest_size_near_the_dense_model_is_taken_or_else_the_nearest():
    ladder = [Score(200, 9), Score(300, 0.4), Score(400, 0.1), Score(250, 0.6)]
    assert choose_size(ladder, 1.1) == 1
    assert choose_size(ladder, 1.02) == 2
    assert choose_size([Score(200, 9), Score(400, 3), Score(300, 3.1)], 1.1) == 1


def test_a_larger_rival_must_be_clearly_better():
    lucky = LOSSES.copy()
    lucky[LOSSES.argmax()] = 0
    assert choose_model([DISTILLED, Score(900, 1, losses=lucky)]) == 0
    assert choose_model([DISTILLED, rival(900, 0.5)]) == 1


def test_the_smallest_rival_that_is_as_good_is_taken():
    assert choose_model([DISTILLED, rival(300, 1), rival(200, 1), rival(100, 2)]) == 2


def test_of_several_that_beat_a_poor_incumbent_a_far_worse_one_isnt_taken():
    cubic = Score(300, 1, losses=0.5 * np.roll(LOSSES, 1))
    line = Score(200, 1, is_simple=True, losses=0.95 * np.roll(LOSSES, 2))
    poor = Score(600, 0.3, losses=np.where(LOSSES.max() == LOSSES, 30 * LOSSES, 0.4 * LOSSES))
    assert choose_model([poor, line]) == 1
    assert choose_model([poor, cubic, line]) == 1


def test_only_a_line_or_a_quadratic_gets_the_benefit_of_the_doubt():
    slightly_worse = np.roll(LOSSES, 1) * 1.1
    assert choose_model([DISTILLED, Score(200, 1, losses=slightly_worse)]) == 0
    assert choose_model([DISTILLED, Score(200, 1, is_simple=True, losses=slightly_worse)]) == 1


def test_good_held_out_errors_cant_save_a_curve_that_strays_or_turns_back():
    assert choose_model([DISTILLED, rival(200, 1, distance=8)]) == 0
    assert choose_model([DISTILLED, rival(200, 0.2, stray=10)]) == 0
    assert choose_model([DISTILLED, rival(200, 0.2, turns_back=True)]) == 0


def test_with_no_folds_the_distance_decides():
    assert choose_model([Score(300, 0.1), Score(140, 1)]) == 1
    assert choose_model([Score(300, 0.1), Score(140, 30)]) == 0


def test_the_command_shows_the_table(tmp_path):
    table = tmp_path / "cell.csv"
    table.write_text("mV,pct\n3200,0\n3600,12\n3700,28\n3800,52\n3900,70\n4180,100\n")
    arguments = [
        "fit",
        str(table),
        "--inputs",
        "mV",
        "--outputs",
        "pct",
        "-o",
        str(tmp_path / "m.tcm"),
        "--json",
    ]
    shown = json.loads(CliRunner().invoke(main, arguments).stdout)
    (chosen,) = (row for row in shown["candidates"] if row["chosen"])
    assert chosen["model"] == shown["method"]
    assert chosen["validated_rmse"] == shown["validated"]["rmse"]
    assert any(row["model"].startswith("straight line") for row in shown["candidates"])


def test_each_candidate_is_listed_once_with_its_verdict():
    x = np.linspace(1, 9, 15)
    y = np.tanh(x / 3) + np.random.default_rng(0).normal(0, 1e-3, len(x))
    rows = fit(Dataset.from_arrays(x, y)).provenance.candidates
    assert len({(row.model, row.bytes) for row in rows}) == len(rows)
    assert [row.verdict for row in rows if row.chosen] == ["chosen"]
    (line,) = (row for row in rows if row.model == "straight line, fitted to the rows")
    assert line.verdict == "too far from the dense model"


def test_constant_outputs_leave_the_distances_alone():
    x = np.linspace(1, 9, 15)
    y = np.tanh(x / 3) + np.random.default_rng(0).normal(0, 1e-3, len(x))
    alone, padded = (
        fit(Dataset.from_arrays(x, outputs)).provenance.candidates[0].distance
        for outputs in (y, np.column_stack([y, np.ones((len(x), 3))]))
    )
    assert padded == pytest.approx(alone, rel=0.05)
