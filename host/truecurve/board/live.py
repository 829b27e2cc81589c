"""Runs the app from the raw REPL, for as long as a command needs its readings."""

import time
from collections.abc import Iterator

from truecurve.board.link import Link, LostBoardError
from truecurve.board.raw_repl import SILENCE_SECONDS
from truecurve.errors import BoardError
from truecurve.monitor import Decoder, Notice, Reading, SourceFailure

_STALE_SECONDS = 0.3


class Live:
    """The board's global `app` streams until `stop`, or until the link is released."""

    def __init__(self, link: Link, period_us: int) -> None:
        self._link, self._decoder = link, Decoder()
        self._patience = SILENCE_SECONDS + 2 * period_us / 1e6
        self.failures: list[str] = []  # what the sources have reported since `readings` was last called
        link.attend("app.stream()")

    def readings(self) -> Iterator[Reading]:
        """Readings from now on. Those that queued up since the last call are of an earlier standard."""
        self.failures.clear()
        heard = alive = time.monotonic()  # of a reading, and of any byte: the header comes twice a second
        fresh, backlog = heard + _STALE_SECONDS, True
        while time.monotonic() < min(heard + self._patience, alive + SILENCE_SECONDS):
            stale = backlog or time.monotonic() < fresh
            data, more = self._link.receive()
            if data:
                alive = time.monotonic()
            backlog = stale and more
            for event in self._decoder.feed(data):
                if isinstance(event, SourceFailure):
                    if event.text not in self.failures:
                        self.failures.append(event.text)
                    continue
                if isinstance(event, Notice):
                    raise BoardError(event.text)
                if self._decoder.header and any(row.restarted for row in event.rows):
                    raise LostBoardError(
                        f"The board at {self._link.name} restarted. Check its cable and supply."
                    )
                heard = time.monotonic()
                if not stale:
                    yield from event.rows
        raise LostBoardError(f"The board at {self._link.name} stopped sending readings. Check the cable.")

    def stop(self) -> None:
        self._link.reset()
