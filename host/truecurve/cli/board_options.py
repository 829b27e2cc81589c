"""Options and prompts of the commands that talk to a board."""

import sys
from collections.abc import Callable

import click

from truecurve.errors import BoardError
from truecurve.targets import TARGETS, Target, target_named
from truecurve.text import printable

STOP_WORDS = ("done", "quit", "q", "exit")  # at any prompt

port = click.option(
    "--port", metavar="PORT", help="A serial device or a pyserial URL. With one board attached, it is found."
)
sensor = click.option(
    "--sensor",
    "sensor_path",
    metavar="FILE",
    default="sensor.toml",
    show_default=True,
    help="The sensor's wiring.",
)


def _target(context: click.Context, option: click.Parameter, name: str) -> Target:
    try:
        return target_named(name)
    except BoardError as error:
        raise click.BadParameter(printable(str(error))) from error


target = click.option(
    "--board",
    "target",
    metavar="NAME",
    default="pico",
    show_default=True,
    callback=_target,
    help=f"pico, pico2 or a chip: {', '.join(known.name for known in TARGETS)}.",
)


def _seconds(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value <= 86400:
        raise click.BadParameter("give a number of seconds above 0, up to a day")
    return value


def settling(command: Callable[..., None]) -> Callable[..., None]:
    """The options for waiting until a reading holds still."""
    for name, text in (
        ("--timeout", "Give up on a drifting reading. The default is 120 plus 3 settling times."),
        ("--settle", "How long a reading must hold still, in place of the sensor file's time."),
    ):
        command = click.option(name, type=float, metavar="SECONDS", callback=_seconds, help=text)(command)
    return command


def measuring(command: Callable[..., None]) -> Callable[..., None]:
    """The options for measuring a standard whose values are typed."""
    text = "The decimal mark of typed values such as 1,234."
    return click.option("--decimal", type=click.Choice([".", ","]), help=text)(settling(command))


def ask(prompt: str) -> str | None:
    """A line from standard input, or None at its end or on Ctrl-C."""
    click.echo(printable(prompt), nl=not sys.stdin.isatty(), err=True)
    try:
        line = sys.stdin.readline()
    except KeyboardInterrupt:
        line = ""
    except UnicodeDecodeError as error:
        raise click.UsageError(f"Standard input is not {error.encoding} text.") from error
    if not line and sys.stdin.isatty():
        click.echo(err=True)
    return line.lstrip("\ufeff").strip() if line else None
