"""The standard streams, whose encoding may not hold every name and unit."""

import io
import sys

import click

from truecurve.text import printable_lines


def say(message: str) -> None:
    """To the operator, on standard error."""
    click.echo(printable_lines(message), err=True)


def escape_what_cannot_be_shown() -> None:
    """Text for people keeps the encoding that their system reads, and spells out what it lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def send_data_as_utf8() -> None:
    """CSV in a file or a pipe must keep every name as it is."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
