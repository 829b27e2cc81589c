"""What planning gains on the simulated bridge: `python -m benchmarks.plans`.

A 4 x 4 grid and 33 planned points are compared with a 7 x 7 grid, by their worst errors.
"""

import numpy as np

from truecurve import Dataset, fit
from truecurve.fitting.planning.more import next_points
from truecurve.simulation.bridge import bridge_table, bridge_voltages


def with_planned_points(table: Dataset, p: float, count: int) -> Dataset:
    standards = next_points(fit(table), table, count).points[:, :2]
    readings = np.column_stack(bridge_voltages(standards[:, 0], standards[:, 1], p))
    return Dataset.from_arrays(np.vstack([table.x, readings]), np.vstack([table.y, standards]))


def main() -> None:
    for p in (2, 3, 6, 10):
        test, tables = (
            bridge_table(p, 41),
            (bridge_table(p, 7), with_planned_points(bridge_table(p, 4), p, 33)),
        )
        grid, planned = (np.abs(fit(table).predict(test.x) - test.y).max() for table in tables)
        print(f"P = {p}: grid {grid:.2g}, planned {planned:.2g}, gain {grid / planned:.1f}")


if __name__ == "__main__":
    main()
