"""The rules that choose a model, given a table of scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.regression.tuning import TUNING


@dataclass(frozen=True, eq=False)
class Score:
    size: int  # bytes
    distance: float  # from the dense model, in units of that model's uncertainty
    is_simple: bool = False  # a line or a quadratic
    stray: float = 0.0  # the same distance, in units of that model's held-out error
    turns_back: bool = False  # where the table doesn't
    losses: Floats | None = None  # each calibration point's held-out squared error, once it is validated


def choose_size(scores: Sequence[Score], slack: float) -> int:
    """The smallest that is near enough to the dense model, or else the nearest."""
    near = [index for index, score in enumerate(scores) if is_near_enough(score, slack)]
    if near:
        return min(near, key=lambda index: scores[index].size)
    return min(range(len(scores)), key=lambda index: scores[index].distance)


def is_near_enough(score: Score, slack: float) -> bool:
    """Whether its expected distance from the truth is within `slack` times the dense model's."""
    return bool(np.hypot(1, score.distance) <= slack)


def choose_model(scores: Sequence[Score]) -> int:
    """The first, which is the distilled model, unless another is clearly better or is smaller and as good.

    It is the incumbent since on a small table the others often win by luck.
    """
    best, rivals = 0, [index for index, score in enumerate(scores) if is_sound(score, scores[0])]
    for index in rivals:
        if _clearly_better(scores[index], scores[best]):
            best = index
    smaller = [i for i in rivals if scores[i].size < scores[best].size and _as_good(scores[i], scores[best])]
    # Where the incumbent is poor, several are as good as it, and they may differ widely.
    leaders = [i for i in smaller if all(_no_worse(scores[i], scores[other]) for other in smaller)]
    return min(leaders, key=lambda index: scores[index].size, default=best)


def choose_for_log(scores: Sequence[Score]) -> int:
    """The smallest, unless a larger one is clearly better on the blocks of time.

    A log holds few independent errors, which a rich model follows. Its blocks differ widely in how hard
    they are, so their losses are compared as ratios.
    """
    best, *larger = sorted(range(len(scores)), key=lambda index: scores[index].size)
    for index in larger:
        ours, theirs = scores[index].losses, scores[best].losses
        if ours is not None and theirs is not None and ours.sum() < theirs.sum():
            gains = np.log(theirs / ours)
            steady = gains.mean() > TUNING.clear_lead_in_time * gains.std(ddof=1) / np.sqrt(len(gains))
            if steady or ours.sum() < TUNING.decisive_in_time * theirs.sum():
                best = index
    return best


def is_sound(score: Score, incumbent: Score) -> bool:
    """No held-out row can check a curve between the rows, so the dense model does."""
    return not score.turns_back and score.stray <= max(TUNING.farthest, incumbent.stray)


def _clearly_better(rival: Score, incumbent: Score) -> bool:
    """By a paired test of the squared errors, or of their roots, which a few corner points can't rule."""
    if rival.losses is None or incumbent.losses is None:
        return False
    gains = np.array([incumbent.losses - rival.losses, np.sqrt(incumbent.losses) - np.sqrt(rival.losses)])
    mean, standard_error = gains.mean(axis=1), gains.std(axis=1, ddof=1) / np.sqrt(gains.shape[1])
    return bool((mean > 0).all() and (mean > TUNING.clear_lead * standard_error).any())


def _as_good(rival: Score, incumbent: Score) -> bool:
    """A few held-out errors say little, so the curve must also be as near the dense model as that is sure."""
    alike = rival.distance <= max(incumbent.distance, TUNING.alike)
    return alike and _no_worse(rival, incumbent) and not _clearly_better(incumbent, rival)


def _no_worse(rival: Score, other: Score) -> bool:
    """By the held-out errors, if there are any. A line or a quadratic has the benefit of the doubt."""
    if rival.losses is None or other.losses is None:
        return True
    allowed = 1.01 + TUNING.benefit_of_doubt / len(rival.losses) if rival.is_simple else 1
    return bool(rival.losses.mean() <= allowed * other.losses.mean())
