"""A stream of frames: its header, and the buffers of the functions that `planner.frames` writes."""

import struct
from array import array

from truecurve_formats.wire import NOTE_MARK, NOTE_WORDS, PIECE_BYTES, finish_header, stream_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NOTE_WRITES = 3


class Stream:
    """`put` queues a frame, and `send` passes on what the port will take. The rest are their arguments."""

    def __init__(self, plan: "dict[str, Any]", about: "dict[str, Any]", port: "Any") -> None:
        # The large buffers come first, before the garbage below breaks the heap up.
        self.text = bytearray(plan["text_bytes"])
        self.text[:64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
        self.table = array("I", range(259))  # from bytes, it would need the room twice
        plan["fill_table"](self.table)
        header = finish_header(plan["header"], about)
        self.id = stream_id(header)
        count = len(header) // PIECE_BYTES
        self.pieces = [
            array("i", (self.id, count << 16 | i) + struct.unpack_from("<8i", header, i * PIECE_BYTES))
            for i in range(count)
        ]
        self.put, self.send, self.poll, self.write = plan["put"], plan["send"], port.poll, port.write

    def say(self, note: str) -> None:
        padded = (note.encode() + b" " * (4 * NOTE_WORDS))[: 4 * NOTE_WORDS]
        self.put(0, NOTE_MARK, self.text, self.table, array("i", padded), NOTE_WORDS)
        for _ in range(_NOTE_WRITES):  # to make room for the next source's
            self.send(self.table, self.text, self.poll, self.write)
