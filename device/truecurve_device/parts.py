"""Imports the modules that `flash` compiled.

The entry module's PARTS has a line for each: its name, a CRC-32, and the files in truecurve's folder that the
CRC covers. Those are any that it was made from, and then its own. The seed is the firmware's
`sys.implementation._mpy`, so on other firmware no CRC matches.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = "truecurve/"
_MOUNT = "/_parts"
_MODULE = "/_parts/it"
# Starting allocates twice what it keeps, which leaves a small heap in pieces unless it is collected often.
_ROOMY_BYTES = 40000
_roomy: "list[bool]" = []  # whether the heap is, once that is known


def compiled(part: str) -> "Any":
    """A new copy of that module, or None unless it is whole and suits the firmware."""
    from truecurve_device import PARTS

    start = PARTS.find("\n%s " % part) + 1
    if not start:
        return None
    _, wanted, *origins, name = PARTS[start : PARTS.find("\n", start)].split()
    try:
        crc = sys.implementation._mpy
        for origin in origins:
            with open(_FOLDER + origin, "rb") as file:
                crc = _crc(file, crc)
        with open(_FOLDER + name, "rb") as file:
            return _import(file) if _crc(file, crc) == int(wanted) else None  # damaged code could do anything
    except (AttributeError, ImportError, OSError, ValueError):  # it is gone, or the firmware can't load it
        return None


def _crc(file: "Any", crc: int) -> int:
    from binascii import crc32

    chunk = bytearray(512)  # only one, since garbage between what lives on breaks the heap up
    while (size := file.readinto(chunk)) == len(chunk):
        crc = crc32(chunk, crc)
    return crc32(memoryview(chunk)[:size], crc)


def _import(file: "Any") -> "Any":
    """By its path, `import` would look the file up four more times, for 1 to 3 ms each."""
    import vfs

    file.seek(0)
    _collect_if_short()
    vfs.mount(_Folder(file), _MOUNT)
    try:
        return __import__(_MODULE)
    finally:
        vfs.umount(_MOUNT)
        sys.modules.pop(_MODULE, None)
        _collect_if_short()


def _collect_if_short() -> None:
    """On a Pico, collecting takes 4 ms and `gc.mem_free` 9, but trying for a block only 2."""
    import gc
    from io import BytesIO

    if not _roomy:
        try:
            BytesIO(_ROOMY_BYTES).close()  # which frees it
            _roomy.append(True)
        except MemoryError:
            _roomy.append(False)
    if not _roomy[0]:
        gc.collect()


class _Folder:
    """A file system of one open file."""

    def __init__(self, file: "Any") -> None:
        self.file = file

    def mount(self, *options: object) -> None:
        pass

    umount = mount

    def stat(self, path: str) -> "tuple[int, ...]":
        if not path.endswith(".mpy"):
            raise OSError
        return (0,) * 10

    def open(self, path: str, mode: str) -> "Any":
        return self.file
