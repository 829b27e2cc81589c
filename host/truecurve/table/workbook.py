"""Workbooks, read in a process of their own.

A few kilobytes can describe a sheet of billions of cells. The parser allocates them all, and aborts
its process when it can't, so it gets a process that may die.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from truecurve.errors import TableError
from truecurve.table.options import (
    MAX_LINES,
    MAX_WORKBOOK_BYTES,
    MAX_WORKBOOK_CELLS,
    MAX_WORKBOOK_MEMORY,
    TableOptions,
)

_TOO_LARGE = (
    f"The workbook expands past the limits of {MAX_WORKBOOK_CELLS:,} cells and {MAX_WORKBOOK_BYTES:,} bytes. "
    "Save the table as CSV, or name its --sheet if another one is the large one."
)


def sheets_as_text(file: IO[bytes], options: TableOptions) -> Iterator[tuple[str, IO[str]]]:
    """The chosen sheet, or else each visible one, as tab-separated text with a line for each row."""
    size, copy_name = file.seek(0, 2), "workbook"
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                size = max(size, sum(member.file_size for member in archive.infolist()))
                # With no suffix to go by, the parser hides why an ods failed.
                copy_name += ".ods" * ("content.xml" in archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise TableError(f"The workbook is damaged: {error}.") from error
    if size > MAX_WORKBOOK_BYTES:
        raise TableError(_TOO_LARGE)
    with tempfile.TemporaryDirectory() as folder:
        file.seek(0)
        with open(Path(folder, copy_name), "wb") as copy:
            shutil.copyfileobj(file, copy)
        for number, name in enumerate(_convert(Path(folder, copy_name), size, options)):
            with open(Path(folder, str(number)), encoding="utf-8") as stream:
                yield name, stream


def _convert(path: Path, size: int, options: TableOptions) -> list[str]:
    job = {
        "path": str(path),
        "sheet": options.sheet,
        "decimal": options.decimal or ".",
        "max_rows": MAX_LINES,
        "max_cells": MAX_WORKBOOK_CELLS,
        "max_bytes": MAX_WORKBOOK_BYTES,
        "max_memory": MAX_WORKBOOK_MEMORY,
    }
    command = [sys.executable, "-P", str(Path(__file__).with_name("workbook_process.py")), json.dumps(job)]
    try:
        # An archive can understate its size, so the time allowed follows the size that it states.
        done = subprocess.run(command, capture_output=True, timeout=15 + size / 1e6, check=False)
    except subprocess.TimeoutExpired as error:
        raise TableError(_TOO_LARGE) from error
    if done.returncode:
        raise TableError(_TOO_LARGE)
    answer: list[str] | str = json.loads(done.stdout)
    if isinstance(answer, str):
        raise TableError(answer)
    return answer
