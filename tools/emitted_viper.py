"""Runs the viper kernel as a release of mpy-cross emits it, with the mends that a board would choose."""

import io
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path

from cortex import RAM, Cortex
from truecurve_device.compiler import PROBE, as_viper, find_mends
from truecurve_device.loader.kernel import Kernel
from truecurve_device.loader.memory import ViperMemory
from truecurve_formats.image import Image

CODE, WORDS, TABLES, ARGUMENTS = 0x1000, RAM, RAM + 0x200000, RAM + 0x210000
# Viper code follows function -> module -> constants -> runtime table, and calls the runtime only to convert
# its arguments and result. Here each step points at the next, and the call returns its argument as it is.
RUNTIME = TABLES + 4096


def runtime_tables(entry: int) -> bytes:
    return b"".join(
        struct.pack("<I", to) * 256 for to in (TABLES + 1024, TABLES + 2048, TABLES + 3072, entry)
    )


def compile_file(mpy_cross: Path, architecture: str, path: Path) -> None:
    result = subprocess.run([mpy_cross, f"-march={architecture}", path], capture_output=True, text=True)
    if result.returncode or result.stdout:  # up to 1.25, Xtensa's emitter prints its errors and carries on
        raise ValueError(f"mpy-cross failed: {result.stdout}{result.stderr}")


def machine_code(mpy_cross: Path, architecture: str, source: str, folder: Path) -> bytes:
    """The one viper function that `source` defines."""
    path = folder / "kernel.py"
    path.write_text(source)
    compile_file(mpy_cross, architecture, path)
    file = io.BytesIO(path.with_suffix(".mpy").read_bytes()[4:])  # version 6, after its header

    def number() -> int:
        value, byte = 0, 128
        while byte & 128:
            byte = file.read(1)[0]
            value = value << 7 | byte & 127
        return value

    strings, objects = number(), number()
    for _ in range(strings):
        size = number()
        file.read(0 if size & 1 else (size >> 1) + 1)
    if file.read(objects) != b"\0":
        raise ValueError("The kernel holds a constant object, such as an integer too large for viper.")
    file.read(number() >> 3)  # the module's own bytecode
    number()  # its count of functions
    return file.read(number() >> 3)


def viper_kernel(image: Image) -> tuple[Kernel, str]:
    """The kernel and its placed source, with a dynamic model's state as `Model.restart` leaves it."""
    memory = ViperMemory(32)
    kernel = Kernel(image, memory)
    if image.history:
        memory.words[kernel.at.state], memory.words[kernel.at.state + 1] = 1, image.history[2]
    return kernel, memory.place(kernel.source, WORDS)


class Emitter:
    """One mpy-cross and one of its Thumb architectures."""

    def __init__(self, mpy_cross: Path, architecture: str, folder: Path) -> None:
        self.mpy_cross, self.architecture, self.folder = mpy_cross, architecture, folder
        self.mends = find_mends(self._probe)

    def run(self, binary: bytes, rows: list[list[int]], unit: Sequence[int] = ()) -> list[list[int]]:
        """Each row's output codes, band codes and status. `unit` is the words that a record fills."""
        kernel, source = viper_kernel(Image(binary))
        for place, word in enumerate(unit, kernel.at.unit_start):
            kernel.memory.words[place] = word
        code = machine_code(self.mpy_cross, self.architecture, as_viper(source, self.mends), self.folder)
        memory = {WORDS: kernel.memory.words.tobytes()}
        return [words[len(rows[0]) :] for words in self.execute(code, memory, (), rows, kernel.at.state)]

    def _probe(self, words: bytearray, index: int) -> int:
        code = machine_code(self.mpy_cross, self.architecture, as_viper(PROBE, ()), self.folder)
        ((*after, result),) = self.execute(
            code, {WORDS: bytes(words)}, (WORDS, index), [[0]], len(words) // 4
        )
        struct.pack_into(f"<{len(after)}i", words, 0, *after)
        return result

    def execute(
        self,
        code: bytes,
        memory: dict[int, bytes],
        arguments: Sequence[int],
        rows: list[list[int]],
        count: int,
    ) -> list[list[int]]:
        """Write each row at `WORDS` and call `code`. Return the first `count` words there, and the result."""
        board = Cortex("M0+" if self.architecture == "armv6m" else "M4F")
        for address, content in {**memory, CODE: code, TABLES: runtime_tables(RUNTIME | 1)}.items():
            board.cpu.mem_write(address, content)
        board.write(RUNTIME, "H", [0x4770])  # bx lr
        board.write(ARGUMENTS, "I", arguments)
        results = []
        for row in rows:
            board.write(WORDS, "i", row)
            result = board.call(CODE, TABLES, len(arguments), 0, ARGUMENTS)
            results.append([*board.read(WORDS, "i", count), result])
        return results
