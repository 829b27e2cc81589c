"""MicroPython's built-in modules, played by CPython for one run of a virtual board between resets."""

import builtins
import errno
import io
import os
import random
import time
import traceback
import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import IO, Any, NamedTuple

from truecurve.simulation.hardware import Hardware, Timers, Uart
from truecurve.simulation.rig import ADC_PINS, Rig
from truecurve.targets import ATTENUATIONS

_TICKS_MASK = 2**30 - 1
_HOST_MODULES = ("array", "binascii", "errno", "hashlib", "io", "json", "math", "struct")


class Console(NamedTuple):
    """The board's side of its serial port."""

    write: Callable[[bytes], None]
    waiting: Callable[[], bool]  # whether there is a byte to read
    read: Callable[[], int]
    poll: Callable[[], None]  # called often, and raises to interrupt the program
    reset: Callable[[], None]


class Clock:
    """Simulated time, held back to the wall clock. A busy host slows the board but never makes it late."""

    def __init__(self, poll: Callable[[], None], speed: float, quiet_us: Callable[[], float]) -> None:
        self.micros = 0
        self._poll, self._speed, self._quiet_us = poll, speed, quiet_us
        self._started = time.monotonic()

    def ticks_us(self) -> int:
        self.micros += 10  # so that a busy wait ends
        return self.micros & _TICKS_MASK

    def spend(self, micros: int) -> int:
        self.micros += micros
        return self.micros

    def sleep_us(self, micros: float) -> None:
        end = self.micros + max(0, round(micros))
        while (tick := self.micros + self._quiet_us()) < end:
            self._advance(round(tick))
        self._advance(end)

    def _advance(self, micros: int) -> None:
        self.micros = max(self.micros, micros)
        self._poll()
        while (ahead := self._started + self.micros / 1e6 / self._speed - time.monotonic()) > 0.001:
            time.sleep(min(ahead, 0.02))
            self._poll()


class Firmware:
    def __init__(
        self, folder: Path, rig: Rig, noise: float, speed: float, hardware: Hardware, console: Console
    ) -> None:
        self._folder, self._rig, self._noise = folder, rig, noise
        self._hardware, self._console = hardware, console
        self.timers = Timers(hardware, lambda: self._clock.micros)
        self._clock: Clock = Clock(self._poll, speed, self.timers.quiet_us)
        uart_rate = hardware.target.uart_rate
        self._uart = Uart(uart_rate, self._clock.spend) if uart_rate else None
        self._random = random.Random(0)
        self._path = ["", "lib"]
        self._modules: dict[str, Any] = {name: __import__(name) for name in _HOST_MODULES}
        self._modules |= self._board_modules()
        self._builtins = vars(builtins) | {
            "__import__": self._import,
            "open": self._open,
            "print": self._print,
        }
        self._globals = {"__builtins__": self._builtins, "__name__": "__main__"}

    def execute(self, code: bytes, name: str) -> None:
        exec(compile(code, name, "exec", dont_inherit=True), self._globals)

    def _board_modules(self) -> dict[str, SimpleNamespace]:
        clock, host = self._clock, self._host_path
        hardware, console = self._hardware, self._console
        poller = SimpleNamespace(register=lambda stream, events: None, ipoll=lambda timeout: (None,))
        wiring = self._rig.wire(clock.spend)
        wiring.rename = hardware.rig_pin

        def adc(pin: Any, atten: str | None = None) -> SimpleNamespace:
            return self._adc(pin, atten)

        vars(adc).update({f"ATTN_{name.upper().replace('.', '_')}": name for name in ATTENUATIONS})
        return {
            "deflate": SimpleNamespace(DeflateIO=_inflated),
            "gc": SimpleNamespace(collect=lambda: None, mem_free=lambda: hardware.free_heap),
            "machine": SimpleNamespace(
                Pin=wiring.Pin,
                SoftI2C=wiring.SoftI2C,
                ADC=adc,
                Timer=self.timers,
                reset=console.reset,
                disable_irq=int,
                enable_irq=int,
                unique_id=self._folder.name.encode,
            ),
            "onewire": SimpleNamespace(OneWire=wiring.OneWire),
            "os": SimpleNamespace(
                stat=lambda path: tuple(os.stat(host(path))),
                listdir=lambda path="": os.listdir(host(path)),
                ilistdir=lambda path: [(item.name, item.stat().st_mode, 0) for item in host(path).iterdir()],
                mkdir=lambda path: os.mkdir(host(path)),
                rmdir=lambda path: os.rmdir(host(path)),
                remove=lambda path: os.remove(host(path)),
                rename=lambda old, new: os.replace(host(old), host(new)),
                urandom=os.urandom,
            ),
            "select": SimpleNamespace(
                POLLOUT=4,
                poll=lambda: poller,
                select=lambda readers, *_: (readers if console.waiting() else [], [], []),
            ),
            "sys": SimpleNamespace(
                platform=hardware.target.platform,
                implementation=SimpleNamespace(
                    name="cpython",
                    version=hardware.version,
                    _machine=f"truecurve virtual board with {hardware.target.chip}",
                ),
                path=self._path,
                modules=self._modules,
                stdin=SimpleNamespace(read=lambda count: "".join(chr(console.read()) for _ in range(count))),
                stdout=SimpleNamespace(
                    write=lambda text: self._print(text, end=""),
                    buffer=SimpleNamespace(write=self._write_part),
                ),
                print_exception=lambda error: console.write(format_exception(error)),
            ),
            "time": SimpleNamespace(
                ticks_us=lambda: 0 if hardware.clock_stopped else clock.ticks_us(),
                host_ticks_us=lambda: time.perf_counter_ns() // 1000,
                ticks_ms=lambda: 0 if hardware.clock_stopped else clock.micros // 1000 & _TICKS_MASK,
                sleep_us=clock.sleep_us,
                sleep_ms=lambda millis: clock.sleep_us(millis * 1e3),
                sleep=lambda seconds: clock.sleep_us(seconds * 1e6),
            ),
        }

    def _poll(self) -> None:
        self._console.poll()
        self.timers.run_due()

    def _adc(self, source: Any, attenuation: str | None) -> SimpleNamespace:
        pin = getattr(source, "number", source)
        if pin not in ADC_PINS:
            raise ValueError("no ADC on this pin")

        def sample() -> tuple[float, float]:
            return self._rig.volts(pin, self._clock.micros / 1e6), self._random.gauss(0, self._noise)

        def read_u16() -> int:
            code = self._hardware.code(*sample())
            return code << 4 | code >> 8

        def read_uv() -> int:
            return self._hardware.microvolts(*sample(), attenuation or "11dB")

        return SimpleNamespace(read_u16=read_u16, read_uv=read_uv)

    def _write_part(self, data: bytes, start: int, length: int) -> None:
        self._poll()
        if self._uart:
            self._uart.write(length)
        self._console.write(bytes(data[start : start + length]))

    def _print(self, *values: object, sep: str = " ", end: str = "\n") -> None:
        self._poll()
        self._console.write((sep.join(map(str, values)) + end).replace("\n", "\r\n").encode())

    def _open(self, path: str, mode: str = "r") -> IO[Any]:
        return open(self._host_path(path), mode, encoding=None if "b" in mode else "utf-8")

    def _host_path(self, path: str) -> Path:
        if ".." in Path(path).parts:
            raise OSError(errno.ENOENT, path)
        return self._folder / path.lstrip("/")

    def _import(
        self, name: str, scope: Any = None, local: Any = None, names: Any = (), level: int = 0
    ) -> Any:
        module = self._load(name)
        for member in names or ():
            if not hasattr(module, member):
                self._load(f"{name}.{member}")
        return module if names else self._modules[name.partition(".")[0]]

    def _load(self, name: str) -> Any:
        """Import from the board's own files, never from the host's packages."""
        package, _, leaf = name.rpartition(".")
        folders = [getattr(self._load(package), "__path__", "")] if package else self._path
        if name in self._modules:
            return self._modules[name]
        paths = [f"{folder}/{leaf}{ending}" for folder in folders for ending in ("/__init__.py", ".py")]
        path = next((path for path in paths if self._host_path(path).is_file()), None)
        if path is None:
            raise ImportError(f"no module named {name!r}")
        module = self._modules[name] = ModuleType(name)
        vars(module).update(__builtins__=self._builtins, __path__=path.removesuffix("/__init__.py"))
        try:
            exec(compile(self._host_path(path).read_bytes(), path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del self._modules[name]
            raise
        if package:
            setattr(self._modules[package], leaf, module)
        return module


def _inflated(stream: IO[bytes]) -> IO[bytes]:
    try:
        return io.BytesIO(zlib.decompress(stream.read()))
    except zlib.error as error:
        raise OSError(errno.EINVAL, "EINVAL") from error


def format_exception(error: BaseException) -> bytes:
    """A traceback as MicroPython prints it, with the board's own frames only."""
    frames = [
        f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}\r\n'
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_builtins is not vars(builtins)
    ]
    return (
        f"Traceback (most recent call last):\r\n{''.join(frames)}{type(error).__name__}: {error}\r\n".encode()
    )
