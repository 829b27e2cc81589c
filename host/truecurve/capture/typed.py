"""A standard's values, as a user types them."""

import re
from collections.abc import Sequence

from truecurve.dataset import Column
from truecurve.errors import TableError
from truecurve.table import parse_number
from truecurve.table.options import DecimalMark


def parse_values(
    text: str, columns: Sequence[Column], decimal: DecimalMark | None = None
) -> tuple[float, ...]:
    """One number for each column. Each may be followed by its column's unit."""
    text = text.lstrip("\ufeff").strip()
    parts: list[str] = []
    for part in split_values(text) if len(columns) > 1 else [text]:
        if 0 < len(parts) <= len(columns) and part and part == columns[len(parts) - 1].unit:
            continue
        parts.append(part)
    if len(parts) != len(columns):
        names = " ".join(column.name for column in columns)
        raise TableError(
            f"{text[:60]!r} is not {len(columns)} values. Type {names}, with spaces between them."
        )
    return tuple(_parse_value(part, column, decimal) for part, column in zip(parts, columns, strict=True))


def _parse_value(text: str, column: Column, decimal: DecimalMark | None) -> float:
    text = text.removesuffix(column.unit)
    if column.unit and re.fullmatch(r"[-+]?[\d.,]+ ?[^\d\s.,]+", text):
        raise TableError(f"{text[:60]!r} is not in {column.unit}. Type {column.name} in that unit.")
    return parse_number(text, decimal)


def split_values(text: str) -> list[str]:
    """A bare comma parts values only among decimal points: 0,5 is one number."""
    separator = ";" if ";" in text else r",?\s+" if len(text.split()) > 1 or "." not in text else ","
    return [part.strip() for part in re.split(separator, text.strip())]
