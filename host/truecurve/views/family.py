"""A family's figures and its units' adaptations, as rows of text and as JSON."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from truecurve.model import Model
from truecurve.provenance import Expected, FamilyFacts
from truecurve.text import figure, model_label
from truecurve.views.labels import with_unit

if TYPE_CHECKING:
    from truecurve.family.adapt import Adaptation

Rows = list[list[str]]  # the first is the heading

_SHOWN_COUNTS = (0, 1, 2, 3, 5, 9)


def describe_roles(model: Model, facts: FamilyFacts) -> str:
    conditions = [column.name for column in model.inputs if column.name not in facts.readings]
    given = f", given {', '.join(conditions)}" if conditions else ""
    return f"Each unit's record corrects {', '.join(facts.readings)}{given}."


def expected_rows(model: Model, facts: FamilyFacts) -> Rows:
    """What a new unit can expect from each number of points, beside a zero and span."""
    shown = [row for row in facts.expected if row.points in (*_SHOWN_COUNTS, facts.points)]
    rows = [["output", "points a unit", "median RMSE", "worst", "median 95% band"]]
    for output, label in enumerate(_error_labels(model)):

        def cells(row: Expected, output: int = output) -> list[str]:
            return [figure(row.rmse[output]), figure(row.worst[output])]

        for place, row in enumerate(shown):
            band = f"±{figure(row.band[output], 2)}" if row.band else "-"
            rows.append(["" if place else label, str(row.points), *cells(row), band])
        rows.append(["", "compare: zero and span", *cells(facts.zero_and_span), ""])
    return rows


def unit_rows(model: Model, facts: FamilyFacts) -> Rows:
    heading = ["unit", *(f"RMSE of {label}" for label in _error_labels(model))]
    return [heading, *([name, *map(figure, rmse)] for name, rmse in facts.units.items())]


def describe_need(facts: FamilyFacts) -> str:
    if facts.points_needed is None:
        return ""
    if facts.points_needed == 0:
        return "The units meet the tolerance with no points of their own."
    return f"Each unit needs {facts.points} point{'s' * (facts.points > 1)} to meet the tolerance."


def describe_band(model: Model, band: Sequence[float]) -> str:
    if not band:
        return "unknown"
    return ", ".join(
        f"±{figure(width, 2)} in {label}" for width, label in zip(band, _error_labels(model), strict=True)
    )


def describe_adaptation(model: Model, result: "Adaptation") -> str:
    record, points = result.record, f"{result.points} point{'s' * (result.points > 1)}"
    return (
        f"{f'Unit {record.serial}' if record.serial else 'The unit'} is adapted from {points}, in "
        f"{len(record.content)} bytes. Its 95% band is typically {describe_band(model, result.band)}."
    )


def adaptation_summary(
    model: Model, unit: str, outcome: "Adaptation | Exception", file: str | None
) -> dict[str, object]:
    """The keys of `adapt --json`."""
    if isinstance(outcome, Exception):
        return {"unit": unit, "passed": False, "file": None, "error": str(outcome)}
    return {
        "unit": unit,
        "passed": True,
        "file": file,
        "model": model_label(model.image.id),
        "points": outcome.points,
        "bytes": len(outcome.record.content),
        "band": dict(zip(model.image.output_names, outcome.band, strict=False)),
    }


def batch_lines(
    model: Model, outcomes: Mapping[str, "Adaptation | Exception"], files: Mapping[str, str]
) -> list[str]:
    """The pass and fail list. The failures come last, where they stay on the screen."""
    width, passes, failures = max(map(len, outcomes), default=0), [], []
    for unit, outcome in outcomes.items():
        if isinstance(outcome, Exception):
            failures.append(f"FAIL  {unit:{width}}  {outcome}")
        else:
            cells = f"{outcome.points} points", describe_band(model, outcome.band), files.get(unit, "")
            passes.append(f"pass  {unit:{width}}  {'  '.join(cells)}".rstrip())
    return [*passes, *failures, f"{len(passes):,} passed, {len(failures):,} failed."]


def _error_labels(model: Model) -> list[str]:
    relative = model.provenance and model.provenance.is_relative
    return [with_unit(column.name, "% of reading" if relative else column.unit) for column in model.outputs]
