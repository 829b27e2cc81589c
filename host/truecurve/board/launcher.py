"""The two files in a board's root: one names what is flashed, and main.py streams it.

Renaming the first into place is the update. It is the module `truecurve_device`, so that the app and the
user's own program find the same runtime, model and sensor file.
"""

import ast
import re
import zlib
from typing import NamedTuple

from truecurve.board.store import Store

ENTRY, MAIN = "truecurve_device.py", "main.py"

# A board compiles this at every start, at 12 us a character, so its comments are here.
#
# After a power cut in a rename, littlefs hides a file until something tries to write.
# `__path__` makes a module or a class a package. In `sys.path`, the runtime would slow the user's imports.
_ENTRY = """import os, sys
try: os.mkdir(".")
except OSError: pass
FLASHED = {app!r}
__path__ = "{runtime}/truecurve_device"
class truecurve_formats: __path__ = "{runtime}/truecurve_formats"
sys.modules["truecurve_formats"] = truecurve_formats
{compiled}
_ = compiled("flashed") or __import__("truecurve_device.flashed", None, None, ["Model"])
Instrument, Model, load_app, load_plan = _.Instrument, _.Model, _.load_app, _.load_plan
"""

_NOT_COMPILED = "def compiled(part): pass"

# Upgraded firmware may not load a module, and damaged code could do anything, so the source then runs.
# `import` would look a file up four more times, for 2 ms each. So the open file is mounted as a folder.
_COMPILED = """class _Folder:
 def mount(*_): pass
 umount = mount
 def stat(self, path): return {{"/part.mpy": (0,) * 10}}[path]
 def open(self, *_): return self.file
def compiled(part):
 try:
  import vfs, ubinascii
  wanted, *paths = {parts!r}[part]
  crc, folder = sys.implementation._mpy, _Folder()
  folder.file = None
  for path in paths:
   if folder.file: file.close()
   file = folder.file = open(path, "rb")
   while chunk := file.read(1024): crc = ubinascii.crc32(chunk, crc)
  if crc != wanted: return file.close()
  file.seek(0)
  vfs.mount(folder, "/truecurve-code")
  try: return __import__("/truecurve-code/part")
  finally:
   vfs.umount(folder)
   sys.modules.pop("/truecurve-code/part", 0)
 except (ImportError, AttributeError, KeyError, OSError, ValueError): pass"""

_MAIN = """import sys

while True:
    try:
        from truecurve_device import load_app

        load_app().stream()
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


def entry_module(flashed: Installed, precompiled: Precompiled | None = None) -> bytes:
    compiled = _NOT_COMPILED
    if precompiled:
        # With the firmware's number as its seed, a CRC matches on no other firmware.
        parts = {
            part: (zlib.crc32(b"".join(files.values()), precompiled.mpy), *files)
            for part, files in precompiled.parts.items()
        }
        compiled = _COMPILED.format(parts=parts)
    return _signed(_ENTRY.format(**flashed._asdict(), compiled=compiled).encode())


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
