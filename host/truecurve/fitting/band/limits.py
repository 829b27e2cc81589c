"""Narrows the inputs' ranges, where the flag has a sharp edge."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from truecurve.dataset import Floats
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.target import Target
from truecurve.fitting.band.tuning import TUNING
from truecurve.fitting.diagnostics.plateaus import Plateau
from truecurve.integer.program import Program
from truecurve_formats import fixed

_MARGIN_SHARES = np.geomspace(1e-3, 1, 40)


def off_plateaus(program: Program, plateaus: Sequence[Plateau]) -> Program:
    limits = Deployed(program).ranges
    for column, side, edge in ((p.column, p.side, p.edge) for p in plateaus):
        limits[side, column] = edge
    return _within(program, limits)


def with_checked_margins(program: Program, x: Floats, column: int, target: Target) -> Program:
    """Past the ends of one input, the range reaches only as far as the band at the end still holds."""
    deployed = Deployed(program)
    limits = deployed.ranges
    for side, end in enumerate(x[[x[:, column].argmin(), x[:, column].argmax()]]):
        places = np.tile(end, (1 + len(_MARGIN_SHARES), 1))
        places[1:, column] += _MARGIN_SHARES * (limits[side, column] - end[column])
        half_widths = target(places).half_widths
        # The straight line misses by about as much as the curve bends over the same distance inside.
        bends = deployed(places) + deployed(2 * end - places) - 2 * deployed(end[None])
        holds = (np.abs(bends) <= half_widths[0]) & (half_widths <= TUNING.most_widening * half_widths[0])
        limits[side, column] = places[max(np.cumprod(holds.all(axis=1)).sum() - 1, 1), column]
    return _within(program, limits)


def _within(program: Program, limits: Floats) -> Program:
    """Only ever narrower, and never so narrow that an input would saturate before its end."""
    low, high = Deployed(program).codes(limits).astype(np.int64)
    low, high = np.maximum(low - 1, program.ranges[:, 0]), np.minimum(high + 1, program.ranges[:, 1])
    ends = program.ends
    if len(ends):
        lowest, highest = np.array([fixed.reach(*own) for own in zip(low, high, strict=True)]).T
        ends = np.clip(ends, lowest[:, None], highest[:, None])
    return replace(program, ranges=np.column_stack([low, high]), ends=ends)
