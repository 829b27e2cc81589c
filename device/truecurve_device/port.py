"""The port that a stream leaves by, where it can tell when it has room."""

import select
import sys


class Usb:
    """`poll(0)` has an item if there is room to `write(buffer, start, count)`."""

    def __init__(self, uart_rate: None) -> None:
        poller = select.poll()
        poller.register(sys.stdout, select.POLLOUT)
        self.poll, self.write = poller.ipoll, sys.stdout.buffer.write
