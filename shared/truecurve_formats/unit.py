"""One unit's record: what sets it apart from its model. docs/unit-record.md is the specification."""

import struct

from truecurve_formats import fixed
from truecurve_formats.checksum import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MAGIC = b"\x89TCU"
VERSION = 1
SERIAL_BYTES = 19
HEADER = "<4sHBBIB19s6s"  # magic, length, version, outputs, model id, inputs, serial number, time of the trim
HEADER_SIZE = 38
OUTPUT = "<iiB"  # gain less one in Q30, zero, level of the unit's own uncertainty
OUTPUT_SIZE = 9
DOMAIN = "<hh"  # an input's lowest and highest code, without their lowest bits
DOMAIN_SIZE = 4
DOMAIN_SHIFT = 15
DOMAIN_WORDS = 5  # in a kernel's memory: lowest, highest, middle, down, factor
COEFFICIENT_SIZE = 3
COEFFICIENT_SHIFT = 7  # a coefficient is stored without its lowest bits
NEVER_TRIMMED = bytes(6)  # otherwise years since 2000, month, day, hour, minute and second, in UTC

# These keep every sum within 32 bits, whatever the model and the inputs.
MAX_GAIN_CHANGE = 1 << 29
MAX_ZERO = (1 << 29) - 4
MAX_SUM = (1 << 30) - 1024  # of the sizes of one input's coefficients; the rest is room for rounding
MAX_LEVEL = 239


class RecordError(ValueError):
    """The bytes are not a unit record that this model can use."""


def _require(condition: object, what: str) -> None:
    if not condition:
        raise RecordError("the unit record is damaged: " + what)


def length(start: bytes) -> int:
    """Of the record that begins with these bytes."""
    if start[:4] != MAGIC:
        raise RecordError("this is not a truecurve unit record, or its start is damaged")
    _require(len(start) >= 6, "it is cut short")
    return start[4] | start[5] << 8


class Record:
    """A checked record. Bytes after its end are ignored, as those in the rest of an EEPROM are."""

    def __init__(self, data: bytes) -> None:
        size = length(data)
        _require(17 <= size <= len(data), "it has %d bytes of %d" % (len(data), size))
        self.content = data = bytes(data[:size])
        self.checksum: int = struct.unpack_from("<I", data, size - 4)[0]
        _require(crc32(data[:-4]) == self.checksum, "its checksum is wrong")
        if data[6] > VERSION:
            raise RecordError("the unit record has the newer format %d: upgrade truecurve" % data[6])
        first_domain = HEADER_SIZE + OUTPUT_SIZE * data[7]
        first = first_domain + DOMAIN_SIZE * data[12]
        spare = size - 4 - first
        _require(data[6] and spare >= 0 and spare % COEFFICIENT_SIZE == 0, "its header is wrong")
        header = struct.unpack_from(HEADER, data)
        self.model_id: int = header[4]
        self.trim_time: bytes = header[7]
        try:
            self.serial = str(header[6].split(b"\0")[0], "utf-8")
        except UnicodeError:
            _require(False, "its serial number is not text")
        self.outputs: list[tuple[int, int, int]] = [
            struct.unpack_from(OUTPUT, data, at) for at in range(HEADER_SIZE, first_domain, OUTPUT_SIZE)
        ]
        for gain, zero, level in self.outputs:
            _require(abs(gain) <= MAX_GAIN_CHANGE and abs(zero) <= MAX_ZERO, "its trim is too large")
            _require(level <= MAX_LEVEL, "its uncertainty is too large")
        self.gains = tuple(1 + gain / fixed.ONE for gain, _, _ in self.outputs)
        # A record that holds a trim alone has neither domains nor coefficients.
        self.domains = [
            [end << DOMAIN_SHIFT for end in struct.unpack_from(DOMAIN, data, at)]
            for at in range(first_domain, first, DOMAIN_SIZE)
        ]
        _require(all(lowest < highest for lowest, highest in self.domains), "an input's range is wrong")
        self.coefficients = [
            (data[at] + (data[at + 1] << 8) + ((data[at + 2] ^ 128) - 128) * 65536) << COEFFICIENT_SHIFT
            for at in range(first, size - 4, COEFFICIENT_SIZE)
        ]

    def offsets(self, scales: "Sequence[tuple[float, int]]") -> "list[float]":
        """For the model's output scales: a trimmed output is `offset + gain * value`."""
        return [
            zero * 2.0**-exponent - gain / fixed.ONE * middle
            for (middle, exponent), (gain, zero, _) in zip(scales, self.outputs)
        ]

    def trim_date(self) -> str:
        """As ISO 8601, or "" with no trim."""
        if self.trim_time == NEVER_TRIMMED:
            return ""
        return "%d-%02d-%02dT%02d:%02d:%02dZ" % ((2000 + self.trim_time[0],) + tuple(self.trim_time[1:]))

    def summary(self, scales: "Sequence[tuple[float, int]]") -> "dict[str, object]":
        """What a stream's header says of this unit, for the model's output scales."""
        about: dict[str, object] = {"unit": {"serial": self.serial, "checksum": self.checksum}}
        if self.trim_date():
            about["trim"] = {
                "date": self.trim_date(),
                "gains": [repr(gain) for gain in self.gains],
                "offsets": [repr(offset) for offset in self.offsets(scales)],
            }
        return about

    def require_for(self, model_id: int, shape: "tuple[int, int, int, int] | None") -> None:
        """`shape` is the model's `Image.unit_shape`."""
        if self.model_id != model_id:
            raise RecordError("the unit record is for model 0x%08x, not 0x%08x" % (self.model_id, model_id))
        if shape is None:
            raise RecordError("a classifier or a dynamic model takes no unit record")
        outputs, inputs, corrected, terms = shape
        count = len(self.coefficients)
        _require(len(self.outputs) == outputs, "its size is wrong")
        _require((len(self.domains), count) in ((0, 0), (inputs, corrected * terms)), "its size is wrong")
        for start in range(0, count, terms):
            total = sum(abs(value) for value in self.coefficients[start : start + terms])
            _require(total <= MAX_SUM, "its correction is too large")

    def family_words(self) -> "list[int]":
        """As a kernel keeps them: each output's half-width, each input's domain, and the coefficients."""
        words = [fixed.band_width(level) for _, _, level in self.outputs]
        for lowest, highest in self.domains:
            words.extend((lowest, highest) + fixed.domain_scale(lowest, highest))
        return words + self.coefficients


def encode(
    model_id: int,
    serial: str,
    trim_time: bytes,
    outputs: "Sequence[tuple[int, int, int]]",
    domains: "Sequence[Sequence[int]]",
    coefficients: "Sequence[int]",
) -> bytes:
    parts = [struct.pack(OUTPUT, *output) for output in outputs]
    parts += [struct.pack(DOMAIN, low >> DOMAIN_SHIFT, high >> DOMAIN_SHIFT) for low, high in domains]
    parts += [struct.pack("<i", value >> COEFFICIENT_SHIFT)[:COEFFICIENT_SIZE] for value in coefficients]
    body = b"".join(parts)
    fields = (VERSION, len(outputs), model_id, len(domains), serial.encode(), trim_time)
    content = struct.pack(HEADER, MAGIC, HEADER_SIZE + len(body) + 4, *fields) + body
    return content + struct.pack("<I", crc32(content))
