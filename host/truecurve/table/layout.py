"""Finds the separator, the header and the notation in the first lines of a table."""

import contextlib
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from truecurve.errors import TableError
from truecurve.table import numerals
from truecurve.table.cells import Row, Splitter
from truecurve.table.names import Header, position
from truecurve.table.numerals import NO_VALUE, Notation, is_number
from truecurve.table.options import MAX_COLUMNS

_LETTER = re.compile(r"[^\d\s.,;|+\-eE]|(?<![\d.])[eE]")
_USUAL_MARK = {";": ",", ",": "."}  # by the separator


@dataclass(frozen=True)
class Layout:
    splitter: Splitter
    header: Header
    start: int  # the first line below the header
    sample: list[list[str]]  # the first rows from there on
    unplaced: bool = False  # the header lacks one name, which may be the first or the last

    @cached_property
    def names(self) -> list[str]:
        names = self.header.names
        return names if any(names) else [f"column {index + 1}" for index in range(len(names))]

    def cells(self, index: int) -> list[str]:
        return [row[index] for row in self.sample if index < len(row) and not row[0].startswith("# ")]

    def leading_rows(self, indexes: Sequence[int]) -> list[list[str]]:
        """The sample's rows with numbers in these columns and no words, down to the next row of words."""
        rows: list[list[str]] = []
        for row in self.sample:
            row = row + [""] * (len(self.names) - len(row))
            numbers = [is_number(row[index]) for index in indexes if row[index].lower() not in NO_VALUE]
            if numbers and all(numbers):
                rows.append(row)
            elif rows and numbers and row[0][:1] != "#" and not any(map(is_number, row)):
                break
        return rows

    def notations(self, indexes: Sequence[int]) -> list[Notation]:
        rows, separator = self.leading_rows(indexes), self.splitter.separator
        columns = [[row[index] for row in rows] for index in indexes]
        used, every = [cell for cells in columns for cell in cells], [cell for row in rows for cell in row]
        mark = numerals.shown_mark(used)
        if not any("," in cell and is_number(cell) for cell in every):
            if mark is None and separator in ";\t":
                return [numerals.wary_notation(cells, separator == ";") for cells in columns]
            return [Notation("." if any("." in cell for cell in cells) else None) for cells in columns]
        if mark is None and (mark := numerals.shown_mark(every)):
            # A version or a date in a spare column must not turn decimals into thousands by itself.
            doubt = numerals.possible_thousand(used, "," if mark == "." else ".")
            if doubt and mark != _USUAL_MARK.get(separator):
                raise numerals.ambiguity(doubt)
        return [numerals.column_notation(cells, mark) for cells in columns]


def find_layout(
    head: list[str], first: int, separators: Sequence[str], numeric: Sequence[str], text: Sequence[str]
) -> Layout:
    """The header is the row that holds the names asked for. Failing that, it is the one above the numbers."""
    names = [name for name in (*numeric, *text) if position(name) is None]
    doubtful = None
    for separator in separators if names else ():
        for layout in _by_names(head, first, Splitter(separator), names):
            if _has_numbers(layout, numeric):
                return layout
            doubtful = doubtful or layout
    return doubtful or _by_shape(head, first, separators, names)


def labelled_rows(head: list[str], separators: Sequence[str], names: Sequence[str]) -> list[str]:
    """The labels of a table that runs across the page: a row for each quantity, with its name first."""
    for separator in separators:
        rows = [list(filter(None, cells)) for _, cells in _rows(Splitter(separator), head, 1)]
        rows = [row for row in rows if len(row) > 2 and row[0][0] != "#"]
        labels = [row[0] for row in rows if not is_number(row[0]) and all(map(is_number, row[1:]))]
        named = Header([label.removesuffix(":") for label in labels])
        asked_for = all(position(name) is None and named.matches(name) for name in names)
        if len(labels) >= 2 and (asked_for or len(rows) == 2):
            return labels
    return []


def _rows(splitter: Splitter, lines: list[str], first: int) -> list[Row]:
    rows: list[Row] = []
    with contextlib.suppress(TableError):  # under the wrong separator, quotes needn't pair up
        rows.extend(splitter.rows(lines, first))
    return rows


def _layout(head: list[str], first: int, splitter: Splitter, line: int, start: int) -> Layout:
    def rows_below(splitter: Splitter) -> list[list[str]]:
        return [cells for _, cells in _rows(splitter, head[start - first :], start) if any(cells)]

    lines, sample = head[line - first : start - first], rows_below(splitter)
    numbered = [row for row in sample if any(map(is_number, row)) and not row[0].startswith("#")]
    # numpy, gnuplot and MATLAB put the header in a comment. But a column may be named # as well.
    if not splitter.aligned:
        lines[0] = re.sub(r"^#(?= |[^\W\d])", " ", lines[0])
    elif lines[0][:2] not in ("# ", "% ") or len(splitter.split(lines[0])) not in map(len, numbered[:1]):
        lines[0] = re.sub(r"^#(?= |[^\W\d])|^% ", lambda mark: " " * len(mark[0]), lines[0])
    names = next(splitter.rows(lines, line))[1]
    if len(names) > MAX_COLUMNS:
        raise TableError(f"Line {line} has more than the limit of {MAX_COLUMNS:,} columns.")
    if len(numbered) > 1 and all(len(row) == len(names) + 1 and row[-1] for row in numbered):
        # R's write.table gives its row names no cell in the header.
        if all(text.startswith('"') for text in head[line - first :] if text):
            return Layout(splitter, Header(["", *names]), start, sample)
        if len(numbered) > 2 and all(row[0] == str(number) for number, row in enumerate(numbered, 1)):
            return Layout(splitter, Header(names), start, sample, unplaced=not splitter.aligned)
    if splitter.aligned:
        splitter = splitter.under(lines[0])
        sample = rows_below(splitter)
    return Layout(splitter, Header(names), start, sample)


def _by_names(head: list[str], first: int, splitter: Splitter, names: Sequence[str]) -> Iterator[Layout]:
    """The last row with all the names before the numbers begin: a title may mention them too."""
    rows = _rows(splitter, head, first)
    ends = [line for line, _ in rows[1:]] + [first + len(head)]
    needs_letter = not all(map(is_number, names))
    found = None
    for (line, cells), end in zip(rows, ends, strict=False):
        if not cells or (needs_letter and not found and not _LETTER.search("".join(cells))):
            continue
        header = Header([cells[0].removeprefix("#").strip(), *cells])
        if all(header.matches(name) for name in names):
            found = line, end
        elif found and cells[0][:1] != "#" and any(map(is_number, cells)):
            break
    if found:
        yield _layout(head, first, splitter, *found)


def _has_numbers(layout: Layout, numeric: Sequence[str]) -> bool:
    indexes = [index for name in numeric for index in layout.header.matches(name)[:1]]
    width = len(layout.header.names)
    return any(
        (len(row) == width or not layout.splitter.aligned)
        and all(index < len(row) and is_number(row[index]) for index in indexes)
        for row in layout.sample
    )


def _by_shape(head: list[str], first: int, separators: Sequence[str], names: Sequence[str]) -> Layout:
    def is_clean_number(cell: str) -> bool:
        return is_number(cell) and not cell.endswith(",")  # split at its space, "1, 2" leaves "1,"

    def likeness_to_header(row: Row) -> tuple[int, int, bool]:
        cells, header = row[1], Header(row[1])
        named = sum(bool(header.matches(name)) for name in names)
        return named, sum(map(bool, cells[:width])), any(map(is_number, cells))

    def score(splitter: Splitter) -> tuple[int, int]:
        cells = [cell for _, row in _rows(splitter, head, first) for cell in row]
        numbers = sum(
            1 if is_clean_number(cell) else -1 for cell in cells if numerals.starts_like_number(cell)
        )
        return numbers, 0 if numbers else len(cells)

    splitter = max(map(Splitter, sorted(separators, key=len)), key=score)
    rows = [row for row in _rows(splitter, head, first) if any(row[1]) and row[1][0][:1] != "#"]
    if not rows:
        raise TableError("The table is empty.")
    shapes = [(len(cells), sum(map(is_number, cells))) for _, cells in rows]
    width, count = max(
        statistics.multimode([shape for shape in shapes if shape[1]] or shapes[:1]), key=lambda s: s[1]
    )
    top = shapes.index((width, count)) + (count == 0)
    above = [(line, cells) for line, cells in rows[:top] if _could_be_header(cells, width, splitter)]
    if above:
        # Of the last two, one may be units or a title. Names fill more cells, and only they are numbers.
        near = [row for row in above[-2:] if row[0] >= above[-1][0] - 1]
        line, _ = max(near, key=likeness_to_header)
        start = min((later for later, _ in rows if later > line), default=first + len(head))
        return _layout(head, first, splitter, line, start)
    start = next((row for row, shape in zip(rows, shapes, strict=True) if shape[0] == width), rows[0])[0]
    return Layout(splitter, Header([""] * width), start, [cells for line, cells in rows if line >= start])


def _could_be_header(cells: list[str], width: int, splitter: Splitter) -> bool:
    numbers = sum(map(is_number, cells))
    words = sum(cell.lower() not in NO_VALUE for cell in cells) - numbers
    fits = len(cells) == width if splitter.aligned else len(cells) >= width - 1
    return fits and words >= (2 if numbers or width > 1 else 1)
