"""Splits lines into cells."""

import bisect
import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from truecurve.errors import TableError

Row = tuple[int, list[str]]  # the line it starts on, and its stripped cells

# Space-aligned cells end at one space, or only at two. A bracketed unit stays with its name.
_WORD = r'"[^"]*"|[^ \t]+(?: ?(?:\([^()]{0,40}\)|\[[^\[\]]{0,40}\])(?![^ \t]))?'
_ALIGNED = {"  ": re.compile(r"[^ \t]+(?: [^ \t]+)*"), " ": re.compile(_WORD)}
_BARE_WORD = re.compile(r"[^ \t]+")
SEPARATORS = ("\t", ";", ",", "|", *_ALIGNED)


@dataclass(frozen=True)
class Splitter:
    separator: str
    spans: tuple[tuple[int, int], ...] = ()  # where the names of a space-aligned header stand

    @property
    def aligned(self) -> bool:
        return self.separator in _ALIGNED

    def under(self, header: str) -> "Splitter":
        """An aligned splitter that knows where the header's names stand."""
        return Splitter(self.separator, tuple(m.span() for m in _ALIGNED[self.separator].finditer(header)))

    def split(self, line: str) -> list[str]:
        return next(self.rows([line], 1))[1]

    def rows(self, lines: Iterable[str], first: int, more: Iterable[str] = ()) -> Iterator[Row]:
        """`more` is read only to finish a quoted cell that runs past the last of `lines`."""
        source, number = iter(lines), first
        for line in source:
            taken = 1
            if self.aligned:
                cells = self._split_aligned(line)
            elif '"' not in line:
                cells = line.split(self.separator)
            else:
                following = () if line.startswith("#") else itertools.chain(source, more)
                ended = (text + "\n" for text in itertools.chain([line], following))
                reader = csv.reader(ended, delimiter=self.separator, skipinitialspace=True)
                try:
                    cells, taken = next(reader), reader.line_num
                except csv.Error as error:
                    raise TableError(f"Line {number} opens a quote that is never closed.") from error
            yield number, [cell.strip(None if taken == 1 else " ") for cell in cells]
            number += taken

    def _split_aligned(self, line: str) -> list[str]:
        own = _ALIGNED[self.separator]
        for pattern in (own, *_ALIGNED.values(), _BARE_WORD) if self.spans else ():
            if len(cells := pattern.findall(line)) == len(self.spans):
                return [cell.strip('"') for cell in cells]
        found = list(own.finditer(line))
        # With blank cells, only its place under a name shows which column a value is in.
        places = [self._names_above(*match.span()) for match in found]
        placed = {place[0]: m[0] for place, m in zip(places, found, strict=True) if len(place) == 1}
        if self.spans and len(placed) == len(found) and "  " in line:
            return [placed.get(index, "").strip('"') for index in range(len(self.spans))]
        return [m[0].strip('"') for m in found]

    def _names_above(self, start: int, end: int) -> range:
        first = bisect.bisect_right(self.spans, start, key=lambda span: span[1])
        return range(first, bisect.bisect_left(self.spans, end, key=lambda span: span[0]))
