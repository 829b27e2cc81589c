"""Tells a table's data from its units, remarks, totals and other tables.

Whatever might be data is left to fail as data, and whatever is passed over is listed.
"""

import re
import statistics
from collections import Counter, deque
from collections.abc import Collection, Sequence

import numpy as np

from truecurve.dataset import Floats
from truecurve.errors import TableError
from truecurve.table.layout import Layout
from truecurve.table.names import Header, split_unit, unguarded
from truecurve.table.numerals import is_number, readings, starts_like_number

_TOTALS = (
    r"(?:grand |sub)?totals?|sum|mean(?: value)?|average|avg|median|std\.? ?(?:dev)?|stdev|"
    r"summe|gesamt|mittelwert|moyenne|promedio|合计|总计|平均值?|均值|标准差"
)
_TOTAL = re.compile(rf"(?:{_TOTALS}):?", re.I)
# Among the rows, these may well name calibration points or operators.
_STATISTIC = re.compile(
    r"(?:min(?:imum)?|max(?:imum)?|range|count|sd|standard deviation|variance|slope|intercept):?", re.I
)
_LINE_ASIDE = re.compile(rf'\n[ \t",;|]*(?:#|(?i:{_TOTALS})\b)')
_TOTAL_WORD = re.compile(rf"\b(?:{_TOTALS})\b", re.I)
_SHEET_ERROR = re.compile(r"#[¡¿]?(?![\d_])[^\sa-z]{2,}")  # in any language, such as #DIV/0! or #ÜBERLAUF!
_FAULT = re.compile(r"#[^\sa-z]+[!?]|#N/A|#{3,}$|(?i:[-+]?(?:err|ovl|ovf|over|inf|fail|timeout|invalid)\w*$)")
_RULE = re.compile(r"[-=_+*:~ ]*(?:[-=_*~]{4}|```)[-=_+*:~ ]*|\x1a|\0+")
_NUMERAL_UNIT = re.compile(r"1/[^\W\d].*|10\^.*|[\d.]+ ?[-–] ?[\d.]+ ?[^\W\d].*")  # 1/min, 10^-3 V, 4-20 mA
_PROSE = re.compile(r"\S+ \S+ \S+|:\S|[.!]$")
_MAX_HEADING_ROWS = 3
_ROWS_COMPARED = 50
_PICK_LINES = "Choose the table's lines with --lines FIRST-LAST."


class Asides:
    """Sees each row below the header in turn. `numeric` and `text` are the columns in use."""

    def __init__(
        self, layout: Layout, numeric: Sequence[int], text: Sequence[int], markers: Collection[str]
    ) -> None:
        self.units = [""] * len(numeric)
        self.ignored: list[int] = []
        self._layout, self._numeric, self._text, self._markers = layout, numeric, text, markers

        # The table reaches sideways to the nearest unnamed columns; what lies beyond is something else.
        self._used = used = [*numeric, *text] or [0]
        unnamed = [index for index, name in enumerate(layout.names) if not name]
        self._left = max((index + 1 for index in unnamed if index < min(used)), default=0)
        self._right = min((index for index in unnamed if index > max(used)), default=len(layout.names))
        self._spare = [index for index in range(max(self._left - 1, 0), self._right) if index not in used]
        sample = [row for row in layout.sample if len(row) > max(used) and self._holds_numbers(row)]
        self._row_labels = {row[self._left] for row in sample} - {""}
        labels = Counter(self._label(row)[1] for row in sample)
        self._usual = {label for label, count in labels.items() if 2 * count > len(sample) > 2}
        self._plain_ids = [
            row[0] for row in sample if not row[0].startswith("#") and not _TOTAL.fullmatch(row[0])
        ]

        self._heading_rows = self._blanks = 0
        self._spacing = np.inf  # the empty lines between rows; a CR CR LF file has one
        self._latest: deque[list[str]] = deque(maxlen=_ROWS_COMPARED)  # the last rows of data
        self._end: int | None = None  # the line at which the data seemed to end
        self._other_header: list[str] | None = None
        self._lookalikes: list[list[str]] = []  # rows below that header with numbers where ours have them

    @property
    def after_gap(self) -> bool:
        return self._blanks > self._spacing

    def may_be_in(self, block: str) -> bool:
        """Whether a block of full rows of numbers has to be seen row by row."""
        if not self._latest or self._end or self._blanks:
            return True
        labelled = self._left > 0 or 0 not in self._numeric
        return bool(
            (labelled and _LINE_ASIDE.search("\n" + block))
            or (self._spare and _TOTAL_WORD.search(block[-2000:]))
        )

    def is_data(self, line: int, cells: list[str], readable: bool) -> bool:
        """A `readable` row has a number or a missing value in each numeric column."""
        filled = list(filter(None, cells[self._left : self._right]))
        if not filled or all(map(_RULE.fullmatch, filled)):
            self._blanks += 1
            return False
        if cells[0].startswith("#") and self._is_comment(cells):
            if self._holds_numbers([cells[0].lstrip("# "), *cells[1:]]):
                self.ignored.append(line)
            return False
        used = [cells[index] for index in self._numeric]
        plain = readable and not self._end and (len(filled) > 1 or any(used))
        if not self._latest and ("-" in used or not any(used)):
            plain = False  # these may be units that say there are none
        if (not plain or self._is_summary(cells)) and self._passes_over(line, cells, filled, used):
            self._blanks *= bool(self._latest)
            return False
        self._latest.append(cells)
        self._spacing, self._blanks = min(self._spacing, self._blanks), 0
        return True

    def check_other_table(self, values: Floats) -> None:
        """Refuse to pass over rows that are written as the table's are, and lie near its `values`."""
        if len(self._lookalikes) < 2:
            return
        for index, column in zip(self._numeric, values.T, strict=True):
            ours, theirs = ([row[index] for row in rows] for rows in (self._latest, self._lookalikes))
            if abs(statistics.median(map(len, ours)) - statistics.median(map(len, theirs))) > 1.5:
                return
            low, high = np.fmin.reduce(column), np.fmax.reduce(column)
            middle = statistics.median(min(readings(cell).values(), key=abs) for cell in theirs)
            if not low - 2 * (high - low) <= middle <= high + 2 * (high - low):
                return
        raise TableError(
            f"Line {self._end} is not data, yet the rows below it look like more of the table. "
            f"If it is a remark, start it with #. {_PICK_LINES}"
        )

    def _holds_numbers(self, cells: list[str]) -> bool:
        return all(is_number(cells[index]) for index in self._numeric)

    def _label(self, cells: list[str]) -> tuple[int, str]:
        """The first cell that is filled and not in use, and its column."""
        return next(((i, cells[i]) for i in self._spare if i < len(cells) and cells[i]), (0, ""))

    def _is_comment(self, cells: list[str]) -> bool:
        first = cells[0]
        if 0 in self._text or _FAULT.match(first) or first.lower() in self._markers:
            return False
        if 0 in self._numeric:
            return not (_SHEET_ERROR.fullmatch(first) and any(map(is_number, cells[1:])))
        if not re.match(r"#\S", first) or not any(starts_like_number(cells[i]) for i in self._numeric):
            return True
        # Among 1, 2 and 4, #3 is a row that was struck out. Among words, or others like it, it is a name.
        return any(name[:1].isdigit() or not first[1:].isdigit() for name in self._plain_ids)

    def _is_summary(self, cells: list[str]) -> bool:
        index, label = self._label(cells)
        if not label or not self._latest or label in self._usual:
            return False
        if _TOTAL.fullmatch(label):
            return True
        apart = self._end or (self.after_gap and len(self._latest) > 2)
        among_numbers = index <= self._left and is_number(self._latest[-1][index]) and label[0].isalpha()
        return bool(apart and (_STATISTIC.fullmatch(label) or (among_numbers and not _FAULT.match(label))))

    def _is_wordy(self, cells: list[str]) -> bool:
        return cells[self._left] not in self._row_labels and not any(
            _FAULT.match(cell) or (starts_like_number(cell) and not _NUMERAL_UNIT.fullmatch(cell))
            for cell in cells[self._left : self._right]
        )

    def _passes_over(self, line: int, cells: list[str], filled: list[str], used: list[str]) -> bool:
        if self._repeats_header(line, cells):
            return True
        wordy = self._is_wordy(cells)
        if not self._latest:
            return wordy and self._take_heading(line, filled, used)
        if self._other_header and not wordy:
            self._compare(line, cells, self._other_header)
        elif wordy and self.after_gap and len(set(filled)) == len(filled) > 1:
            self._end, self._other_header = self._end or line, cells
        elif self._other_header:
            pass
        elif self._is_summary(cells) or self._is_note(filled, wordy):
            self._end = self._end or line
        elif not self._end:
            return False
        elif is_number(filled[0]) or all(map(starts_like_number, used)):
            raise self._resumed(line)
        self.ignored.append(line)
        return True

    def _take_heading(self, line: int, filled: list[str], used: list[str]) -> bool:
        self._heading_rows += 1
        if self._heading_rows > _MAX_HEADING_ROWS + 1:
            return False
        if not any(used):  # no units, if more heading follows; otherwise a row with its values missing
            following = self._layout.sample[self._heading_rows : self._heading_rows + 1]
            return any(
                len(row) > max(self._used) and self._is_wordy(row) and any(row[i] for i in self._numeric)
                for row in following
            )
        first = self._heading_rows == 1 + len(self.ignored) and not any(self.units)
        if first and (len(filled) > 1 or " " not in filled[0]):
            self.units = [_unit(cell) for cell in used]
        else:
            self.ignored.append(line)
        return True

    def _compare(self, line: int, cells: list[str], header: list[str]) -> None:
        """A remark that fills two cells looks like another table's header, until the rows below show."""
        shapes = [[is_number(cell) for cell in row[: self._right]] for row in (cells, self._latest[-1])]
        if shapes[0] != shapes[1] or not self._holds_numbers(cells):
            return
        names = [split_unit(header[index]).name for index in self._numeric]
        if not all(names) or any(map(_PROSE.search, names)):
            raise self._resumed(line)
        ours = [split_unit(self._layout.names[index]).name.casefold() for index in self._numeric]
        akin = all(f" {old} " in f" {new.casefold()} " for old, new in zip(ours, names, strict=True))
        spaced = self._layout.splitter.aligned or any(" " in name for name in names)
        if spaced and not akin and len(self._lookalikes) < _ROWS_COMPARED:
            self._lookalikes.append(cells)

    def _resumed(self, line: int) -> TableError:
        return TableError(
            f"Line {self._end} is not data, yet line {line} below it holds numbers again. "
            f"If it is a remark, start it with #. {_PICK_LINES}"
        )

    def _is_note(self, filled: list[str], wordy: bool) -> bool:
        if starts_like_number(filled[0]) or _FAULT.match(filled[0]):
            return False
        if len(filled) == 1 and self._right - self._left > 1:
            return self.after_gap or " " in filled[0]
        sentence = wordy and (" " in filled[0] or self._layout.splitter.aligned)
        return filled[0].endswith(":") or (self.after_gap and sentence and len(set(filled)) == len(filled))

    def _repeats_header(self, line: int, cells: list[str]) -> bool:
        """A logger repeats its header when it restarts; after a gap or a title it may head another table."""
        names, used = self._layout.names, [*self._numeric, *self._text]
        if any(starts_like_number(cells[i]) and cells[i] != names[i] for i in self._numeric):
            return False
        again = Header(cells)
        if not all(again.matches(names[index]) for index in used):
            return False
        if self.after_gap or self._end or any(i not in again.matches(names[i]) for i in used):
            raise TableError(f"Line {line} starts a second table with the same columns. {_PICK_LINES}")
        self._blanks = 0
        return True


def _unit(cell: str) -> str:
    unit = cell[1:-1].strip() if cell[:1] + cell[-1:] in ("()", "[]") else unguarded(cell)
    return "" if unit == "-" else unit
