"""Writes the C kernel's loop over the centres, where most of its time goes.

A turn of the loop takes two centres, unless the build is for size, which clears TRUECURVE_PAIRS.
"""

import numpy as np

from truecurve.dataset import Ints
from truecurve.export import c_functions
from truecurve.export.c_writer import CWriter, block, indented
from truecurve.integer.program import Program
from truecurve_formats import fixed

# With more dimensions than this, most coordinates are on the stack, and a turn's centres share their loads.
_MANY_DIMENSIONS = 8


def add_centres(writer: CWriter, program: Program) -> list[str]:
    """Lines that add every centre to each output, for a reading whose coordinates are in `row`."""
    dimensions, records = range(len(program.centre_map)), _records(program)
    width = records.shape[1]
    lines = [
        f"const int32_t *decay = {writer.held(writer.table('decay', fixed.decay_table()))};",
        f"const int32_t *centre = {writer.held(writer.table('centres', [*records.ravel().tolist(), -1]))};",
        *(f"const int32_t z{k} = row[{k}] >> {fixed.FINE_BITS};" for k in dimensions),
        *(f"const int32_t fine{k} = (row[{k}] & 63) - 32;" for k in dimensions if program.fine),
        *(["int novel = 1;"] if program.nearness else []),
        "do {",
        *indented(_turn(writer, program, width)),
        f"    centre += TRUECURVE_PAIRS ? {2 * width} : {width};",
        "} while (TRUECURVE_WORD(centre[0]) >= 0);",
        *([f"if (novel) {writer.flag}"] if program.nearness else []),
    ]
    return block("{", lines)


def _records(program: Program) -> Ints:
    """Each centre's position, furthest distance, shift, factor and weights. No position is negative.

    They are whole words in the order of use, which a Cortex-M loads two or more at a time.
    """
    unpacked = [fixed.sharpness(packed) for packed in program.sharpness.tolist()]
    widths = [(fixed.furthest(cutoff, shift), shift, factor) for cutoff, shift, factor in unpacked]
    spare = ((0, len(widths) % 2), (0, 0))  # this fills the last turn, and no distance is within -1
    shapes = np.pad(np.column_stack([widths, program.weights]), spare, constant_values=-1)
    return np.hstack([np.pad(program.positions, spare, "edge"), shapes])


def _turn(writer: CWriter, program: Program, width: int) -> list[str]:
    dimensions = len(program.centre_map)
    words = [f"TRUECURVE_WORD(centre[{word}])" for word in range(2 * width)]
    first, second = words[:width], words[width:]
    lines = ["int32_t first = 0, second = 0, k;"]
    for k in range(dimensions):
        lines.append(_add_square(writer, program, "first", k, first[k]))
        lines.append("if (TRUECURVE_PAIRS) " + _add_square(writer, program, "second", k, second[k]))
    (furthest, *shape), (second_furthest, *second_shape) = first[dimensions:], second[dimensions:]
    weighing = block(f"if (first <= {furthest}) {{", _add_weights(writer, program, "first", shape))
    weighing += block(
        f"if (TRUECURVE_PAIRS && second <= {second_furthest}) {{",
        _add_weights(writer, program, "second", second_shape),
    )
    if dimensions <= _MANY_DIMENSIONS:
        return lines + weighing
    # Without a test of both at once, Clang puts off the second distance until its own test.
    either = f"(({furthest} - first) & ({second_furthest} - second)) >= 0"
    return lines + block(f"if (!TRUECURVE_PAIRS || {either}) {{", weighing)


def _add_square(writer: CWriter, program: Program, distance: str, k: int, position: str) -> str:
    if not program.fine:
        writer.need(c_functions.ADD_SQUARE)
        return f"{distance} = {writer.prefix}_add_square({distance}, z{k} - {position});"
    writer.need(c_functions.ADD_FINE_SQUARE, largest=_largest_difference(program))
    return f"{distance} = {writer.prefix}_add_square({distance}, z{k} - {position}, fine{k});"


def _largest_difference(program: Program) -> int:
    """A bound on a reading's distance from any centre, in any one dimension. An axis is within 2**30."""
    matrix, positions = program.centre_map, program.positions
    reach = (np.abs(matrix[:, 1:]) + 2).sum(axis=1)  # `times` is at most 2 low
    lowest, highest = ((matrix[:, 0] + side * reach) >> fixed.FINE_BITS for side in (-1, 1))
    return int(np.max([highest - positions, positions - lowest]))


def _add_weights(writer: CWriter, program: Program, distance: str, shape: list[str]) -> list[str]:
    shift, factor, *weights = shape
    writer.need(c_functions.GAUSSIAN)
    lines = [f"k = {writer.prefix}_gaussian(({distance} >> {shift}) * {factor}, decay);"]
    if program.nearness:
        lines.append(f"if (k >= {program.nearness}) novel = 0;")
    lines += [f"y{j} += (k * {weight}) >> {program.weight_shifts[j]};" for j, weight in enumerate(weights)]
    return lines
