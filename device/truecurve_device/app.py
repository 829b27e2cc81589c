"""What a flashed board runs: read the sensor at a steady rate, correct it, and stream it."""

import binascii
import os
import time
from array import array

import machine

from truecurve_device.instrument import Instrument
from truecurve_formats.status import FAULT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class App(Instrument):
    """Turns the steady loop, whose state and parts `planner.loop` describes.

    `silent` has the place of each source that failed at the start, and what it said of that.
    """

    def __init__(self, model: "Any", plan: "dict[str, Any]") -> None:
        super().__init__(model, plan)
        bench, about = self.bench, self.about
        about["board"] = binascii.hexlify(machine.unique_id()).decode()
        about["start"] = binascii.hexlify(os.urandom(4)).decode() if hasattr(os, "urandom") else ""
        stream = plan["stream"]["class"](plan["stream"], about, plan["port"](plan["uart_rate"]))
        self._step = plan["step"]
        self._parts = (
            time.ticks_us, time.ticks_ms, self.acquire, bench.flags, self.readers, self.run,
            model.inputs, model.outputs, stream.put, stream.send, stream.text, stream.table,
            stream.poll, stream.write, stream.pieces, model.restart, bench.tend, model.bands,
        )  # fmt: skip
        self._frame = array("i", [0x3FFFFFFF] + [0] * (plan["frame_words"] - 1))  # the sequence before 0
        phase = 0 if bench.lamp else plan["period_us"]  # a lamp's first reading ends its first cycle
        tended = bool(bench.lamp or bench.tasks)
        self._state = array("i", (0, 0, phase, 0, 0, 0, 0, stream.id, len(stream.pieces), tended))
        self._waited = bench.prime()
        self.silent = []
        said: list[str] = []
        bench.report_to(said.append)
        for (_, _, place, conversions), read in zip(plan["sources"], self.readers[1:]):
            bench.flags[0] = 0
            for _ in range(conversions):
                read()
            if bench.flags[0] & FAULT:
                self.silent.append((place, said.pop() if said else ""))
        bench.report_to(stream.say)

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
        self._state[3] = micros
        self._state[0] = time.ticks_us() & 0x3FFFFFFF
        self._state[1] = time.ticks_ms() & 0x3FFFFFFF

    def turn(self, turns: int) -> None:
        """Take at least this many turns of the loop."""
        step, state = self._step, self._state  # four at once would allocate a tuple
        frame, parts = self._frame, self._parts
        sleep_us = time.sleep_us
        for _ in range(turns):
            wait = step(state, frame, parts)
            if wait:
                sleep_us(wait)
