"""The shapes that a dynamic model can take, and how each is fitted to a record. Nothing here chooses."""

from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, partial

import numpy as np

from truecurve.curve import Axes, Curve, monomials, slots, terms_up_to
from truecurve.dataset import Column, Floats
from truecurve.fitting.dynamic import narx
from truecurve.fitting.dynamic.blocks import Blocks, fit_blocks
from truecurve.fitting.dynamic.series import Memory, Record, Series, excerpt
from truecurve.fitting.dynamic.tuning import TUNING
from truecurve.fitting.transforms import Transform
from truecurve.integer.program import History, pack
from truecurve.integer.quantise import Quantised, quantise_dynamic, quantise_filtered
from truecurve.model import Model
from truecurve.numerics import growth


@dataclass(frozen=True, eq=False)
class Trained:
    memory: Memory
    curve: Curve  # of the rows of `series`
    series: Series
    record: Record  # that it was fitted to

    @property
    def probes(self) -> Floats:
        return self.series.x[:: 1 + len(self.series) // TUNING.probes]

    @cached_property
    def ends(self) -> Floats:
        """(Lowest, highest) x the curve's inputs. A column's lags and filters all have its own range."""
        memory, record = self.memory, self.record
        x, y = (np.array([values.min(axis=0), values.max(axis=0)]) for values in (record.x, record.y))
        filters = memory.sources(x)[:, [item.column for item in memory.filters]]
        return np.hstack([np.tile(x, 1 + memory.input_lags), np.tile(y, memory.output_lags), filters])

    @cached_property
    def model(self) -> Model:
        """The integers alone, which are enough to run it."""
        columns = tuple(Column(f"c{n}") for n in range(self.record.x.shape[1] + self.record.y.shape[1]))
        return Model(pack(self.quantised.program, columns, (), np.zeros(0, np.int64)))

    @cached_property
    def free_run(self) -> tuple[Floats, Floats]:
        """The inputs of its longest recording, and the board's outputs for them from a measured start."""
        run = self.record[self.record.longest()[: 2 * max(TUNING.guess_lengths)]]
        return run.x, self.model.evaluate(run.x, run.y, free_run=True)[0]

    @cached_property
    def quantised(self) -> Quantised:
        memory, probes = self.memory, self.probes
        history = History(memory.output_lags, memory.input_lags, memory.depth, 0.0)
        if not memory.filters:
            return quantise_dynamic(self.curve, self.ends, probes, history)
        bent = memory.bend.first if memory.bend else None
        sources = [self.ends.shape[1] if item.column == bent else item.column for item in memory.filters]
        filters = np.column_stack([sources, [item.stored_rate for item in memory.filters]])
        return quantise_filtered(self.curve, self.ends, probes, filters, history)


class Aim(Enum):
    """What is minimised. A free run's error has many minima, and neither way of reaching one always wins."""

    ONE_STEP = "the one-step error"
    FREE_RUN = "the free-run and one-step errors"
    IN_TURN = "the one-step error, then the free-run error"


@dataclass(frozen=True)
class Structure:
    past: Memory | Blocks  # lags, or filters whose time constants are still to be fitted
    aim: Aim = Aim.ONE_STEP
    members: tuple[int, ...] = ()  # the centres of each fit that is averaged

    @property
    def feeds_back(self) -> bool:
        return isinstance(self.past, Memory) and self.past.output_lags > 0

    def fit(self, record: Record, seed: int) -> Trained:
        memory, curve = fit_blocks(self.past, record) if isinstance(self.past, Blocks) else (self.past, None)
        series = Series.of(record, memory)
        if curve is None or self.members:
            some = series[excerpt(len(series), TUNING.most_values // series.y.shape[1], 4)]
            curve = _plane(Transform(memory.derived, whiten=True).axes(series.x), series)
            if self.aim is Aim.FREE_RUN:
                curve = narx.refine(curve, some, free_run=True)
            if self.members:
                curve = self._with_centres(curve, some, np.random.default_rng(seed))
        return Trained(memory, curve, series, record)

    def _with_centres(self, plane: Curve, series: Series, rng: np.random.Generator) -> Curve:
        """Several fits on one metric average into one curve."""
        members: list[Curve] = []
        for count in self.members:
            metric = members[0].metric if members else natural_metric(plane.axes, series.x)
            member = with_idle_centres(plane, series, count, metric, rng)
            refine = partial(narx.refine, keep_metric=bool(members), keep_trend=self.aim is Aim.FREE_RUN)
            if self.aim is Aim.IN_TURN:
                member = refine(member, series, free_run=False)
            members.append(refine(member, series, free_run=self.aim is not Aim.ONE_STEP))
        return replace(
            members[0],
            trend=np.mean([member.trend for member in members], axis=0),
            centres=np.vstack([member.centres for member in members]),
            sharpness=np.concatenate([member.sharpness for member in members]),
            weights=np.vstack([member.weights for member in members]) / len(members),
        )

    def describe(self, inputs: list[str], memory: Memory) -> str:
        shape = f"{sum(self.members)} centres on a linear trend" if self.members else "linear"
        if isinstance(self.past, Memory):
            lags = f"{memory.output_lags} past outputs and {memory.input_lags} past inputs"
            return f"{shape}, of {lags}; fitted to {self.aim.value}"
        if self.past.degree > 1 and not self.members:
            shape = f"a polynomial of degree {self.past.degree}"
        times = sorted({round(1 / item.rate, 1) for item in memory.filters})
        filters = f"low-pass filters of {', '.join(f'{time:g}' for time in times)} readings"
        bend = f", after a static curve of {inputs[memory.bend.first]}" if memory.bend else ""
        return f"{shape}, of the inputs and their {filters}{bend}"


def natural_metric(axes: Axes, x: Floats) -> Floats:
    """Centres see the strongest axes at their natural sizes."""
    sizes = 1 / np.linalg.norm(axes.matrix * slots(x, axes.derived).std(axis=0)[:, None], axis=0)
    return np.diag(sizes / sizes.max())[:, : TUNING.most_dimensions]


def with_idle_centres(
    plane: Curve, series: Series, count: int, metric: Floats, rng: np.random.Generator
) -> Curve:
    """With centres of no weight, spread by KFCM."""
    t = plane.axes(series.x)
    centres = growth.support_set(t, metric, count, rng) @ metric
    sharpness = np.full(len(centres), TUNING.breadth * growth.tiling_sharpness(t @ metric, count))
    weights = np.zeros((len(centres), series.y.shape[1]))
    return replace(plane, metric=metric, centres=centres, sharpness=sharpness, weights=weights)


def _plane(axes: Axes, series: Series) -> Curve:
    terms = terms_up_to(1, axes.count)
    trend = np.linalg.lstsq(monomials(axes(series.x), terms), series.y, rcond=1e-7)[0]
    return Curve.polynomial(axes, terms, np.asarray(trend, np.float64))
