"""One reading, by name and in the table's units."""

from truecurve_formats.status import describe
from truecurve_formats.wire import SATURATED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Columns:
    """Each input's and output's name, place among `Model.codes`, offset, and value of one code."""

    def __init__(self, model: "Any") -> None:
        names, scales = model.input_names + model.output_names, model.input_scales + model.output_scales
        columns = [(names[at], at, offset, 2.0**-exponent) for at, (offset, exponent) in enumerate(scales)]
        self.inputs, self.outputs = columns[: len(model.inputs)], columns[len(model.inputs) :]
        self.banded = self.outputs if model.bands else []
        self.rounding = 2.0**-24 if model.SINGLE_FLOATS else 0.0  # of a float, relative to its size


class Reading:
    """`inputs`, `values` and `uncertainty` are dicts by name. `status` is 0 or flags, which `flags` spells.

    Floats are slow, so `planner.polling` writes a function that makes one with only its `values` ready.
    """

    if TYPE_CHECKING:  # a third would cost a Pico 30 us
        values: dict[str, Any]
        _taken: tuple[Any, ...]  # `Model.codes`, the `Columns` and the status

    @property
    def status(self) -> int:
        status: int = self._taken[-1]
        return status

    @property
    def ok(self) -> bool:
        return not self._taken[-1]

    @property
    def flags(self) -> str:
        return describe(self.status) if self.status else "ok"

    @property
    def inputs(self) -> "dict[str, float | None]":
        """An input too far out to carry is None."""
        codes, columns = self._taken, self._taken[-2]
        return {
            name: None if abs(codes[at]) == SATURATED else offset + codes[at] * step
            for name, at, offset, step in columns.inputs
        }

    @property
    def uncertainty(self) -> "dict[str, float]":
        """Empty if the model has no band."""
        codes, columns = self._taken, self._taken[-2]
        return {
            name: codes[at + len(columns.banded)] * step + columns.rounding * abs(offset + codes[at] * step)
            for name, at, offset, step in columns.banded
        }

    def __repr__(self) -> str:
        return "<Reading %r +- %r: %s>" % (self.values, self.uncertainty, self.flags)
