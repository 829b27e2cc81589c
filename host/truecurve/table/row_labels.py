"""Judges a row by its label: whether it names a reading, a total or a row that was struck out."""

import itertools
import re
from collections.abc import Sequence

from truecurve.table.names import split_unit
from truecurve.table.numerals import is_number

TOTALS = (
    r"(?:grand |sub)?totals?|sum|means?(?: value)?|averages?|avg|median|std?\.? ?dev|"
    r"summe|gesamt|mittelwert|moyenne|promedio|合计|总计|平均值?|均值|标准差"
)
_TOTAL = re.compile(TOTALS, re.I)
# Among the rows, these may well name standards or operators.
_STATISTIC = re.compile(
    r"min(?:imum)?|max(?:imum)?|range|count|n|std|r?sd|cv|rmse?|standard deviation|variance|slope|intercept",
    re.I,
)
_MOST_SUMMARIES = 3  # below a column of classes or groups


class RowLabels:
    """A row's label is its first filled cell among `columns`, of which `text` hold classes or groups.

    `left` is the table's first column, and `rows` are its first rows of numbers.
    """

    def __init__(self, columns: Sequence[int], text: Sequence[int], left: int, rows: list[list[str]]) -> None:
        self._columns, self._text, self._left = columns, text, left
        labels = [self._label(row)[1] for row in rows]
        self._names = {label for label, following in itertools.pairwise(labels) if label == following}
        self._names.update(labels[:1], (row[index] for index in text for row in rows[:-_MOST_SUMMARIES]))
        self._last_labels = labels[-_MOST_SUMMARIES:]
        # Min and Max that come once, beside a total, are statistics even with no gap above them.
        closing = list(itertools.takewhile(lambda x: _is_statistic(x) and labels.count(x) == 1, labels[::-1]))
        paired = {"min", "max"} <= {label[:3].lower() for label in closing}
        self._closing = closing if paired and any(map(is_total, closing)) else []
        ids = [row[0] for row in rows if not _is_statistic(row[0])]
        self._plain_ids = [name for name in ids if not name.startswith("#")]
        self._mostly_hashed = len(self._plain_ids) <= 2 and 2 * len(self._plain_ids) < len(ids)

    def is_hashed_name(self, cell: str) -> bool:
        """Among 1, 2 and 4, #3 is a row that was struck out. Among words, or others like it, it is a name."""
        if self._mostly_hashed:
            return bool(re.match(r"#\S", cell))
        return cell[1:].isdigit() and not any(name[:1].isdigit() for name in self._plain_ids)

    def is_summary(self, cells: list[str], previous: list[str], apart: bool) -> bool:
        """`previous` is the last row of data, and `apart` says that a gap or a note lies between."""
        (index, label), (previous_index, previous_label) = self._label(cells), self._label(previous)
        in_a_column_of_words = index > self._left and index == previous_index
        if not label or label in self._names or in_a_column_of_words:
            return False
        if index in self._text and not apart and self._last_labels.count(label) != 1:
            return False
        among_numbers = index <= self._left and is_number(previous[index]) and not re.search(r"\d", label)
        keyed = label.endswith(":") and not previous_label.endswith(":")
        if (
            is_total(label)
            or label in self._closing
            or (apart and (_is_statistic(label) or among_numbers or keyed))
        ):
            self._names.add(label)  # a second one is no summary, and so fails as data
            return True
        if _is_statistic(label):
            self._names.add(label)
        return False

    def _label(self, cells: list[str]) -> tuple[int, str]:
        for index in self._columns:
            if index < len(cells) and cells[index]:
                return index, cells[index]
        return -1, ""


def alike(label: str, other: str) -> bool:
    """As Unit 2 and Unit 10 are, or B and C."""
    return len(label) == len(other) or re.sub(r"\d+", "", label) == re.sub(r"\d+", "", other) != ""


def is_total(label: str) -> bool:
    return bool(_TOTAL.fullmatch(_bare(label)))


def _is_statistic(label: str) -> bool:
    return is_total(label) or bool(_STATISTIC.fullmatch(_bare(label)))


def _bare(label: str) -> str:
    return split_unit(label.rstrip(":")).name.rstrip(".:% ")
