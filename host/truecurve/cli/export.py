"""truecurve export"""

from pathlib import Path

import click

from truecurve.files import refuse_overwrite, replace_file


@click.command("export")
@click.argument("model_path", metavar="MODEL")
@click.option(
    "--format", "kind", type=click.Choice(["bin", "c"]), required=True, help="A binary or a C header."
)
@click.option(
    "--name", metavar="PREFIX", help="What the header's names start with. Default: the model file's name."
)
@click.option("-o", "--output", "target", required=True, metavar="FILE", help="The file to write.")
def command(model_path: str, kind: str, name: str | None, target: str) -> None:
    """Write a model as a compact binary or a C header.

    \b
    Example:
      truecurve export bridge.tcm --format c --name bridge -o bridge.h
    """
    from truecurve.export.c_header import c_header, identifier
    from truecurve.model import load

    refuse_overwrite(target, "model" if kind == "bin" else "C header", model_path)
    model = load(model_path)
    prefix = identifier(Path(model_path).stem) if name is None else name
    replace_file(target, model.binary if kind == "bin" else c_header(model, prefix).encode())
