"""Writes a curve through knots in C."""

import numpy as np

from truecurve.dataset import Ints
from truecurve.export import c_functions
from truecurve.export.c_writer import CWriter, block
from truecurve_formats import fixed

_SHIFT_BITS = 8


def follow_knots(writer: CWriter, pieces: Ints, source: int, target: int) -> list[str]:
    """Lines that set one slot to the curve at another.

    A piece is its start, its shifts and its coefficients. The highest shares the shifts' word if it fits.
    """
    p, (starts, down, up, *lower, highest) = writer.prefix, pieces.T
    shifts, shift_bits = down + (up << _SHIFT_BITS), _SHIFT_BITS * (2 if up.any() else 1)
    shared = np.abs(highest).max() < 2 ** (31 - shift_bits)
    leading = [shifts + (highest << shift_bits)] if shared else [shifts, highest]
    records = np.column_stack([starts, *leading, *reversed(lower)])
    table, width = writer.table(f"pieces{target}", records.ravel().tolist()), records.shape[1]
    writer.need(c_functions.SCALED)

    lines = [f"const int32_t *piece = {writer.held(table)};", "int32_t position, value;"]
    for stride in fixed.search_strides(len(pieces)):
        words = stride * width
        lines.append(f"if (slot[{source}] >= TRUECURVE_WORD(piece[{words}])) piece += {words};")
    shift_up = f" << ((value >> {_SHIFT_BITS}) & 255)" if up.any() else ""
    lines += [
        "value = TRUECURVE_WORD(piece[1]);",
        f"position = (slot[{source}] - TRUECURVE_WORD(piece[0])) >> (value & 255){shift_up};",
        f"value >>= {shift_bits};" if shared else "value = TRUECURVE_WORD(piece[2]);",
    ]
    for word in range(width - len(lower), width):
        lines.append(f"value = TRUECURVE_WORD(piece[{word}]) + {p}_scaled(value, position);")
    return block("{", [*lines, f"slot[{target}] = value;"])
