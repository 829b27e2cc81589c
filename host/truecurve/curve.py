"""The one kind of model that every learner ends in, in floating point."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Floats, Ints
from truecurve.spline import Spline
from truecurve_formats import fixed

DATA_EDGE = 0.7  # the calibration rows fill this much of each axis's range of -1 to 1
_VALUES_AT_ONCE = 2**21


class Derived(NamedTuple):
    """The logarithm or a spline of an input (`first` = `second`), or the ratio or product of two."""

    kind: int
    first: int
    second: int
    spline: Spline | None = None

    def values(self, x: Floats) -> Floats:
        if self.spline:
            return self.spline(x[:, self.first])
        if self.kind == fixed.LOG:
            return np.log2(x[:, self.first])
        combine = np.divide if self.kind == fixed.RATIO else np.multiply
        values: Floats = combine(x[:, self.first], x[:, self.second])
        return values


def slots(x: Floats, derived: tuple[Derived, ...]) -> Floats:
    """The inputs, then the derived inputs."""
    return np.column_stack([x, *(item.values(x) for item in derived)])


@dataclass(frozen=True, eq=False)
class Axes:
    """The input transform: an affine map of the inputs and of inputs derived from them."""

    derived: tuple[Derived, ...]
    origin: Floats  # one for each slot
    matrix: Floats  # slots x axes

    @classmethod
    def around(cls, x: Floats, derived: tuple[Derived, ...], directions: Floats) -> "Axes":
        """Axes along `directions` (slots x axes), scaled so that the rows of `x` reach +-DATA_EDGE."""
        values = slots(x, derived)
        mean = values.mean(axis=0)
        along = (values - mean) @ directions
        low, high = along.min(axis=0), along.max(axis=0)
        # Solved in units of each slot's range, since slots can differ by many orders of magnitude.
        spread = np.where(directions.any(axis=1), np.ptp(values, axis=0), 0)
        origin = mean + spread * np.linalg.lstsq(directions.T * spread, (low + high) / 2)[0]
        return cls(derived, origin, directions * (2 * DATA_EDGE / (high - low)))

    @property
    def count(self) -> int:
        return self.matrix.shape[1]

    def __call__(self, x: Floats) -> Floats:
        return (slots(x, self.derived) - self.origin) @ self.matrix


@dataclass(frozen=True, eq=False)
class Curve:
    """With t = axes(x): y = monomials(t) @ trend + exp(-sharpness |t @ metric - centre|^2) @ weights.

    With a `lift`, that is the base-2 logarithm of y + lift.
    """

    axes: Axes
    terms: Ints  # terms x (parent, axis): term i + 1 is term `parent` times an axis; term 0 is 1
    trend: Floats  # (1 + terms) x outputs
    metric: Floats  # axes x dimensions
    centres: Floats  # centres x dimensions
    sharpness: Floats
    weights: Floats  # centres x outputs
    lift: Floats | None = None  # for each output: it makes room for zeros
    direct: bool = False  # each output is a derived input, so a board needs none of the rest

    @classmethod
    def polynomial(cls, axes: Axes, terms: Ints, trend: Floats) -> "Curve":
        metric, no_weights = np.empty((axes.matrix.shape[1], 0)), np.empty((0, trend.shape[1]))
        return cls(axes, terms, trend, metric, np.empty((0, 0)), np.empty(0), no_weights)

    @classmethod
    def of_splines(cls, splines: Sequence[Spline], column: int, inputs: int) -> "Curve":
        """Each output as a spline of the input in `column`."""
        count = len(splines)
        derived = tuple(Derived(fixed.KNOTS, column, column, spline) for spline in splines)
        axes = Axes(derived, np.zeros(inputs + count), np.eye(inputs + count, count, -inputs))
        return replace(cls.polynomial(axes, terms_up_to(1, count), np.eye(1 + count, count, -1)), direct=True)

    @property
    def is_plane(self) -> bool:
        bent = len(self.centres) or self.axes.derived or self.terms[:, 0].any() or self.lift is not None
        return not bent

    def basis(self, t: Floats) -> Floats:
        """The monomials, then the Gaussians."""
        bumps = np.exp(-self.sharpness * squared_distances(t @ self.metric, self.centres))
        return np.hstack([monomials(t, self.terms), bumps])

    def __call__(self, x: Floats) -> Floats:
        coefficients = np.vstack([self.trend, self.weights])
        pieces = np.array_split(x, 1 + len(x) * len(coefficients) // _VALUES_AT_ONCE)
        values = np.vstack([self.basis(self.axes(piece)) @ coefficients for piece in pieces])
        return values if self.lift is None else np.exp2(np.minimum(values, 200)) - self.lift


@cache
def terms_up_to(degree: int, axes: int) -> Ints:
    """Every monomial of 1 to `degree` factors, lowest degree first."""
    numbers: dict[tuple[int, ...], int] = {(): 0}
    terms = []
    for size in range(1, degree + 1):
        for factors in itertools.combinations_with_replacement(range(axes), size):
            terms.append((numbers[factors[:-1]], factors[-1]))
            numbers[factors] = len(terms)
    table = np.array(terms, np.int64).reshape(-1, 2)
    table.setflags(write=False)  # every caller gets the same one
    return table


def term_degrees(terms: Ints) -> Ints:
    """The degree of the constant, then of each term."""
    degrees = [0]
    for parent in terms[:, 0]:
        degrees.append(degrees[parent] + 1)
    return np.array(degrees)


def monomials(t: Floats, terms: Ints) -> Floats:
    values = np.ones((1 + len(terms), len(t)))
    for index, (parent, axis) in enumerate(terms.tolist(), 1):
        values[index] = values[parent] * t[:, axis]
    return values.T


def squared_distances(a: NDArray[np.floating], b: NDArray[np.floating]) -> Floats:
    """Between the rows of two matrices, or of each pair in two stacks."""
    distances: Floats = a @ (-2 * b.mT)
    distances += np.einsum("...j,...j", a, a)[..., None]
    distances += np.einsum("...j,...j", b, b)[..., None, :]
    return np.maximum(distances, 0, out=distances)
