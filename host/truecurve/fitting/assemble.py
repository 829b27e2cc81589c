"""Adds the calibrated region, names and check vectors to a quantised curve."""

import math
import struct
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from truecurve.curve import Axes, Curve, terms_up_to
from truecurve.dataset import Dataset, Floats, Ints
from truecurve.fitting.band.tuning import TUNING
from truecurve.fitting.band.widths import with_clamps_flagged, with_constant_band
from truecurve.fitting.budget import Budget
from truecurve.fitting.options import FitOptions
from truecurve.fitting.validation.calibration import Calibration
from truecurve.integer import evaluate
from truecurve.integer.program import Program, pack
from truecurve.integer.quantise import quantise
from truecurve.integer.regressor import quantise_regressor
from truecurve.model import Model
from truecurve_formats import fixed, image

if TYPE_CHECKING:
    from truecurve.integer.region import View

_REGION_SHARE = 0.25  # of a byte budget
_NEEDS_DOUBLE_BYTES = 5  # a section that any model may gain, once its validated error is known


class Assembler:
    """Makes model files for one table, and says beforehand how large they will be."""

    def __init__(
        self,
        data: Dataset,
        budget: Budget,
        outlined: bool = True,
        banded: bool = False,
    ) -> None:
        """`data` names the model's columns, and holds the curve's rows: with lags, or a score a class.

        `outlined` models get region maps. The sizes of `banded` ones allow for a band.
        """
        self._data, self._budget = data, budget
        self._outlined, self._banded = outlined, banded
        self._views: dict[Axes, list[View]] = {}
        self._least_sizes: dict[tuple[Axes, int, int, bool], int] = {}
        self._cut: set[Axes] = set()

    @classmethod
    def of_regressor(cls, calibration: Calibration, options: FitOptions) -> "Assembler":
        """A band flags what an outline would, but needs held-out rows. A declared form needs neither."""
        outlined = not calibration.can_validate and options.form == "auto"
        return cls(calibration.data, options.budget, outlined=outlined, banded=calibration.can_validate)

    def model(self, program: Program, axes: Axes) -> Model:
        views = self.views(axes) if self._outlined and not program.direct else []
        if views:
            matrix = np.vstack([view.matrix for view in views]) * 2**fixed.CELL_BITS
            bits = np.packbits([view.cells for view in views], axis=2, bitorder="little")
            words = bits.view("<i4" if bits.shape[2] == 4 else "<u2")[:, :, 0].astype(np.int64)
            program = replace(program, region_map=np.round(matrix).astype(np.int64), region=words)
        data = self._data
        columns, labels = data.inputs + data.outputs, data.classes
        codes = self._check_inputs(program)[:, : program.input_count]
        checks = Model(pack(program, columns, labels, codes[:0])).evaluate_codes_with_uncertainty(codes)
        return Model(pack(program, columns, labels, np.column_stack([codes, *checks])))

    def views(self, axes: Axes) -> "list[View]":
        """The region's outline. Under a byte budget it gets coarser, and then loses views."""
        from truecurve.integer.region import outline  # most fits need none, and it is slow to import

        if axes not in self._views:
            room = np.inf if self._budget.max_bytes is None else self._budget.max_bytes * _REGION_SHARE
            for side in (32, 16):
                views = outline(axes(self._data.x), self._data.y, side)
                sizes = np.cumsum([side * side // 8 + 6 * np.count_nonzero(view.matrix) for view in views])
                self._views[axes] = views[: np.searchsorted(sizes + 8, room, "right")]
                if len(self._views[axes]) == len(views):
                    break
            else:
                self._cut.add(axes)
        return self._views[axes]

    def notes(self, axes: Axes) -> list[str]:
        lost = "The byte budget has no room for the region's whole outline, so fewer readings are flagged."
        return [lost] if axes in self._cut else []

    def size(self, axes: Axes, degree: int, centres: int = 0, lift: Floats | None = None) -> int:
        """At least the bytes of the `bin` export of a model of this shape."""
        least_degree, least_centres, outputs = min(degree, 2), min(centres, 1), self._data.y.shape[1]
        key = axes, least_degree, least_centres, lift is not None
        if key not in self._least_sizes:
            self._least_sizes[key] = self.size_of(replace(_blank(*key[:3], outputs), lift=lift))
        formats = image.record_formats(image.VERSION, outputs, axes.count, 0)
        terms = math.comb(axes.count + degree, degree) - math.comb(axes.count + least_degree, least_degree)
        more = terms * struct.calcsize(formats[image.TREND])
        return (
            self._least_sizes[key]
            + more
            + (centres - least_centres) * struct.calcsize(formats[image.CENTRES])
        )

    def size_of(self, curve: Curve) -> int:
        x = self._data.x
        ends = x[np.r_[x.argmin(axis=0), x.argmax(axis=0)]]
        if self._data.classes:
            program = quantise(curve, ends, ends, fine=False).program
            program = replace(program, nearness=0)
        else:
            program = quantise_regressor(curve, ends, ends).program
        if not self._banded:
            return self.size_of_program(program, curve.axes)
        program = with_clamps_flagged(with_constant_band(program, np.zeros(len(program.constants))))
        return self.size_of_program(program, curve.axes) + (0 if curve.is_plane else self._band_room)

    def size_of_program(self, program: Program, axes: Axes) -> int:
        return len(self.model(program, axes).content) + _NEEDS_DOUBLE_BYTES

    @property
    def _band_room(self) -> int:
        """Kept from a byte budget for the band's tree, by any model but the smallest."""
        kept = TUNING.budget_share * (self._budget.max_bytes or 0)
        return int(min(kept, TUNING.most_bytes(self._data.x.shape[1]) / 2))

    def most_centres(self, axes: Axes, degree: int, default: int, lift: Floats | None = None) -> int:
        """That the budget allows. `default` stands for a limit on centres that the user didn't give."""
        most = default if self._budget.max_centres is None else self._budget.max_centres
        if self._budget.max_bytes is None:
            return most
        fitting = (n for n in range(most, 0, -1) if self._budget.allows(self.size(axes, degree, n, lift)))
        return next(fitting, 0)

    def _check_inputs(self, program: Program) -> Ints:
        """Two calibration rows from well inside, and one reading that saturates every input."""
        x = self._inner_rows
        extreme = fixed.LIMIT * (-1) ** np.arange(x.shape[1])
        return np.vstack([evaluate.to_codes(x, program.input_scales), extreme])

    @cached_property
    def _inner_rows(self) -> Floats:
        order = np.argsort(self._data.y[:, 0], kind="stable")
        return self._data.x[order[[len(order) // 4, len(order) * 3 // 4]]]


def _blank(axes: Axes, degree: int, centres: int, outputs: int) -> Curve:
    """A curve that fills every record that one of its shape can."""
    terms = terms_up_to(degree, axes.count)
    curve = Curve.polynomial(axes, terms, np.ones((1 + len(terms), outputs)) / (1 + len(terms)))
    if not centres:
        return curve
    metric, places = np.tri(axes.count), np.zeros((centres, axes.count))
    return replace(
        curve, metric=metric, centres=places, sharpness=np.ones(centres), weights=np.ones((centres, outputs))
    )
