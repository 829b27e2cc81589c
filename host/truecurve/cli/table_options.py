"""The options that every command which reads a table shares."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import click

from truecurve.table.options import MAX_LINES, TableOptions

Command = Callable[..., None]


def _line_range(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{0,9})-([0-9]{0,9})", text or "-")
    first, last = (int(match[1] or 1), int(match[2] or MAX_LINES)) if match else (0, 0)
    if not 1 <= first <= last:
        raise click.BadParameter("Give the first and last line, as in 3-40, or leave one out, as in 3-.")
    return first, last


_OPTIONS = (
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, by name or number."),
    click.option(
        "--missing", metavar="VALUE", multiple=True, help="A marker for no value, such as -200. Repeatable."
    ),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the table leaves it open."
    ),
    click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1251 or shift_jis."),
    click.option(
        "--lines", metavar="FIRST-LAST", callback=_line_range, help="Read only these lines, header included."
    ),
)
_NAME = re.compile(r'\s*"((?:[^"]|"")*)"\s*(?:,|$)|((?:\([^()]*\)|\[[^\[\]]*\]|[^,])+)')


def grouped(name: str, record: type, options: Sequence[Any]) -> Callable[[Command], Command]:
    """A decorator that adds the `options` to a command, which receives them as one `record`, under `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(*args: Any, **kwargs: Any) -> None:
            kwargs[name] = record(**{field.name: kwargs.pop(field.name) for field in fields(record)})
            command(*args, **kwargs)

        for option in reversed(options):
            wrapper = option(wrapper)
        return wrapper

    return decorate


with_table_options = grouped("table_options", TableOptions, _OPTIONS)


def split_names(text: str) -> tuple[str, ...]:
    """Split `u,v` at the commas that lie outside brackets and double quotes."""
    names = (quoted.replace('""', '"') or bare.strip() for quoted, bare in _NAME.findall(text))
    found = tuple(filter(None, names))
    if not found:
        raise click.BadParameter("Name at least one column, as in u,v.")
    return found
