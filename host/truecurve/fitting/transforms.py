"""The input transforms that a fit can choose among."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from truecurve.curve import Axes, Derived, slots
from truecurve.dataset import Floats
from truecurve.numerics.warps import Warp
from truecurve.spline import Spline
from truecurve_formats.fixed import KNOTS, LOG, PRODUCT, RATIO

_LEAST_RANGE_FOR_LOG = 1.3  # over a narrower ratio of values, a logarithm is as good as a straight line
_WIDEST_RANGE = 1e6  # beyond it, the smallest values have too few bits of a 30-bit code
_THINNEST_DIRECTION = 1e-4
_POLES = (0.004, 0.03, 0.2, 1e3)  # in spans from an end of the input
_STRAIGHTENING_PIECES = 12


@dataclass(frozen=True)
class Transform:
    """Each derived input takes the place of its `first` input. Constant inputs are left out."""

    derived: tuple[Derived, ...] = ()
    whiten: bool = False

    def axes(self, x: Floats) -> Axes:
        x = np.asfortranarray(x)  # NumPy sums down a long table several times faster in this order
        values = slots(x, self.derived)
        used = np.ptp(values, axis=0) > 1e-13 * np.abs(values).max(axis=0)
        used[[item.first for item in self.derived]] = False
        directions = np.eye(len(used))[:, used] / values[:, used].std(axis=0)
        if self.whiten and used.sum() > 1:
            variances, principal = np.linalg.eigh(np.cov((values @ directions).T))
            if variances[0] > _THINNEST_DIRECTION**2:
                principal *= np.where(principal[0] < 0, -1, 1)
                directions = directions @ principal[:, ::-1]
        return Axes.around(x, self.derived, directions)

    def toggled(self, item: Derived) -> "Transform":
        """With `item` in place of whatever stood for its input, or without it if it is there."""
        others = tuple(other for other in self.derived if other.first != item.first)
        return replace(self, derived=others if item in self.derived else tuple(sorted((*others, item))))

    def keeps_all_inputs(self) -> bool:
        """False for pairs such as a/b with b/a, from which the inputs can't be recovered."""
        pairs = [item for item in self.derived if item.first != item.second]
        return not any(item.second == other.first for item in pairs for other in pairs)

    def describe(self, names: list[str]) -> str:
        forms = {LOG: "log {0}", RATIO: "{0}/{1}", PRODUCT: "{0}*{1}", KNOTS: "a spline of {0}"}
        parts = [forms[item.kind].format(names[item.first], names[item.second]) for item in self.derived]
        return ", ".join([*parts, "whitened inputs"] if self.whiten else parts)


def logarithms(x: Floats) -> list[Derived]:
    return [Derived(LOG, index, index) for index in _positive(x, _LEAST_RANGE_FOR_LOG)]


def ratios_and_products(x: Floats) -> Iterator[Derived]:
    """Each input over, and times, each other input that stays positive."""
    # Both are coded from zero, so one that barely varies would be left with too few bits.
    varying = np.flatnonzero(np.ptp(x, axis=0) > 0.01 * np.abs(x).max(axis=0)).tolist()
    for first, second, kind in itertools.product(varying, _positive(x, 1.01), (RATIO, PRODUCT)):
        item = Derived(kind, first, second)
        if first != second and x[:, second].max() < 100 * x[:, second].min():
            values = item.values(x)
            if np.ptp(values) > 1e-3 * np.abs(values).max():
                yield item


def straightenings(x: Floats) -> Iterator[Derived]:
    """Splines that stretch one or both ends of an input, where a sensor saturates."""
    for column in np.flatnonzero(np.ptp(x, axis=0)).tolist():
        low, span = x[:, column].min(), np.ptp(x[:, column])
        for warp in itertools.starmap(Warp, itertools.product(_POLES, _POLES)):
            if min(warp.below, warp.above) < 1:
                values = np.linspace(0, 1, _STRAIGHTENING_PIECES + 1)
                places = warp.inverse(values)
                spline = Spline.smooth(low + span * places, values, warp.slope(places) / span)
                yield Derived(KNOTS, column, column, spline)


def _positive(x: Floats, least_range: float) -> list[int]:
    low, high = x.min(axis=0), x.max(axis=0)
    return list(
        map(int, np.flatnonzero((low > 0) & (high > least_range * low) & (high < _WIDEST_RANGE * low)))
    )
