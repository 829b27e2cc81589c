"""Runs code on a board through its raw REPL. This is the only importer of mpremote."""

import ast
import contextlib
import hashlib
import struct
import threading
import time
from collections.abc import Iterator
from typing import Any

import serial
from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from truecurve.board.keys import key_for
from truecurve.board.ports import close_port, find_board, open_port
from truecurve.errors import BoardError

_RAW_PROMPT = b"raw REPL; CTRL-B to exit\r\n"
_ANSWER_SECONDS = 12.0  # long enough for a board that is still booting
_RUN_SECONDS = 120.0
_CHUNK_BYTES = 1024
_RECEIVE_BYTES = 65536

# A board with its own supply would stay at the REPL if the cable were pulled. Each command rewinds this
# timer, and so does any input while a program runs. A soft reset cancels it.
_DEAD_MAN_SWITCH = """import sys
try:
 import machine, select
 _timer = machine.Timer(0 if sys.platform == 'esp32' else -1)
 def _expire(timer):
  if not select.select([sys.stdin], [], [], 0)[0]: machine.reset()
  while select.select([sys.stdin], [], [], 0)[0]: sys.stdin.read(1)
  _alive()
 def _alive(): _timer.init(mode=machine.Timer.ONE_SHOT, period=30000, callback=_expire)
 _alive()
except Exception:
 def _alive(): pass
"""
_HEARTBEAT_SECONDS = 5.0


class LostBoardError(BoardError):
    """The board stopped answering."""


class RemoteError(BoardError):
    """Code raised an exception on the board. `reason` is the traceback's last line."""

    def __init__(self, traceback: str) -> None:
        self.reason = traceback.strip().rpartition("\n")[2]
        if self.reason.startswith("MemoryError"):
            message = "The model is too large for the board's memory. Fit it with fewer centres or inputs."
        elif self.reason.startswith(("OSError: 28", "OSError: [Errno 28]")):
            message = "The board's file system is full. Delete some files from it."
        else:
            message = f"The board reported {self.reason.rstrip('.')}."
        super().__init__(message)


class _Transport(SerialTransport):  # type: ignore[misc]
    def __init__(self, port: serial.Serial) -> None:
        # mpremote hides why a port failed to open, so it is given one that is open already.
        super().__init__("loop://")
        self.serial = port
        self.prefix = ""

    def exec_raw_no_follow(self, command: str) -> None:
        super().exec_raw_no_follow(self.prefix + command)

    def read_until(self, _: int, ending: bytes, timeout: float = _ANSWER_SECONDS, **unused: object) -> bytes:
        """mpremote's own waits for ever on a board that has restarted and is streaming again."""
        data, deadline = bytearray(), time.monotonic() + timeout
        while not data.endswith(ending) and time.monotonic() < deadline:
            data += self.serial.read(1)
            if data.endswith(b"\n") and not data.endswith(b"\r\n"):  # the REPL's lines end in CR LF
                raise TransportError("it restarted")
        return bytes(data)


class Link:
    def __init__(self, name: str, port: serial.Serial) -> None:
        self.name = name
        self._port = port
        self._transport = _Transport(port)
        self._key = key_for(name)
        self._done = threading.Event()
        self.released = False

    def reset(self) -> None:
        """Stop whatever is running and start a fresh interpreter, without running main.py."""
        self._done.set()
        with self._local_errors():
            self._port.write(self._key)
            self._key = b""
            self._interrupt()
            self._port.write(b"\x04")
            self._wait_for(b"soft reboot\r\n", _ANSWER_SECONDS)
            if not self._wait_for(_RAW_PROMPT, 5):
                self._interrupt()  # a boot.py that doesn't return
                self._port.write(b"\x01")
                self._wait_for(_RAW_PROMPT, 5)
        self._transport.prefix = ""
        self.run(_DEAD_MAN_SWITCH)
        self._transport.prefix = "_alive()\n"

    def release(self) -> None:
        """Leave the raw REPL and restart, which runs main.py."""
        self.released = True
        self._done.set()
        with self._local_errors():
            self._port.write(b"\r\x03")
            self._wait_for(b">", 0.2)  # Ctrl-C makes a running program drop the input after it
            self._port.write(b"\x02")
            self._wait_for(b">>> ", 2)
            self._port.write(b"\x04")
            self._wait_for(b"soft reboot\r\n", 2)

    def lines(self, seconds: float) -> Iterator[bytes]:
        """What the board sends within this time."""
        deadline = time.monotonic() + seconds
        with self._local_errors():
            while time.monotonic() < deadline:
                yield self._port.readline(4096)

    def receive(self) -> tuple[bytes, bool]:
        """What the board sends within a moment, and whether more may be waiting."""
        with self._local_errors():
            self._port.timeout = 0.02
            data = self._port.read(_RECEIVE_BYTES)
            self._port.timeout = _ANSWER_SECONDS
        return data, len(data) == _RECEIVE_BYTES

    def start(self, code: str) -> None:
        """Start statements and don't wait for them."""
        with self._local_errors():
            self._transport.exec_raw_no_follow(code)

    def attend(self, code: str) -> None:
        """Start statements that run until the next reset or release, or until the board loses the host."""
        self.start(code)
        done = self._done = threading.Event()

        def beat() -> None:
            with contextlib.suppress(OSError):
                while not done.wait(_HEARTBEAT_SECONDS):
                    self._port.write(b" ")

        threading.Thread(target=beat, daemon=True).start()

    def run(self, code: str) -> bytes:
        """Run statements, and return what they printed."""
        self.start(code)
        with self._local_errors():
            output, traceback = self._transport.follow(_RUN_SECONDS)
        if traceback:
            raise RemoteError(traceback.decode(errors="replace"))
        return bytes(output)

    def evaluate(self, expression: str) -> Any:
        """The value of an expression whose repr is a literal."""
        # The raw REPL has no checksum of its own, and a UART can flip a bit.
        printed = self.run(f"(lambda text: print(text, sum(text.encode())))(repr({expression}))")
        text, _, checksum = printed.strip().rpartition(b"\n")[2].rpartition(b" ")
        if checksum != b"%d" % sum(text):
            raise self._garbled()
        with self._local_errors():
            return ast.literal_eval(text.decode())

    def feed(self, function: str, content: bytes) -> None:
        """Call a function on the board with each chunk of `content`."""
        for start in range(0, len(content), _CHUNK_BYTES):
            self.run(f"{function}({content[start : start + _CHUNK_BYTES]!r})")

    def read_file(self, path: str) -> bytes:
        with self._local_errors():
            content = bytes(self._transport.fs_readfile(path, _CHUNK_BYTES))
        if hashlib.sha256(content).digest() != self.sha256(path):
            raise self._garbled()
        return content

    def sha256(self, path: str) -> bytes:
        with self._local_errors():
            return bytes(self._transport.fs_hashfile(path, "sha256"))

    def _garbled(self) -> BoardError:
        return BoardError(f"The board at {self.name} gave a garbled answer. Check the cable and try again.")

    def _wait_for(self, ending: bytes, seconds: float) -> bool:
        self._port.timeout = seconds
        try:
            return self._port.read_until(ending).endswith(ending)
        finally:
            self._port.timeout = _ANSWER_SECONDS

    def _interrupt(self) -> None:
        # mpremote asks once, which a booting board misses, and reads a backlog a byte at a time.
        deadline = time.monotonic() + _ANSWER_SECONDS
        self._port.timeout = 0.05
        try:
            while time.monotonic() < deadline:
                self._port.write(b"\r\x03\x03")
                heard = self._port.read(65536)
                self._port.write(b"\r\x01")
                for _ in range(10):
                    heard = heard[-64:] + self._port.read(65536)
                    if heard.endswith(_RAW_PROMPT + b">"):
                        return
        finally:
            self._port.timeout = _ANSWER_SECONDS
        self.released = True  # it was never taken over
        raise BoardError(
            f"Nothing at {self.name} answers as MicroPython does. Check that the board has MicroPython "
            f"installed, then unplug it and plug it in again."
        )

    @contextlib.contextmanager
    def _local_errors(self) -> Iterator[None]:
        try:
            yield
        except TransportExecError as error:
            raise RemoteError(error.error_output) from error
        except (TransportError, OSError, struct.error) as error:
            raise LostBoardError(f"Lost the board at {self.name} ({error}). Check the cable.") from error
        except (ValueError, SyntaxError, TypeError) as error:  # answers are parsed as Python literals
            raise self._garbled() from error


@contextlib.contextmanager
def connect(port: str | None = None) -> Iterator[Link]:
    """Take over a board. Afterwards, however the block ends, the board runs its main.py again."""
    name = port or find_board()
    opened = open_port(name, _ANSWER_SECONDS)
    try:
        link = Link(name, opened)
        try:
            link.reset()
            yield link
        except BaseException:
            with contextlib.suppress(BoardError):
                if not link.released:
                    link.release()
            raise
        if not link.released:
            link.release()
    finally:
        close_port(opened)
