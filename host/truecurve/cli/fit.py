"""truecurve fit"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from truecurve.cli.fit_options import with_fit_options
from truecurve.cli.folders import make_folder_of, require_folder_of
from truecurve.cli.log_options import with_log_options
from truecurve.cli.table_options import split_names, with_table_options
from truecurve.errors import FitError, TruecurveError
from truecurve.files import refuse_overwrite, replace_file
from truecurve.logs import LogOptions, read_rows
from truecurve.table.options import TableOptions
from truecurve.text import printable

if TYPE_CHECKING:
    from truecurve.fitting import Fit


@click.command("fit")
@click.argument("table", metavar="TABLE")
@click.option(
    "--inputs",
    metavar="A,B",
    multiple=True,
    help="The columns that the sensor reads. A captured table names its own.",
)
@click.option("--outputs", metavar="X,Y", multiple=True, help="The columns of true values.")
@click.option("-o", "--output", "target", required=True, metavar="MODEL", help="The model file to write.")
@click.option("--classify", is_flag=True, help="The one output holds labels.")
@click.option("--group", metavar="COLUMN", help="Rows with the same value here are held out together.")
@click.option("--test", metavar="TABLE", help="Also report the error on this table.")
@click.option("--per", metavar="COLUMN", help="One model for each unit named here; -o is then a folder.")
@click.option("--family", metavar="COLUMN", help="One model for the design, from the units named here.")
@click.option("--report", metavar="FILE.html", help="Also write a calibration report.")
@click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
@with_fit_options
@with_log_options
@with_table_options
def command(
    table: str,
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    target: str,
    classify: bool,
    group: str | None,
    test: str | None,
    per: str | None,
    family: str | None,
    report: str | None,
    as_json: bool,
    table_options: TableOptions,
    log_options: LogOptions,
    **settings: Any,
) -> None:
    """Fit a model to a calibration table.

    With no budget, the model is the smallest that is nearly as good as any.

    \b
    Example:
      truecurve fit bridge.csv --inputs u,v --outputs x,y -o bridge.tcm
    """
    sources = [str(path) for path in (table, test, log_options.reference) if path is not None]
    if per is not None and log_options.time:
        raise click.UsageError("--per takes no --time. Fit each unit's log by itself.")
    if family is not None and any((classify, group, test, per, log_options.time)):
        raise click.UsageError("--family takes no --classify, --group, --test, --per or --time.")
    _check_targets(sources, target, report)
    names = _columns(table, inputs, outputs, table_options)

    from truecurve.fitting import run_fit
    from truecurve.fitting.result import why_not_met
    from truecurve.views import model as view
    from truecurve.views.progress import progress_line

    test_options = table_options.for_another_file()
    runs = group if settings["lags"] else None  # a dynamic model's groups are separate recordings
    if per is not None:
        from truecurve.batch import fit_units, read_units
        from truecurve.dataset import Dataset

        units = read_units(table, *names, per, group, table_options, classify)
        tests = None if test is None else read_units(test, *names, per, runs, test_options, classify)
        results = {}
        with progress_line() as progress:
            for unit, outcome in fit_units(units, tests, **settings):
                results[unit] = outcome
                progress(f"Fitting {len(units)} units: {len(results)} done")
        for unit in units:
            if tests is not None and not isinstance(tests.get(unit), Dataset):
                click.echo(
                    printable(f"{unit}: Not tested, since {test} has no complete row for it."), err=True
                )
        _finish_batch(results, sources, target, report, as_json)
        return

    if family is not None:
        result = _fit_family(table, names, family, table_options, settings)
    else:
        data = read_rows(table, *names, group, table_options, classify, log_options)
        test_log = log_options.for_a_test_table()
        test_data = None if test is None else read_rows(test, *names, runs, test_options, classify, test_log)
        with progress_line() as progress:
            result = run_fit(data, test=test_data, progress=progress, **settings)
    paths = [path for path in (target, report) if path is not None]
    missed = result.provenance.tolerance_met is False
    if not missed:
        _save(result, target, report)
    if as_json:
        click.echo(json.dumps(view.summary(result.model)))
    else:
        view.show_fit(result, [] if missed else paths)
    if missed:
        stale = [path for path in paths if Path(path).exists()]
        warning = f" Still there from an earlier fit: {' and '.join(stale)}." if stale else ""
        raise FitError(f"{why_not_met(result)} Nothing was written.{warning}")


def _fit_family(
    table: str,
    names: tuple[tuple[str, ...], tuple[str, ...]],
    column: str,
    options: TableOptions,
    settings: dict[str, Any],
) -> "Fit":
    from truecurve.batch import read_units
    from truecurve.fitting.family import run_family_fit
    from truecurve.views.progress import progress_line

    units = read_units(table, *names, column, None, options)
    with progress_line() as progress:
        return run_family_fit(units, progress=progress, **settings)


def _check_targets(sources: list[str], model: str, report: str | None) -> None:
    """Before the fit, so that its time isn't wasted."""
    if report is not None and Path(report).resolve() == Path(model).resolve():
        raise click.UsageError("The model and the report need different names.")
    _refuse_overwrites(sources, model, report)
    for target in filter(None, (model, report)):
        require_folder_of(target)


def _refuse_overwrites(sources: list[str], model: str, report: str | None) -> None:
    refuse_overwrite(model, "model", *sources)
    if report is not None:
        refuse_overwrite(report, "report", *sources)


def _columns(
    table: str, inputs: tuple[str, ...], outputs: tuple[str, ...], options: TableOptions
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The inputs' and outputs' names, as given or as captured."""
    from truecurve import limits
    from truecurve.sensor.captured import describe_capture
    from truecurve.table import default_columns

    given = [split_names(",".join(texts)) if texts else None for texts in (inputs, outputs)]
    limits.check_columns(*(len(names or "1") for names in given))
    if given[0] is not None and given[1] is not None:
        return given[0], given[1]
    capture = describe_capture(table, options)
    if capture is None and (pasted := default_columns(table, options)):
        return given[0] or pasted[0], given[1] or pasted[1]
    if capture is None:
        raise click.UsageError(
            "Name the table's columns with --inputs and --outputs: what the sensor read, and the true values."
        )
    return given[0] or capture.inputs, given[1] or capture.outputs


def _save(result: "Fit", model: str, report: str | None) -> None:
    if report is not None:
        from truecurve.views.report import calibration_report

        replace_file(report, calibration_report(result, Path(model).name).encode())
    result.model.save(model)


def _finish_batch(
    results: "dict[str, Fit | TruecurveError]",
    sources: list[str],
    target: str,
    report: str | None,
    as_json: bool,
) -> None:
    from truecurve.batch import unit_files
    from truecurve.views import model as view

    models = unit_files(results, Path(target), ".tcm")
    reports = {} if report is None else unit_files(results, Path(report), ".html")
    for unit, model in models.items():  # before any is written, so that a refusal leaves no half batch
        _refuse_overwrites(sources, model, reports.get(unit))
    saved = {}
    for unit, result in results.items():
        if isinstance(result, Exception) or result.provenance.tolerance_met is False:
            continue
        for path in filter(None, (models[unit], reports.get(unit))):
            make_folder_of(path)
        _save(result, models[unit], reports.get(unit))
        saved[unit] = models[unit]
    if as_json:
        click.echo(json.dumps(view.batch_summary(results, saved)))
    else:
        view.show_batch(results, saved)
    if len(saved) < len(results):
        stale = [path for unit, path in models.items() if unit not in saved and Path(path).exists()]
        warning = f" These are from an earlier fit, so don't flash them: {', '.join(stale)}." if stale else ""
        raise FitError(
            f"{len(results) - len(saved)} of {len(results)} units failed, and got no model file.{warning}"
        )
