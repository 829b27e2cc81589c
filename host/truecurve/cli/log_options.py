"""The options of the commands that read logs."""

import click

from truecurve.cli.table_options import grouped, split_names
from truecurve.logs.options import DATE_ORDERS, LogOptions


def _names(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, ...]:
    return () if text is None else split_names(text)


_OPTIONS = (
    click.option("--time", metavar="COLUMN", callback=_names, help="The table is a log, with these times."),
    click.option("--reference", metavar="TABLE", help="With --time: another log, which holds the outputs."),
    click.option(
        "--reference-time",
        metavar="COLUMN",
        callback=_names,
        help="If the reference names its times otherwise.",
    ),
    click.option("--dates", type=click.Choice(DATE_ORDERS), help="If the dates leave it open."),
    click.option("--time-zone", metavar="ZONE", help="Of times that name none: Europe/Berlin, +02:00, UTC."),
    click.option(
        "--clock-offset",
        type=float,
        metavar="SECONDS",
        help="How far the reference's clock is ahead, if you know it.",
    ),
)
with_log_options = grouped("log_options", LogOptions, _OPTIONS)
