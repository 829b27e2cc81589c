"""Compiles on the host what a board would otherwise compile at every power-up."""

import json
import struct
import subprocess
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from truecurve.board.linker import Linker
from truecurve.errors import SensorError
from truecurve.model import Model
from truecurve_device.compiler import as_viper
from truecurve_device.loader import describe
from truecurve_device.loader.floats import predict_source
from truecurve_device.loader.kernel import Kernel
from truecurve_device.loader.memory import ViperMemory
from truecurve_device.model import Model as DeviceModel
from truecurve_device.planner import USES, Builder, make_plan
from truecurve_formats.image import Image

# `sys.implementation._mpy` holds the .mpy version, the native code's sub-version, and the architecture.
_VERSION, _SUB_VERSION = 6, 3  # of the mpy-cross in pyproject.toml, and of MicroPython from 1.23
_ARCHITECTURES = {
    2: "x64",
    4: "armv6m",
    5: "armv7m",
    6: "armv7em",
    7: "armv7emsp",
    8: "armv7emdp",
    10: "xtensawin",
    11: "rv32imc",
}

# The parts that are the same for every model: each one's name, and the module and names that it offers.
_LIBRARY_PARTS = (
    ("flashed", "truecurve_device.flashed", ["Instrument", "Model", "compiled", "load_app", "load_plan"]),
    ("record", "truecurve_device.loader.record", ["load_record"]),
)

# A module keeps its constants for as long as any of its functions lives. So the data have one of their own,
# with the code that only loading needs.
_DATA_MODULE = """{linked}
def load(model, floats):
 return load_precompiled(model, {description}, array('i', {words!r}), floats)
"""

# The array's address isn't known here, and a global costs 6 us a call. So `place` writes it into a
# bytes constant, which the module's functions share and which is loaded into RAM.
_CELL = "ptr32(b'an address')"
_KERNEL_MODULE = """def place(buffer):
 global words
 words = buffer
 cell = {cell}
 cell[0] = int(ptr8(buffer))
 cell[1] = int(ptr8(buffer)) >> 16 >> 16
{kernel}
"""


class CrossError(Exception):
    """mpy-cross can't run here, or refuses a source. The board then compiles for itself."""


@dataclass(frozen=True)
class CrossCompiler:
    program: str
    architecture: str

    def module(self, name: str, source: bytes) -> bytes:
        """The .mpy file. `name` is for tracebacks, which have no line numbers."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "module.py"
            path.write_bytes(source)
            command = [self.program, f"-march={self.architecture}", "-O3", "-s", name, str(path)]
            try:
                subprocess.run(command, capture_output=True, check=True)
            except (OSError, subprocess.CalledProcessError) as error:
                raise CrossError(f"mpy-cross could not compile {name}") from error
            return path.with_suffix(".mpy").read_bytes()

    def parts(self, model: Model, settings: bytes) -> dict[str, bytes]:
        """The modules that the device code asks `compiled` for, by name. `settings` is the sensor file."""
        sources = self._model_sources(model.image)
        for part, module, names in _LIBRARY_PARTS:
            linker = Linker()
            for name in names:
                linker.include(module, name)
            sources[part] = linker.source()
        on_device = DeviceModel(model.binary)
        for use in USES:
            builder = _ModuleBuilder()
            try:
                plan = make_plan(use, on_device, json.loads(settings), zlib.crc32(settings), builder)
            except ValueError as error:
                raise SensorError(f"The sensor file doesn't suit this model: {error}.") from error
            sources[use] = builder.source(plan)
        return {part: self.module(part, source.encode()) for part, source in sources.items()}

    def _model_sources(self, image: Image) -> dict[str, str]:
        """What the loader would make of it: its description and array, its kernel, and any `predict`."""
        wide = self.architecture == "x64"
        memory = ViperMemory(64 if wide else 32)
        kernel = Kernel(image, memory)
        predict = "" if wide else predict_source(image, memory)
        address = f"{_CELL}[0]" + (f"|{_CELL}[1]<<32" if wide else "")
        words = struct.pack(f"<{len(memory.words)}i", *memory.words)
        run = kernel.source.replace("word_base", address)
        linker = Linker()
        linker.include_built_in("array", "array")
        linker.include_built_in("struct", "unpack")
        linker.include("truecurve_device.loader.equip", "load_precompiled")
        description = _literal(describe(image, kernel))
        sources = {
            "data": _DATA_MODULE.format(linked=linker.source(), description=description, words=words),
            "kernel": as_viper(_KERNEL_MODULE.format(cell=_CELL, kernel=run), ()),
        }
        return sources | ({"predict": as_viper(predict, ())} if predict else {})


class _Name(str):
    """In a plan, stands for a function or a class of its module."""


class _ModuleBuilder(Builder):
    def __init__(self) -> None:
        self.viper = True
        self._linker = Linker()
        self._functions: list[str] = []

    def function(self, source: str) -> _Name:
        name = _Name(f"written_{len(self._functions)}")
        self._functions.append(as_viper(f"def {name}{source[source.index('(') :]}", ()))
        return name

    def imported(self, module: str, name: str) -> _Name:
        return _Name(self._linker.include(f"truecurve_device.{module}", name))

    def source(self, plan: dict[str, Any]) -> str:
        """A module whose `plan()` gives a new copy of the plan."""
        return "\n".join([self._linker.source(), *self._functions, f"def plan(): return {_literal(plan)}"])


def cross_compiler(mpy: int) -> CrossCompiler | None:
    """The compiler for a board with this `sys.implementation._mpy`, if there is one."""
    architecture = _ARCHITECTURES.get(mpy >> 10 & 15)
    if not architecture or (mpy & 255, mpy >> 8 & 3) != (_VERSION, _SUB_VERSION):
        return None
    try:
        import mpy_cross
    except (ImportError, SystemExit):  # it exits where it has no program for this computer
        return None
    mpy_cross.fix_perms()
    return CrossCompiler(mpy_cross.mpy_cross, architecture)


def _literal(value: object) -> str:
    """Source for a value. A model's floats go as their 32 bits, since a board may misread their digits."""
    if isinstance(value, float):
        return f"unpack('<f', {struct.pack('<f', value)!r})[0]"
    if isinstance(value, _Name):
        return value
    if isinstance(value, dict):
        return "{" + "".join(f"{key!a}:{_literal(item)}," for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = "".join(_literal(item) + "," for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    return ascii(value)
