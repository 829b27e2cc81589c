"""The one path from the pins to the values, for the streaming app and for the user's own program."""

import errno
import os
from array import array

from truecurve_formats.errors import RECORD_REMEDY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Instrument:
    """A model, its sources and this unit's record.

    `acquire(model.inputs, bench.flags, readers)` fills the input codes and returns the sources' flags.
    `readers` holds a work array, each signal's reader, the lamp's `finish`, and `acquire`'s continuations.
    `run` is the model's, with any trim. `about` is what a stream's header says of the unit.
    """

    def __init__(self, model: "Any", plan: "dict[str, Any]") -> None:
        self.model, self.acquire, self.run = model, plan["acquire"], model.run
        self.about: dict[str, Any] = {}
        self._apply_unit(*plan["unit_files"])
        self.bench = bench = plan["bench"](plan["period_us"])
        self.readers: list[Any] = [array("i", bytearray(4 * plan["work_words"]))]
        for reader, options, bench.place, _ in plan["sources"]:
            try:
                self.readers.append(reader(options, bench))
            except ValueError as error:
                raise ValueError("%s: %s" % (bench.place, error))
        if plan["lamp"]:
            lamp, options, pulsed, sample = plan["lamp"]
            bench.lamp = lamp(options, pulsed, sample, bench.flags, self.readers)
        self.readers.append(bench.lamp and bench.lamp.finish)
        self.readers += plan["continuations"]

    def _apply_unit(self, record_path: "str | None", trim_path: "str | None") -> None:
        """A trim in the first format applies until the unit has a record."""
        if _exists(record_path):
            try:
                self.about = self.model.load_unit(record_path).summary(self.model.output_scales)
            except ValueError as error:
                raise ValueError("%s. %s" % (error, RECORD_REMEDY))
        elif trim_path and _exists(trim_path):
            from truecurve_device.trim import apply_trim

            self.run, self.about["trim"] = apply_trim(self.model, trim_path)


def _exists(path: "str | None") -> bool:
    try:
        return bool(path and os.stat(path))
    except OSError as error:
        if error.errno != errno.ENOENT:
            raise
        return False
