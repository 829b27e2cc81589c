"""CPU time of each feature but the default fit, in Python and as a whole command, beside a peer.

    cd tools && python -m benchmarks.feature_speed [--seed N] [WORD ...]

The tables are simulated afresh from the seed. Only the jobs whose names hold a WORD are run.
"""

import argparse
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

import truecurve
from benchmarks import family_sensors, joining, peers, sensors, systems
from benchmarks.host_speed import command, seconds
from benchmarks.papers import antenna, paper4
from benchmarks.papers.runs import show
from truecurve import verification
from truecurve.dataset import Dataset, Floats, Ints
from truecurve.family.batch import adapt_units
from truecurve.fit_choices import SEARCH_NAMES
from truecurve.fitting.planning.more import next_points
from truecurve.views.certificate import Particulars, certificate

Work = Callable[[], object]


class Job(NamedTuple):
    name: str
    python: Work
    command: str
    peer: Work | None = None


def write_table(name: str, *tables: Dataset) -> str:
    """Several tables are numbered in a column `unit`. Returns the arguments that `fit` takes for them."""
    inputs, outputs = ([column.name for column in part] for part in (tables[0].inputs, tables[0].outputs))
    rows = [np.column_stack([table.x, table.y, np.full(len(table.x), n)]) for n, table in enumerate(tables)]
    np.savetxt(name, np.vstack(rows), "%.10g", ",", header=",".join([*inputs, *outputs, "unit"]), comments="")
    return f"{name} --inputs {','.join(inputs)} --outputs {','.join(outputs)} -o fitted.tcm"


def fit_job(name: str, data: Dataset, peer: Work, **options: Any) -> Job:
    flags = [f"--{key} {','.join(map(str, np.atleast_1d(value)))}" for key, value in options.items()]
    line = " ".join(["fit", write_table("table.csv", data), *flags, "--classify" if data.classes else ""])
    return Job(f"{name}, {len(data.x):,} rows", partial(truecurve.fit, data, **options), line, peer)


def svr_search(x: Floats, y: Floats, groups: Ints | None) -> Any:
    """100 pairs and 5 folds, like ours. Its C stops at 1,000, since beyond that libsvm takes minutes."""
    grid = {"C": np.logspace(-1, 3, 10), "gamma": np.logspace(-3, 1, 10)}
    machine, folds = SVR(epsilon=1e-3, max_iter=50_000), KFold(5, shuffle=True, random_state=0)
    return GridSearchCV(machine, grid, cv=folds).fit(x, y[:, 0])


def papers(rng: Generator) -> Iterator[Job]:
    for rows in (60, 400):
        data = replace(sensors.pressure(rng), rows=rows).tables(rng)[0]
        for method, learner in (("lssvm", peers.two_round_kernel_ridge), ("svr", svr_search)):
            peer = partial(peers.train, learner, data)
            for search in SEARCH_NAMES:
                yield fit_job(f"{method}, {search}", data, peer, method=method, search=search)


def classifiers(rng: Generator) -> Iterator[Job]:
    tables = [antenna.simulated(96, rng)]
    for rows in (150, 1000, 5000):
        x, y = map(np.column_stack, sensors.gas_array(rng).respond(rng.random((4, rows))))
        above = y / y.std(axis=0) + rng.normal(0, 0.1, y.shape) > 1.7
        tables.append(Dataset.from_labels(x, above @ [1, 2]))
    for data in tables:
        yield fit_job(f"classify, {len(data.inputs)} inputs", data, partial(paper4.svc, data, 0))


def lagged_search(data: Dataset, depths: tuple[int, ...]) -> None:
    """Kernel ridge regression of the next output on so many lags of each column."""
    for depth in depths:
        past = [column[lag : lag - depth] for lag in range(depth) for column in (data.x, data.y)]
        peers.train(
            peers.kernel_ridge, Dataset.from_arrays(np.hstack([data.x[depth:], *past]), data.y[depth:])
        )


def dynamic(rng: Generator) -> Iterator[Job]:
    for system, rows in ((systems.gas_sensor, 300), (systems.tanks, 1000), (systems.slow_thermistor, 20_000)):
        data = system(rng, rows)
        yield fit_job("lags 2,2", data, partial(lagged_search, data, (2,)), lags=(2, 2))
        yield fit_job("lags auto", data, partial(lagged_search, data, (1, 2, 3)), lags="auto")


def nearest_in_time() -> None:
    logs = [pd.read_csv(name, parse_dates=["time"]) for name in ("reference.csv", "sensor.csv")]
    joined = pd.merge_asof(*logs, on="time", direction="nearest")
    peers.train(peers.kernel_ridge, Dataset.from_arrays(joined["volts"], joined["ppm"]))


def logs(rng: Generator) -> Iterator[Job]:
    line = "fit sensor.csv --inputs volts --outputs ppm --time time --reference reference.csv -o fitted.tcm"
    for readings in (100, 3000):
        joining.write_pair(Path(), joining.Setup(60, readings=readings), 40, rng)
        name = f"reference, {60 * readings:,} rows"
        yield Job(name, lambda: truecurve.fit(joining.read_pair(Path())), line, partial(nearest_in_time))


def plans(rng: Generator) -> Iterator[Job]:
    for rows, points in ((40, 5), (1000, 100)):
        data = replace(sensors.pressure(rng), rows=rows).tables(rng)[0]
        model = truecurve.fit(data)
        model.save("model.tcm")
        write_table("table.csv", data)
        line = f"plan model.tcm table.csv --points {points}"
        yield Job(f"plan {points} points, {rows:,} rows", partial(next_points, model, data, points), line)


def write_certificate(model: truecurve.Model) -> None:
    certificate(verification.verify(model, verification.from_table(model, "check.csv"), 1e9), Particulars())


def production_line(rng: Generator) -> Iterator[Job]:
    design = family_sensors.pressure(rng)
    for count in (40, 10):
        tables = [design.table(design.new_unit()) for _ in range(count)]
        units = {str(number): table for number, table in enumerate(tables)}
        pooled = Dataset.from_arrays(np.vstack([t.x for t in tables]), np.vstack([t.y for t in tables]))
        line = f"fit {write_table('units.csv', *tables)} --family unit"
        peer = partial(peers.train, peers.kernel_ridge, pooled)
        yield Job(f"family of {count} units", partial(truecurve.fit_family, units), line, peer)

    model = truecurve.fit_family(units)
    model.save("design.tcm")
    yield Job("plan a unit", partial(truecurve.plan_unit, model, 5), "plan design.tcm --points 5")
    plan = truecurve.plan_unit(model, 5)
    states = np.hstack([plan.y, plan.x[:, 1:]])
    batch = {str(number): design.table(design.new_unit(), states) for number in range(1000)}
    write_table("points.csv", batch["0"])
    line = "adapt design.tcm points.csv -o unit.tcu --force"
    yield Job("adapt a unit", partial(truecurve.adapt, model, batch["0"], force=True), line)
    write_table("batch.csv", *batch.values())
    line = "adapt design.tcm batch.csv --per unit -o records --force"
    yield Job("adapt 1,000 units", lambda: list(adapt_units(model, batch, jobs=1, force=True)), line)

    record = truecurve.adapt(model, batch["0"], force=True).record
    record.save("unit.tcu")
    adapted, unit = model.with_unit(record), design.new_unit()
    for rows in (10, 10_000):
        write_table("check.csv", design.table(unit, design.between(rng, rows)))
        line = "verify design.tcm check.csv --unit unit.tcu --tolerance 1e9 --certificate unit.html"
        yield Job(f"verify with a certificate, {rows:,} rows", partial(write_certificate, adapted), line)
    for rows in (10, 1_000_000):
        readings = design.table(unit, design.between(rng, rows))
        write_table("readings.csv", readings)
        line = "predict design.tcm readings.csv --unit unit.tcu --uncertainty"
        work = partial(adapted.evaluate_with_uncertainty, readings.x)
        yield Job(f"predict with a unit's band, {rows:,} rows", work, line)


FEATURES = (papers, classifiers, dynamic, logs, plans, production_line)


def measure(jobs: Iterator[Job], words: list[str]) -> Iterator[list[str]]:
    of_peers: dict[Work, float] = {}
    for job in jobs:
        if words and not any(word in job.name for word in words):
            continue
        ours, whole, comparison = seconds(job.python), command(*job.command.split())[0], ["", ""]
        if job.peer:
            if job.peer not in of_peers:
                of_peers[job.peer] = seconds(job.peer)
            comparison = [f"{of_peers[job.peer]:.2f}", f"{of_peers[job.peer] / ours:.1f}x"]
        yield [job.name, f"{ours:.3f}", f"{whole:.2f}", *comparison]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers' grids have ill-conditioned corners
    headings = ["job", "Python", "command", "peer, in Python", "ours is faster by"]
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for feature in FEATURES:
            if rows := list(measure(feature(np.random.default_rng(given.seed)), given.words)):
                show(f"{feature.__name__.replace('_', ' ').capitalize()}: CPU seconds", headings, rows)


if __name__ == "__main__":
    main()
