"""Lines of plain text for a serial plotter, in place of frames. It has the interface of `stream.Stream`."""

from truecurve_formats.status import NAMES
from truecurve_formats.wire import MICROSECOND_BITS, READING_MARK, TEXT_BANNER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class TextStream:
    """A flagged reading gives no number: only its flags' names, which a plotter doesn't draw."""

    def __init__(self, plan: "dict[str, Any]", about: "dict[str, Any]", port: "Any") -> None:
        self.id = 0
        self.pieces = [None]
        self._columns, self._status_label = plan["columns"], plan["status_label"]
        self._flags = [(name + " ").encode() for name in NAMES]
        self.text = bytearray(plan["longest"] + sum(map(len, self._flags)))
        self.table = None
        self._sent = self._length = 0
        self.poll, self.write = port.poll, port.write
        self._add(TEXT_BANNER)

    def say(self, note: str) -> None:
        """A plotter would draw any number in a note, so none is sent."""

    def put(self, seed: int, mark: int, text: bytearray, table: None, words: "Any", count: int) -> int:
        """Write a reading's line, unless the last one is still going out."""
        if mark != READING_MARK:
            return 1
        if self.send(table, text, self.poll, self.write):
            return 0
        self._sent = self._length = 0
        flags = words[2] >> MICROSECOND_BITS
        if flags:
            for bit in range(len(self._flags)):
                if flags >> bit & 1:
                    self._add(self._flags[bit])
            self._length -= 1
            self._add(b"\r\n")
        else:
            for word, shift, before, after, decimals, scale in self._columns:
                self._add(before)
                self._add_number(scale(words[word] >> shift), decimals)
                self._add(after)
        if self._status_label:
            self._add(self._status_label)
            self._add_number(flags, 0)
            self._add(b"\r\n")
        return 1

    def send(self, table: None, text: bytearray, poll: "Any", write: "Any") -> int:
        """Return the number of characters still waiting. A writable port promises room for one."""
        sent, length = self._sent, self._length  # a local is much faster than an attribute
        while sent < length:
            ready = False
            for _ in poll(0):
                ready = True
            if not ready:
                break
            write(text, sent, 1)
            sent += 1
        self._sent = sent
        return length - sent

    def _add(self, characters: bytes) -> None:
        at = self._length
        for character in characters:
            self.text[at] = character
            at += 1
        self._length = at

    def _add_number(self, number: int, decimals: int) -> None:
        """number * 10**-decimals, with no exponent: Thonny reads 1e-05 as 5."""
        if number < 0:
            self._add(b"-")
            number = -number
        digits, rest = 1, number // 10
        while rest or digits <= decimals:
            digits, rest = digits + 1, rest // 10
        at = self._length = self._length + digits + (decimals > 0)
        for place in range(digits):
            at -= 1
            if place and place == decimals:
                self.text[at] = 46
                at -= 1
            self.text[at] = 48 + number % 10
            number //= 10
        for _ in range(-decimals):
            self._add(b"0")
