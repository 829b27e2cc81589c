"""Applies a trim in the first format, which keeps its own arithmetic, and so its integers."""

from truecurve_device.compiler import HAS_VIPER, compile_function
from truecurve_device.scaling import scaling_statements
from truecurve_formats import trim
from truecurve_formats.status import OUTSIDE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_START = """def run() -> int:
 status = int(untrimmed())
 codes = ptr32(outputs)
"""

# n is half the code, with its sign extended in a way that suits 32 and 64 bits.
_OUTPUT = """ n = ((codes[%d] >> 1 & 0x3FFFFFFF) ^ 0x20000000) - 0x20000000
%s if n == 0x3FFFFFFF or n == -0x3FFFFFFF: status |= %d
 codes[%d] = n
"""


def apply_trim(model: "Any", path: str) -> "tuple[Any, dict[str, Any]]":
    """Return the function to use in place of `model.run`, and what a stream's header says of the trim."""
    with open(path, "rb") as file:
        stored = trim.decode(file.read(), model.id)
    source = _START
    for index, (gain, zero) in enumerate(stored["half_codes"]):
        source += _OUTPUT % (index, scaling_statements((0.0, 0), gain, zero), OUTSIDE, index)
    names = {"untrimmed": model.run, "outputs": model.outputs}
    run = compile_function(source + " return status\n", HAS_VIPER, names)
    return run, {key: stored[key] for key in ("date", "gains", "offsets")}
