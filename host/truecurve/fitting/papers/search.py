"""Searches for the lowest cost in a box. Points and bounds are base-10 logarithms, and dimension 0 is C."""

import itertools
import math
from collections.abc import Callable, Iterable

import numpy as np

from truecurve.dataset import Floats

_DECIMALS = 10  # points that differ only by rounding are one point
_FIRST_STEP = 10 * np.log10(2)  # the coarse-to-fine grid starts with factors of 2**10
_MOST_HALVINGS = 12
_LARGEST_POPULATION = 20


def minimise(
    cost: Callable[[Floats], float], low: Floats, high: Floats, search: str, budget: int, seed: int
) -> Floats:
    """The best of at most `budget` points. A tie goes to the smallest C, then to the first found."""
    objective = Objective(cost, low, high, budget)
    if objective.dimensions and budget > 1:
        SEARCHES[search](objective, np.random.default_rng(seed))
    else:
        objective(np.full((1, objective.dimensions), 0.5))
    return objective.point(objective.leaders(1)[0])


class Objective:
    """A search moves among places in the unit cube of the dimensions that are free."""

    def __init__(self, cost: Callable[[Floats], float], low: Floats, high: Floats, budget: int) -> None:
        self._cost, self._low, self._free = cost, low, high > low
        self.spans = (high - low)[self._free]
        self.dimensions, self.budget = len(self.spans), budget
        self._tried: dict[tuple[float, ...], tuple[float, Floats]] = {}

    def __call__(self, places: Floats) -> Floats:
        """The cost at each row of `places`. A new one costs infinity once the budget is spent."""
        return np.array([self._cost_at(place) for place in np.clip(places, 0, 1)])

    def leaders(self, count: int) -> Floats:
        """The best places so far, best first."""
        ranked = sorted(self._tried, key=lambda point: (self._tried[point][0], point[0]))
        return np.array([self._tried[point][1] for point in ranked[:count]])

    def point(self, place: Floats) -> Floats:
        values = self._low.copy()
        values[self._free] = np.round(values[self._free] + place * self.spans, _DECIMALS)
        return values

    def _cost_at(self, place: Floats) -> float:
        point = tuple(self.point(place).tolist())
        if point not in self._tried:
            if len(self._tried) == self.budget:
                return math.inf
            cost = float(self._cost(np.array(point)))
            self._tried[point] = math.inf if math.isnan(cost) else cost, place
        return self._tried[point][0]


def two_stage(objective: Objective, rng: np.random.Generator) -> None:
    """Half of the budget on an even grid, and half on a finer one between the winner's neighbours."""
    side = max(int((objective.budget / 2) ** (1 / objective.dimensions) + 1e-9), 2)
    objective(_grid([np.linspace(0, 1, side)] * objective.dimensions))
    offsets = np.linspace(-1, 1, side + 2)[1:-1] / (side - 1)
    objective(_grid(middle + offsets for middle in objective.leaders(1)[0]))


def coarse_to_fine(objective: Objective, rng: np.random.Generator) -> None:
    """A very coarse grid, then again and again between the winner's neighbours with the step halved."""
    intervals = np.maximum(np.ceil(objective.spans / _FIRST_STEP - 1e-6), 2)
    objective(_grid(np.linspace(0, 1, int(count) + 1) for count in intervals))
    around = _grid([np.arange(-2.0, 3.0)] * objective.dimensions)
    for halvings in range(1, _MOST_HALVINGS + 1):
        objective(objective.leaders(1) + around / intervals / 2**halvings)


def _grid(levels: Iterable[Floats]) -> Floats:
    """C changes fastest, so a cost can reuse the work that depends only on the other dimensions."""
    return np.array(list(itertools.product(*list(levels)[::-1])))[:, ::-1]


def grey_wolf(objective: Objective, rng: np.random.Generator) -> None:
    """Each wolf goes to the mean of three points, drawn ever closer to the three best places so far."""
    wolves, stages = _start(objective, rng)
    objective(wolves)
    for stage in stages:
        leaders = objective.leaders(3)[:, None]
        shape = (len(leaders), *wolves.shape)
        distances = np.abs(rng.uniform(0, 2, shape) * leaders - wolves)
        wolves = _reflected((leaders - 2 * (1 - stage) * rng.uniform(-1, 1, shape) * distances).mean(axis=0))
        objective(wolves)


def particle_swarm(objective: Objective, rng: np.random.Generator) -> None:
    """Each particle is drawn to its own best place and to the swarm's, with an inertia that falls."""
    places, stages = _start(objective, rng)
    own_best, own_costs, velocities = places.copy(), objective(places), np.zeros_like(places)
    for stage in stages:
        own_pull, swarm_pull = rng.uniform(0, 1.7, (2, *places.shape))
        velocities *= 0.7 - 0.5 * stage
        velocities += own_pull * (own_best - places) + swarm_pull * (objective.leaders(1) - places)
        places = np.clip(places + velocities, 0, 1)
        costs = objective(places)
        better = costs < own_costs
        own_best[better], own_costs[better] = places[better], costs[better]


def genetic(objective: Objective, rng: np.random.Generator) -> None:
    """Real-valued genes: tournaments among the fittest so far, blend crossover and a fading mutation."""
    children, stages = _start(objective, rng)
    objective(children)
    for stage in stages:
        fittest = objective.leaders(len(children))
        mothers, fathers = fittest[rng.integers(len(fittest), size=(2, 2, len(children))).min(axis=0)]
        children = mothers + rng.uniform(-0.5, 1.5, children.shape) * (fathers - mothers)
        mutated = rng.random(children.shape) < 0.3
        children = _reflected(children + mutated * rng.normal(0, 0.25 * (1 - stage) ** 2, children.shape))
        objective(children)


def fruit_fly(objective: Objective, rng: np.random.Generator) -> None:
    """The flies scatter around the swarm, which then moves to the best smell so far.

    The first form of this search takes a parameter as 1 / (a fly's distance from the origin), which crowds
    the trials at small values. Here a fly's place is the logarithm itself, and the flights get shorter.
    """
    flies, stages = _start(objective, rng)
    objective(flies)
    for stage in stages:
        flight = 0.5 * 0.01**stage
        objective(_reflected(objective.leaders(1) + rng.uniform(-flight, flight, flies.shape)))


def _start(objective: Objective, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A population on a Latin hypercube, and how far through the search each later round is, from 0 to 1."""
    size = min(max(math.isqrt(objective.budget), 4), _LARGEST_POPULATION)
    strata = rng.permuted(np.tile(np.arange(size), (objective.dimensions, 1)), axis=1).T
    rounds = math.ceil(objective.budget / size)
    return (strata + rng.random(strata.shape)) / size, np.arange(1, rounds) / rounds


def _reflected(places: Floats) -> Floats:
    """Back into the box: clipping would spend the budget on its walls."""
    return np.abs((places + 1) % 2 - 1)


GRIDS = {"grid": two_stage, "coarse-fine": coarse_to_fine}
SEARCHES = GRIDS | {"gwo": grey_wolf, "pso": particle_swarm, "ga": genetic, "foa": fruit_fly}
