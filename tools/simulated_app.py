"""Runs the board's app under unix MicroPython, with a simulated clock and chips, for tests and the soak."""

from pathlib import Path
from typing import Any

import unix_micropython
from truecurve import Model
from truecurve.board.file_set import file_set
from truecurve.board.launcher import ENTRY
from truecurve.sensor import Sensor, compile_sensor
from truecurve.simulation import chips
from truecurve.targets import RP2040, Target

# time.now is in microseconds. ADC.values maps a pin to what its converter returns, or to a function for that.
_SCRIPT = """import gc, sys
class time:
    now = {start}
    def spend(micros):
        time.now += micros
        return time.now
    def ticks_us(): return time.spend(10) & 0x3FFFFFFF
    def ticks_ms(): return time.now // 1000 & 0x3FFFFFFF
    def sleep_us(micros):
        end = time.now + micros
        while Timer.callback and Timer.due <= end:
            time.now = max(time.now, Timer.due)
            Timer.due = time.now + Timer.micros
            Timer.callback(None)
        time.now = max(time.now, end)
    def sleep(seconds): time.sleep_us(int(seconds * 1e6))
class Timer:
    PERIODIC, callback = 1, None
    def __init__(self, number): pass
    def init(self, mode, period, callback):
        Timer.callback, Timer.micros, Timer.due = callback, 1000 * period, time.now + 1000 * period
    def deinit(self): Timer.callback = None
class ADC:
    ATTN_0DB, ATTN_2_5DB, ATTN_6DB, ATTN_11DB = range(4)
    values = {{26: 28807, 27: 30407}}
    def __init__(self, pin, atten=None):
        self.pin, ADC.atten = pin.number, atten
    def read_u16(self):
        value = ADC.values[self.pin]
        return value() if callable(value) else value
    read_uv = read_u16
import chips
wiring = chips.Wiring(time.spend)
class machine:
    Pin, SoftI2C, OneWire, disable_irq, enable_irq = wiring.Pin, wiring.SoftI2C, wiring.OneWire, int, int
    def unique_id(): return b"unit"
machine.ADC, machine.Timer = ADC, Timer
sys.modules["time"], sys.modules["machine"], sys.modules["onewire"] = time, machine, machine
sys.modules["utime"], sys.modules["umachine"] = time, machine
"""
_FROM_SOURCE = "import truecurve_device.compiler\ntruecurve_device.compiler.HAS_VIPER = {viper}\n"
_APP = """from truecurve_device import flashed
app = flashed.load_app()
app.start()
def run(seconds):
    end = time.now + int(seconds * 1e6)
    while time.now < end: app.turn(1)
def heap_growth(turns):
    def growth(turns):
        before = gc.mem_alloc()
        app.turn(turns)
        return gc.mem_alloc() - before
    gc.disable()
    app.turn(10)
    return growth(turns) - growth(0)
"""


def prepare(
    folder: Path,
    model: Model,
    sensor: Sensor,
    target: Target = RP2040,
    viper: bool = True,
    start: int = 0,
    before: str = "",
    app: bool = True,
    precompiled: bool = False,
    **changes: Any,
) -> str:
    """Write the board's files into `folder`, and return the start of a script that has `app` ready.

    `before` runs before the app starts, to wire up chips. `changes` are to the compiled sensor file.
    Without `app`, the script is to make an `Instrument`. Unless `precompiled`, all runs from source.
    """
    settings = compile_sensor(sensor, model.inputs, target).settings | changes
    files, entry = file_set(model, settings, unix_micropython.mpy() if precompiled else 0)
    imports = "" if precompiled else _FROM_SOURCE.format(viper=viper)
    for path, content in (files | {ENTRY: entry, "chips.py": Path(chips.__file__).read_bytes()}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    script = f"import sys\nsys.path[:] = ['', '.frozen']\n{_SCRIPT.format(start=start)}{imports}{before}\n"
    return script + _APP if app else script
