"""One Gaussian process of a table's rows, on transformed inputs and outputs."""

from dataclasses import dataclass, replace

import numpy as np

from truecurve.curve import Axes
from truecurve.dataset import Floats, Ints
from truecurve.fitting.regression.tuning import TUNING
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.rows import Rows
from truecurve.numerics import evidence
from truecurve.numerics.gp import Posterior
from truecurve.numerics.kernels import Kernel

_VALUES_AT_ONCE = 65536


@dataclass(frozen=True)
class Scaling:
    """How a table is presented. An output turns logarithmic at `knee` times its largest value."""

    transform: Transform = Transform()
    knee: float = 0.0


class Targets:
    """The outputs under a scaling: warped, then standardised."""

    def __init__(self, scaling: Scaling, y: Floats) -> None:
        self._knee = scaling.knee * np.maximum(np.abs(y).max(axis=0), 1e-300) if scaling.knee else None
        warped = y if self._knee is None else np.arcsinh(y / self._knee)
        self._mean, self._ends = warped.mean(axis=0), np.abs(warped).max(axis=0) + 3
        self._spread = np.where(np.ptp(warped, axis=0) > 0, warped.std(axis=0), 1)
        self.values: Floats = (warped - self._mean) / self._spread
        stretch = np.zeros_like(y) if self._knee is None else np.log(np.hypot(y, self._knee))
        # Makes the evidence for one warp comparable with another's.
        self.log_jacobian = float((len(y) - 1) * (stretch.mean(axis=0) + np.log(self._spread)).sum())

    def restore(self, values: Floats) -> Floats:
        warped = values * self._spread + self._mean
        return (
            warped if self._knee is None else self._knee * np.sinh(np.clip(warped, -self._ends, self._ends))
        )


@dataclass(frozen=True, eq=False)
class Member:
    """A structure, which can be fitted to any rows."""

    scaling: Scaling
    axes: Axes
    kernel: Kernel
    cost: float = 0.0  # minus the log evidence
    speciality: int | None = None  # the one output that it is tuned for

    def serves(self, output: int) -> bool:
        return self.speciality in (None, output)

    def tuned(self, rows: Rows, steps: int) -> "Member":
        targets = Targets(self.scaling, rows.y)
        varying = np.ptp(rows.y, axis=0) > 0 if self.speciality is None else [self.speciality]
        kernel, cost = evidence.tune(self.kernel, self.axes(rows.x), targets.values[:, varying], steps)
        derived = self.scaling.transform.derived
        price = sum(TUNING.straightening_cost if item.spline else TUNING.deriving_cost for item in derived)
        return replace(self, kernel=kernel, cost=cost + targets.log_jacobian + price)


class FittedMember:
    def __init__(self, member: Member, rows: Rows) -> None:
        self.member, self._support, self._targets = (
            member,
            member.axes(rows.x),
            Targets(member.scaling, rows.y),
        )
        matrix = member.kernel(self._support, self._support)
        self._posterior = Posterior(matrix, self._targets.values, member.kernel.noise)

    def __call__(self, x: Floats) -> Floats:
        pieces = np.array_split(self.member.axes(x), 1 + len(x) * len(self._support) // _VALUES_AT_ONCE)
        means = [self._posterior.mean(self.member.kernel(t, self._support)) for t in pieces]
        return self._targets.restore(np.vstack(means))

    def slopes(self, t: Floats) -> Floats:
        """Axes x points x outputs, of the standardised outputs."""
        kernel, steps = self.member.kernel, 0.01 * np.eye(t.shape[1])
        rises = [kernel(t + step, self._support) - kernel(t - step, self._support) for step in steps]
        return np.array(rises) @ self._posterior.alpha / 0.02

    def held_out(self, blocks: Ints) -> Floats:
        """Each row as predicted from those with another number in `blocks`."""
        return self._targets.restore(self._targets.values - self._posterior.held_out_residuals(blocks))
