"""The default classifier beside scikit-learn's SVC, on labelled tables that are simulated afresh.

cd tools && python -m benchmarks.classifiers [--tables N] [--seed N]
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from benchmarks import sensors
from benchmarks.papers import antenna, paper4
from benchmarks.papers.runs import show
from truecurve.dataset import Dataset, Floats, Ints
from truecurve.fitting import run_fit
from truecurve_formats.status import OUTSIDE

TEST_ROWS = 1500

Labelled = tuple[Floats, Ints]


def faults(rng: Generator, rows: int) -> Labelled:
    """The antenna's six states, seen through some of its 40 inputs."""
    table, order = antenna.simulated(rows // 6 + 1, rng), rng.permutation(rows)
    return table.x[order][:, rng.permutation(40)[: rng.integers(12, 41)]], table.y[order, 0].astype(np.int64)


def alarms(rng: Generator, rows: int) -> Labelled:
    """Which of two gases are over a limit, from an array of cross-sensitive sensors."""
    x, y = map(np.column_stack, sensors.gas_array(rng).respond(rng.random((4, rows))))
    return x, (y / y.std(axis=0) + rng.normal(0, 0.1, y.shape) > 1.7) @ [1, 2]


def clusters(rng: Generator, rows: int) -> Labelled:
    """Classes of unequal size, each of a few slanted clusters, beside inputs that are only noise."""
    classes, inputs, each, idle = rng.integers([2, 2, 1, 0], [9, 9, 5, 7])
    count = classes * each
    means, shapes = rng.normal(0, 2.5, (count, inputs)), rng.normal(0, inputs**-0.5, (count, inputs, inputs))
    cluster = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 4)))
    x = means[cluster] + np.vecdot(shapes[cluster], rng.standard_normal((rows, 1, inputs)))
    return np.hstack([x, rng.standard_normal((rows, idle))]), cluster % classes


def grades(rng: Generator, rows: int) -> Labelled:
    """Bands of a curved response. Some inputs have long tails, and some tables a drift that all share."""
    sensor = sensors.drawn(rng, least_inputs=2)
    x, y = map(np.column_stack, sensor.respond(rng.random((sensor.states, rows))))
    edges = np.quantile(y[:, 0], np.linspace(0, 1, rng.integers(3, 7))[1:-1])
    labels = np.searchsorted(edges, rng.normal(y[:, 0], 0.04 * y[:, 0].std()))
    if rng.random() < 0.3:
        drift = rng.normal(0, 2, (rows, 1))
        return np.hstack([x + drift, drift]), labels
    return np.where(rng.random(x.shape[1]) < 0.3, np.exp(2 * x), x), labels


def draw_tables(count: int, rng: Generator) -> Iterator[tuple[str, Dataset, Labelled]]:
    """Each with its kind's name and new rows. Tables have 60 to 2,000 rows."""
    kinds = faults, alarms, clusters, grades
    for number in range(count):
        kind, rows = kinds[number % len(kinds)], round(10 ** rng.uniform(1.8, 3.3))
        x, labels = kind(rng, rows + TEST_ROWS)
        present, labels_of_table = np.unique(labels[:rows], return_inverse=True)
        known = np.flatnonzero(np.isin(labels, present))[rows:]
        new = x[known], np.searchsorted(present, labels[known])
        yield kind.__name__, Dataset.from_labels(x[:rows], labels_of_table), new


def measure(data: Dataset, x: Floats, labels: Ints) -> list[float]:
    start = time.process_time()
    result = run_fit(data)
    middle = time.process_time()
    peer, _ = paper4.svc(data, 0)
    speed = (time.process_time() - middle) / (middle - start)
    outputs, status = result.model.evaluate(x)
    wrong = result.held_out != data.y, outputs[:, 0] != labels, peer(x) != labels, status & OUTSIDE > 0
    return [*(100 * own.mean() for own in wrong), result.model.centres, speed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=80)
    parser.add_argument("--seed", type=int, default=0)
    given, results = parser.parse_args(), dict[str, list[list[float]]]()
    with threadpool_limits(1):
        for name, data, new in draw_tables(given.tables, np.random.default_rng(given.seed)):
            results.setdefault(name, []).append(measure(data, *new))
    results["all"] = [row for rows in results.values() for row in rows]
    headings = [
        "tables",
        "% wrong, validated",
        "new rows",
        "SVC",
        "% flagged",
        "centres",
        "faster than SVC by",
    ]
    means = [[name, *(f"{mean:.1f}" for mean in np.mean(rows, axis=0))] for name, rows in results.items()]
    show("Simulated labelled tables: means", headings, means)


if __name__ == "__main__":
    main()
