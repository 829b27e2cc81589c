"""The points that a user could measure: any true values and conditions within the table's own."""

from typing import NamedTuple

import numpy as np

from truecurve.curve import DATA_EDGE, monomials, terms_up_to
from truecurve.dataset import Floats
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.planning.plan import rounded
from truecurve.fitting.planning.tuning import TUNING
from truecurve.numerics import evidence
from truecurve.numerics.gp import Posterior
from truecurve.numerics.kernels import Kernel

_EXPECTED_STEPS = 10_000


class Candidates(NamedTuple):
    x: Floats
    y: Floats


def candidates(deployed: Deployed, x: Floats, y: Floats, rng: np.random.Generator) -> Candidates:
    """`x` and `y` are some hundreds of the table's rows, at most."""
    levels = [[len(np.unique(column)) for column in values.T] for values in (x, y)]
    inputs_were_set = max(levels[0]) < min(levels[1])
    if np.count_nonzero(np.ptp(x, axis=0)) > 1 and not inputs_were_set:
        found = _by_true_values(np.hstack([x, y]), x.shape[1], rng)
        if len(found):
            return Candidates(*np.hsplit(found, [x.shape[1]]))
    drawn = _drawn(x, 100 if inputs_were_set else _EXPECTED_STEPS, rng)
    values = deployed(drawn)
    standards = rounded(values, y.min(axis=0), y.max(axis=0))
    if inputs_were_set or np.count_nonzero(np.ptp(x, axis=0)) > 1:
        return Candidates(drawn, standards)
    kept = _each_standard_once(values, standards, y)
    return Candidates(drawn[kept], standards[kept]) if len(kept) else Candidates(drawn, standards)


def _each_standard_once(values: Floats, standards: Floats, measured: Floats) -> list[int]:
    """Along one input, a flat stretch rounds to one standard. Keeps its best place, unless it has a row."""
    changes = 1 + np.flatnonzero(np.diff(standards, axis=0).any(axis=1))
    misses = np.abs(values - standards).sum(axis=1)
    return [
        int(stretch[misses[stretch].argmin()])
        for stretch in np.split(np.arange(len(values)), changes)
        if not (measured == standards[stretch[0]]).all(axis=1).any()
    ]


def _drawn(columns: Floats, steps: int, rng: np.random.Generator) -> Floats:
    """Settings within each column's range. Half are spread as its rows are, which may be by ratios."""
    shares = (rng.random((TUNING.candidates, columns.shape[1])) - TUNING.at_an_end) / (
        1 - 2 * TUNING.at_an_end
    )
    for own, column in zip(shares.T, columns.T, strict=True):
        levels = np.unique(column)
        own[::2] = np.interp(own[::2], [0, 1], levels[[0, -1]])
        own[1::2] = np.interp(own[1::2], np.linspace(0, 1, len(levels)), levels)
    return np.unique(rounded(shares, columns.min(axis=0), columns.max(axis=0), steps), axis=0)


def _by_true_values(table: Floats, inputs: int, rng: np.random.Generator) -> Floats:
    """Rows like the table's, with the readings that each setting should give. None if that isn't settled.

    The model can't say: in a gap, it is the very thing in doubt. But the sensor's own direction, from
    the truth to the reading, is single-valued and usually the smoother.
    """
    low, high, span = table.min(axis=0), table.max(axis=0), np.ptp(table, axis=0)
    middle, gain = (low + high) / 2, 2 * DATA_EDGE / np.where(span > 0, span, 1)
    unit, varying = (table - middle) * gain, np.flatnonzero(span)
    readings = varying[varying < inputs].tolist()
    settings = _settings(unit, readings, varying[varying >= inputs].tolist())
    if not 0 < len(settings) <= len(readings):
        return table[:0]
    sensed = [column for column in readings if column not in settings]
    t, responses = unit[:, settings], unit[:, sensed]
    kernel = evidence.tune(Kernel.prior(len(settings)), t, responses, 20)[0]
    posterior = Posterior(kernel(t, t), responses, kernel.noise)
    misses = np.median(np.abs(posterior.held_out_residuals(np.arange(len(t)))), axis=0)
    if (misses > TUNING.worst_miss).any() and len(t) >= 2 ** (len(settings) + 1):
        return table[:0]
    drawn = _drawn(table[:, settings], 100, rng)
    expected = posterior.mean(kernel((drawn - middle[settings]) * gain[settings], t))
    points = np.tile(table[0], (len(drawn), 1))
    points[:, settings] = drawn
    limits = (low - span)[sensed], (high + span)[sensed]
    points[:, sensed] = rounded(middle[sensed] + expected / gain[sensed], *limits, _EXPECTED_STEPS)
    return points[(np.abs(expected) < TUNING.farthest * DATA_EDGE).all(axis=1)]


def _settings(unit: Floats, inputs: list[int], outputs: list[int]) -> list[int]:
    """The outputs, and the inputs that they least explain, such as a temperature."""
    settings = list(outputs)
    while 0 < len(settings) < len(inputs):
        left = [column for column in inputs if column not in settings]
        terms = terms_up_to(2, len(settings))
        terms = terms if 2 * len(terms) < len(unit) else terms[: len(settings)]
        basis = monomials(unit[:, settings], terms)
        residuals = unit[:, left] - basis @ np.linalg.lstsq(basis, unit[:, left])[0]
        unexplained = residuals.var(axis=0) / unit[:, left].var(axis=0)
        if unexplained.max() < TUNING.of_its_own:
            break
        settings.append(left[int(unexplained.argmax())])
    return settings
