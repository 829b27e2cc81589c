"""Several kinds of untidiness at once, on random tables whose rows are known."""

import csv
import random

import numpy as np
import pytest

from truecurve.table import read_table

LABELS = [str, "#{}".format, "Unit {}".format, "10:00:{:02}".format, lambda n: ["min", "mid", "max"][n % 3]]
TITLES = [[], [["Load cell 7"], []], [["Date", "2026-05-01"], ["Ambient", "23"]]]
FOOTERS = [
    [],
    [["Mean", 2.5, 25.5]],
    [[], ["Std. dev.", 0.5, 1.5], ["N", 4, 4]],
    [[], ["Checked on bench 4"], ["Humidity:", 45]],
    [[], ["hour", "drift", "temp"], [1, 900.25, 22], [2, 900.5, 23], [3, 900.75, 23]],
]
BESIDE = [["coefficient", "value"], ["gain", 2.5], ["mean", 0.125]]


@pytest.mark.parametrize("seed", range(200))
def test_a_mixture_gives_the_known_rows(tmp_path, seed):
    draw = random.Random(seed)
    truth = np.random.default_rng(seed).uniform(-50, 50, (draw.choice([4, 12, 700]), 2)).round(2)
    label, (separator, mark) = draw.choice(LABELS), draw.choice([",.", ";,", "\t.", "\t,", ",,"])
    rows = [["point", draw.choice(["raw", "Raw (V)", " RAW"]), "load"]] + [["", "V", "kg"]] * draw.randint(
        0, 1
    )
    truth[draw.randrange(len(truth)), draw.randrange(2)] = np.nan
    for number, values in enumerate(truth.tolist()):
        rows.append([label(number), *(draw.choice(["", "n/a"]) if np.isnan(v) else v for v in values)])
        rows += [[]] * (draw.random() < 0.1)
    rows += draw.choice(FOOTERS)
    if draw.random() < 0.3:
        rows[:3] = [[*row, *[""] * (4 - len(row)), *side] for row, side in zip(rows, BESIDE, strict=False)]
    margin, width = [""] * draw.randint(0, 1), draw.choice([0, 6])
    with open(tmp_path / "t.csv", "w", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=draw.choice(["\n", "\r\n", "\r\r\n"]))
        for row in draw.choice(TITLES) + rows:
            cells = [str(cell).replace(".", mark) if isinstance(cell, float) else cell for cell in row]
            writer.writerow(margin + cells + [""] * (width - len(cells)))
    np.testing.assert_array_equal(read_table(tmp_path / "t.csv", ["raw", "load"]).values, truth)
