"""Corrected sensor readings on a MicroPython board.

On a flashed board, the entry module that `truecurve flash` writes takes its place, with the same names.
"""

from truecurve_device.flashed import Instrument, Model, load_app, load_plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["Instrument", "Model", "load_app", "load_plan"]

FLASHED: "tuple[str, str, int] | None" = None  # the model's path, the sensor file's, and that file's CRC-32


def compiled(part: str) -> "Any":
    """A new copy of a module that `flash` compiled, if there is one that is whole and suits the firmware."""
    return None
