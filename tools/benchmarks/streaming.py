"""An emulated Pico's stream: rate, start-up, heap, an unread port and a long pause. It is reflashed.

cd tools && python -m benchmarks.streaming 47000
"""

import argparse
import itertools
import json
import time
from collections.abc import Callable

from emulator import Emulator
from truecurve import Model, fit
from truecurve.board.deploy import flash
from truecurve.board.link import connect
from truecurve.board.ports import open_port
from truecurve.monitor import Reading, Readings, watch
from truecurve.sensor import Adc, Sensor
from truecurve.simulation.bridge import bridge_table
from truecurve_formats.status import LATE
from truecurve_formats.wire import READING_MARK

_HEAP = """import gc, time
def used():
 gc.collect()
 return gc.mem_alloc()
before, began = used(), time.ticks_ms()
"""
_LIBRARY = "from truecurve_device import FLASHED, Model\nmodel = Model(FLASHED[0])"
_INSTRUMENT = "from truecurve_device import Instrument\ninstrument = Instrument()\ninstrument.read()"
_APP = "from truecurve_device import flashed\napp = flashed.load_app()"
_CALLS = """
def each(call):
 gc.collect()
 start = time.ticks_us()
 for _ in range(50): call()
 return time.ticks_diff(time.ticks_us(), start) / 50
def predicting(predict):
 gc.collect()
 start = time.ticks_us()
 for _ in range(50): predict(2.9, 3.1)
 return time.ticks_diff(time.ticks_us(), start) / 50
"""
_STEADY = """
def growth(turns):
 heap = used()
 app.turn(turns)
 return gc.mem_alloc() - heap
app.start()
growth(100)
allocated = growth(2000) - growth(0)
"""


def _flash(pico: Emulator, model: Model, rate: float) -> None:
    flash(model, Sensor(rate, {"u": Adc(pin=26, divider=2), "v": Adc(pin=27, divider=2)}), pico.port)


def _read(pico: Emulator, count: int, midway: Callable[[], object] = lambda: None) -> list[Reading]:
    rows: list[Reading] = []
    for event in watch(pico.port, count, timeout=60):
        if isinstance(event, Readings):
            if not rows:
                midway()
            rows += event.rows
    return rows


def _tally(rows: list[Reading], rate: float) -> dict[str, float]:
    return {
        "readings": len(rows),
        "lost": sum(row.lost for row in rows),
        "late": sum(bool(row.status & LATE) for row in rows),
        "longest_gap_s": round(max(b.seconds - a.seconds for a, b in itertools.pairwise(rows)), 6),
        "worst_delay_us": round(max(abs(row.seconds - row.sequence / rate) for row in rows) * 1e6),
    }


def _loading(pico: Emulator, load: str, calls: str) -> dict[str, float]:
    """`calls` is a dict of timings, each of which includes its loop's own few microseconds."""
    with connect(pico.port) as link:
        link.run(f"{_HEAP}{load}\nended = time.ticks_ms()\nheap = used() - before")
        link.run(_CALLS)
        return dict(link.evaluate(f"dict({calls}, ms=ended - began, heap=heap)"))


def _power_up_ms(pico: Emulator) -> float:
    pico.command("reset")
    time.sleep(0.05)
    while not pico.command("stat")["up"]:
        time.sleep(0.005)
    with open_port(pico.port, timeout=60) as port:
        while port.readline()[:1] not in (bytes([READING_MARK]), b""):
            pass
        return round(pico.command("stat")["us"] / 1000)


def _allocation(pico: Emulator) -> int:
    """Bytes allocated in 2,000 turns of the loop. Its frames arrive before the answer."""
    with connect(pico.port) as link:
        link.start(_HEAP + _APP + _STEADY + "print('\\nallocated', allocated)")
        return next(int(line.split()[1]) for line in link.lines(120) if line.startswith(b"allocated"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("port", type=int)
    parser.add_argument("--rates", type=float, nargs="+", default=[5000, 6250])
    arguments = parser.parse_args()
    pico = Emulator(arguments.port)
    model = fit(bridge_table(10, 17), max_centres=24)
    pico.command("adc 0 1800")
    pico.command("adc 1 1900")

    def report(name: str, value: object) -> None:
        print(f"{name}: {json.dumps(value)}", flush=True)

    def stall() -> None:
        until = pico.command("stall 1")["us"] + 1e6
        while pico.command("stat")["us"] < until:
            time.sleep(0.05)
        pico.command("stall 0")

    for rate in arguments.rates:
        _flash(pico, model, rate)
        report(f"{rate:g} a second", _tally(_read(pico, 5000), rate))
    _flash(pico, model, 1000)
    report("port unread for 1 s", _tally(_read(pico, 1500, stall), 1000))
    report("clock moved on 3,000 s", _tally(_read(pico, 1500, lambda: pico.command("skip 3e9")), 1000))
    _flash(pico, model, 100)
    report("power-up to the first reading, ms", _power_up_ms(pico))
    report(
        "library",
        _loading(pico, _LIBRARY, "{'run_us': each(model.run), 'predict_us': predicting(model.predict)}"),
    )
    report("instrument", _loading(pico, _INSTRUMENT, "{'read_us': each(instrument.read)}"))
    report("app", _loading(pico, _APP, "{}"))
    report("bytes allocated in 2,000 turns of the loop", _allocation(pico))


if __name__ == "__main__":
    main()
