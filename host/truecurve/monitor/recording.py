"""A CSV log that holds whole rows of one model, and never overwrites a file."""

import contextlib
import itertools
import os
import time
from io import FileIO
from pathlib import Path
from typing import Self

from truecurve.errors import FileError
from truecurve.files import StrPath
from truecurve.monitor.events import Header, Readings
from truecurve.monitor.rows import csv_heading, csv_rows, row_ending

_SYNC_SECONDS = 2.0


class CsvLog:
    """When the board or its model, sensor file or trim changes, the log carries on in NAME-2.csv."""

    def __init__(self, path: StrPath, append: bool = False) -> None:
        self.path = self._first_path = Path(path)
        self._header: Header | None = None
        self._synced = time.monotonic()
        self._created = not self.path.exists()
        try:
            self._file = FileIO(self.path, "a")
        except OSError as error:
            raise self._failure(error) from error
        if self._size() and not append:
            self._file.close()
            raise FileError(f"{path} already exists. Choose another name, or add to it with --append.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def write(self, readings: Readings) -> None:
        try:
            if readings.header != self._header:
                self._begin(readings.header)
            self._write(csv_rows(readings))
        except OSError as error:
            raise self._failure(error) from error

    def close(self) -> None:
        unused = self._created and not self._size()
        self._sync()
        self._file.close()
        if unused:
            self.path.unlink(missing_ok=True)

    def _begin(self, header: Header) -> None:
        if self._header is not None or (self._size() and not self._continues(header)):
            self._next_file()
        if not self._size():
            self._write(csv_heading(header))
        self._header = header

    def _continues(self, header: Header) -> bool:
        """Whether the existing file has these columns, and ends in a whole row of this model and set-up."""
        heading, ending = csv_heading(header).encode(), row_ending(header).encode()
        with open(self.path, "rb") as file:
            start = file.read(len(heading))
            file.seek(max(0, self._size() - len(ending)))
            return start == heading and (self._size() == len(heading) or file.read() == ending)

    def _next_file(self) -> None:
        for number in itertools.count(2):
            path = self._first_path.with_stem(f"{self._first_path.stem}-{number}")
            with contextlib.suppress(FileExistsError):
                file = FileIO(path, "x")
                self.close()
                self.path, self._file, self._created = path, file, True
                return

    def _write(self, text: str) -> None:
        # Unbuffered, and whole rows in one call: that is what a killed monitor leaves behind.
        size, data = self._size(), text.encode()
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError:
            with contextlib.suppress(OSError):
                self._file.truncate(size)  # a full disk takes part of a row
            raise
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            self._sync()

    def _sync(self) -> None:
        self._synced = time.monotonic()
        with contextlib.suppress(OSError):  # a pipe can't be synced
            os.fsync(self._file.fileno())

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def _failure(self, error: OSError) -> FileError:
        return FileError(f"Can't write {self.path}: {error.strerror}.")
