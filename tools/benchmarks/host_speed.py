"""Time and memory on the host, beside scikit-learn. It needs `os.wait4`, so not Windows.

cd tools && python -m benchmarks.host_speed [--seed N]
"""

import argparse
import os
import resource
import secrets
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.papers.runs import show
from benchmarks.sensors import drawn, flow_probe, gas_array, magnet
from truecurve import Dataset, fit
from truecurve.simulation.bridge import bridge_table

_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
_COMPILED = {"PYTHONDONTWRITEBYTECODE": ""}  # as an installed copy is, once any command has run


def command(*arguments: str | Path) -> tuple[float, str]:
    """The CPU seconds of one whole command on one thread, and its peak memory if that passes ours."""
    process = subprocess.Popen(
        [sys.executable, "-m", "truecurve", *arguments],
        env=os.environ | _ONE_THREAD | _COMPILED,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise RuntimeError(f"truecurve {arguments} failed")
    inherited = usage.ru_maxrss <= resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return usage.ru_utime + usage.ru_stime, f"{'under ' * inherited}{megabytes} MB"


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def fit_command(data: Dataset, folder: Path) -> tuple[float, str]:
    inputs, outputs = (",".join(column.name for column in columns) for columns in (data.inputs, data.outputs))
    table = folder / "table.csv"
    np.savetxt(table, np.hstack([data.x, data.y]), "%.10g", ",", header=f"{inputs},{outputs}", comments="")
    return command("fit", table, "--inputs", inputs, "--outputs", outputs, "-o", folder / "model.tcm")


def long_tailed(rows: int) -> Dataset:
    """Eight inputs, half log-normal and half Student's t with 3 degrees of freedom."""
    rng = np.random.default_rng(rows)
    hidden = np.hstack([rng.standard_normal((rows, 4)), rng.standard_t(3, (rows, 4))])
    a, b, c = (hidden @ np.random.default_rng(0).normal(0, 0.35, (8, 3))).T
    y = np.tanh(a) + np.sin(3 * np.tanh(b / 2)) + 0.2 * c + rng.normal(0, 0.02, rows)
    return Dataset.from_arrays(np.hstack([np.exp(hidden[:, :4]), hidden[:, 4:]]), y)


def shapes(folder: Path, seed: int) -> None:
    """The whole `fit` command against scikit-learn's search, whose time hardly depends on the inputs."""
    rng, widths, rows = np.random.default_rng(seed), (1, 2, 3, 5, 8), []
    for count in (10, 30, 100, 300, 1000):
        sensors = [drawn(rng, width, width) for width in widths] + [
            magnet(rng),
            flow_probe(rng),
            gas_array(rng),
        ]
        tables = [replace(sensor, rows=count).tables(rng)[0] for sensor in sensors]
        theirs = seconds(peers.train, peers.two_round_kernel_ridge, tables[0])
        ours = [fit_command(table, folder)[0] for table in tables]
        rows.append([f"{count:,}", f"{theirs:.1f}", *(f"{own:.2f} ({theirs / own:.1f}x)" for own in ours)])
    heads = [f"{width} in" for width in widths] + ["magnet, 3 in", "flow probe, 5 in", "gas array, 6 in"]
    show(f"The fit command's CPU s, seed {seed}", ["rows", "scikit-learn", *heads], rows)


def measure(folder: Path) -> list[list[str]]:
    rows = []

    def add(name: str, ours: tuple[float, str], theirs: float | None = None) -> None:
        peer = ["", ""] if theirs is None else [f"{theirs:.2f}", f"{theirs / ours[0]:.1f}x"]
        rows.append([name, f"{ours[0]:.2f}", ours[1], *peer])

    for name, data in (
        ("bridge, P = 2", bridge_table(2, 17)),
        ("bridge, P = 10", bridge_table(10, 17)),
    ):
        add(
            f"fit, 289 rows: {name}",
            fit_command(data, folder),
            seconds(peers.train, peers.two_round_kernel_ridge, data),
        )
    add("--help", command("--help"))
    add("inspect", command("inspect", folder / "model.tcm"))
    add(
        "export --format c",
        command("export", folder / "model.tcm", "--format", "c", "-o", folder / "model.h"),
    )

    model, svr = fit(data, max_centres=24), peers.train(peers.svr, data)
    x = bridge_table(10, 1000).x
    tracemalloc.start()
    model.predict(x)
    peak = f"{tracemalloc.get_traced_memory()[1] >> 20} MB"
    tracemalloc.stop()
    add("model.predict, 1,000,000 rows", (seconds(model.predict, x), peak), seconds(svr, x))
    np.savetxt(folder / "readings.csv", x, "%.7g", ",", header="u,v", comments="")
    add("predict, 1,000,000 rows", command("predict", folder / "model.tcm", folder / "readings.csv"))
    for count in (10_000, 100_000, 1_000_000):
        add(f"fit, {count:,} rows of 8 inputs", fit_command(long_tailed(count), folder))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    seed = parser.parse_args().seed
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        fit_command(bridge_table(2, 5), Path(scratch))  # compiles what a fit imports
        shapes(Path(scratch), seed)
        heads = ["job", "CPU s", "memory", "scikit-learn, CPU s", "ours is faster by"]
        show("Host", heads, measure(Path(scratch)))


if __name__ == "__main__":
    main()
