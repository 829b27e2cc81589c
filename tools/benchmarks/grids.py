"""Whether the validated error and the band hold between the few levels of a coarse grid.

cd tools && python -m benchmarks.grids [--tables N] [--seed N]
"""

import argparse
import secrets

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from benchmarks import bands, peers, sensors
from benchmarks.gaps import Case
from benchmarks.papers.runs import show
from truecurve import Dataset, fit

_FRESH, _MOST_STATES = 600, 4


def draw_grid(rng: Generator) -> Case:
    """A sensor at 3 to 7 levels of each state, or 3 or 4 if it has four, and noise-free readings inside."""
    draw = sensors.SENSORS[rng.integers(1, len(sensors.SENSORS) - 3)]
    sensor = draw(rng)
    if not 2 <= sensor.states <= _MOST_STATES:
        return draw_grid(rng)
    levels = rng.integers(3, 8 if sensor.states < _MOST_STATES else 5, sensor.states)
    states = np.indices(levels.tolist()).reshape(sensor.states, -1) / (levels[:, None] - 1)
    x, y = map(np.column_stack, sensor.respond(states))
    fresh_x, fresh_y = map(np.column_stack, sensor.respond(rng.uniform(0.02, 0.98, (sensor.states, _FRESH))))
    noise, where = rng.choice([0, 1e-4, 1e-3, 3e-3]), rng.choice(["readings", "truth"])
    noisy = x if where == "readings" else y
    noisy += noise * np.ptp(noisy, axis=0) * rng.standard_normal(noisy.shape)
    name = f"{draw.__name__}, {' x '.join(map(str, levels))}, noise {noise:g} in the {where}"
    return Case(name, Dataset.from_arrays(x, y), Dataset.from_arrays(fresh_x, fresh_y), np.ones(_FRESH, bool))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", type=int, default=100, help="how many to draw")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    arguments = parser.parse_args()
    names, ratios, scores = [], [], []
    with threadpool_limits(1):
        for case in (draw_grid(np.random.default_rng([arguments.seed, n])) for n in range(arguments.tables)):
            model = fit(case.table, test=case.fresh)
            facts = model.provenance
            if not (facts and facts.validated and facts.tested):
                continue
            misses = peers.train(peers.gaussian_process, case.table)(case.fresh.x) - case.fresh.y
            of_peer = np.sqrt((misses**2).mean(axis=0))
            divisors = facts.validated.rmse, (facts.at_levels or facts.validated).rmse, of_peer
            ratios.append((np.array(facts.tested.rmse) / divisors).max(axis=1))
            names.append(case.name)
            scores.append(bands.score(model, case, facts.validated.worst))
    headings = ["validated", "that at the levels", "a Gaussian process's"]
    rows = [[name, *(f"{ratio:.3g}" for ratio in own)] for name, own in zip(names, ratios, strict=True)]
    show(f"RMSE inside the grid over another, seed {arguments.seed}", ["case", *headings], rows)
    for heading, own in zip(headings, np.transpose(ratios), strict=True):
        counts = f"{np.sum(own > 5)} tables over 5, and {np.sum(own < 1 / 5)} under a fifth"
        print(f"Over {heading}: median {np.median(own):.2f}; largest {own.max():.3g}; {counts}")
    bands.summarise(scores)


if __name__ == "__main__":
    main()
