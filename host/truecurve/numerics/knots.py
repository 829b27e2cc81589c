"""Places a spline's knots, and fits it to points."""

from functools import partial

import numpy as np

from truecurve.dataset import Floats
from truecurve.numerics.ridge import Moments
from truecurve.spline import Spline

_PLACING_ROUNDS = 5
_LEAST_POINTS = 3  # in a piece: with fewer, nothing would hold its slopes
_RIDGE = 1e-14  # settles a piece that holds too few points


def interpolate(x: Floats, y: Floats) -> Spline:
    """Through every point, with no overshoot (PCHIP). `x` must rise.

    SciPy's gives the same slopes, but importing it would add a fifth to the time of a small fit.
    """
    widths, chords = np.diff(x), np.diff(y) / np.diff(x)
    if len(chords) == 1:
        return Spline.smooth(x, y, chords[[0, 0]])
    # Inside, a weighted harmonic mean of the chords (Fritsch and Butland, 1984). At an end, a parabola's.
    before, after, share = chords[:-1], chords[1:], (1 + widths[1:] / (widths[:-1] + widths[1:])) / 3
    agree = np.sign(before) * np.sign(after) > 0
    inner = agree * before * (after / np.where(agree, share * after + (1 - share) * before, 1))
    ends, nexts = [0, -1], [1, -2]
    outer = chords[ends] + (chords[ends] - chords[nexts]) * widths[ends] / (widths[ends] + widths[nexts])
    return Spline.smooth(x, y, np.r_[outer[0], inner, outer[1]]).without_overshoot()


def monotone(values: Floats, direction: float) -> Floats:
    """The nearest values, by their largest difference, that only rise if `direction` is 1, or fall if -1."""
    rising = direction * values
    return direction * (np.maximum.accumulate(rising) + np.minimum.accumulate(rising[::-1])[::-1]) / 2


def fit_spline(knots: Floats, x: Floats, y: Floats, weights: Floats, direction: float) -> Spline:
    """By least squares, with a continuous slope. It only rises if `direction` is 1, and only falls if -1."""
    mean = y.mean()
    moments = Moments.of(partial(_hermite_basis, knots), x, (y - mean)[:, None], weights[:, None])
    energies = moments.gram[0].diagonal()
    ridges = np.diag(_RIDGE * np.where(energies > 0, energies, energies.max()))
    values, slopes = np.linalg.solve(moments.gram[0] + ridges, moments.cross[0]).reshape(-1, 2).T
    if not direction:
        return Spline.smooth(knots, values + mean, slopes)
    return Spline.smooth(knots, monotone(values, direction) + mean, slopes).without_overshoot()


def place_knots(x: Floats, y: Floats, weights: Floats, pieces: int, direction: float) -> Floats:
    """Knots at which each piece has about the same error, for closely spaced points of a rising `x`.

    A piece's squared error goes with the ninth power of its width, which gives the next round's spacing.
    """
    ranks = np.arange(len(x))
    places, best, least = np.linspace(0, len(x) - 1, pieces + 1), x[[0, -1]], np.inf
    for _ in range(_PLACING_ROUNDS):
        spaced = np.round(places / _LEAST_POINTS).astype(int) * _LEAST_POINTS
        knots = np.r_[np.unique(x[spaced[spaced < len(x) - _LEAST_POINTS]]), x[-1]]
        squares = ((fit_spline(knots, x, y, weights, direction)(x) - y) * weights) ** 2
        if squares.sum() < least:
            best, least = knots, squares.sum()
        errors = np.diff(np.interp(places, ranks, np.cumsum(squares)))
        demand = np.r_[0, np.cumsum((errors + 1e-6 * errors.max() + 1e-300) ** (1 / 7))]
        places = np.interp(np.linspace(0, demand[-1], pieces + 1), demand, places)
    return best


def _hermite_basis(knots: Floats, x: Floats) -> Floats:
    """Points x (each knot's value and slope in turn)."""
    piece, widths = np.searchsorted(knots[1:-1], x, "right"), np.diff(knots)
    along = (x - knots[piece]) / widths[piece]
    step, bulge = along * along * (3 - 2 * along), along * (1 - along) * widths[piece]
    basis = np.zeros((len(x), 2 * len(knots)))
    entries = np.column_stack([1 - step, bulge * (1 - along), step, -bulge * along])
    np.put_along_axis(basis, 2 * piece[:, None] + np.arange(4), entries, axis=1)
    return basis
