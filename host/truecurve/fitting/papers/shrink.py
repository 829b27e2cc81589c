"""The automatic reduction: a few movable centres on a plane, fitted to a dense model's predictions."""

from dataclasses import replace

import numpy as np

from truecurve.curve import Curve
from truecurve.dataset import Floats
from truecurve.fitting.papers.tuning import TUNING
from truecurve.fitting.regression.structures.centres import Centres
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.centres import Layout


def shrink(dense: Curve, probes: Rows, errors: Floats, most: int, seed: int, like: Curve | None) -> Curve:
    """The smallest curve that is near enough to `dense` at its `probes`, with `most` centres if none is.

    `errors` are the dense model's, in spans. A fold moves the centres of a curve `like` its own instead.
    """
    aim = np.hypot(TUNING.near_enough * errors, TUNING.centres_floor) * probes.span

    def grown(start: Curve, count: int) -> Curve:
        layout, ridge = Layout(start.metric, start.centres, start.sharpness), TUNING.rounding_ridge
        structure = Centres(
            Transform(), dense.axes, 1, ridge, count=count, start=layout, noise=aim, seed=seed
        )
        return structure.fit_rows(probes)

    if like is not None and len(like.centres):
        return grown(like, len(like.centres))
    curve, count = replace(dense, centres=dense.centres[:0], sharpness=np.empty(0)), 0
    while True:
        count = min(max(count * 3 // 2, count + 4), most)
        curve = grown(curve, count)
        if count == most or (probes.rms(curve(probes.x)) <= aim).all():
            return grown(curve, count)  # the centres settle further, now that no more will join
