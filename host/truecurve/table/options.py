"""What a user can say about a table, and how large a table may be."""

from dataclasses import dataclass
from typing import Literal

MAX_COLUMNS = 16_384
MAX_LINES = 2_000_000
MAX_BYTES = 2_000_000_000
MAX_LINE_LENGTH = 1_000_000
MAX_VALUES = 100_000_000  # lines x columns in use
MAX_PIPED_BYTES = 200_000_000
MAX_WORKBOOK_BYTES = 400_000_000  # once unpacked
MAX_WORKBOOK_CELLS = 10_000_000
MAX_WORKBOOK_MEMORY = 900_000_000

DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class TableOptions:
    sheet: str | None = None  # a workbook's sheet, by name or by number from 1
    missing: tuple[str, ...] = ()  # markers that stand for no value, such as "-200"
    decimal: DecimalMark | None = None
    encoding: str | None = None
    lines: tuple[int, int] = (1, MAX_LINES)  # the first and last line of the table, its header included

    def for_another_file(self) -> "TableOptions":
        """Without the sheet and lines, which describe one file."""
        return TableOptions(missing=self.missing, decimal=self.decimal, encoding=self.encoding)
