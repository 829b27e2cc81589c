"""The dense model of a table with several inputs: a weighted mean of Gaussian processes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from truecurve.dataset import Floats, Ints
from truecurve.fitting.regression.dense.member import FittedMember, Member, Targets
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.levels import few_levels
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.evidence import Evidence


@dataclass(frozen=True, eq=False)
class Committee:
    rows: Rows
    members: tuple[FittedMember, ...]  # the weightiest first
    shares: Floats  # members x outputs
    seed: int

    @classmethod
    def of(cls, candidates: list[Member], rows: Rows, seed: int) -> "Committee":
        """Tune and weigh the candidates."""
        rows, tuning = rows.sample(TUNING.dense_rows, seed), rows.sample(TUNING.tuning_rows, seed)
        members = [FittedMember(member.tuned(tuning, 8), rows) for member in candidates]
        shares = _shares(members, rows)
        kept = [
            i for i in np.argsort(-shares, kind="stable") if shares[i] > TUNING.least_share * shares.max()
        ]
        table = np.outer(shares[kept] / shares[kept].sum(), np.ones(rows.y.shape[1]))
        committee = cls(rows, tuple(members[index] for index in kept), table, seed)
        for specialist in _specialists(
            committee.members[0].member, rows.sample(100 + 40 * rows.x.shape[1], seed)
        ):
            committee = committee._joined_by(FittedMember(specialist, rows))
        return committee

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
            members = [member.tuned(rows, 3) for member in members]
        return replace(self, rows=rows, members=tuple(FittedMember(member, rows) for member in members))

    def _joined_by(self, specialist: FittedMember) -> "Committee":
        """With a share for the specialist, if it validates better on its output."""
        output = specialist.member.speciality
        alone, together = specialist.held_out(_blocks(self.rows)), self.held_out()
        ours, theirs = (self.rows.rms(values)[output] ** 4 for values in (alone, together))
        if ours >= theirs:
            return self
        share = np.eye(self.shares.shape[1])[output] * theirs / (ours + theirs)
        shares = np.vstack([self.shares * (1 - share), share])
        return replace(self, members=(*self.members, specialist), shares=shares)


def _blocks(rows: Rows) -> Ints:
    """Rows with equal numbers are held out together. If all are in one group, it has to be split."""
    return np.unique(rows.points, return_inverse=True)[1] if np.ptp(rows.points) else np.arange(len(rows))


def _specialists(shared: Member, rows: Rows) -> Iterator[Member]:
    """A kernel of its own for each output that is much noisier, or smoother, than the others."""
    t, targets = shared.axes(rows.x), Targets(shared.scaling, rows.y).values
    varying = np.flatnonzero(np.ptp(rows.y, axis=0)).tolist()
    for output in varying if len(varying) > 1 else []:
        own = replace(shared, speciality=output).tuned(rows, 20)
        before, after = (Evidence(member.kernel, t, targets[:, [output]]).cost for member in (shared, own))
        if before - after > TUNING.own_kernel_gain + 0.1 * len(rows):
            yield own


def _swings(members: list[FittedMember], usual: Floats, rows: Rows) -> Floats:
    """How much worse than the best each member is between a column's few levels. 1 if there are none.

    Differences below the `usual` squared error don't count, or a staircase would win at its own levels.
    """
    swings = np.ones(len(members))
    for _, levels in few_levels(rows, TUNING.most_levels):
        inner = (levels > 0) & (levels < levels.max())
        errors = rows.errors(np.array([member.held_out(levels) for member in members]))[:, inner]
        squares = (errors**2).mean(axis=1) + usual
        swings *= (squares / squares.min(axis=0)).mean(axis=1)
    return swings


def _shares(members: list[FittedMember], rows: Rows) -> Floats:
    """By evidence and by held-out error, both tempered."""
    held_out = np.array([member.held_out(_blocks(rows)) for member in members])
    costs = np.array([fitted.member.cost for fitted in members]) / max(TUNING.least_temper, rows.y.size / 10)
    power = np.clip(len(np.unique(rows.points)) / 25, 1, 10)
    squares = (rows.errors(held_out) ** 2).mean(axis=1) + (1e-7 * rows.span) ** 2
    losses = (squares / squares.min(axis=0)).mean(axis=1)
    # A curve with a flat step at each standard hides the inputs' noise, and so wins on both. Its swing tells.
    swings = _swings(members, np.median(squares, axis=0), rows)
    steady = swings < TUNING.most_swing * swings.min()
    costs += power * np.log(losses) + np.log(swings)
    costs[~steady | (losses > 4 * losses[steady].min())] = np.inf
    return np.exp(costs.min() - costs)
