"""One module for each kind of converter.

Each has `reader(options, bench)`, which returns a function that gives one conversion as an integer. That
function never waits for a slow converter: a task of the bench's does. It reports trouble by setting status
bits in `bench.flags[0]`, or with `bench.fail` if it can say why.
"""

import time

from truecurve_formats.status import FAULT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

BIAS = 1 << 29  # keeps stored counts positive: 64-bit viper doesn't extend a loaded word's sign

_IDLE_US = 20000
_REPEAT_MS = 1000  # so that a monitor that joins late hears of a failure too
_STEP_US = 1500  # the most that one step of a task takes


class IdleBench:
    """Serves for a `Bench`, in less memory, where all the sources are the chip's own ADCs."""

    lamp, tasks = None, ()

    def __init__(self, period_us: int) -> None:
        self.flags = bytearray(1)

    def step(self, *unused: object) -> int:
        return _IDLE_US

    report_to = tend = step

    def prime(self) -> int:
        return 0


class Bench:
    """What the sources share, and their work between readings."""

    def __init__(self, period_us: int) -> None:
        self.flags = bytearray(1)
        self.chips: dict[Any, Any] = {}  # what the sources on one chip share
        self.windows: list[Any] = []
        self.lamp: Any = None
        self.tasks: list[list[Any]] = []
        self.place = ""  # the sensor file's name for the source that is being made
        self._say: Any = None
        self._said: dict[str, int] = {}  # when, by place
        self._last_start = max(period_us - _STEP_US, period_us // 2)

    def report_to(self, say: "Any") -> None:
        """From now on, call this with the text of each failure."""
        self._say, self._said = say, {}

    def fail(self, place: str, template: str, cause: object) -> None:
        """Flag this reading, and now and then say why. `template` takes the place and the cause."""
        self.flags[0] |= FAULT
        now = time.ticks_ms()
        if place not in self._said or now - self._said[place] & 0x3FFFFFFF >= _REPEAT_MS:
            self._said[place] = now
            self._say(template % (place, cause))

    def add_task(self, task: "Iterator[int]") -> None:
        """A task takes one short step at a time, and yields the microseconds until its next."""
        self.tasks.append([task, 0, 0])

    def tend(self, phase: int) -> int:
        """Do what is due this many microseconds into a slot. Return the microseconds until more is."""
        wait = self.lamp.tend(phase) if self.lamp else _IDLE_US
        return min(wait, self.step()) if phase <= self._last_start else wait

    def step(self) -> int:
        """Advance the task that is most overdue, if any is. Return the microseconds until one is due."""
        now = time.ticks_us()
        first: Any = None
        wait = _IDLE_US
        for entry in self.tasks:
            left = entry[2] - (now - entry[1] & 0x3FFFFFFF)
            if left < wait:
                first, wait = entry, left
        if wait > 0:
            return wait
        first[2] = next(first[0])
        first[1] = time.ticks_us() & 0x3FFFFFFF
        return 0

    def prime(self) -> int:
        """Wait until each slow source has a reading, or has had time for one. Return the microseconds."""
        began, waited = time.ticks_ms(), 0
        while any(not window.full() and waited < window.max_age + 1000 for window in self.windows):
            time.sleep_us(self.step())
            waited = time.ticks_ms() - began & 0x3FFFFFFF
        return 1000 * waited
