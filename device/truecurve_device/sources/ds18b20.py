"""One DS18B20 with its own supply wire, a byte at a time so that no reading waits for it."""

from machine import Pin
from onewire import OneWire

from truecurve_device.sources.window import Window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# The power-on value is 85 C, which is also a real temperature. So each conversion is marked by two odd alarm
# limits in the scratchpad, which a loss of power replaces with those in the EEPROM.
_MARK = b"\xcc\x4e\x5a\xa5\x7f"  # skip ROM, write scratchpad, the limits, 12 bits
_SUPPLY = b"\xcc\xb4"
_CONVERT = b"\xcc\x44"
_READ = b"\xcc\xbe"
_COMMANDS = (_SUPPLY, _MARK, _CONVERT, _READ)
_POWER_ON = 85 * 16


def reader(options: "dict[str, Any]", bench: "Any") -> "Any":
    window = Window(options, bench)
    bench.add_task(_convert(OneWire(Pin(options["pin"])), window))
    return window.read


def _convert(bus: "Any", window: Window) -> "Iterator[int]":
    """A chip sends 0 while it converts, which proves that it heard the command.

    Some clones do so only after 1 ms, and some never. Those are believed, but for the power-on value.
    """
    pad = bytearray(9)
    shows_busy = False  # whether this chip ever has
    while True:
        good = False
        for command in _COMMANDS:
            if not bus.reset():
                shows_busy = False  # another may be plugged in
                break
            for byte in command:
                yield 0
                bus.writebyte(byte)
            if command is _SUPPLY and not bus.readbit():  # parasite power, which a pull-up can't sustain
                break
            if command == _CONVERT:
                busy = not bus.readbit()
                if not busy:
                    yield 2000
                    busy = not bus.readbit()
                if shows_busy and not busy:
                    break
                shows_busy = busy
                yield 750000
                if not bus.readbit():
                    yield 100000  # a margin for a slow chip
                    if not bus.readbit():
                        break
            yield 0
        else:
            for index in range(9):
                pad[index] = bus.readbyte()
                yield 0
            value = ((pad[1] << 8 | pad[0]) ^ 0x8000) - 0x8000
            good = not bus.crc8(pad) and pad[2] == _MARK[2] and pad[3] == _MARK[3]
            good = good and (shows_busy or value != _POWER_ON)
        if good:
            window.add(value)
        else:
            window.fail()
            yield 100000
