"""The dense model of a table with several inputs: a weighted mean of Gaussian processes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Floats, Ints
from truecurve.fitting.regression.dense.member import FittedMember, Member, Targets
from truecurve.fitting.regression.dense.scaling_search import search_sample
from truecurve.fitting.regression.dense.staircases import without_staircases
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.levels import few_levels
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.evidence import Evidence
from truecurve.numerics.kernels import Kernel


@dataclass(frozen=True, eq=False)
class Committee:
    rows: Rows
    members: tuple[FittedMember, ...]  # the first is the weightiest that serves all outputs
    shares: Floats  # members x outputs
    seed: int

    @classmethod
    def of(cls, candidates: list[Member], rows: Rows, seed: int) -> "Committee":
        """Tune the candidates, add variants of whichever leads, and weigh them all."""
        rows, tuning = rows.sample(TUNING.dense_rows, seed), rows.sample(TUNING.tuning_rows, seed)
        members = [FittedMember(member.tuned(tuning, TUNING.settling_steps), rows) for member in candidates]
        sample = search_sample(rows, seed)
        members, shares = _weighed(members, rows)
        if leaning := _leaning(members[0].member, sample, tuning):
            members, shares = _weighed([*members, FittedMember(leaning, rows)], rows)
        if specialists := [FittedMember(own, rows) for own in _specialists(members[0].member, sample)]:
            members, shares = _weighed([*members, *specialists], rows)
        kept = [index for index, own in enumerate(shares) if index == 0 or own.any()]
        return cls(rows, tuple(members[index] for index in kept), shares[kept], seed)

    @property
    def transform(self) -> Transform:
        return self.members[0].member.scaling.transform

    def __call__(self, x: Floats) -> Floats:
        return np.einsum("mo,mro->ro", self.shares, [member(x) for member in self.members])

    def held_out(self, blocks: Ints | None = None) -> Floats:
        """Each of `rows` as predicted without its block, or its calibration point, in closed form."""
        blocks = _blocks(self.rows) if blocks is None else blocks
        return np.einsum("mo,mro->ro", self.shares, [member.held_out(blocks) for member in self.members])

    def refitted(self, rows: Rows) -> "Committee":
        rows, members = rows.sample(TUNING.dense_rows, self.seed), [fitted.member for fitted in self.members]
        if 2 < len(rows) <= TUNING.retuning_rows:
            members = [member.tuned(rows, TUNING.retuning_steps) for member in members]
        return replace(self, rows=rows, members=tuple(FittedMember(member, rows) for member in members))


def _blocks(rows: Rows) -> Ints:
    """Rows with equal numbers are held out together. If all are in one group, it has to be split."""
    return np.unique(rows.points, return_inverse=True)[1] if np.ptp(rows.points) else np.arange(len(rows))


def _leaning(member: Member, sample: Rows, rows: Rows) -> Member | None:
    """With a metric that can lean across the axes. That has many local optima, so it is started twice."""
    axes = member.kernel.axes
    if not 1 < axes <= TUNING.paired_inputs or rows.y.size <= TUNING.values_for_a_skew * axes**2:
        return None
    afresh = replace(Kernel.prior(axes), zoom=member.kernel.zoom)
    starts = {afresh: TUNING.fresh_steps, member.kernel: TUNING.settling_steps}
    tuned = (replace(member, kernel=start.skewed()).tuned(sample, steps) for start, steps in starts.items())
    return min(tuned, key=lambda member: member.cost).tuned(rows, TUNING.settling_steps)


def _specialists(shared: Member, rows: Rows) -> Iterator[Member]:
    """A kernel of its own for each output that is much noisier, or smoother, than the others."""
    t, targets = shared.axes(rows.x), Targets(shared.scaling, rows.y).values
    varying = np.flatnonzero(np.ptp(rows.y, axis=0)).tolist()
    for output in varying if len(varying) > 1 else []:
        own = replace(shared, speciality=output).tuned(rows, TUNING.fresh_steps)
        before, after = (Evidence(member.kernel, t, targets[:, [output]]).cost for member in (shared, own))
        if before - after > TUNING.own_kernel_gain + TUNING.own_kernel_gain_for_a_row * len(rows):
            yield replace(own, cost=shared.cost)  # its own is of one output, and can't be compared


def _weighed(members: list[FittedMember], rows: Rows) -> tuple[list[FittedMember], Floats]:
    """Those that are no staircases, with their shares. The weightiest that serves all outputs comes first."""
    members = without_staircases(members, rows)
    shares = _shares(members, rows)
    is_specialist = [fitted.member.speciality is not None for fitted in members]
    order = np.lexsort([-shares.sum(axis=1), is_specialist])
    return [members[index] for index in order], shares[order]


def _shares(members: list[FittedMember], rows: Rows) -> Floats:
    """Members x outputs: by tempered evidence, and by the error on rows that are held out."""
    held_out = np.array([fitted.held_out(_blocks(rows)) for fitted in members])
    squares = (rows.errors(held_out) ** 2).mean(axis=1) + (1e-7 * rows.span) ** 2
    temper = max(TUNING.least_temper, TUNING.temper_for_a_value * rows.y.size)
    costs = np.array([[fitted.member.cost] for fitted in members]) / temper
    costs = costs + TUNING.held_out_power * np.log(squares)

    outputs = range(rows.y.shape[1])
    serves = np.array([[fitted.member.serves(output) for output in outputs] for fitted in members])
    # A member may be right at a column's few levels, and so win on both, and still swing between them.
    swings = np.where(serves, _swings(members, serves, squares, rows), np.inf)
    costs[swings >= TUNING.most_swing * swings.min(axis=0)] = np.inf

    shares = np.exp(costs.min(axis=0) - costs)
    shares[shares < TUNING.least_share] = 0
    return shares / shares.sum(axis=0)


def _swings(members: list[FittedMember], serves: NDArray[np.bool_], squares: Floats, rows: Rows) -> Floats:
    """Members x 1: how much worse than the best each is between a column's few levels. 1 if there are none.

    Differences below the usual held-out `squares` don't count, since they are mostly noise.
    """
    swings, usual = np.ones((len(members), 1)), np.median(squares, axis=0)
    for _, levels in few_levels(rows, TUNING.most_levels):
        inner = (levels > 0) & (levels < levels.max())
        errors = rows.errors(np.array([fitted.held_out(levels) for fitted in members]))[:, inner]
        between = (errors**2).mean(axis=1) + usual
        swings *= (between / between.min(axis=0)).mean(axis=1, keepdims=True, where=serves)
    return swings
