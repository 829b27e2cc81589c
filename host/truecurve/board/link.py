"""Takes a board over, runs code on it, and gives it back."""

import ast
import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import serial

from truecurve.board import raw_repl
from truecurve.board.identity import QUESTION, Identity
from truecurve.board.keys import key_for
from truecurve.board.ports import close_port, find_board, open_port
from truecurve.errors import BoardError

CHUNK_BYTES = 1024

_RAW_PROMPT = b"raw REPL; CTRL-B to exit\r\n"
_BOOT_SECONDS = 12.0  # long enough for a board that is still booting
_BOOT_PY_SECONDS = 5.0
_RUN_SECONDS = 120
_IDLE_SECONDS = 30
_HEARTBEAT_SECONDS = 5.0
_RECEIVE_BYTES = 65536

# One timer ticks each second, and a soft reset cancels it. It is never started again, which an ESP32 counts.
# While a command works, it sends beats, so that the host can tell a slow board from a dead one.
# A board with its own supply would stay at the REPL if the cable were pulled, so it also counts down to a
# reset. Each command rewinds the count, and so does any input while a program runs.
_WATCHDOG = """def _alive(seconds, working):
 global _left, _working
 _left, _working = seconds, working
def _tick(timer):
 global _left
 if _working: sys.stdout.write({beat!r})
 _left -= 1
 if _left > 0: return
 if not select.select([sys.stdin], [], [], 0)[0]: machine.reset()
 while select.select([sys.stdin], [], [], 0)[0]: sys.stdin.read(1)
 _left = {idle}
_alive({idle}, False)
try:
 import machine, select
 _timer = machine.Timer({timer})
 _timer.init(mode=machine.Timer.PERIODIC, period=1000, callback=_tick)
except Exception:
 _timer = None
"""


class LostBoardError(BoardError):
    """The board stopped answering."""


class StuckError(BoardError):
    """The board is alive, but a command doesn't end."""


class RemoteError(BoardError):
    """Code raised an exception on the board."""


class OutOfMemoryError(RemoteError):
    """Only the caller knows what filled the heap: see `memory_advice`."""


@contextlib.contextmanager
def memory_advice(message: str) -> Iterator[None]:
    """What to say if the board runs out of memory in this block."""
    try:
        yield
    except OutOfMemoryError as error:
        raise OutOfMemoryError(message) from error


class Link:
    board: Identity  # known after the first reset
    boot_seconds: float | None  # how long its boot.py takes; None if it had to be interrupted

    def __init__(self, name: str, port: serial.Serial) -> None:
        self.name = name
        self._port = raw_repl.PatientPort(port)
        self._transport = raw_repl.Transport(self._port)
        self._key = key_for(name)
        self._done = threading.Event()
        self._watched = self._beats = False
        self.released = False

    def reset(self) -> None:
        """Stop whatever is running and start a fresh interpreter, without running main.py."""
        self._done.set()
        self._watched = self._beats = False
        with self._port_errors():
            self._port.write(self._key)
            self._key = b""
            self._interrupt()
            self._port.write(b"\x04")
            self._wait_for(b"soft reboot\r\n", raw_repl.SILENCE_SECONDS, required=True)
            began = time.monotonic()
            if self._wait_for(_RAW_PROMPT, _BOOT_PY_SECONDS):
                self.boot_seconds = time.monotonic() - began
            else:
                self.boot_seconds = None
                self._interrupt()
                self._port.write(b"\x01")
                self._wait_for(_RAW_PROMPT, _BOOT_PY_SECONDS)
        self.run("import gc, sys\ndef _tell(text): print(text, sum(text.encode()))\ngc.collect()")
        self.board = Identity(*self.evaluate(QUESTION))
        beat, timer = raw_repl.BEAT.decode(), self.board.target.timer
        self.run(_WATCHDOG.format(beat=beat, idle=_IDLE_SECONDS, timer=timer))
        self._beats = self.evaluate("_timer is not None")
        self._watched = True

    def release(self) -> None:
        """Leave the raw REPL and restart, which runs main.py."""
        self.released = True
        self._done.set()
        with self._port_errors():
            self._port.write(b"\r\x03")
            self._wait_for(b">", 0.2)  # Ctrl-C makes a running program drop the input after it
            self._port.write(b"\x02")
            answered = self._wait_for(b">>> ", 2)
            self._port.write(b"\x04")
            if answered:
                self._wait_for(b"soft reboot\r\n", 2)

    def lines(self, seconds: float) -> Iterator[bytes]:
        """What the board sends within this time."""
        deadline = time.monotonic() + seconds
        with self._port_errors():
            while (left := deadline - time.monotonic()) > 0:
                yield self._port.read_until(b"\n", left)

    def receive(self) -> tuple[bytes, bool]:
        """What the board sends within a moment, and whether more may be waiting."""
        with self._port_errors():
            data = self._port.read(_RECEIVE_BYTES, seconds=0)
        return data, len(data) == _RECEIVE_BYTES

    def start(self, code: str) -> None:
        """Start statements and don't wait for them."""
        self._send(f"_alive({_IDLE_SECONDS}, False)\n{code}")

    def attend(self, code: str) -> None:
        """Start statements that run until the next reset or release, or until the board loses the host."""
        self.start(code)
        done = self._done = threading.Event()

        def beat() -> None:
            with contextlib.suppress(OSError):
                while not done.wait(_HEARTBEAT_SECONDS):
                    self._port.write(b" ")

        threading.Thread(target=beat, daemon=True).start()

    def run(
        self, code: str, seconds: int = _RUN_SECONDS, meanwhile: Callable[[], object] = lambda: None
    ) -> bytes:
        """Run statements for at most this long on the board's clock, and return what they printed.

        The host calls `meanwhile` as the board works.
        """
        # A board with no timer sends no beats, so only the whole time tells that it is dead.
        silence = max(seconds, _RUN_SECONDS) if self._watched and not self._beats else None
        if self._watched:
            block = code.replace("\n", "\n ")
            code = (
                f"_alive({seconds + _IDLE_SECONDS}, True)\n"
                f"try:\n {block}\nfinally: _alive({_IDLE_SECONDS}, False)"
            )
        self._send(code)
        self._transport.most_beats = seconds
        try:
            meanwhile()
        finally:
            with self._port_errors():
                output, traceback = self._transport.follow(silence)
        if traceback:
            raise _remote_error(traceback.decode(errors="replace"))
        return bytes(output)

    def evaluate(self, expression: str, meanwhile: Callable[[], object] = lambda: None) -> Any:
        """The value of an expression whose repr is a literal."""
        # The raw REPL has no checksum of its own, and a UART can flip a bit.
        printed = self.run(f"_tell(repr(({expression})))", meanwhile=meanwhile)
        text, _, checksum = printed.strip().rpartition(b"\n")[2].rpartition(b" ")
        if checksum != b"%d" % sum(text):
            raise self.garbled()
        return ast.literal_eval(text.decode())

    def feed(self, function: str, content: bytes) -> None:
        """Call a function on the board with each chunk of `content`."""
        for start in range(0, len(content), CHUNK_BYTES):
            self.run(f"{function}({content[start : start + CHUNK_BYTES]!r})")

    def garbled(self) -> BoardError:
        return BoardError(f"The board at {self.name} gave a garbled answer. Check the cable and try again.")

    def _send(self, code: str) -> None:
        with self._port_errors():
            self._transport.exec_raw_no_follow(code)

    def _abandon(self) -> None:
        """Interrupt the command at work, so that the link can still tidy up."""
        with self._port_errors():
            self._port.write(b"\x03")
            for _ in ("output", "traceback"):
                self._wait_for(b"\x04", 2, required=True)

    def _wait_for(self, ending: bytes, seconds: float, required: bool = False) -> bool:
        found = self._port.read_until(ending, seconds).endswith(ending)
        if required and not found:
            raise TimeoutError(f"no answer for {seconds:g} s")
        return found

    def _interrupt(self) -> None:
        # mpremote asks once, which a booting board misses, and reads a backlog a byte at a time.
        deadline = time.monotonic() + _BOOT_SECONDS
        while time.monotonic() < deadline:
            self._port.write(b"\r\x03\x03")
            heard = self._port.read(_RECEIVE_BYTES, seconds=0.05)
            self._port.write(b"\r\x01")
            again = time.monotonic() + 0.5
            while time.monotonic() < again:
                heard = heard[-64:] + self._port.read(_RECEIVE_BYTES, seconds=0)
                if heard.endswith(_RAW_PROMPT + b">"):
                    return
        self.released = True  # it was never taken over
        raise BoardError(
            f"Nothing at {self.name} answers as MicroPython does. Check that the board has MicroPython "
            f"installed, then unplug it and plug it in again."
        )

    @contextlib.contextmanager
    def _port_errors(self) -> Iterator[None]:
        try:
            yield
        except raw_repl.BusyError as error:
            seconds = self._transport.most_beats
            self._abandon()
            raise StuckError(f"The board at {self.name} is still busy after {seconds:g} s.") from error
        except raw_repl.PORT_ERRORS as error:
            raise LostBoardError(
                f"Lost the board at {self.name} ({error}). Check the cable and its supply."
            ) from error


def _remote_error(traceback: str) -> RemoteError:
    reason = traceback.strip().rpartition("\n")[2]
    if reason.startswith("MemoryError"):
        return OutOfMemoryError("The board ran out of memory.")
    if reason.startswith(("OSError: 28", "OSError: [Errno 28]")):
        return RemoteError("The board's file system is full. Delete some files from it.")
    return RemoteError(f"The board reported {reason.rstrip('.')}.")


@contextlib.contextmanager
def connect(port: str | None = None) -> Iterator[Link]:
    """Take over a board. Afterwards, however the block ends, the board runs its main.py again."""
    name = port or find_board()
    opened = open_port(name)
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
