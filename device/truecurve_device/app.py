"""What a flashed board runs: read the sensor at a steady rate, correct it, and stream it."""

import binascii
import os
import time
from array import array

import machine

from truecurve_device.instrument import Instrument

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class App(Instrument):
    """Turns the steady loop, whose state and parts `planner.loop` describes. `say` sends a note."""

    def __init__(self, model: "Any", plan: "dict[str, Any]") -> None:
        super().__init__(model, plan)
        bench, about = self.bench, self.about
        about["board"] = binascii.hexlify(machine.unique_id()).decode()
        about["start"] = binascii.hexlify(os.urandom(4)).decode() if hasattr(os, "urandom") else ""
        stream = plan["stream"]["class"](plan["stream"], about, plan["port"](plan["uart_rate"]))
        self._step = plan["step"]
        frame = array("i", bytearray(4 * plan["frame_words"]))
        self._parts = (
            time.ticks_us, time.ticks_ms, self.acquire, bench.flags, self.readers, self.run, model.codes,
            frame, stream.put, stream.send, stream.text, stream.table, stream.poll, stream.write,
            stream.pieces, model.restart, bench.tend,
        )  # fmt: skip
        self._state = array("i", bytearray(4 * plan["state_words"]))
        phase = 0 if bench.lamp else plan["period_us"]  # a lamp's first reading ends its first cycle
        self._state[3:7] = array("i", (phase, stream.id, len(stream.pieces), bool(bench.lamp or bench.tasks)))
        self._waited = bench.prime()
        self.say = stream.say
        bench.report_to(self.say)

    def stream(self) -> None:
        """Stream until interrupted."""
        lamp_off = self.bench.lamp.off if self.bench.lamp else int
        self.start(self._waited)
        try:
            while True:
                self.turn(1 << 29)
        finally:
            lamp_off()  # no branch before it: that is where a second Ctrl-C would be raised

    def start(self, micros: int = 0) -> None:
        """Start the first slot now, and set the stream's clock."""
        self._state[0] = time.ticks_us() & 0x3FFFFFFF
        self._state[1] = time.ticks_ms() & 0x3FFFFFFF
        self._state[2] = micros

    def turn(self, turns: int) -> None:
        """Take at least this many turns of the loop."""
        step, state, parts = self._step, self._state, self._parts
        sleep_us = time.sleep_us
        for _ in range(turns):
            wait = step(state, 64, parts)
            if wait:
                sleep_us(wait)
