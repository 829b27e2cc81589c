"""Finds the units that aren't like the others, and how far a member can be from the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truecurve.dataset import Floats
from truecurve.family.adapter import Limits
from truecurve.family.checks import distances, strangeness
from truecurve.family.design import best_points
from truecurve.family.points import Points
from truecurve.family.statistics import Family
from truecurve.fitting.family.tuning import TUNING


@dataclass(frozen=True)
class Likeness:
    """Of one unit to the family that the other units make. Distances are in standard deviations."""

    distance: float  # of a few points together
    strangeness: float  # the most that `adapt` would find in any of its plans
    misfit: float  # the RMS of what its own coefficients leave of all its points, in units of the noise
    farthest: int  # the point that its others contradict most
    peak: float  # that point's distance
    next_peak: float  # the largest distance once it is gone
    gains: Floats

    @classmethod
    def of(cls, others: Family, unit: Points) -> "Likeness":
        points = others.observe(*unit)
        prior, alike = others.prior.covariance, np.zeros(len(points.values), np.int64)
        chosen = [best_points(points.design, prior, np.eye(len(prior)), n, alike) for n in TUNING.plans]
        plans = [points.only(plan) for plan in chosen]
        belief = others.belief(points)
        of_points = distances(others, points, belief)
        rest = points.only(np.delete(np.arange(len(of_points)), of_points.argmax()))
        return cls(
            distance=float(np.sqrt(max(others.surprise(plans[0]), 0) / plans[0].values.size)),
            strangeness=max(strangeness(others, plan) for plan in plans),
            misfit=float(np.sqrt(np.mean((points.values - points.design @ belief.mean) ** 2))),
            farthest=int(of_points.argmax()),
            peak=float(of_points.max()),
            next_peak=float(distances(others, rest, others.belief(rest)).max()),
            gains=others.gains(belief.mean),
        )


def slips(likenesses: list[Likeness]) -> list[int]:
    """The units with one point that stands alone, far from what their others say."""
    usual = np.median([likeness.peak for likeness in likenesses])
    least = max(TUNING.least_limit, TUNING.misshapen * float(usual))
    return [
        unit for unit, own in enumerate(likenesses) if own.peak > max(least, TUNING.alone * own.next_peak)
    ]


def oddness(likenesses: list[Likeness]) -> Floats:
    """Above 1 for a unit that stands out from the rest."""
    figures = np.array([(likeness.distance, likeness.misfit) for likeness in likenesses])
    return (figures / (np.maximum(np.median(figures, axis=0), 1) * [TUNING.far, TUNING.misshapen])).max(
        axis=1
    )


def is_stranger(unit: int, likenesses: list[Likeness]) -> bool:
    """Whether the family of the other units would refuse it, or it doesn't even have their shape."""
    own, others = likenesses[unit], likenesses[:unit] + likenesses[unit + 1 :]
    limits, misfit = limits_of(others), max(float(np.median([other.misfit for other in others])), 1)
    inside = (limits.gains[0] <= own.gains) & (own.gains <= limits.gains[1])
    return own.strangeness > limits.distance or own.misfit > TUNING.misshapen * misfit or not inside.all()


def limits_of(likenesses: list[Likeness], of_plans: Sequence[float] = ()) -> Limits:
    """`of_plans` is how strange the units were at the points that a line would be told to measure."""
    logs = np.log(np.maximum([likeness.gains for likeness in likenesses], 1e-3))
    room = np.clip(TUNING.least_limit * logs.std(axis=0), *np.log(TUNING.gain_factors))
    gains = np.exp([logs.min(axis=0) - room, logs.max(axis=0) + room])
    strangest = max([*of_plans, *(likeness.strangeness for likeness in likenesses)])
    return Limits(max(TUNING.least_limit, TUNING.headroom * strangest), gains)
