"""Finds and opens serial ports. Nothing here writes to one."""

import contextlib
import errno
import os
import socket

import serial
from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from truecurve.errors import BoardError
from truecurve.targets import TARGETS

BAUD_RATE = 115200
READ_SECONDS = 0.02

_WRITE_SECONDS = 3
_WINDOWS_BUFFER_BYTES = 1 << 20  # pyserial asks for 4096, which a fast stream fills in 20 ms
_SILICON_LABS = 0x10C4
_WINDOWS = os.name == "nt"


def is_micropython(port: ListPortInfo) -> bool:
    """Whether the USB descriptors name MicroPython. Those of a USB-serial adapter never do.

    Windows gives its driver's maker in place of the device's, so there only the ids tell.
    """
    known = any(port.pid in target.usb_ids.get(port.vid or 0, ()) for target in TARGETS)
    return known or port.manufacturer == "MicroPython"


def find_board() -> str:
    """The port of the one MicroPython board that is attached."""
    ports = sorted(comports())
    boards = [port.device for port in ports if is_micropython(port)]
    if len(boards) == 1:
        return boards[0]
    if boards:
        raise BoardError(f"Several boards are attached: {', '.join(boards)}. Choose one with --port.")
    others = [f"{port.device} ({port.description})" for port in ports if port.vid is not None]
    if others:
        raise BoardError(
            f"No MicroPython board was recognised. If one of these is your board, as is usual for an ESP32, "
            f"name it with --port: {', '.join(others)}."
        )
    raise BoardError(
        "No board was found. Plug in a board that runs MicroPython, with a cable that carries data, "
        "or name its port with --port. `truecurve simulate` runs a virtual board."
    )


def find_any_board() -> str:
    """As `find_board`, where the board need not run MicroPython. Others are listed and never guessed."""
    ports = [port for port in sorted(comports()) if port.vid is not None]
    if len(ports) == 1 and is_micropython(ports[0]):
        return ports[0].device
    listed = ", ".join(f"{port.device} ({port.description})" for port in ports) or "none is attached"
    raise BoardError(f"Name the board's port with --port. USB serial ports: {listed}.")


def usb_serial_number(name: str) -> str | None:
    port = _listed(name)
    return port.serial_number if port else None


def _listed(name: str) -> ListPortInfo | None:
    return next((port for port in comports() if port.device.casefold() == name.casefold()), None)


def current_name(name: str, serial_number: str | None) -> str:
    """A board that is plugged in again may come back under another name."""
    boards = [
        port.device for port in comports() if is_micropython(port) and port.serial_number == serial_number
    ]
    return boards[0] if serial_number and len(boards) == 1 else name


def open_port(name: str, timeout: float = READ_SECONDS, baud: int = BAUD_RATE) -> serial.Serial:
    """Open a device or a pyserial URL. Change none of its settings afterwards: see `PatientPort`."""
    try:
        port = serial.serial_for_url(
            name, baud, timeout=timeout, write_timeout=_WRITE_SECONDS, exclusive=True, do_not_open=True
        )
        if _WINDOWS:
            _open_on_windows(port, name)
        else:
            port.open()
    except (OSError, ValueError) as error:
        raise BoardError(_explain(name, error)) from error
    if link := getattr(port, "_socket", None):
        # Otherwise every exchange over socket:// waits 40 ms for a delayed acknowledgement.
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return port


def _open_on_windows(port: serial.Serial, name: str) -> None:
    listed = _listed(name)
    if listed and listed.vid == _SILICON_LABS:
        # The CP210x driver's first opening raises RTS before DTR, which resets an ESP32.
        port.dtr = port.rts = False
        port.open()
        port.dtr = True
        port.rts = True
    else:
        port.open()
    if resize := getattr(port, "set_buffer_size", None):  # a URL's port has none
        resize(rx_size=_WINDOWS_BUFFER_BYTES, tx_size=4096)


def close_port(port: serial.Serial) -> None:
    if link := getattr(port, "_socket", None):
        link.close()  # pyserial would then sleep for 0.3 s
        port.is_open = False
        return
    # Windows drops DTR first, and DTR low with RTS high resets an ESP32. A pty has neither line.
    with contextlib.suppress(OSError):
        port.rts = False
    with contextlib.suppress(OSError):
        port.close()


def _explain(name: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    # Windows reports the cause in the text only, and a port that is in use as a PermissionError.
    if code in (errno.EBUSY, errno.EAGAIN) or (code is None and "PermissionError" in str(error)):
        return f"{name} is busy. Close the program that has it open, such as another monitor or Thonny."
    if code == errno.EACCES:
        return (
            f"You have no permission to open {name}. On Linux, join the group that owns it "
            f"(usually `sudo usermod -aG dialout $USER`) and log in again."
        )
    absent = code == errno.ENOENT or (code is None and "FileNotFoundError" in str(error))
    if absent or isinstance(error.__context__, ConnectionRefusedError):
        return f"There is no board at {name}. Check the cable and the port's name."
    if name.startswith("socket://") and not isinstance(error.__context__, OSError):
        return f"Can't open {name}. Write it as socket://HOST:PORT."
    return f"Can't open {name}: {error}"
