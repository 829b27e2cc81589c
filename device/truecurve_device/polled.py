"""An instrument that the user's own program reads when it likes, and that keeps itself going in between."""

import time

import machine

from truecurve_device.instrument import Instrument
from truecurve_device.reading import Columns, Reading
from truecurve_formats.status import FAULT, LATE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_TICK_MS = 2  # an HX711 is polled this often, and a lamp's samples are at least as far apart
_BUSY_US = 1000  # no further step of a chip begins after this much work
_WRAP_MS = 500000  # after a longer pause, ticks_us may have wrapped
_MASK = 0x3FFFFFFF


class PolledInstrument(Instrument):
    """A lamp and a dynamic model count time in slots, so their readings are taken here, one in each slot.

    `failure` is the last thing that a source reported.
    """

    def __init__(self, model: "Any", plan: "dict[str, Any]", timer: bool) -> None:
        super().__init__(model, plan)
        self.failure = ""
        columns = Columns(model)
        terms = [term for name, _, offset, step in columns.outputs for term in (name, offset, step)]
        self._read = plan["read"]
        self._parts = (
            self.acquire, model.codes, self.bench.flags, self.readers, self.run,
            Reading, columns, terms, model.labels,
        )  # fmt: skip
        self.bench.report_to(self._remember)
        self._period: int = plan["period_us"] if self.bench.lamp or model.history else 0
        self._tended = bool(self._period or self.bench.tasks)
        self._timer: Any = None
        self._held = False  # the program is in here, so the timer keeps out
        self._stopped: BaseException | None = None
        self._status = self._phase = self._micros = self._millis = 0
        self.wait()
        # Where a port has no timer, `read` and `tend` still do the work.
        if timer and self._tended and hasattr(machine, "Timer"):
            self._timer = machine.Timer(plan["timer"])
            self._timer.init(mode=machine.Timer.PERIODIC, period=_TICK_MS, callback=self._tick)

    def read(self) -> Reading:
        """Never waits for a slow chip. With a lamp or a dynamic model, it is the last slot's reading."""
        direct = not (self._tended or self._stopped)
        reading: Reading = self._read(self._parts, -1) if direct else self._hold(self._catch_up)
        return reading

    def tend(self) -> float:
        """Do the work that is due between readings, and return the seconds until more is."""
        micros: int = self._hold(self._step)
        return micros / 1000000

    def wait(self) -> None:
        """Wait for fresh values from slow chips and the lamp, as after a light sleep."""
        self._hold(self._refresh)

    def close(self) -> None:
        """Stop the timer, and switch the lamp off."""
        self._stopped = OSError("the instrument is closed")
        if self._timer:
            self._timer.deinit()
            self._timer = None
        if self.bench.lamp:
            self.bench.lamp.off()

    def __enter__(self) -> "PolledInstrument":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _remember(self, failure: str) -> None:
        self.failure = failure

    def _hold(self, work: "Callable[[], Any]") -> "Any":
        if self._stopped:
            raise self._stopped
        self._held = True
        try:
            return work()
        except BaseException:  # such as Ctrl-C, which ends the chip's task that it lands in
            self.close()
            raise
        finally:
            self._held = False

    def _tick(self, timer: object) -> None:
        if self._held or self._stopped:
            return
        try:
            self._step()
        except BaseException as error:  # a callback's exception is only printed, so the next call raises it
            self.close()
            self._stopped = error

    def _catch_up(self) -> "Any":
        self._step()
        if not self._period:
            self._measure(0)
        return self._read(self._parts, self._status)

    def _refresh(self) -> None:
        lamp = self.bench.lamp
        self.bench.prime()
        if not self._period:
            return
        self.model.restart()
        if lamp:
            lamp.finish()
        self._micros, self._millis = time.ticks_us(), time.ticks_ms()
        self._phase = 0 if lamp else self._period  # a lamp's first reading comes at the end of its cycle
        self._status = -1
        while True:
            wait = self._step()
            if self._status >= 0:
                return
            time.sleep_us(wait)

    def _step(self) -> int:
        began = time.ticks_us()
        while True:
            wait: int = self.bench.step()
            if self._period:
                wait = min(wait, self._keep_slots())
            if wait > 0 or time.ticks_us() - began & _MASK > _BUSY_US:
                return max(wait, 0)

    def _keep_slots(self) -> int:
        micros, millis = time.ticks_us(), time.ticks_ms()
        wrapped = millis - self._millis & _MASK > _WRAP_MS
        self._phase += 2 * self._period if wrapped else micros - self._micros & _MASK
        self._micros, self._millis = micros, millis
        if self._phase >= self._period:
            self._measure(LATE if self._phase >= 2 * self._period else 0)
            self._phase %= self._period
        lamp = self.bench.lamp
        return int(lamp.tend(self._phase)) if lamp else self._period - self._phase

    def _measure(self, flags: int) -> None:
        """As in the app's loop, a history starts again after a missed slot, and keeps nothing of a fault."""
        flags |= self.acquire(self.model.inputs, self.bench.flags, self.readers)
        if flags & (LATE | FAULT):
            self.model.restart()
        self._status = flags | self.run()
        if flags & FAULT:
            self.model.restart()
