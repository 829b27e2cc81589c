"""A plan as CSV."""

import csv
from typing import TextIO

from truecurve.dataset import GAIN_COLUMN, Plan
from truecurve.text import csv_text, labelled


def write_plan(file: TextIO, plan: Plan) -> None:
    names = [labelled(column.name, column.unit) for column in plan.columns]
    rows = [[f"{value:.15g}" for value in point] for point in plan.points]
    if plan.gains is not None:
        names.append(GAIN_COLUMN)
        for row, gain in zip(rows, plan.gains, strict=True):
            row.append(f"{100 * gain:.1f}")
    if any(plan.notes):
        names.append("note")
        for row, note in zip(rows, plan.notes, strict=True):
            row.append(csv_text(note))
    csv.writer(file, lineterminator="\n").writerows([[*map(csv_text, names)], *rows])
