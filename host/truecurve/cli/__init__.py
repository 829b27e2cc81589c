"""The `truecurve` command. Each subcommand is the `command` of the module with its name."""

import atexit
import errno
import gc
import importlib
import os
import sys
from typing import Any

import click

from truecurve.cli.streams import escape_what_cannot_be_shown
from truecurve.errors import TruecurveError
from truecurve.text import printable_lines

# The summaries live here so that `--help` imports no command.
COMMANDS = {
    "demo": "Fit a simulated sensor and stream it from a virtual board.",
    "init": "Write a commented sensor file to edit.",
    "capture": "Measure standards into a calibration table.",
    "plan": "Say which points to measure next.",
    "fit": "Fit a model to a calibration table.",
    "adapt": "Calibrate a new unit of a family from a few points.",
    "inspect": "Show what a model or a unit's record holds.",
    "predict": "Correct the readings in a table.",
    "export": "Write a model as a binary, or for C, Arduino or ESPHome.",
    "flash": "Put a model on a board and start streaming.",
    "monitor": "Show and log a board's readings.",
    "trim": "Set one unit's zero and span.",
    "verify": "Check a model or a unit against standards, and write a certificate.",
    "bench": "Time a model on a board.",
    "simulate": "Run a virtual board and print its port.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"truecurve.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def main(self, *arguments: Any, **options: Any) -> Any:
        sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 (a service may have none)
        escape_what_cannot_be_shown()
        # Collecting among the libraries' objects, as they load and at exit, took a fifth of a short command.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        try:
            return super().main(*arguments, **options)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            sys.stdout = None  # or Python would try to flush it again
            sys.exit(f"Error: Can't write the output: {error.strerror}.")

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except TruecurveError as error:
            raise click.ClickException(printable_lines(str(error))) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="truecurve")
def main() -> None:
    """Turn a sensor's calibration table into corrected readings on a microcontroller.

    \b
    Example:
      truecurve demo bridge
    """
