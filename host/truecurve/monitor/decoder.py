"""Turns a stream's bytes into readings, however they are split, damaged or mixed with text."""

import binascii
import math
import struct
import zlib
from collections import deque

from truecurve.monitor.events import Event, Header, Notice, Reading, Readings, SourceFailure
from truecurve.monitor.header import HeaderPieces
from truecurve_formats import wire

_CRC_RESIDUE = 0x2144DF1C  # the CRC-32 of any message followed by its own CRC-32
_MAX_LINE = 4096
_MAX_WAITING_BYTES = 2_000_000
_MAX_TRACEBACK_LINES = 40
_TRACEBACK = b"Traceback (most recent call last):"
_MICROSECOND_MASK = (1 << wire.MICROSECOND_BITS) - 1


class Decoder:
    def __init__(self) -> None:
        self.header: Header | None = None
        self._stream = 0
        self._pieces = HeaderPieces()
        self._unfinished = b""
        # Readings that may belong to a header that hasn't arrived yet.
        self._waiting: deque[bytes] = deque()
        self._waiting_bytes = 0
        self._traceback: list[bytes] = []
        self._last: tuple[int, int, int] | None = None  # the latest reading's stream, sequence and time
        self._events: list[Event] = []

    def feed(self, data: bytes) -> list[Event]:
        *lines, unfinished = (self._unfinished + data).split(b"\n")
        self._unfinished = unfinished[-_MAX_LINE:]
        for line in lines:
            if not (self.header and self._take_readings(self.header, line)):
                self._take_other(line[-_MAX_LINE:])
        events, self._events = self._events, []
        return events

    def _take_readings(self, header: Header, line: bytes) -> bool:
        words = wire.frame_words(len(line) - line.rfind(wire.READING_MARK) + 1)
        payload = _payload(line, wire.READING_MARK, words, self._stream) if words >= self._words else None
        if payload is None:
            return False
        sequence, seconds, stamp, *codes = self._layout.unpack_from(payload)
        self._add(header, sequence, seconds, stamp, codes)
        if words > self._words:
            self._take_followers(header, struct.unpack_from(f"<{words}i", payload))
        return True

    def _take_followers(self, header: Header, words: tuple[int, ...]) -> None:
        """The further readings of a shared frame."""
        sequence, seconds, stamp, *codes = words[: self._words]
        at = self._words
        while at < len(words):
            seconds += words[at] & _MICROSECOND_MASK < stamp & _MICROSECOND_MASK
            sequence, stamp = (sequence + 1) & wire.SEQUENCE_MASK, words[at]
            count = self._columns if stamp & wire.SAME_BANDS else len(codes)
            at += 1 + count
            if at <= len(words):
                codes[:count] = words[at - count : at]
                self._add(header, sequence, seconds, stamp & (wire.SAME_BANDS - 1), codes)

    def _add(self, header: Header, sequence: int, seconds: int, stamp: int, codes: list[int]) -> None:
        status, micros = stamp >> wire.MICROSECOND_BITS, seconds * 1_000_000 + (stamp & _MICROSECOND_MASK)
        values = [offset + code * step for code, (offset, step) in zip(codes, self._scales, strict=True)]
        uncertainty = values[self._columns :]
        del values[self._columns :]
        if status:
            for index in range(len(header.inputs)):
                if abs(codes[index]) == wire.SATURATED:
                    values[index] = math.nan

        lost, restarted = 0, False
        if self._last:
            stream, last_sequence, last_micros = self._last
            restarted = stream != self._stream or micros <= last_micros
            lost = sequence if restarted else (sequence - last_sequence - 1) & wire.SEQUENCE_MASK
        self._last = (self._stream, sequence, micros)
        if self._waiting:  # they came before a good reading, so they were damaged
            self._forget_waiting()

        batch = self._events[-1] if self._events else None
        if not isinstance(batch, Readings) or batch.header is not header:
            self._events.append(batch := Readings(header, []))
        batch.rows.append(Reading(sequence, micros / 1e6, values, status, lost, restarted, uncertainty))

    def _take_other(self, line: bytes) -> None:
        if piece := _payload(line, wire.HEADER_MARK, wire.PIECE_WORDS, 0):
            if found := self._pieces.add(piece):
                self._adopt(*found)
        elif note := _payload(line, wire.NOTE_MARK, wire.NOTE_WORDS, 0):
            self._events.append(SourceFailure(note[:-4].decode(errors="replace").rstrip()))
        elif _TRACEBACK in line:
            self._traceback = [_TRACEBACK]
        elif self._traceback and (line.startswith(b"  ") or wire.READING_MARK not in line[:1]):
            self._traceback.append(line.rstrip())
            if not line.startswith(b"  ") or len(self._traceback) == _MAX_TRACEBACK_LINES:
                text = b"\n".join(self._traceback).decode(errors="replace")
                self._events.append(Notice(f"The board reported an error:\n{text}"))
                self._traceback = []
        elif wire.READING_MARK in line:
            self._waiting.append(line)
            self._waiting_bytes += len(line) + 50
            while self._waiting_bytes > _MAX_WAITING_BYTES:
                self._waiting_bytes -= len(self._waiting.popleft()) + 50

    def _adopt(self, stream: int, header: Header) -> None:
        if self.header and stream == self._stream:
            return
        self.header, self._stream = header, stream
        self._scales = [(channel.offset, channel.step) for channel in header.inputs + header.outputs]
        self._columns = len(self._scales)
        if header.has_band:
            self._scales += [(0.0, channel.step) for channel in header.outputs]
        self._words = wire.READING_PREFIX_WORDS + len(self._scales)
        self._layout = struct.Struct(f"<{wire.READING_PREFIX_WORDS}I{len(self._scales)}i")
        waiting = list(self._waiting)
        self._forget_waiting()
        for line in waiting:
            self._take_readings(header, line)

    def _forget_waiting(self) -> None:
        self._waiting.clear()
        self._waiting_bytes = 0


def _payload(line: bytes, mark: int, words: int, seed: int) -> bytes | None:
    """The frame that ends the line, if it is whole. Padding, text or a torn frame may come before it."""
    length = wire.frame_length(words) - 1
    if len(line) < length or line[-length] != mark:
        return None
    try:
        payload = binascii.a2b_base64(line[1 - length :], strict_mode=True)[: 4 * words + 4]
    except binascii.Error:
        return None
    return payload if len(payload) == 4 * words + 4 and zlib.crc32(payload, seed) == _CRC_RESIDUE else None
