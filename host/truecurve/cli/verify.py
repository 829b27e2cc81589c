"""truecurve verify"""

import json
import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from truecurve.cli import board_options, unit_options
from truecurve.cli.log_options import with_log_options
from truecurve.cli.table_options import with_table_options
from truecurve.errors import FileError, ModelError
from truecurve.logs.options import LogOptions
from truecurve.table.options import TableOptions
from truecurve.text import printable

if TYPE_CHECKING:
    from truecurve.board.trims import Adjustment
    from truecurve.files import StrPath
    from truecurve.model import Model
    from truecurve.verification import Sources
    from truecurve.verification.found import AsFound

_PARTICULARS = {
    "--serial": "the unit's serial number, if its record has none",
    "--item": "what the unit is, and its condition",
    "--number": "its own number",
    "--date": "the date of the measurements, if the table has none",
    "--conditions": "the temperature, humidity and supply",
    "--reference-name": "the reference and its serial number",
    "--traceability": "the reference's own certificate",
    "--laboratory": "the laboratory's name and address",
    "--customer": "the customer",
    "--operator": "who measured",
}


def _with_particulars(command: Callable[..., None]) -> Callable[..., None]:
    for name, text in reversed(_PARTICULARS.items()):
        command = click.option(name, default="", metavar="TEXT", help=f"For the certificate: {text}.")(
            command
        )
    return command


@click.command("verify")
@click.argument("model_path", metavar="MODEL")
@click.argument("table_path", metavar="[TABLE]", required=False)
@click.option(
    "--tolerance",
    required=True,
    metavar="E",
    help="The largest error allowed: 0.5 in the outputs' units, 1% of the value, or 1%+0.02. One, or one for "
    "each output.",
)
@unit_options.unit
@board_options.port
@click.option("--plan", metavar="TABLE", help="For a live unit: ask for each of these standards.")
@click.option(
    "--sensor", "sensor_path", metavar="FILE", help="Read the inputs as `capture` does, not as flashed."
)
@board_options.settling
@click.option("--reference-uncertainty", metavar="U", help="Of the standards, with k = 2. Written like E.")
@click.option(
    "--resolution", metavar="STEP", help="The step in which the unit is read, in the outputs' units."
)
@click.option(
    "--add-uncertainty", metavar="NAME=U", multiple=True, help="Another source, with k = 2. Repeatable."
)
@click.option(
    "--rule",
    type=click.Choice(["simple", "guarded"]),
    default="simple",
    show_default=True,
    help="A point passes if its error is within E or, if guarded, within E less its uncertainty.",
)
@click.option(
    "--as-found", metavar="UNIT.tcu|none", help="The record that the unit had before it was adjusted."
)
@click.option("--certificate", "page_path", metavar="FILE.html", help="Write a certificate, pass or fail.")
@_with_particulars
@click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
@with_log_options
@with_table_options
def command(
    model_path: str,
    table_path: str | None,
    tolerance: str,
    unit_path: str | None,
    port: str | None,
    plan: str | None,
    sensor_path: str | None,
    settle: float | None,
    timeout: float | None,
    reference_uncertainty: str | None,
    resolution: str | None,
    add_uncertainty: tuple[str, ...],
    rule: str,
    as_found: str | None,
    page_path: str | None,
    as_json: bool,
    log_options: LogOptions,
    table_options: TableOptions,
    **particulars: str,
) -> None:
    """Check a model or a unit against standards, without refitting.

    TABLE holds the standards and the inputs that were read for them. With no TABLE, the unit is read live
    through its board. With --port or --sensor, it is read live at TABLE's standards. Exits 1 if any point
    misses the tolerance.

    \b
    Example:
      truecurve verify probe.tcm check.csv --tolerance 2
      truecurve verify probe.tcm --tolerance 1%+0.5 --reference-uncertainty 0.2 --certificate A17.html
    """
    if table_path and plan:
        raise click.UsageError("Give TABLE or --plan, not both.")
    if log_options.time and (port or sensor_path or not table_path):
        raise click.UsageError("--time is for a TABLE of readings, not for a live unit.")
    if rule == "guarded" and not reference_uncertainty:
        raise click.UsageError("--rule guarded needs --reference-uncertainty.")
    from truecurve import verification
    from truecurve.files import replace_file
    from truecurve.verification import found, measurements
    from truecurve.views import verification as view

    # Everything that can be refused is, before any standard is used up.
    model = unit_options.load_with_unit(model_path, unit_path)
    measurements.require_verifiable(model)
    limits = verification.parse_amounts("--tolerance", tolerance, model.outputs)
    sources = _sources(model, reference_uncertainty, resolution, add_uncertainty)
    earlier = _given_as_found(model_path, as_found)
    _require_serial(model, particulars["serial"])
    if page_path:
        read = (model_path, table_path, plan, unit_path, sensor_path, log_options.reference)
        _require_writable(page_path, *filter(None, read))

    history: Sequence[Adjustment] = ()
    if table_path and not (port or sensor_path):
        measured = verification.from_table(model, table_path, table_options, log_options)
    else:
        from truecurve.cli.verify_live import Bench

        bench = Bench(port, table_path or plan, table_options, settle, timeout)
        if sensor_path:
            measured = bench.through_sensor_file(model, sensor_path)
        else:
            model, history, measured = bench.through_flashed_board(
                model, lambda flashed: _require_serial(flashed, particulars["serial"])
            )
    history = found.own_history(model, history)
    earlier = earlier or (found.from_history(model, history) if history else found.from_record(model))
    result = verification.verify(model, measured, limits, sources, rule == "guarded", earlier)

    click.echo(json.dumps(view.summary(result)) if as_json else "\n".join(view.lines(result)))
    if page_path:
        from truecurve.views.certificate import Particulars, certificate

        replace_file(page_path, certificate(result, Particulars(**particulars), history).encode())
        click.echo(printable(f"Wrote the certificate to {page_path}."), err=as_json)
    if not result.passed:
        sys.stdout.flush()
        click.get_current_context().exit(1)


def _sources(
    model: "Model", reference: str | None, resolution: str | None, others: Sequence[str]
) -> "Sources":
    from truecurve.verification import Sources, parse_amounts

    named = {}
    for other in others:
        name, _, text = other.rpartition("=")
        if not name.strip() or name.strip() in named:
            raise click.UsageError("Give each --add-uncertainty a name of its own, as in bath=0.02.")
        named[name.strip()] = parse_amounts("--add-uncertainty", text, model.outputs)
    return Sources(
        () if reference is None else parse_amounts("--reference-uncertainty", reference, model.outputs),
        () if resolution is None else parse_amounts("--resolution", resolution, model.outputs),
        named,
    )


def _given_as_found(model_path: str, record_path: str | None) -> "AsFound | None":
    from truecurve.verification.found import AsFound

    if record_path is None:
        return None
    model = unit_options.load_with_unit(model_path, None if record_path == "none" else record_path)
    if model.unit is None:
        return AsFound(model, "with no record")
    return AsFound(model, f"with its earlier record 0x{model.unit.checksum:08x}")


def _require_serial(model: "Model", serial: str) -> None:
    if model.unit and model.unit.serial and serial not in ("", model.unit.serial):
        raise ModelError(f"The record is that of unit {model.unit.serial}, but --serial says {serial}.")


def _require_writable(path: str, *sources: "StrPath") -> None:
    from truecurve.files import refuse_overwrite

    refuse_overwrite(path, "certificate", *sources)
    if os.path.isdir(path) or not os.access(os.path.dirname(os.path.abspath(path)), os.W_OK):
        raise FileError(f"Can't write {path}: it is a folder, or its folder doesn't exist or is read-only.")
