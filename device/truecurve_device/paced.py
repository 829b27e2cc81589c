"""An ESP32's stdout always polls as writable, and then waits. So the clock tells when there is room."""

import sys
import time

_ROOM = 64  # bytes: a write of up to this many fits beside as many more in a UART's queue of 128
_READY, _NOT_READY = (None,), ()


class Paced:
    """It has the interface of `port.Usb`."""

    def __init__(self, uart_rate: int) -> None:
        self._byte_us = 1000000 // uart_rate + 1
        self._ticks_us = time.ticks_us
        self._write = sys.stdout.buffer.write
        self._written = self._backlog_us = 0  # when the last write ended, and the time to drain from then

    def poll(self, timeout: int) -> "tuple[None, ...]":
        return _READY if self._left(self._ticks_us()) <= _ROOM * self._byte_us else _NOT_READY

    def write(self, buffer: bytearray, start: int, count: int) -> None:
        began = self._ticks_us()
        self._write(buffer, start, count)
        now = self._ticks_us()
        # USB that is open but not read holds a write for up to 500 ms. A rest lets sampling go on.
        rest = 4 * (now - began & 0x3FFFFFFF)
        self._backlog_us = max(rest, self._left(now) + count * self._byte_us)
        self._written = now

    def _left(self, now: int) -> int:
        return max(0, self._backlog_us - (now - self._written & 0x3FFFFFFF))
