"""What the largest two-input record adds to a prediction on a board. It reflashes the board.

cd tools && python -m benchmarks.unit_record PORT
"""

import itertools
import sys

import numpy as np

from benchmarks.board_speed import bench_as_flashed
from benchmarks.papers.runs import show
from truecurve import Model, fit, units
from truecurve.simulation.bridge import bridge_table


def with_records(typical: Model) -> dict[str, Model]:
    """A model of two inputs as a family's, with one unit's record."""
    lows, highs = typical.ranges.T
    cubic = [term for term in itertools.product(range(4), repeat=2) if sum(term) <= 3]
    coefficients = np.random.default_rng(0).normal(0, 1e-4, (len(cubic), 2))
    linear = [cubic.index(term) for term in ((0, 0), (1, 0), (0, 1))]
    coefficients[linear] += np.vstack([lows + highs, np.diag(highs - lows)]) / 2
    family = units.as_family(typical, cubic, [0, 1], lows, highs, [0.01, 0.01])
    record = units.make_record(family, "A17", lows, highs, cubic, coefficients, [0.001, 0.001])
    trimmed = units.with_trim(family, record, [1.01, 0.99], [0.001, 0.002], "2027-01-01")
    return {"with a cubic for each input": family.with_unit(record), "and a trim": family.with_unit(trimmed)}


def main(port: str) -> None:
    typical = fit(bridge_table(10, 17), max_centres=24)
    models = {"the bridge, 24 centres": typical} | with_records(typical)
    timings = {name: bench_as_flashed(model, port) for name, model in models.items()}
    rows = [
        [name, f"{timing.us_per_prediction:.1f}", str(timing.bytes_allocated_per_prediction)]
        for name, timing in timings.items()
    ]
    show(timings["and a trim"].board, ["model", "µs", "bytes allocated"], rows)


if __name__ == "__main__":
    main(sys.argv[1])
