"""Compiles on the host what a board would otherwise compile at every power-up."""

import ast
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from truecurve.board import runtime
from truecurve_device.compiler import as_viper
from truecurve_device.loader import describe
from truecurve_device.loader.floats import predict_source
from truecurve_device.loader.kernel import Kernel
from truecurve_device.loader.memory import ViperMemory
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

# A file may override these built-in modules, so each import of one searches the path, for 10 ms. By its
# name with a `u` in front, it doesn't.
_OVERRIDABLE = ("array", "binascii", "errno", "io", "json", "machine", "os", "select", "struct", "time")

# The array's address isn't known here, and a global costs 6 us a call. So `place` writes it into a
# bytes constant, which the module's functions share and which is loaded into RAM.
_CELL = "ptr32(b'an address')"
_KERNEL_MODULE = """from uarray import array
from ustruct import unpack
description = {description}
words = array('i', {words!r})
@micropython.viper
def place(buffer: ptr8):
 cell = {cell}
 cell[0] = int(buffer)
 cell[1] = int(buffer) >> 16 >> 16
place(words)
{kernel}
"""


class CrossError(Exception):
    """mpy-cross can't run here, or refuses a source. The board then compiles for itself."""


@dataclass(frozen=True)
class CrossCompiler:
    program: str
    architecture: str

    def module(self, name: str, source: bytes) -> bytes:
        """The .mpy file. `name` is for tracebacks."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "module.py"
            path.write_bytes(source)
            command = [self.program, f"-march={self.architecture}", "-s", name, str(path)]
            try:
                subprocess.run(command, capture_output=True, check=True)
            except (OSError, subprocess.CalledProcessError) as error:
                raise CrossError(f"mpy-cross could not compile {name}") from error
            return path.with_suffix(".mpy").read_bytes()

    def bundle(self, sources: dict[str, bytes]) -> bytes:
        """The runtime's modules, by their paths, in the one file that `truecurve_device.bundle` serves."""
        index, modules = "\n", b""
        for path, source in sources.items():
            module = self.module(path, _with_direct_imports(source))
            modules = module + modules
            index += f"/{path.removesuffix('.py')}.mpy {len(modules)} {len(module)}\n"
        server = _with_direct_imports(runtime.stripped(runtime.device_module("bundle")))
        return self.module("bundle", server + f"\nINDEX = {index!r}".encode()) + modules

    def model(self, image: Image) -> tuple[bytes, bytes]:
        """Modules with what the loader would make of it: the kernel with its array, and any `predict`."""
        wide = self.architecture == "x64"
        memory = ViperMemory(64 if wide else 32)
        kernel = Kernel(image, memory)
        predict = "" if wide else predict_source(image, memory)
        address = f"{_CELL}[0]" + (f"|{_CELL}[1]<<32" if wide else "")
        source = _KERNEL_MODULE.format(
            description=_literal(describe(image, kernel)),
            words=struct.pack(f"<{len(memory.words)}i", *memory.words),
            cell=_CELL,
            kernel=as_viper(kernel.source.replace("word_base", address), ()),
        )
        return self.module("kernel", source.encode()), self.module(
            "predict", as_viper(predict, ()).encode()
        ) if predict else b""

    def functions(self, sources: Iterable[str]) -> bytes:
        """A module whose `functions` has each source's function by its CRC-32, for `app_function`."""
        lines = ["functions = {}"]
        for source in sources:
            name = source.removeprefix("def ").partition("(")[0]
            lines += [as_viper(source, ()), f"functions[{zlib.crc32(source.encode())}] = {name}"]
        return self.module("app", "\n".join(lines).encode())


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


def _with_direct_imports(source: bytes) -> bytes:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module in _OVERRIDABLE:
            node.module = f"u{node.module}"
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name in _OVERRIDABLE:
                    alias.name, alias.asname = f"u{alias.name}", alias.asname or alias.name
    return ast.unparse(tree).encode()


def _literal(value: object) -> str:
    """Source for a value. A model's floats go as their 32 bits, since a board may misread their digits."""
    if isinstance(value, float):
        return f"unpack('<f', {struct.pack('<f', value)!r})[0]"
    if isinstance(value, list | tuple):
        items = "".join(_literal(item) + "," for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    return ascii(value)
