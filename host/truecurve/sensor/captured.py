"""The `#` lines that say how a table was captured."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from truecurve.errors import TableError
from truecurve.files import StrPath
from truecurve.sensor.record import SEPARATOR, format_entry, parse_entry
from truecurve.table import TableOptions, read_header

VERSION = 1

_TITLE = re.compile(r"truecurve capture (\d{1,9})\b")
_DEFAULTS = TableOptions()


@dataclass(frozen=True)
class Capture:
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    acquisition: str  # see `truecurve.sensor.record`


def capture_comments(acquisition: str, outputs: Sequence[str]) -> list[str]:
    entries = [*acquisition.split(SEPARATOR), *(format_entry({"output": name}) for name in outputs)]
    return [f"# {line}" for line in (f"truecurve capture {VERSION}", *entries)]


def describe_capture(path: StrPath, options: TableOptions = _DEFAULTS) -> Capture | None:
    """None for a table that `capture` didn't write, and for a pipe, which can be read only once."""
    if os.path.exists(path) and not os.path.isfile(path):
        return None
    return parse_capture(read_header(path, options), str(path))


def parse_capture(comments: Sequence[str], name: str = "The table") -> Capture | None:
    # A spreadsheet that splits at spaces saves each word in its own cell.
    lines = [re.sub(r'[\s,;"]+', " ", line).strip() for line in comments]
    title = next(filter(None, map(_TITLE.match, lines)), None)
    if title is None:
        return None
    if int(title[1]) > VERSION:
        raise TableError(f"{name} has the newer capture format {title[1]}. Upgrade truecurve.")
    entries = [line for line in lines if line.startswith(("input=", "signal="))]
    inputs, outputs = (
        tuple(parse_entry(line)[kind] for line in lines if line.startswith(f"{kind}="))
        for kind in ("input", "output")
    )
    if not inputs or not outputs:
        raise TableError(f"{name} has lost some of its opening # lines. Restore them, or remove them all.")
    return Capture(inputs, outputs, SEPARATOR.join(entries))
