"""The automatic reduction: a few movable centres on a plane, fitted to a dense model's predictions."""

from dataclasses import replace

import numpy as np

from truecurve.curve import Curve, squared_distances
from truecurve.dataset import Floats
from truecurve.fitting.papers.tuning import TUNING
from truecurve.fitting.regression.structures.centres import Centres
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics.centres import Layout


def predictions(dense: Curve, rows: Rows, probes: Floats, seed: int) -> Rows:
    """At the `rows` that `dense` learnt from, and at `probes`. It is trusted less the further from a row."""
    x = np.vstack([rows.sample(TUNING.probes, seed).x, probes[: TUNING.probes]])
    squares = squared_distances(dense.axes(x), dense.axes(rows.x)).min(axis=1, keepdims=True)
    trust = 1 / (1 + TUNING.distrust * squares / (squares.mean() + 1e-12))
    targets = rows.loss.rows(x, dense(x))
    return replace(targets, weights=targets.weights * trust)


def shrink(dense: Curve, probes: Rows, errors: Floats, most: int, seed: int) -> Centres:
    """The fewest centres, up to `most`, that follow `dense` at its `probes`. Its `errors` are in spans."""
    aim = np.hypot(TUNING.near_enough * errors, TUNING.centres_floor) * probes.span
    start, ridge = Layout(dense.metric, dense.centres[:0], np.empty(0)), TUNING.rounding_ridge
    structure = Centres(Transform(), dense.axes, 1, ridge, count=0, start=start, noise=aim, seed=seed)
    while True:
        count = min(max(structure.count * 3 // 2, structure.count + 4), most)
        curve = replace(structure, count=count).fit_rows(probes)
        structure = replace(
            structure, count=count, start=Layout(curve.metric, curve.centres, curve.sharpness)
        )
        if count == most or (probes.rms(curve(probes.x)) <= aim).all():
            return structure
