"""truecurve bench"""

import dataclasses
import json

import click

from truecurve.cli import board_options
from truecurve.text import printable


@click.command("bench")
@click.argument("model_path", metavar="MODEL")
@board_options.port
@click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
def command(model_path: str, port: str | None, as_json: bool) -> None:
    """Time a model on a board.

    If the board is flashed with that model, this times the flashed kernel. What is flashed
    stays as it is, and starts again afterwards.

    \b
    Example:
      truecurve bench bridge.tcm --json
    """
    from rich.console import Console

    from truecurve.board.trial import bench
    from truecurve.model import load

    model = load(model_path)
    with Console(stderr=True).status("Timing the model on the board"):
        timing = bench(model, port)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(timing) | {"centres": model.centres}))
        return
    kernel = "viper" if timing.viper else "plain"
    origin = "as flashed" if timing.flashed else "compiled on the board"
    click.echo(f"{printable(timing.board)}, {kernel} kernel {origin}, {model.shape}")
    click.echo(f"{timing.us_per_prediction:.1f} µs a prediction (slowest {timing.slowest_us:.1f} µs)")
    if timing.bytes_allocated_per_prediction is None:
        click.echo("That is this computer's Python, and says nothing of a microcontroller.")
    else:
        click.echo(f"{timing.bytes_allocated_per_prediction} bytes allocated a prediction")
        if timing.viper and not timing.flashed:
            click.echo("A flashed kernel is a little slower. Flash this model first to time that one.")
