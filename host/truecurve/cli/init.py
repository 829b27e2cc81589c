"""truecurve init"""

import os

import click

from truecurve.cli import board_options
from truecurve.errors import FileError
from truecurve.files import replace_file
from truecurve.targets import Target

_TEMPLATES = ("adc", "thermistor", "ph", "loadcell", "gas", "bridge", "turbidity", "ndir", "serial")


@click.command("init")
@click.argument("instrument", type=click.Choice(_TEMPLATES))
@click.option("-o", "--output", default="sensor.toml", show_default=True, help="The file to write.")
@board_options.target
def command(instrument: str, output: str, target: Target) -> None:
    """Write a commented sensor file to edit.

    `adc` is for any one voltage, and `serial` for a board that prints its readings, such as an Arduino.

    \b
    Example:
      truecurve init bridge
      truecurve init turbidity --board esp32-s3
    """
    from truecurve.sensor import template

    if os.path.isfile(output):
        raise FileError(f"{output} already exists. Choose another name with -o.")
    replace_file(output, template(instrument, target).encode())
    chip, match = (
        ("", "what the board prints")
        if instrument == "serial"
        else (f" for the {target.chip}", "your wiring")
    )
    click.echo(f"Wrote {output}{chip}. Edit it to match {match}, then run `truecurve capture`.")
    if instrument != "serial":
        click.echo("If you have a model already, give the inputs its names and run `truecurve flash`.")
