"""Finds the curves that have a flat step at each standard.

Where an output is set to a few exact levels, all the noise is in the readings. A staircase hides it, and so
has the best evidence and the least held-out error, while it is wrong everywhere between the standards.
"""

from collections.abc import Sequence

import numpy as np

from truecurve.curve import squared_distances
from truecurve.dataset import Ints
from truecurve.fitting.regression.dense.member import FittedMember
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.validation.levels import few_levels
from truecurve.fitting.validation.rows import Rows

_MOST_ROWS = 200  # enough for a median
_NUDGE = 0.05  # of the way to the next standard: well within a step's flat top


def standards(rows: Rows) -> dict[int, Ints]:
    """For each output that takes a few levels, every row's level."""
    inputs, outputs = rows.x.shape[1], rows.y.shape[1]
    columns = few_levels(rows, TUNING.most_levels, inputs + outputs)
    return {column - inputs: levels for column, levels in columns if column >= inputs}


def without_staircases(members: Sequence[FittedMember], rows: Rows) -> list[FittedMember]:
    """At the rows, a curve is about as steep as the chord to the next standard, and a staircase is flat."""
    unit = rows.x / np.maximum(np.ptp(rows.x, axis=0), 1e-300)
    some = np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]
    steepness = np.ones(len(members))  # over the chords', for the output where that is least
    for output, levels in standards(rows).items():
        distances = np.where(levels[some, None] == levels, np.inf, squared_distances(unit[some], unit))
        starts, ends = rows[some], rows[distances.argmin(axis=1)]
        nudged = starts.x + _NUDGE * (ends.x - starts.x)
        rises = np.array([(fitted(nudged) - fitted(starts.x))[:, output] for fitted in members])
        slopes = np.median(rises / (_NUDGE * (ends.y - starts.y)[:, output]), axis=1)
        serves = [fitted.member.serves(output) for fitted in members]
        steepness = np.where(serves, np.minimum(steepness, slopes), steepness)
    is_shared = [fitted.member.speciality is None for fitted in members]
    steepest = steepness[is_shared].max()
    least = min(TUNING.least_steepness * steepest, steepest)  # noise can make even that one negative
    return [fitted for fitted, own in zip(members, steepness, strict=True) if own >= least]
