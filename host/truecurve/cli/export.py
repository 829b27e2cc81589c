"""truecurve export"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from truecurve.cli import unit_options
from truecurve.files import refuse_overwrite, replace_file
from truecurve.text import printable

if TYPE_CHECKING:
    from truecurve.model import Model
    from truecurve.sensor import Sensor

_USUAL_SENSOR_FILE = "sensor.toml"


@click.command("export")
@click.argument("model_path", metavar="MODEL")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["bin", "c", "arduino", "esphome"]),
    required=True,
    help="A binary, a C header, an Arduino library or an ESPHome package.",
)
@click.option("--name", metavar="PREFIX", help="What its names start with. Default: the model file's name.")
@click.option(
    "--sensor",
    "sensor_path",
    metavar="FILE",
    help=f"The wiring that the Arduino example reads. Default: {_USUAL_SENSOR_FILE}, if it has these inputs.",
)
@click.option("--accept-changes", is_flag=True, help="Allow settings other than those of the capture.")
@unit_options.unit
@click.option(
    "-o", "--output", "target", required=True, metavar="PATH", help="The file or the folder to write."
)
def command(
    model_path: str,
    kind: str,
    name: str | None,
    sensor_path: str | None,
    accept_changes: bool,
    unit_path: str | None,
    target: str,
) -> None:
    """Write a model as a binary, a C header, an Arduino library or an ESPHome package.

    \b
    Examples:
      truecurve export bridge.tcm --format c --name bridge -o bridge.h
      truecurve export bridge.tcm --format arduino -o bridge_calibration
    """
    from truecurve.export.c_header import c_header, identifier

    prefix = identifier(Path(model_path).stem) if name is None else name
    if kind in ("bin", "c"):
        if sensor_path or unit_path or accept_changes:
            raise click.UsageError("--sensor, --unit and --accept-changes are for arduino and esphome.")
        refuse_overwrite(target, "model" if kind == "bin" else "C header", model_path)
        model = unit_options.load_with_unit(model_path, None)
        replace_file(target, model.binary if kind == "bin" else c_header(model, prefix).encode())
        click.echo(printable(f"Wrote {target}."), err=True)  # the target may be standard output
        return
    from truecurve.export.arduino import arduino_library
    from truecurve.export.esphome import esphome_package
    from truecurve.sensor import read_sensor

    model = unit_options.load_with_unit(model_path, unit_path)
    sensor = read_sensor(sensor_path) if sensor_path else None
    if kind == "arduino":
        folder = arduino_library(model, prefix, sensor or _usual_sensor(model), accept_changes)
        done = (
            f"Wrote the library to {target}. With that folder in the sketchbook's `libraries`, "
            f"open File > Examples > {prefix}_calibration > Plot."
        )
    else:
        folder = esphome_package(model, prefix, Path(target).name or ".", sensor, accept_changes)
        done = f"Wrote the package to {target}."
    folder.save(target)
    for line in (done, *folder.notes):
        click.echo(printable(line))


def _usual_sensor(model: "Model") -> "Sensor | None":
    from truecurve.sensor import read_sensor

    if not Path(_USUAL_SENSOR_FILE).exists():
        return None
    sensor = read_sensor(_USUAL_SENSOR_FILE)
    if sensor.inputs.keys() == set(model.image.input_names):
        click.echo(f"Using {_USUAL_SENSOR_FILE}.")
        return sensor
    names = ", ".join(model.image.input_names)
    click.echo(printable(f"Not using {_USUAL_SENSOR_FILE}: its inputs are not the model's ({names})."))
    return None
