"""Corrected sensor readings on a MicroPython board.

On a flashed board, the entry module that `truecurve flash` writes takes its place, with the same names.
"""

from truecurve_device import flashed
from truecurve_device.flashed import Instrument, Model

__all__ = ["Instrument", "Model", "flashed"]

FLASHED: "tuple[str, str, int] | None" = None  # the model's path, the sensor file's, and that file's CRC-32
PARTS = ""  # what `flash` compiled, as `parts` reads it
