"""Reads a model image. docs/model-format.md is the specification."""

import struct

from truecurve_formats import fixed
from truecurve_formats.checksum import crc32
from truecurve_formats.errors import ImageError as ImageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from truecurve_formats.unit import Record

MAGIC = b"\x89TCM"
VERSION = 2
HEADER = "<4sIBBBBB"  # magic, length, version, inputs, outputs, centre dimensions, flags
FINE, SMALL_MAPS, DIRECT = 1, 2, 4  # the flags
HEADER_SIZE = 13
MAX_BYTES = 1 << 23
MAX_INPUTS, MAX_OUTPUTS, MAX_AXES, MAX_TERMS, MAX_MAPS = 64, 16, 64, 1023, 16
MAX_PIECES, MAX_SPLITS, MAX_GAUGES, MAX_LEVEL = 4096, 255, 16, 239
MAX_UNIT_TERMS = 255
MAX_FILTERS, WHOLE_RATE = 16, 32768  # a filter of that rate holds just the last reading

# A reader must understand every section with a capital tag, and may skip the others.
NAMES, INPUTS, OUTPUTS, DERIVED, AXES, AXIS_MAP, TREND, SLOPES = b"NIODAXTS"
CENTRE_MAP, CENTRES, REGION_MAP, REGION, CLASSES, HISTORY, POWERS, CHECKS, PROVENANCE = b"ZCQRKHEVp"
ENDS, PIECES, SPLITS, LEAVES, GAUGE_MAP, FILTERS = b"LPBFGM"
UNIT_INPUTS, UNIT_TERMS, TYPICAL_UNIT = b"UWY"
SECOND_VERSION_TAGS = b"LPBFGMUWY"
NEEDS_DOUBLE = ord("d")  # present if 32-bit floats are too coarse for the model's values


def record_formats(version: int, outputs: int, dimensions: int, flags: int) -> "dict[int, bytes]":
    """The `struct` format of one record of each section that is a list of records.

    They are bytes, since a board would keep short strings for good.
    """
    return {
        INPUTS: b"<fbii",  # offset, exponent, lowest and highest calibrated code
        OUTPUTS: b"<fbBBi",  # offset, exponent, weight shift, slope shift, constant
        # kind, first input, second input, and the largest normalising shift or the number of pieces
        DERIVED: b"<BBBB" if version == 1 else b"<BBBH",
        AXES: b"<B",  # shift
        AXIS_MAP: b"<BBi",  # row, column (0 is the constant), coefficient
        TREND: b"<H%di" % outputs,  # parent term * 64 + axis, coefficients
        SLOPES: b"<%di" % outputs,
        CENTRE_MAP: b"<BBi",
        CENTRES: b"<%dH%dh" % (dimensions + 1, outputs),  # position, sharpness, weights
        REGION_MAP: b"<BBi",
        REGION: b"<16H" if flags & SMALL_MAPS else b"<32i",
        CLASSES: b"<I",  # the kernel value below which an input is unlike any in training
        HISTORY: b"<BBHf",  # output lags, input lags, readings to settle, readings a second
        POWERS: b"<fbi",  # an output that is 2 to the curve: its offset and exponent, the curve at its top
        ENDS: b"<ii" + b"hhB" * 2 * outputs,  # lowest, highest; slope, gain and shift below, and then above
        PIECES: b"<iBB4i",  # start, shift down, shift up, coefficients from the constant on
        SPLITS: b"<BiB",  # feature, threshold, splits in the left subtree
        LEAVES: b"<%dB" % (1 + outputs),  # flag, levels
        GAUGE_MAP: b"<BBi",
        FILTERS: b"<BBH",  # source, its shift down, rate
        UNIT_INPUTS: b"<fbB",  # offset and exponent of the unit's own reading, whether it is corrected
        UNIT_TERMS: b"<BB",  # parent term (0 is the constant), input
        TYPICAL_UNIT: b"<B",  # the bytes of a unit record
        CHECKS: b"<i",  # for each: input codes, output codes, any band codes, status
    }


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ImageError("the model is damaged: " + what)


class Image:
    """A checked model image. Records are unpacked on demand, since a board has little memory."""

    def __init__(self, data: bytes) -> None:
        if data[:4] != MAGIC:
            raise ImageError("this is not a truecurve model, or its start is damaged")
        _require(len(data) >= HEADER_SIZE + 4, "it is cut short")
        _, length, version, inputs, outputs, dimensions, flags = struct.unpack_from(HEADER, data)
        _require(length == len(data), "it has %d bytes of %d" % (len(data), length))
        view = memoryview(data)
        _require(crc32(view[:-4]) == struct.unpack_from("<I", data, length - 4)[0], "its checksum is wrong")
        if version > VERSION:
            raise ImageError("the model has the newer format %d: upgrade truecurve" % version)
        _require(version and 0 < inputs <= MAX_INPUTS and 0 < outputs <= MAX_OUTPUTS, "its header is wrong")
        _require(dimensions <= MAX_AXES and flags <= FINE | SMALL_MAPS | DIRECT, "its header is wrong")
        # The curve's own inputs and outputs. Lags and classes stand between those and the model's.
        self.curve_inputs: int = inputs
        self.curve_outputs: int = outputs
        self.dimensions: int = dimensions
        self.flags: int = flags
        self.version: int = version
        self._formats = record_formats(version, outputs, dimensions, flags)
        self.sections: dict[int, memoryview] = {}
        self.id = self._split_sections(view[:-4])
        self._check_counts()
        self._check_inputs()
        self._check_filters()
        self._check_curve()
        self._check_band()
        self._read_columns()
        self._read_family()

    def _read_columns(self) -> None:
        """What the model's user sees: its inputs and outputs, with their names, scales and check vectors."""
        self.input_scales: list[tuple[float, int]] = [record[:2] for record in self.records(INPUTS)]
        self.output_scales: list[tuple[float, int]] = [record[:2] for record in self.records(OUTPUTS)]
        if self.count(POWERS):
            _require(all(1 <= scale[1] <= 25 for scale in self.output_scales), "a scale is wrong")
            _require(all(abs(record[2]) <= fixed.LIMIT for record in self.records(POWERS)), "a wrong output")
            self.output_scales = [record[:2] for record in self.records(POWERS)]
            _require(len(self.output_scales) == self.curve_outputs, "wrong counts")
        self.history: tuple[int, int, int, float] | None = None
        for record in self.records(HISTORY):
            lagged = self.curve_inputs - record[0] * self.curve_outputs - self.count(FILTERS)
            _require(lagged > 0 and lagged % (1 + record[1]) == 0, "its lags are wrong")
            _require(0 <= record[3] < 1e9, "its rate is wrong")
            self.history, self.input_scales = record, self.input_scales[: lagged // (1 + record[1])]
        self.nearness: int | None = None
        for (nearness,) in self.records(CLASSES):
            _require(self.curve_outputs > 1 and nearness <= 65536, "its classes are wrong")
            self.nearness = nearness
            self.output_scales = [(0.0, 0), (0.0, self.output_scales[0][1])]  # the class and its margin
        inputs = self.input_count = len(self.input_scales)
        self.output_count = len(self.output_scales)
        columns = inputs + self.output_count

        try:
            texts = str(bytes(self.sections.get(NAMES, b"")), "utf-8").split("\0")
        except UnicodeError:
            texts = []
        _require(len(texts) == 2 * columns + self.curve_outputs * self.count(CLASSES), "its names are wrong")
        names, units = [[texts[i] for i in range(first, 2 * columns, 2)] for first in (0, 1)]
        self.input_names, self.output_names = names[:inputs], names[inputs:]
        self.input_units, self.output_units = units[:inputs], units[inputs:]
        self.labels = texts[2 * columns :]
        self.band_count = self.output_count if self.count(LEAVES) else 0
        columns += self.band_count
        words = tuple(record[0] for record in self.records(CHECKS))
        _require(len(words) % (columns + 1) == 0, "a check vector is cut")
        # For each: the input codes, the output codes followed by any band codes, and the status.
        self.checks: list[tuple[tuple[int, ...], tuple[int, ...], int]] = [
            (words[at : at + inputs], words[at + inputs : at + columns], words[at + columns])
            for at in range(0, len(words), columns + 1)
        ]

    def _read_family(self) -> None:
        """`unit_shape` is a record's outputs, inputs, corrected inputs and terms, if the model takes one."""
        count, inputs = self.count, list(self.records(UNIT_INPUTS))
        self.corrected = [index for index, record in enumerate(inputs) if record[2]]
        shape = (self.output_count, len(inputs), len(self.corrected), 1 + count(UNIT_TERMS))
        self.unit_shape = None if self.history or self.labels else shape
        self.typical_unit: Record | None = None
        if not (inputs or count(UNIT_TERMS) or count(TYPICAL_UNIT)):
            return
        from truecurve_formats import unit  # only a family model needs the room for it

        _require(len(inputs) == self.curve_inputs and self.corrected, "its family is wrong")
        _require(0 < count(UNIT_TERMS) <= MAX_UNIT_TERMS, "its family is wrong")
        for index, (parent, source) in enumerate(self.records(UNIT_TERMS)):
            _require(parent <= index and source < len(inputs), "its family is wrong")
        self.input_scales = [record[:2] for record in inputs]
        try:
            self.typical_unit = unit.Record(bytes(self.sections.get(TYPICAL_UNIT, b"")))
            self.typical_unit.require_for(0, self.unit_shape)
        except unit.RecordError:
            self.typical_unit = None
        _require(self.typical_unit and self.typical_unit.coefficients, "its family is wrong")

    def count(self, tag: int) -> int:
        return len(self.sections.get(tag, b"")) // struct.calcsize(self._formats[tag])

    def records(self, tag: int) -> "Iterator[Any]":
        layout = self._formats[tag]
        size = struct.calcsize(layout)
        for index in range(self.count(tag)):
            yield struct.unpack_from(layout, self.sections[tag], index * size)

    def clamps(self) -> "list[tuple[int, int]]":
        """Each input's lowest and highest code, as every step after the first sees it."""
        if self.count(ENDS):
            return [record[:2] for record in self.records(ENDS)]
        return [fixed.reach(low, high) for _, _, low, high in self.records(INPUTS)]

    def gauge_count(self) -> int:
        return max([0] + [1 + row for row, _, _ in self.records(GAUGE_MAP)])

    def _split_sections(self, view: memoryview) -> int:
        """Fill `sections`, and return the model's identity: the CRC of all that affects a reading."""
        identity = crc32(view[8:HEADER_SIZE])
        start = HEADER_SIZE
        while start < len(view):
            _require(start + 4 <= len(view), "a section is cut short")
            tag, end = view[start], start + 4 + (struct.unpack_from("<I", view, start)[0] >> 8)
            _require(end <= len(view) and tag not in self.sections, "its sections are wrong")
            if tag in self._formats:
                _require((end - start - 4) % struct.calcsize(self._formats[tag]) == 0, "a record is cut")
            if tag < ord("a"):
                if tag != NAMES and tag not in self._formats:
                    raise ImageError("the model uses a newer feature (%r): upgrade truecurve" % chr(tag))
                identity = crc32(view[start:end], identity)
            self.sections[tag] = view[start + 4 : end]
            start = end
        return identity

    # What follows checks every index and shift, because viper code checks none.

    def _check_counts(self) -> None:
        count, outputs, direct = self.count, self.curve_outputs, bool(self.flags & DIRECT)
        axes = count(AXES)
        for condition in (
            count(INPUTS) == self.curve_inputs and count(OUTPUTS) == outputs,
            axes <= MAX_AXES and count(DERIVED) <= MAX_AXES and count(SLOPES) in (0, axes),
            count(TREND) <= MAX_TERMS and count(REGION) <= MAX_MAPS,
            self.dimensions or not count(CENTRES),
            count(DERIVED) >= outputs and not (axes or self.dimensions or count(REGION)) if direct else axes,
            count(HISTORY) + count(CLASSES) + bool(count(POWERS)) + direct <= 1,
            count(ENDS) in (0, self.curve_inputs) and not (count(ENDS) and count(HISTORY)),
            not (count(CLASSES) and (count(ENDS) or count(LEAVES))),
            self.version > 1 or (count(SLOPES) and not any(count(tag) for tag in SECOND_VERSION_TAGS)),
        ):
            _require(condition, "wrong counts")

    def _check_inputs(self) -> None:
        records, clamps = self.records, self.clamps()
        for (_, _, low, high), (lowest, highest) in zip(records(INPUTS), clamps):
            first, last = fixed.reach(low, high)
            _require(-fixed.LIMIT <= first < last <= fixed.LIMIT, "an input's range is wrong")
            _require(first <= lowest <= highest <= last, "an end is wrong")
            _require(max(lowest - first, last - highest) <= fixed.LIMIT, "an end is wrong")
        for record in records(ENDS):
            _require(all(record[at] < 29 for at in range(4, len(record), 3)), "an end is wrong")
        pieces, left = records(PIECES), self.count(PIECES)
        for kind, first, second, size in records(DERIVED):
            known = kind <= fixed.KNOTS and max(first, second) < self.curve_inputs
            if known and kind == fixed.KNOTS:
                _require(first == second and 0 < size <= min(left, MAX_PIECES), "its knots are wrong")
                _check_pieces(pieces, size, *clamps[first])
                left -= size
            else:
                _require(known and size < 30, "a derived input is wrong")
        _require(not left, "its knots are wrong")

    def _check_filters(self) -> None:
        count = self.count(FILTERS)
        lags = [record[:2] for record in self.records(HISTORY)]
        _require(not count or (count <= MAX_FILTERS and lags == [(0, 0)]), "its filters are wrong")
        for source, shift, rate in self.records(FILTERS):
            known = source < self.curve_inputs + self.count(DERIVED)
            _require(known and shift < 30 and 0 < rate <= WHOLE_RATE, "its filters are wrong")

    def _check_curve(self) -> None:
        count, records = self.count, self.records
        axes = count(AXES)
        for record in (
            list(records(INPUTS))
            + list(records(OUTPUTS))
            + list(records(POWERS))
            + list(records(UNIT_INPUTS))
        ):
            _require(record[0] - record[0] == 0 and abs(record[1]) <= 120, "a scale is wrong")
        for record in records(OUTPUTS):
            _require(record[2] < 31 and record[3] < 29 and abs(record[4]) <= fixed.LIMIT, "a wrong output")
        for (shift,) in records(AXES):
            _require(shift < 30, "an axis is wrong")
        for tag, rows, columns in (
            (AXIS_MAP, axes, self.curve_inputs + count(DERIVED)),
            (CENTRE_MAP, self.dimensions, axes),
            (REGION_MAP, 2 * count(REGION), axes),
            (GAUGE_MAP, MAX_GAUGES, count(TREND)),
        ):
            previous = (0, -1)
            for row, column, value in records(tag):
                _require(row < rows and column <= columns and (row, column) > previous, "a map is wrong")
                _require(abs(value) <= fixed.LIMIT, "a map is wrong")
                previous = (row, column)
        for index, record in enumerate(records(TREND)):
            _require(record[0] >> 6 <= index and record[0] & 63 < axes, "a trend term is wrong")
        for tag in (TREND, SLOPES):
            for record in records(tag):
                _require(max(record) <= fixed.LIMIT and min(record) >= -fixed.LIMIT, "a wrong coefficient")
        for record in records(CENTRES):
            _require(record[self.dimensions] >> 11 <= 28, "a centre is too narrow")

    def _check_band(self) -> None:
        count = self.count
        splits = count(SPLITS)
        _require(splits <= MAX_SPLITS, "its band is wrong")
        _require(count(LEAVES) == splits + 1 or not (splits or count(LEAVES)), "its band is wrong")
        features = self.curve_inputs + count(DERIVED) + count(AXES) + self.curve_outputs + self.gauge_count()
        sizes = [splits]  # of the subtrees still to come, the next one last
        for feature, _, left in self.records(SPLITS):
            size = sizes.pop()
            _require(feature < features and left < size, "its band is wrong")
            sizes += [part for part in (size - 1 - left, left) if part]
        for record in self.records(LEAVES):
            _require(record[0] <= 1 and max(record) <= MAX_LEVEL, "its band is wrong")


def _check_pieces(pieces: "Iterator[Any]", count: int, lowest: int, highest: int) -> None:
    """Every code from `lowest` to `highest` must have a position in one of the next `count` pieces."""
    piece = next(pieces)
    _require(piece[0] <= lowest, "its knots are wrong")
    for index in range(count):
        start, down, up = piece[:3]
        last = highest
        if index + 1 < count:
            piece = next(pieces)
            _require(start < piece[0], "its knots are wrong")
            last = min(highest, piece[0] - 1)
        _require(abs(start) <= fixed.LIMIT and down < 32 and up <= 16, "its knots are wrong")
        _require((last - start) >> down << up <= fixed.LAST_POSITION, "its knots are wrong")
