"""Whether the band and the `ok` flag keep their promises.

cd tools && python -m benchmarks.bands [--tables N] [--seed N] [--data FOLDER]
"""

import argparse
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import measured
from benchmarks.gaps import Case, draw_case
from benchmarks.papers.runs import show
from truecurve import Dataset, Model, fit


class Score(NamedTuple):
    """Shares are in percent, and NaN where there are no such readings."""

    near_within: float  # of the readings near the rows: within their band
    ok_within: float  # of all `ok` readings
    width: float  # the median band near the rows, over the 95th percentile of the errors there
    ok_far_off: float  # of all `ok` readings: off by over five times the validated worst error
    near_ok: float


def score(model: Model, case: Case, worst: Iterable[float]) -> Score:
    values, half_widths, status = model.evaluate_with_uncertainty(case.fresh.x)
    errors, ok, near = np.abs(values - case.fresh.y), status == 0, case.covered
    within, far_off = errors <= half_widths, (errors > 5 * np.array([*worst])).any(axis=1)
    width = np.nan
    if near.any():
        width = (np.median(half_widths[near], axis=0) / np.quantile(errors[near], 0.95, axis=0)).mean()
    shares = within[near], within[ok], far_off[ok], ok[near]
    near_within, ok_within, *rest = (100 * share.mean() if share.size else np.nan for share in shares)
    return Score(near_within, ok_within, width, *rest)


def summarise(scores: list[Score]) -> None:
    columns = Score(*np.array(scores).T)
    print(
        f"Near the rows, within the band: {np.nanmean(columns.near_within):.1f}% overall; least "
        f"{np.nanmin(columns.near_within):.1f}%; {np.sum(columns.near_within < 88)} tables under 88%\n"
        f"All ok readings within the band: least {np.nanmin(columns.ok_within):.1f}%; "
        f"{np.sum(columns.ok_within < 85)} tables under 85%\n"
        f"Band over the 95th percentile: median {np.nanmedian(columns.width):.2f}; largest "
        f"{np.nanmax(columns.width):.2f}; {np.sum(columns.width > 2.5)} tables over 2.5\n"
        f"Ok readings off by over 5 validated worst errors: at most {np.nanmax(columns.ok_far_off):.1f}%; "
        f"{np.sum(columns.ok_far_off >= 1)} tables at 1% or more\n"
        f"Near the rows, ok: {np.nanmean(columns.near_ok):.1f}% overall"
    )


def run(title: str, cases: Iterable[Case]) -> None:
    rows, scores = [], []
    for case in cases:
        model = fit(case.table)
        if model.provenance and model.provenance.validated:
            scores.append(score(model, case, model.provenance.validated.worst))
            shape = f"{len(case.table.x)} x {case.table.x.shape[1]}"
            leaves = str(len(model.program.band_leaves))
            rows.append([case.name, shape, leaves, *(f"{value:.3g}" for value in scores[-1])])
    if scores:
        show(title, ["case", "table", "leaves", *(name.replace("_", " ") for name in Score._fields)], rows)
        summarise(scores)


def with_truths(folder: Path) -> Iterator[Case]:
    """NAME.csv ends in its output. NAME_truth.csv adds a column that is 1 near the table's rows."""
    for path in sorted(folder.glob("*_truth.csv")):
        name = path.name.removesuffix("_truth.csv")
        table, truth = (np.genfromtxt(file, delimiter=",")[1:] for file in (folder / f"{name}.csv", path))
        if truth.shape[1] == table.shape[1] + 1 and np.isfinite(table).all():
            train, fresh = (Dataset.from_arrays(rows[:, :-1], rows[:, -1]) for rows in (table, truth[:, :-1]))
            yield Case(name, train, fresh, truth[:, -1] == 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", type=int, default=100, help="how many to draw")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="tables with truths, or measured cases")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        drawn = (draw_case(np.random.default_rng([arguments.seed, n])) for n in range(arguments.tables))
        run(f"Simulated tables, seed {arguments.seed}", drawn)
        if arguments.data and (arguments.data / "regression.json").exists():
            splits = measured(arguments.data)
            run("Measured cases", (Case(*split, np.ones(len(split[2].x), bool)) for split in splits))
        elif arguments.data:
            run("Tables with truths", with_truths(arguments.data))


if __name__ == "__main__":
    main()
