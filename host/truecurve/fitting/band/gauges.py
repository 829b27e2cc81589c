"""Polynomials that nearly vanish on the rows. They let a tree follow a thin, slanted or curved table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from truecurve.curve import term_degrees, terms_up_to
from truecurve.dataset import Floats
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.tuning import TUNING
from truecurve.integer.program import Program
from truecurve_formats import fixed

_ANYWHERE = 1000  # points across the ranges, with which the rows are compared
_ROWS_FOR_A_TERM = 2  # with fewer, some polynomial vanishes on any rows


def with_gauges(program: Program, rows: Floats, seed: int) -> Iterator[Program]:
    """With linear gauges, and then with quadratic ones, if the rows are thin in either way."""
    axes = len(program.axis_shifts)
    low, high = Deployed(program).ranges
    far = np.random.default_rng(seed).uniform(low, high, (_ANYWHERE, rows.shape[1]))
    for degree in (1, 2) if axes <= TUNING.most_curved_axes else (1,):
        wanted = terms_up_to(degree, axes)
        if axes < 2 or len(rows) < _ROWS_FOR_A_TERM * len(wanted):
            return
        extended = program
        if len(program.terms) < len(wanted):
            padding = ((0, len(wanted) - len(program.terms)), (0, 0))
            extended = replace(program, terms=wanted, trend=np.pad(program.trend, padding))
        used = term_degrees(extended.terms) <= degree
        gauges = _thin_directions(*(Deployed(extended).terms(x)[:, used][:, 1:] for x in (rows, far)))
        if len(gauges):
            gauge_map = np.zeros((len(gauges), len(used)), np.int64)
            gauge_map[:, 1 : used.sum()] = np.round(gauges * (fixed.ONE // 2))
            yield replace(extended, gauge_map=gauge_map)


def _thin_directions(near: Floats, far: Floats) -> Floats:
    """Gauges x terms, the thinnest first. Each one's coefficients sum to 1 in size."""
    spreads, directions = eigh(np.cov(near.T), np.cov(far.T) + 1e-9 * np.eye(far.shape[1]))
    gauges = directions.T[spreads < TUNING.thin**2][: TUNING.most_gauges]
    return gauges / np.abs(gauges).sum(axis=1, keepdims=True)
