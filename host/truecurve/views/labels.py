"""Columns' names as they are shown."""

from truecurve.text import labelled, printable


def with_unit(name: str, unit: str) -> str:
    return printable(labelled(name, unit))
