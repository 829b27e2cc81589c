"""A flashed, emulated Pico: flashing, start-up, heap, streaming and features. Its files are erased.

cd tools && python -m benchmarks.streaming 47000 [--only flashing start heap rates features]

The emulator's clock runs while it waits for the host, so a busy host lengthens `flashing`.
"""

import argparse
import itertools
import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.unit_record import with_records
from emulator import Emulator
from truecurve import Dataset, Model, fit, units
from truecurve.board.deploy import flash
from truecurve.board.link import connect
from truecurve.board.ports import open_port
from truecurve.board.runtime import library_files
from truecurve.board.store import Store
from truecurve.board.text_layout import Format
from truecurve.monitor import Reading, Readings, watch
from truecurve.sensor import Adc, Sensor
from truecurve.simulation.bridge import bridge_table
from truecurve_formats.status import LATE
from truecurve_formats.wire import READING_MARK, TEXT_BANNER

_FORMAT = """import rp2, vfs
vfs.umount('/')
vfs.VfsLfs2.mkfs(rp2.Flash(), progsize=256)
vfs.mount(vfs.VfsLfs2(rp2.Flash(), progsize=256), '/')"""
_HEAP = """import gc, time
def used():
 gc.collect()
 return gc.mem_alloc()
before, began = used(), time.ticks_us()
"""
_LIBRARY = "from truecurve_device import FLASHED, Model\nmodel = Model(FLASHED[0])"
_COMPILING = "from truecurve_device import FLASHED, Model\nmodel = Model(open(FLASHED[0], 'rb').read())"
_INSTALLED = "from truecurve_device import Model\nmodel = Model('bridge.bin', floats=%s)"
_INSTRUMENT = "from truecurve_device import Instrument\ninstrument = Instrument()\ninstrument.read()"
_APP = "from truecurve_device import flashed\napp = flashed.load_app()"
_EACH = """def each(call):
 gc.collect()
 start = time.ticks_us()
 for _ in range(50): call()
 return time.ticks_diff(time.ticks_us(), start) / 50
def cost(call): return round(each(call) - each(lambda: None))
"""
_GROWTH = """def growth(turns):
 heap = used()
 app.turn(turns)
 return gc.mem_alloc() - heap
app.start()
growth(100)
answer = growth(2000) - growth(0)"""
# Each call is one turn, whose slot is made to begin at once.
_TURN = """def turn(step=app._step, state=app._state, parts=app._parts):
 state[3] = %d
 step(state, 1, parts)
app.start()
answer = cost(turn)"""
# A boot.py that leaves this much of the heap, to within a few blocks.
_BALLAST = """import gc
gc.collect()
_ballast = bytearray(gc.mem_free() - {0} - 8000)
gc.collect()
_more = bytearray(gc.mem_free() - {0})
"""
_HEAP_STEP = 250
_VOLTS_A_CODE = 6.6 / 4095


class Bench:
    def __init__(self, pico: Emulator, rates: list[float]) -> None:
        self._pico, self._rates = pico, rates
        self._table = bridge_table(10, 17)
        self._model = fit(self._table, max_centres=24)

    def flashing(self) -> None:
        other = fit(bridge_table(9, 17), max_centres=24)
        self._erase()
        for name, model in (("a first flash, s", self._model), ("a repeat with a new model, s", other)):
            began = self._pico.command("stat")["us"]
            self._flash(model, 100)
            _report(name, round((self._pico.command("stat")["us"] - began) / 1e6, 2))

    def start(self) -> None:
        self._erase()
        self._flash(self._model, 100)
        _report("power-up to the first reading, ms", self._power_up_ms())
        calls = {"predict_us": "model.predict(2.9, 3.1)"}
        _report("library and model", self._loading(_LIBRARY, calls))
        _report("the same, compiled on the board", self._loading(_COMPILING, {}))
        calls = {"read_us": "instrument.read()", "and_uncertainty_us": "instrument.read().uncertainty"}
        _report("Instrument", self._loading(_INSTRUMENT, calls))
        _report("app", self._loading(_APP, {}))
        _report("bytes allocated in 2,000 turns of the loop", self._in_app(_GROWTH))
        self._install_library()
        _report("library and model, as mip installs them", self._loading(_INSTALLED % True, {}))
        _report("the same, without floats", self._loading(_INSTALLED % False, {}))

    def heap(self) -> None:
        for name, model in (("the bridge", self._model), ("with a record", self._trimmed())):
            self._flash(model, 100)
            _report(f"least free heap to start {name}, bytes", self._least_heap())
        self._erase()

    def rates(self) -> None:
        """The inputs hold still, and then jump about the table at every reading, so that its band changes."""
        rows = np.random.default_rng(0).choice(self._table.x, 40000)
        jumps = [f"adc {n} {' '.join(f'{v / _VOLTS_A_CODE:.0f}' for v in rows[:, n])}" for n in range(2)]
        for rate in self._rates:
            self._flash(self._model, rate)
            _report(f"{rate:g} a second", _tally(self._read(10000), rate))
            self._pico.command(*jumps)
            _report(f"{rate:g} a second, jumping", _tally(self._read(10000), rate))
        self._flash(self._model, 1000)
        _report("port unread for 1 s", _tally(self._read(1500, self._stall), 1000))
        skipped = self._read(1500, lambda: self._pico.command("skip 3e9"))
        _report("clock moved on 3,000 s", _tally(skipped, 1000))

    def features(self) -> None:
        cases: dict[str, tuple[Model, Format]] = {
            "the bridge": (self._model, "frames"),
            "with a trim": (self._trimmed(), "frames"),
            "with a cubic for each input and a trim": (with_records(self._model)["and a trim"], "frames"),
            "as plotter text": (self._model, "plotter"),
            "as Teleplot text": (self._model, "teleplot"),
            "lags 2,2": (self._dynamic((2, 2)), "frames"),
            "lags auto": (self._dynamic("auto"), "frames"),
        }
        for name, (model, style) in cases.items():
            self._erase()
            self._flash(model, 100, style)
            figures = self._loading(_INSTRUMENT, {"read_us": "instrument.read()"})
            figures |= {"power_up_ms": self._power_up_ms(), "turn_us": self._in_app(_TURN % 10000)}
            _report(name, figures)

    def _trimmed(self) -> Model:
        blank = units.blank_record(self._model)
        return self._model.with_unit(units.with_trim(self._model, blank, [1.01, 0.99], [0, 0], "2027-01-01"))

    def _dynamic(self, lags: Any) -> Model:
        """A simulated sensor whose u lags by 20 readings."""
        true = np.repeat(np.random.default_rng(0).uniform(2.5, 3.5, (40, 2)), 30, axis=0)
        read = true.copy()
        for index in range(1, len(read)):
            read[index, 0] = 0.95 * read[index - 1, 0] + 0.05 * true[index, 0]
        read += np.random.default_rng(1).normal(0, 0.002, read.shape)
        data = Dataset.from_arrays(read, true[:, 0] * true[:, 1], ["u", "v"])
        return fit(data, lags=lags, rate=100, max_centres=8)

    def _erase(self) -> None:
        with connect(self._pico.port) as link:
            link.run(_FORMAT)

    def _install_library(self) -> None:
        self._erase()
        with connect(self._pico.port) as link:
            store = Store(link)
            store.write_entries({f"lib/{path}": source for path, source in library_files().items()})
            store.write("bridge.bin", self._model.binary)

    def _flash(self, model: Model, rate: float, style: Format = "frames") -> None:
        self._pico.command("adc 0 1800", "adc 1 1900")
        sensor = Sensor(rate, {"u": Adc(pin=26, divider=2), "v": Adc(pin=27, divider=2)})
        flash(model, sensor, self._pico.port, style=style)

    def _read(self, count: int, midway: Callable[[], object] = lambda: None) -> list[Reading]:
        rows: list[Reading] = []
        for event in watch(self._pico.port, count, timeout=60):
            if isinstance(event, Readings):
                if not rows:
                    midway()
                rows += event.rows
        return rows

    def _stall(self) -> None:
        until = self._pico.command("stall 1")["us"] + 1e6
        while self._pico.command("stat")["us"] < until:
            time.sleep(0.05)
        self._pico.command("stall 0")

    def _loading(self, load: str, calls: dict[str, str]) -> dict[str, float]:
        with connect(self._pico.port) as link:
            link.run(f"{_HEAP}{load}\nended = time.ticks_us()\nheap = used() - before")
            link.run(_EACH)
            figures = dict(link.evaluate("{'ms': round((ended - began) / 1000), 'heap_kept': heap}"))
            return figures | {name: link.evaluate(f"cost(lambda: {call})") for name, call in calls.items()}

    def _in_app(self, script: str) -> int:
        """The script's `answer`. Its stream arrives before that."""
        with connect(self._pico.port) as link:
            link.start(f"{_HEAP}{_EACH}{_APP}\n{script}\nprint('\\nanswer', answer)")
            return next(int(line.split()[1]) for line in link.lines(120) if line.startswith(b"answer"))

    def _power_up_ms(self) -> int:
        """The least of five, since the clock is read some time after the line arrives."""
        times = []
        for _ in range(5):
            self._pico.command("reset")
            time.sleep(0.05)
            with open_port(self._pico.port, timeout=60) as port:
                line = port.readline()
                while line and line[0] != READING_MARK and line != TEXT_BANNER:
                    line = port.readline()
                times.append(self._pico.command("stat")["us"])
        return round(min(times) / 1000)

    def _least_heap(self) -> int:
        """Downwards until it fails, since a broken-up heap may fail with more and start with less."""
        free = 44000
        for step in (8 * _HEAP_STEP, _HEAP_STEP):
            while self._starts_with(free - step):
                free -= step
        with connect(self._pico.port) as link:
            Store(link).remove("boot.py")
        return free

    def _starts_with(self, free: int) -> bool:
        with connect(self._pico.port) as link:
            Store(link).write("boot.py", _BALLAST.format(free).encode())
            link.release()
            first = next(line for line in link.lines(60) if line.strip())
            return first[0] == READING_MARK


def _tally(rows: list[Reading], rate: float) -> dict[str, float]:
    period = round(1e6 / rate) / 1e6
    return {
        "readings": len(rows),
        "lost": sum(row.lost for row in rows),
        "late": sum(bool(row.status & LATE) for row in rows),
        "longest_gap_s": round(max(b.seconds - a.seconds for a, b in itertools.pairwise(rows)), 6),
        "worst_delay_us": round(max(abs(row.seconds - row.sequence * period) for row in rows) * 1e6),
    }


def _report(name: str, value: object) -> None:
    print(f"{name}: {json.dumps(value)}", flush=True)


def main() -> None:
    parts = ["flashing", "start", "heap", "rates", "features"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("port", type=int)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rates", type=float, nargs="+", default=[7000, 7700])
    arguments = parser.parse_args()
    bench = Bench(Emulator(arguments.port), arguments.rates)
    for part in arguments.only:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
