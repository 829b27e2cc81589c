"""Corrected sensor readings on a MicroPython board.

On a flashed board, the entry module that `truecurve flash` writes takes its place, with the same names.
"""

from truecurve_device.model import Model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from truecurve_device.polled import PolledInstrument

__all__ = ["Instrument", "Model"]

FLASHED: "tuple[str, str, int] | None" = None  # the model's path, the sensor file's, and that file's CRC-32
PARTS = ""  # what `flash` compiled, as `parts` reads it


def Instrument(timer: bool = True) -> "PolledInstrument":
    """On a flashed board, `flashed.Instrument`."""
    raise OSError("this board has no model: run `truecurve flash MODEL --no-app`")


def compiled(part: str) -> "Any":
    """On a flashed board, `parts.compiled`."""
    return None
