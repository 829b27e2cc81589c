"""The stream that a board sends. docs/wire-format.md gives the layout and its reasons.

A frame is one line: a mark, base64 of some 32-bit words and their CRC-32, and a line feed.
"""

import json
import struct

from truecurve_formats.checksum import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 2  # format 1 is the same, with no bands and one reading to a frame
READING_MARK = 0x7E  # ~
HEADER_MARK = 0x5E  # ^
NOTE_MARK = 0x21  # !
TEXT_BANNER = b"# truecurve\n"  # starts a stream of plain text, which has no frames

# A reading: sequence, seconds, status << MICROSECOND_BITS | microseconds, input, output and band codes.
READING_PREFIX_WORDS = 3
MICROSECOND_BITS = 20
SEQUENCE_MASK = 0x3FFFFFFF
SATURATED = 0x3FFFFFFF  # an input code of this size stands for "at least this far out"

# The readings of the next slots may follow in the same frame, each from its third word on. One with this bit
# in that word has the bands of the one before, and leaves them out.
SAME_BANDS = 1 << 29

# A piece of the header: stream id, piece count << 16 | piece index, and some of the header's JSON.
PIECE_BYTES = 32
PIECE_WORDS = 2 + PIECE_BYTES // 4

# A note: UTF-8 text that says why a source fails, cut or padded with spaces.
NOTE_WORDS = 34


def frame_length(words: int) -> int:
    """The characters in a frame of this many words, with its mark and line feed."""
    return (4 * words + 6) // 3 * 4 + 2


def frame_words(length: int) -> int:
    """The inverse of `frame_length`."""
    return (length - 2) // 4 * 3 // 4 - 1


def reading_words(inputs: int, outputs: int, has_band: bool) -> int:
    return READING_PREFIX_WORDS + inputs + outputs + (outputs if has_band else 0)


def stream_id(header: bytes) -> int:
    """Seeds each reading's CRC, so that a reading is valid only with its own header."""
    return crc32(header) & 0x3FFFFFFF


def start_header(model: "Any", about: "dict[str, Any]") -> bytes:
    """Describe a model's readings, as JSON that `finish_header` completes."""
    header = {
        "version": VERSION,
        "model": model.id,
        "inputs": _columns(model.input_names, model.input_units, model.input_scales),
        "outputs": _columns(model.output_names, model.output_units, model.output_scales),
        "labels": model.labels,
        "band": bool(model.bands),
    }
    header.update(about)
    return json.dumps(header).encode()[:-1]


def finish_header(start: bytes, about: "dict[str, Any]") -> bytes:
    """Add what only the board knows, and pad to whole pieces."""
    text = start + b", " + json.dumps(about).encode()[1:]
    return text + b" " * (-len(text) % PIECE_BYTES)


def _columns(names: "list[str]", units: "list[str]", scales: "list[tuple[float, int]]") -> "list[Any]":
    # A board may print a float with too few digits, so the offset travels as its bits.
    return [
        (name, unit, struct.unpack("<I", struct.pack("<f", scale[0]))[0], scale[1])
        for name, unit, scale in zip(names, units, scales)
    ]
