"""truecurve adapt"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from truecurve.cli import board_options, plan_options
from truecurve.cli.fit_options import parse_tolerance
from truecurve.cli.folders import make_folder_of, require_folder_of
from truecurve.cli.table_options import with_table_options
from truecurve.errors import RefusedError, TruecurveError
from truecurve.files import refuse_overwrite
from truecurve.table.options import TableOptions
from truecurve.text import printable, some_numbers

if TYPE_CHECKING:
    from truecurve.dataset import Dataset
    from truecurve.model import Model


@click.command("adapt")
@click.argument("model_path", metavar="MODEL")
@click.argument("table_path", metavar="[TABLE]", required=False)
@click.option("-o", "--output", "target", metavar="UNIT.tcu", help="The record to write.")
@click.option(
    "--serial", metavar="TEXT", help="The unit's serial number. The default is the name given to -o."
)
@click.option("--per", metavar="COLUMN", help="One record for each unit named here; -o is then a folder.")
@click.option(
    "--tolerance", metavar="E", callback=parse_tolerance, help="To pass by, in place of the model's own."
)
@click.option("--force", is_flag=True, help="Make a record of points that would be refused.")
@board_options.port
@click.option("--points", type=int, metavar="N", help="With no table: how many to measure. The model knows.")
@plan_options.restrictions
@click.option(
    "--sensor", "sensor_path", metavar="FILE", help="Read this wiring, on a board that isn't flashed."
)
@board_options.settling
@click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
@with_table_options
def command(
    model_path: str,
    table_path: str | None,
    target: str | None,
    serial: str | None,
    per: str | None,
    tolerance: tuple[float, ...] | None,
    force: bool,
    port: str | None,
    points: int | None,
    at: tuple[str, ...],
    standards: str | None,
    sensor_path: str | None,
    settle: float | None,
    timeout: float | None,
    as_json: bool,
    table_options: TableOptions,
) -> None:
    """Calibrate a new unit of a family from a few points.

    MODEL is from `fit --family`. With no TABLE, you are asked for each planned standard, and the record is
    stored on the board. With a TABLE, it is stored there only if you give --port.

    \b
    Examples:
      truecurve adapt design.tcm points.csv -o A17.tcu
      truecurve adapt design.tcm batch.csv --per serial -o records
      truecurve adapt design.tcm --serial A17
    """
    if table_path is not None and any(
        given is not None for given in (points, standards, sensor_path, settle, timeout, *at)
    ):
        raise click.UsageError("A TABLE has its points already. Leave out the options for measuring them.")
    if per is not None and (table_path is None or target is None or port or serial is not None):
        raise click.UsageError("--per needs a TABLE and -o, and takes no --port or --serial.")
    if target is None and (sensor_path is not None or (table_path is not None and port is None)):
        raise click.UsageError("Name the record to write with -o, as in -o A17.tcu.")
    from truecurve.family.adapt import adapt, tolerance_for
    from truecurve.family.storage import facts_of
    from truecurve.model import load
    from truecurve.units import require_serial
    from truecurve.views import family as view

    model, sources = load(model_path), [path for path in (model_path, table_path, standards) if path]
    facts_of(model)
    allowed = tolerance_for(model, tolerance) or None
    if target is not None:
        require_folder_of(target)
    if per is not None:
        assert table_path is not None
        assert target is not None
        _adapt_batch(model, table_path, table_options, per, target, sources, allowed, force, as_json)
        return
    if target is not None:
        refuse_overwrite(target, "unit record", *sources)
    if serial is None and target is not None:
        serial = _default_serial(target)
    require_serial(serial or "")

    try:
        if table_path is None:
            from truecurve.cli.adapt_board import Station

            plan = plan_options.unit_plan(model, points, at, standards, table_options)
            station = Station(model, plan, serial, allowed, force, settle, timeout, table_options.decimal)
            result = station.run(port, sensor_path, target)
        else:
            result = adapt(
                model, _read(model, table_path, table_options), serial or "", tolerance=allowed, force=force
            )
            if target is not None:
                result.record.save(target)
            if port is not None:
                from truecurve.cli.adapt_board import store

                store(model, result.record, port)
    except RefusedError as error:
        if as_json:
            click.echo(json.dumps(view.adaptation_summary(model, serial or "", error, None)))
        raise RefusedError(f"{error} No record was made.{_stale([target] if target else [])}") from error
    if as_json:
        click.echo(json.dumps(view.adaptation_summary(model, result.record.serial, result, target)))
    else:
        click.echo(printable(view.describe_adaptation(model, result)))
        if target is not None:
            click.echo(printable(f"Wrote {target}."))


def _default_serial(target: str) -> str:
    from truecurve.units import require_serial

    try:
        require_serial(Path(target).stem)
    except TruecurveError as error:
        raise click.UsageError(printable(f"{error} Give a shorter one with --serial.")) from error
    return Path(target).stem


def _read(model: "Model", path: str, options: TableOptions) -> "Dataset":
    from truecurve.table import read_dataset

    data = read_dataset(path, model.image.input_names, model.image.output_names, None, options)
    _say_skipped(data, "")
    return data


def _say_skipped(data: "Dataset", prefix: str) -> None:
    if data.skipped_lines:
        lines = some_numbers("line", data.skipped_lines)
        click.echo(printable(f"{prefix}Left out {lines}, where a value is missing."), err=True)


def _adapt_batch(
    model: "Model",
    table_path: str,
    options: TableOptions,
    per: str,
    target: str,
    sources: list[str],
    tolerance: tuple[float, ...] | None,
    force: bool,
    as_json: bool,
) -> None:
    from truecurve.batch import read_units, unit_files
    from truecurve.family.batch import adapt_units
    from truecurve.views import family as view

    units = read_units(table_path, model.image.input_names, model.image.output_names, per, None, options)
    files = unit_files(units, Path(target), ".tcu")
    for unit, data in units.items():  # before any is written, so that a refusal leaves no half batch
        refuse_overwrite(files[unit], "unit record", *sources)
        if not isinstance(data, Exception):
            _say_skipped(data, f"{unit}: ")
    outcomes = dict(adapt_units(model, units, tolerance=tolerance, force=force))
    for unit, outcome in outcomes.items():
        if not isinstance(outcome, Exception):
            make_folder_of(files[unit])
            outcome.record.save(files[unit])
    if as_json:
        listed = [
            view.adaptation_summary(model, unit, outcome, files[unit]) for unit, outcome in outcomes.items()
        ]
        click.echo(json.dumps({"units": listed}))
    else:
        click.echo("\n".join(map(printable, view.batch_lines(model, outcomes, files))))
    if failed := [files[unit] for unit, outcome in outcomes.items() if isinstance(outcome, Exception)]:
        raise RefusedError(
            f"{len(failed):,} of {len(units):,} units failed, and got no record.{_stale(failed)}"
        )


def _stale(paths: list[str]) -> str:
    found = [path for path in paths if Path(path).exists()]
    return f" Still there from an earlier run, so don't use: {', '.join(found)}." if found else ""
