"""The tables, blocks and sums that the C kernel's steps are written with.

Every operation has an int32_t operand, so the result is the same where int has 16 bits.
"""

import textwrap
from collections.abc import Iterable

import numpy as np

from truecurve.dataset import Ints
from truecurve.export import c_functions

_MOST_SPELLED_OUT = 12  # products, or one a row; a larger map is a table, which takes less code
_MOST_IN_REGISTERS = 4  # rows whose sums a Cortex-M4 can hold while it goes along a map's columns


def block(opening: str, lines: Iterable[str]) -> list[str]:
    return [opening, *indented(lines), "}"]


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def literal(value: int) -> str:
    return "(-2147483647 - 1)" if value == -(2**31) else str(value)  # the most negative int32_t has none


class CWriter:
    """Gathers the `tables` and `helpers` that a function's lines need. Their names start with `prefix`."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.flag = f"status = {prefix.upper()}_OUTSIDE;"
        self.tables: list[str] = []
        self.helpers: dict[str, None] = {}

    def table(self, name: str, values: Iterable[int]) -> str:
        lines = textwrap.fill(
            ", ".join(map(literal, values)), 100, initial_indent="    ", subsequent_indent="    "
        )
        text = f"static const int32_t {self.prefix}_{name}[] TRUECURVE_ROM = {{\n{lines}\n}};"
        if text not in self.tables:
            self.tables.append(text)
        return f"{self.prefix}_{name}"

    def held(self, table: str) -> str:
        """A table's address, for a pointer that many loads use."""
        self.need(c_functions.HELD)
        return f"{self.prefix}_held({table})"

    def need(self, function: str, **fields: object) -> None:
        """Put one of `c_functions` into the header."""
        self.helpers[function.format(p=self.prefix, **fields)] = None

    def map(self, name: str, matrix: Ints, source: str, rarely: bool = False) -> list[str]:
        """Lines that set `row` to the matrix times the vector `source`; short ones if they run `rarely`.

        Rows that are mostly full go along their columns together. The other entries are added one by one.
        """
        p, coefficients = self.prefix, matrix[:, 1:].copy()
        most = max(len(matrix), 0 if rarely else _MOST_SPELLED_OUT)
        lines = [f"row[{row}] = {constant};" for row, constant in enumerate(matrix[:, 0])]
        if coefficients.size and not coefficients.any():
            return [*lines, f"(void){source};"]
        if np.count_nonzero(coefficients) > most:
            full = np.flatnonzero(2 * np.count_nonzero(coefficients, axis=1) > coefficients.shape[1])
            for start in range(0, len(full), _MOST_IN_REGISTERS):
                lines += self._add_columns(
                    name, coefficients, full[start : start + _MOST_IN_REGISTERS], source, rarely
                )
            coefficients[full] = 0
        entries = [(row, column, coefficients[row, column]) for row, column in np.argwhere(coefficients)]
        if len(entries) <= most:
            return lines + [
                f"row[{r}] = {p}_add_times(row[{r}], {source}[{c}], {value});" for r, c, value in entries
            ]
        self.need(c_functions.ADD_ENTRIES)
        table = self.table(name, (word for r, c, value in entries for word in (r * 65536 + c, value)))
        return [*lines, f"{p}_add(row, {source}, {table}, {len(entries)});"]

    def _add_columns(self, name: str, matrix: Ints, rows: Ints, source: str, rarely: bool) -> list[str]:
        """The coefficients are split beforehand, and each of the source's numbers once for all rows."""
        columns = matrix[rows].T
        table = self.table(
            f"{name}{rows[0]}", np.stack([columns >> 15, columns & 32767], axis=2).ravel().tolist()
        )
        loop = [
            f"row[{row}] = {self.prefix}_add_halves(row[{row}], {source}[i], "
            f"TRUECURVE_WORD(halves[{2 * place}]), TRUECURVE_WORD(halves[{2 * place + 1}]));"
            for place, row in enumerate(rows)
        ]
        return block(
            "{",
            [
                f"const int32_t *halves = {table if rarely else self.held(table)};",
                "int i;",
                *block(f"for (i = 0; i < {len(columns)}; i++, halves += {2 * len(rows)}) {{", loop),
            ],
        )
