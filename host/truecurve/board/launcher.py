"""The two files in a board's root: one names what is flashed, and main.py streams it.

Renaming the first into place is the update. It is the module `truecurve_device`, so that the app and the
user's own program find the same runtime, model and sensor file.
"""

import ast
import posixpath
import re
import zlib
from typing import NamedTuple

from truecurve.board.store import Store

ENTRY, MAIN = "truecurve_device.py", "main.py"

# A board compiles this at every start, at 15 us a character, so its comments are here.
#
# By the name `uos`, that module is found with no search of the path.
# After a power cut in a rename, littlefs hides a file until something tries to write.
# `__path__` makes a module or a class a package. In `sys.path`, the runtime would slow the user's imports.
_ENTRY = """import sys
try: import uos as os
except ImportError: import os
try: os.mkdir(".")
except OSError: pass
FLASHED = {app!r}
PARTS = {parts!r}
__path__ = "{runtime}/truecurve_device"
class truecurve_formats: __path__ = "{runtime}/truecurve_formats"
sys.modules["truecurve_formats"] = truecurve_formats
{import_flashed}
Instrument, Model, compiled = flashed.Instrument, flashed.Model, flashed.compiled
"""
_FROM_SOURCE = "import truecurve_device.flashed as flashed"
# This part imports the others, so it is checked here, as they are there. It adds no name to the heap.
_FROM_COMPILED = """try:
 with open("{module}.mpy", "rb") as flashed:
  flashed = __import__("ubinascii").crc32(flashed.read({size}), sys.implementation._mpy) == {crc}
 flashed = flashed and __import__("{module}")
except Exception: flashed = None
if not flashed: {from_source}"""

_MAIN = """import sys

while True:
    try:
        from truecurve_device import flashed

        flashed.load_app().stream()
    except KeyboardInterrupt:  # which Thonny sends on connecting
        print("\\ntruecurve has stopped. Press Ctrl-D to start it again.")
        break
    except Exception as error:
        sys.print_exception(error)
    import time  # only now, since looking for it delays the first reading

    time.sleep(2)  # then try again, so a monitor that joins late sees the error too
"""

# Release 0.1.0 named them in its main.py, as the arguments of `load`.
_RUNTIME = re.compile(rb"""(?:__path__ = "|sys\.path\.insert\(0, ')(truecurve/runtime-\w+)""")
_APP = re.compile(rb"(?:FLASHED = |load)(\('[\w/.-]+', '[\w/.-]+', \d+\))")


class Installed(NamedTuple):
    runtime: str  # its folder
    app: tuple[str, str, int]  # the model's path, the sensor file's, and that file's CRC-32


class Precompiled(NamedTuple):
    mpy: int  # the firmware's `sys.implementation._mpy`
    # For each part, the files that must be whole, by path: any that it was made from, and then its own.
    parts: dict[str, dict[str, bytes]]


def entry_module(flashed: Installed, precompiled: Precompiled) -> bytes:
    import_flashed, lines = _FROM_SOURCE, ""
    for part, files in precompiled.parts.items():
        content = b"".join(files.values())
        crc = zlib.crc32(content, precompiled.mpy)
        if part == "flashed":
            module = next(iter(files)).removesuffix(".mpy")
            import_flashed = _FROM_COMPILED.format(
                module=module, size=len(content), crc=crc, from_source=_FROM_SOURCE
            )
        else:
            lines += f"\n{part} {crc} {' '.join(map(posixpath.basename, files))}"
    text = _ENTRY.format(**flashed._asdict(), parts=lines and lines + "\n", import_flashed=import_flashed)
    return _signed(text.encode())


def launcher() -> bytes:
    return _signed(_MAIN.encode())


def is_unedited(content: bytes) -> bool:
    """Whether truecurve wrote this file and nobody has edited it since."""
    return content == _signed(content.partition(b"\n")[2])


def named_in(content: bytes) -> Installed | None:
    runtime, app = _RUNTIME.search(content), _APP.search(content)
    return Installed(runtime[1].decode(), ast.literal_eval(app[1].decode())) if runtime and app else None


def installed(store: Store) -> Installed | None:
    """What is flashed on a board, if anything is."""
    return named_in(store.read(ENTRY) or store.read(MAIN) or b"")


def _signed(body: bytes) -> bytes:
    return b"# Written by truecurve flash (%08x).\n" % zlib.crc32(body) + body
