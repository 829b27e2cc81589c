"""The board's kernel in NumPy, for many rows at once. Arrays here hold one column for each reading.

The arithmetic is done in the type of the codes passed in. int32 is the fast choice; the tests run int64
beside it to show that nothing wraps.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Floats, Ints
from truecurve.integer.program import Program, Scale, clamps, split_pieces
from truecurve_formats import fixed, image
from truecurve_formats.status import OUTSIDE, UNADAPTED
from truecurve_formats.steps import STEPS

Codes = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]

_DECAY = np.array(fixed.decay_table(), np.int32)
_BAND_WIDTHS = np.array([fixed.band_width(level) for level in range(image.MAX_LEVEL + 1)])
_ROWS_AT_ONCE = 16384
_VALUES_AT_ONCE = 65536  # of the centres' arrays, so that they stay in the cache


def to_codes(values: Floats, scales: tuple[Scale, ...]) -> Codes:
    """Rows of inputs as rows of codes, as the device makes them."""
    offsets, exponents = np.array(scales).T
    with np.errstate(over="ignore"):
        scaled: Floats = np.clip((values - offsets) * 2.0**exponents, -fixed.LIMIT, fixed.LIMIT)
    return scaled.astype(np.int32)


def from_codes(codes: Codes, scales: tuple[Scale, ...]) -> Floats:
    offsets, exponents = np.array(scales).T
    values: Floats = offsets + codes * 2.0**-exponents
    return values


def values_at(program: Program, x: Floats) -> Floats:
    """Rows of inputs to rows of the curve's outputs, both in their own units."""
    return from_codes(evaluate(program, to_codes(x, program.input_scales))[0], program.result_scales)


def evaluate(program: Program, codes: Codes) -> tuple[Codes, Ints]:
    """Rows of input codes to rows of the curve's output codes, and each row's status. No classes."""
    outputs, _, status = evaluate_with_bands(program, codes, stop="classes")
    return outputs, status


def evaluate_with_bands(program: Program, codes: Codes, stop: str | None = None) -> tuple[Codes, Codes, Ints]:
    """Rows of output codes and of band codes (no columns with no band), and each row's status."""
    results = [(part.outputs.T, part.bands.T, part.outside) for part in _passes(program, codes, stop)]
    outputs, bands, outside = map(np.concatenate, zip(*results, strict=True))
    unadapted = program.is_family and program.correcting_unit is program.typical_unit
    return outputs, bands, outside * OUTSIDE | unadapted * UNADAPTED


def find_axes(program: Program, codes: Codes) -> tuple[Codes, Codes, Flags]:
    """For rows of codes: the clamped axes, what the clamp took off, and whether a range was left."""
    part = _Pass(program, codes, stop="region")
    return part.axis_values, part.excess, part.outside


def band_features(program: Program, codes: Codes) -> Codes:
    """Features x rows: what a band's tree may split on. The program need not have a tree."""
    return np.hstack([part.features() for part in _passes(program, codes, stop="band")])


def _passes(program: Program, codes: Codes, stop: str | None) -> "Iterator[_Pass]":
    rows = min(_ROWS_AT_ONCE, 2**21 // (1 + len(program.terms)))
    for start in range(0, max(len(codes), 1), rows):
        yield _Pass(program, codes[start : start + rows], stop)


class _Pass:
    """Takes rows of codes through `STEPS`, as far as the step named `stop`, which is left out."""

    def __init__(self, program: Program, codes: Codes, stop: str | None) -> None:
        self._program = program
        self._codes = np.ascontiguousarray(codes.T)
        self._nothing = self._codes[:0]
        self.axis_values = self.excess = self._terms = self.bands = self._nothing
        steps = {name: getattr(self, name) for name in STEPS}
        for name, step in steps.items():
            if name == stop:
                break
            step()

    def history(self) -> None:
        """Rows here come with their lags. `Model` runs a sequence through the board's own code."""

    def correction(self) -> None:
        program, codes, record = self._program, self._codes, self._program.correcting_unit
        self.outside: Flags = np.zeros(codes.shape[1], bool)
        if record is None:
            return
        scaled = []
        for values, (lowest, highest) in zip(codes, record.domains, strict=True):
            middle, down, factor = fixed.domain_scale(lowest, highest)
            self.outside |= (values < lowest) | (values > highest)
            scaled.append(((np.clip(values, lowest, highest) - middle) >> down) * factor)
        coefficients = np.array(record.coefficients, codes.dtype).reshape(len(program.corrected), -1)
        sums = np.repeat(coefficients.T[:, :, None], codes.shape[1], axis=2)  # terms x corrected x readings
        for term, (parent, source) in reversed(list(enumerate(program.unit_terms.tolist(), 1))):
            sums[parent] += _times(sums[term], scaled[source])
        self._codes = codes.copy()
        self._codes[program.corrected] = sums[0]

    def inputs(self) -> None:
        program, codes = self._program, self._codes
        low, high = _columns(codes, *program.ranges.T)
        self.outside |= np.any((codes < low) | (codes > high), axis=0)
        self._slots = np.clip(codes, *_columns(codes, *clamps(program.ranges, program.ends).T))

    def derived(self) -> None:
        program, inputs = self._program, self._slots
        slots = [inputs]
        for record, pieces in zip(
            program.derived.tolist(), split_pieces(program.derived, program.pieces), strict=True
        ):
            slots.append(
                _follow_knots(pieces, inputs[record[1]]) if len(pieces) else _derive(inputs, *record)
            )
        self._slots = np.vstack(slots)

    def filters(self) -> None:
        """Like their lags, rows come with their filters' values."""

    def direct(self) -> None:
        if self._program.direct:
            self.outputs: Codes = self._slots[len(self._codes) :][: len(self._program.constants)].copy()

    def axes(self) -> None:
        if self._program.direct:
            return
        raw = _apply(self._program.axis_map, self._slots)
        (shifts,) = _columns(raw, self._program.axis_shifts)
        inside = np.clip(raw, -(fixed.LIMIT >> shifts), fixed.LIMIT >> shifts)
        self.axis_values, self.excess = inside << shifts, raw - inside
        self.outside |= self.excess.any(axis=0)

    def region(self) -> None:
        if not len(self._program.region):
            return
        cells = _apply(self._program.region_map, self.axis_values) >> fixed.CELL_BITS
        for words, row, column in zip(self._program.region, cells[::2], cells[1::2], strict=True):
            last = len(words) - 1
            self.outside |= ((row | column) & ~last != 0) | ((words[row & last] >> (column & last)) & 1 == 0)

    def trend(self) -> None:
        program = self._program
        if not program.direct:
            self._terms = trend_terms(program, self.axis_values)
            self.outputs = _apply(np.column_stack([program.constants, program.trend.T]), self._terms)

    def continuation(self) -> None:
        program, beyond = self._program, np.flatnonzero(self.excess.any(axis=0))
        if len(program.slopes) and len(beyond):
            rise = _apply(np.pad(program.slopes.T, ((0, 0), (1, 0))), self.excess[:, beyond])
            self.outputs[:, beyond] += _shift_up(rise, *_columns(rise, program.slope_shifts))

    def centres(self) -> None:
        if len(self._program.weights):
            self.outside |= _add_centres(self._program, self.axis_values, self.outputs)

    def powers(self) -> None:
        for output, power in enumerate(self._program.powers):
            _, bits = self._program.output_scales[output]
            self.outputs[output] = _raise(self.outputs[output], power.top, bits)

    def features(self) -> Codes:
        gauge_map = self._program.gauge_map
        gauges = _apply(gauge_map, self._terms) if len(gauge_map) else self._nothing
        return np.vstack([self._slots, self.axis_values, self.outputs, gauges])

    def band(self) -> None:
        program = self._program
        if not program.has_band:
            return
        leaves = _find_leaves(program.band_splits, self.features())
        self.outside |= program.band_leaves[leaves, 0] == 1
        self.bands = _BAND_WIDTHS[program.band_leaves[:, 1:].T].astype(self._codes.dtype)[:, leaves]

    def ends(self) -> None:
        program = self._program
        for index, sides in enumerate(program.end_slopes.astype(self._codes.dtype)):
            overrun = np.clip(self._codes[index], *fixed.reach(*program.ranges[index].tolist()))
            overrun -= self._slots[index]
            beyond = np.flatnonzero(overrun)
            overrun, outputs = overrun[beyond], self.outputs[:, beyond]
            slope, gain, shift = sides[(overrun > 0).astype(int)].T
            rise = _shift_up(_times(overrun, (slope << 14) + gain * (outputs >> 16)), shift)
            self.outputs[:, beyond] = np.clip(outputs + rise, -fixed.LIMIT, fixed.LIMIT)
            if program.has_band:
                widened = self.bands[:, beyond] + np.abs(rise) * self.outside[beyond]
                self.bands[:, beyond] = np.minimum(widened, fixed.LIMIT)

    def spread(self) -> None:
        record = self._program.correcting_unit
        if record and self._program.has_band:
            (own,) = _columns(self.bands, _BAND_WIDTHS[[level for _, _, level in record.outputs]])
            larger, smaller = np.maximum(self.bands, own), np.minimum(self.bands, own)
            self.bands = np.clip(larger - (larger >> 3) + (smaller >> 1), larger, fixed.LIMIT)

    def trim(self) -> None:
        if not self._program.unit:
            return
        gains, zeros, _ = _columns(self.outputs, *np.array(self._program.unit.outputs).T)
        trimmed = self.outputs + _times(self.outputs, gains) + zeros
        self.outputs = np.clip(trimmed, -fixed.LIMIT, fixed.LIMIT)
        self.outside |= (self.outputs != trimmed).any(axis=0)
        if self._program.has_band:
            self.bands = np.clip(self.bands + _times(self.bands, gains), 0, fixed.LIMIT)

    def classes(self) -> None:
        """The first class with the best score, and its margin over the runner-up."""
        if self._program.nearness is not None:
            runner_up, best = np.partition(self.outputs, -2, axis=0)[-2:]
            self.outputs = np.vstack([self.outputs.argmax(axis=0), np.minimum(best - runner_up, fixed.LIMIT)])

    def warming(self) -> None:
        """Like `history`, this belongs to a sequence of readings."""


def trend_terms(program: Program, axes: Codes) -> Codes:
    terms = np.empty((len(program.terms), axes.shape[1]), axes.dtype)
    for index, (parent, axis) in enumerate(program.terms.tolist()):
        terms[index] = _times(terms[parent - 1], axes[axis]) if parent else axes[axis]
    return terms


def kernel_values(program: Program, axes: Codes) -> Codes:
    """Each centre's Gaussian, in Q16."""
    return _gaussians(_apply(program.centre_map, axes), program.positions, _widths(program), program.fine)


def _columns(like: Codes, *vectors: Ints) -> list[Codes]:
    return [vector.astype(like.dtype)[:, None] for vector in vectors]


def _times(a: Codes, b: Codes | int) -> Codes:
    high, low = a >> 15, a & 32767
    product: Codes = high * (b >> 15) + ((high * (b & 32767) + low * (b >> 15)) >> 15)
    return product


def _apply(matrix: Ints, vectors: Codes) -> Codes:
    constants, *coefficients = _columns(vectors, *matrix.T)
    total = np.repeat(constants, vectors.shape[1], axis=1)
    for vector, column in zip(vectors, coefficients, strict=True):
        used = np.flatnonzero(column)
        if len(used):
            rows = slice(used[0], used[-1] + 1)
            total[rows] += _times(vector, column[rows])
    return total


def _derive(inputs: Codes, kind: int, first: int, second: int, most: int) -> Codes:
    if kind == fixed.PRODUCT:
        return _times(inputs[first], inputs[second])
    floored = np.maximum(inputs[second], 1 << (29 - most))
    octave = (np.frexp(floored)[1] - 1).astype(inputs.dtype)
    argument = ((floored << (29 - octave)) - (3 << 28)) << 2
    series = _sum_series(fixed.LOG_SERIES if kind == fixed.LOG else fixed.RECIPROCAL_SERIES, argument)
    if kind == fixed.LOG:
        return (series >> 4) + (octave << 25)
    return _times(inputs[first], series) >> (octave - (29 - most))


def _sum_series(coefficients: tuple[int, ...], argument: Codes) -> Codes:
    total = np.zeros_like(argument)
    for coefficient in coefficients:
        total = _times(argument, total) + coefficient
    return total


def _raise(logarithm: Codes, top: int, bits: int) -> Codes:
    fall = np.clip(top - logarithm, 0, 30 << bits)
    argument = ((fall & ((1 << bits) - 1)) - (1 << (bits - 1))) << (31 - bits)
    return _sum_series(fixed.POWER_SERIES, argument) >> (fall >> bits)


def _follow_knots(pieces: Ints, codes: Codes) -> Codes:
    chosen = np.searchsorted(pieces[:, 0], codes, side="right") - 1
    start, down, up, *coefficients = pieces.T.astype(codes.dtype)[:, chosen]
    position = (codes - start) >> down << up
    value: Codes = coefficients.pop()
    for coefficient in reversed(coefficients):
        value = coefficient + (((value >> 15) * position + (((value & 32767) * position) >> 15)) >> 1)
    return value


def _shift_up(rise: Codes, shifts: Codes) -> Codes:
    return np.clip(rise, -(fixed.OUTPUT_PART >> shifts), fixed.OUTPUT_PART >> shifts) << shifts


def _find_leaves(splits: Ints, features: Codes) -> Ints:
    leaves = np.empty(features.shape[1], np.int64)
    subtrees = [(0, 0, len(splits), np.arange(len(leaves)))]  # first split, first leaf, splits, rows
    while subtrees:
        split, leaf, size, rows = subtrees.pop()
        if not (size and len(rows)):
            leaves[rows] = leaf
            continue
        feature, threshold, left = splits[split].tolist()
        goes_left = features[feature, rows] <= threshold
        subtrees.append((split + 1, leaf, left, rows[goes_left]))
        subtrees.append((split + 1 + left, leaf + 1 + left, size - 1 - left, rows[~goes_left]))
    return leaves


def _widths(program: Program) -> Ints:
    return np.array([fixed.sharpness(packed) for packed in program.sharpness.tolist()]).reshape(-1, 3)


def _add_centres(program: Program, axes: Codes, total: Codes) -> Flags:
    """Add the centres to `total`, and say which readings are too far from them all for a classifier."""
    novel = np.full(axes.shape[1], bool(program.nearness))
    coordinates, widths = _apply(program.centre_map, axes), _widths(program)
    weights = _columns(total, *program.weights.T)
    step = max(_VALUES_AT_ONCE // max(axes.shape[1], 1), 1)
    for start in range(0, len(widths), step):
        some = slice(start, start + step)
        values = _gaussians(coordinates, program.positions[some], widths[some], program.fine)
        for output, shift in enumerate(program.weight_shifts.tolist()):
            total[output] += ((values * weights[output][some]) >> shift).sum(axis=0, dtype=total.dtype)
        if program.nearness:
            novel &= values.max(axis=0) < program.nearness
    return novel


def _gaussians(coordinates: Codes, positions: Ints, widths: Ints, fine: bool) -> Codes:
    distance = np.zeros((len(positions), coordinates.shape[1]), coordinates.dtype)
    for coordinate, position in zip(coordinates, _columns(distance, *positions.T), strict=True):
        difference = (coordinate >> fixed.FINE_BITS) - position
        if fine:
            distance += (difference * ((coordinate & 63) - 32)) >> 5
        difference *= difference
        distance += difference
    cutoff, shift, factor = _columns(distance, *widths.T)
    distance >>= shift
    near = distance < cutoff << 5
    distance *= near
    distance *= factor
    values: Codes = _DECAY.astype(distance.dtype).take((distance >> 20) & 127)
    values -= ((distance >> 8) & 4095) * (values & 2047)
    values >>= (distance >> 27) + 14
    values *= near
    return values
