"""truecurve plan"""

import sys
from typing import TYPE_CHECKING

import click

from truecurve.cli import plan_options
from truecurve.cli.streams import send_data_as_utf8
from truecurve.cli.table_options import with_table_options
from truecurve.table.options import TableOptions
from truecurve.text import printable

if TYPE_CHECKING:
    from truecurve.dataset import Column, Plan
    from truecurve.model import Model


@click.command("plan")
@click.argument("model_path", metavar="[MODEL]", required=False)
@click.argument("table_path", metavar="[TABLE]", required=False)
@click.option("--points", type=int, metavar="N", help="How many points to plan. A family's model knows.")
@click.option(
    "--range",
    "ranges",
    multiple=True,
    metavar="NAME=LOW:HIGH",
    help="For a first plan, with no model: give one for each true value and each condition.",
)
@plan_options.restrictions
@with_table_options
def command(
    model_path: str | None,
    table_path: str | None,
    points: int | None,
    ranges: tuple[str, ...],
    at: tuple[str, ...],
    standards: str | None,
    table_options: TableOptions,
) -> None:
    """Say which points to measure next.

    Writes CSV to standard output, for `capture --plan`: a row a point, with its true values, the inputs to
    set or expect, and the gain so far. TABLE is the one that MODEL was fitted to. A family's model needs
    none, and gives the best points for a new unit.

    \b
    Examples:
      truecurve plan bridge.tcm bridge.csv --points 10 > plan.csv
      truecurve plan --range kg=0:100 --range celsius=-10:50 --points 20 > plan.csv
      truecurve plan design.tcm --points 3 --at temperature=25 > plan.csv
    """
    if bool(ranges) == (model_path is not None):
        raise click.UsageError("Give either MODEL and TABLE, or a --range for each quantity to set.")
    from truecurve.model import load
    from truecurve.views.plan import write_plan

    model = None if model_path is None else load(model_path)
    if model and model.is_family:
        plan = _plan_for_a_unit(model, points, at, standards, table_options)
    elif at or standards is not None:
        raise click.UsageError("--at and --standards are for a model from `fit --family`.")
    elif points is None:
        raise click.UsageError("Say how many points to plan, with --points N.")
    elif model is None:
        from truecurve.fitting.planning.first import first_plan

        plan = first_plan(_parse_ranges(ranges), points)
    else:
        plan = _plan_for(model, table_path, points, table_options)
    send_data_as_utf8()
    write_plan(sys.stdout, plan)
    if plan.summary:
        click.echo(plan.summary, err=True)


def _plan_for_a_unit(
    model: "Model", points: int | None, at: tuple[str, ...], standards: str | None, options: TableOptions
) -> "Plan":
    import numpy as np

    from truecurve.dataset import Plan
    from truecurve.family.storage import facts_of
    from truecurve.views.family import describe_band

    found = plan_options.unit_plan(model, points, at, standards, options)
    inputs = [[float(f"{value:.7g}") for value in row] for row in found.x]
    summary = (
        f"With these points, the typical unit's 95% band is {describe_band(model, found.band)}. "
        "`fit` gave the median among the units that it left out."
    )
    needed = facts_of(model).points_needed
    if needed is not None and len(found.y) < needed:
        summary += f" The model's tolerance needs {needed} points, so `adapt` will refuse these."
    columns = model.outputs + model.inputs
    return Plan(columns, np.hstack([found.y, inputs]), summary=printable(summary), notes=found.notes)


def _plan_for(model: "Model", table_path: str | None, points: int, options: TableOptions) -> "Plan":
    from truecurve.dataset import require_same_units
    from truecurve.fitting.planning.more import next_points, require_plannable
    from truecurve.table import read_dataset

    require_plannable(model)
    if table_path is None:
        raise click.UsageError("Give the table that the model was fitted to, after it.")
    data = read_dataset(table_path, model.image.input_names, model.image.output_names, None, options)
    require_same_units(model.inputs + model.outputs, data.inputs + data.outputs)
    return next_points(model, data, points)


def _parse_ranges(texts: tuple[str, ...]) -> "dict[Column, tuple[float, float]]":
    from truecurve.table.names import split_unit

    ranges: dict[Column, tuple[float, float]] = {}
    for text in texts:
        name, _, ends = text.rpartition("=")
        column = split_unit(name.strip())
        try:
            low, high = map(float, ends.split(":"))
        except ValueError:
            name = ""
        if not name.strip():
            raise click.UsageError(f"Write a range as NAME=LOW:HIGH, such as kg=0:2.5, and not {text!r}.")
        if any(column.name.casefold() == other.name.casefold() for other in ranges):
            raise click.UsageError(f"There are two ranges for {column.name}.")
        ranges[column] = low, high
    return ranges
