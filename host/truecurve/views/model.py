"""A model and its validation, for a terminal and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from truecurve.dataset import Column
from truecurve.model import Model
from truecurve.provenance import Band, Errors, Provenance
from truecurve.text import figure, model_label, printable
from truecurve.views import family
from truecurve.views.labels import with_unit

if TYPE_CHECKING:
    from truecurve.fitting import Fit

_FEW_STANDARDS = 8  # with fewer, the gaps between them set the band, more than the sensor does


def summary(model: Model) -> dict[str, object]:
    """The keys of `--json`."""
    inputs = zip(model.inputs, model.ranges.tolist(), model.image.input_scales, strict=True)
    outputs = zip(model.outputs, model.image.output_scales, strict=True)
    return {
        "id": model_label(model.image.id),
        "centres": model.centres,
        "bytes": len(model.binary),
        "inputs": [{**asdict(c), "range": ends, "offset": s[0], "exponent": s[1]} for c, ends, s in inputs],
        "outputs": [{**asdict(c), "offset": s[0], "exponent": s[1]} for c, s in outputs],
        "classes": model.labels,
        "history": model.history._asdict() if model.history else None,
        **(asdict(model.provenance, dict_factory=_without_statistics) if model.provenance else {}),
        **(class_figures(model.provenance.confusion) if model.provenance and model.labels else {}),
    }


def _without_statistics(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if name != "statistics"}


def batch_summary(results: Mapping[str, "Fit | Exception"], files: Mapping[str, str]) -> dict[str, object]:
    return {
        "units": [
            {"unit": unit, "file": files.get(unit)}
            | ({"error": str(result)} if isinstance(result, Exception) else summary(result.model))
            for unit, result in results.items()
        ]
    }


def class_figures(confusion: Sequence[Sequence[int]]) -> dict[str, Any]:
    """The accuracy and each class's recall, from 0 to 1; None where no row was held out."""
    right, total = sum(row[index] for index, row in enumerate(confusion)), sum(map(sum, confusion))
    recall = [row[index] / sum(row) if any(row) else None for index, row in enumerate(confusion)]
    return {"accuracy": right / total if total else None, "recall": recall}


def show_fit(result: "Fit", written: Sequence[str]) -> None:
    model = result.model
    _show_errors(model, result.provenance)
    if gain := _gain_from_more_points(result):
        where = " `truecurve plan MODEL TABLE --points 3` says where." if written else ""
        _say(f"To {gain}, measure more points and fit again.{where}")
    _say(f"{model.shape}, {len(model.binary)} bytes")
    if written:
        _say(f"Wrote {' and '.join(written)}.")


def _gain_from_more_points(result: "Fit") -> str | None:
    model = result.model
    if model.labels or model.history or model.is_family:
        return None
    if not result.provenance.validated:
        return "get a validated error and a band"
    return "narrow the band" if len(np.unique(result.data.y, axis=0)) < _FEW_STANDARDS else None


def show_model(model: Model) -> None:
    _say(f"Model {model_label(model.image.id)}: {model.shape}, {len(model.binary)} bytes")
    ranges = [
        (with_unit(c.name, c.unit), f"{low:.7g}", f"{high:.7g}")
        for c, (low, high) in zip(model.inputs, model.ranges, strict=True)
    ]
    _tabulate(("input", "flagged below", "flagged above"), ranges)
    provenance = model.provenance
    if provenance is None:
        _say("Outputs: " + ", ".join(with_unit(c.name, c.unit) for c in model.outputs))
        _say("This is a bin export, which holds no provenance.")
        return
    _show_errors(model, provenance)
    if provenance.rounding:
        _say("Largest rounding error: " + describe_rounding(model.outputs, provenance.rounding))
    _say(
        f"Made by truecurve {provenance.version} with "
        + ", ".join(f"{k}={v}" for k, v in provenance.options.items())
    )
    _say(f"Table: {provenance.rows:,} rows, SHA-256 {provenance.table_sha256}")


def show_family(model: Model) -> None:
    if model.provenance and (facts := model.provenance.family):
        _say(family.describe_roles(model, facts))
        heading, *rows = family.expected_rows(model, facts)
        _tabulate(heading, rows)
        if need := family.describe_need(facts):
            _say(need)


def show_batch(results: Mapping[str, "Fit | Exception"], files: Mapping[str, str]) -> None:
    fits = [result for result in results.values() if not isinstance(result, Exception)]
    tested = any(fit.provenance.tested or fit.provenance.tested_confusion for fit in fits)
    heading = ["centres", "bytes", "validated RMSE", "worst", *["test RMSE", "test worst"] * tested]
    rows: list[tuple[str, ...]] = []
    notes = []
    for unit, result in results.items():
        if isinstance(result, Exception):
            rows.append((unit, *[""] * len(heading), "FAILED"))
            notes.append(f"{unit}: {result}")
            continue
        model, provenance = result.model, result.provenance
        figures = _batch_figures(provenance.validated, provenance.confusion)
        if tested:
            figures += _batch_figures(provenance.tested, provenance.tested_confusion)
        if provenance.tolerance_met is not False:
            verdict = files[unit]
        else:
            verdict = "OUT OF TOLERANCE" if provenance.validated else "TOO SMALL TO VALIDATE"
            if provenance.band and provenance.band.unchecked:
                verdict = "NOT CHECKED BETWEEN LEVELS"
        rows.append((unit, str(model.centres), str(len(model.binary)), *figures, verdict))
        notes += [f"{unit}: {note}" for note in provenance.notes]
    _tabulate(("unit", *heading, "model"), rows)
    for note in notes:
        _say(note)


def _batch_figures(errors: Errors | None, confusion: Sequence[Sequence[int]]) -> list[str]:
    """Two cells: every output's RMSE and worst error, or a classifier's accuracy."""
    if any(map(any, confusion)):
        return [f"{_percent(class_figures(confusion)['accuracy'])} right", "-"]
    if errors is None:
        return ["-", "-"]
    return [" / ".join(column) for column in zip(*_cells(errors), strict=True)][-2:]


def _show_errors(model: Model, provenance: Provenance) -> None:
    for warning in provenance.warnings:
        _say(f"Warning: {warning}")
    _say(f"Method: {provenance.method}")
    _say(f"Validation: {provenance.validation}")
    for name, confusion in (("Validated", provenance.confusion), ("Test table", provenance.tested_confusion)):
        if confusion:
            _show_confusion(name, model.labels, confusion)
    cells = {name: list(_cells(errors)) for name, errors in error_kinds(model, provenance).items()}
    if cells:
        rows = [
            ("" if place else with_unit(column.name, column.unit), name, *figures[j])
            for j, column in enumerate(model.outputs)
            for place, (name, figures) in enumerate(cells.items())
        ]
        _tabulate(
            ("output", "error", "RMSE", "worst", "RMSE, % of reading", "worst, %")[: len(rows[0])], rows
        )
    show_family(model)
    if provenance.band:
        _say(f"Band: {describe_band(model.outputs, provenance.band)}")
    elif provenance.fitted and not provenance.validated:
        _say("Band: none, since nothing could be checked.")
    if provenance.worst_residuals:
        worst = (
            f"line {r.line} ({r.output} = {r.value:.7g}) {'+' * (r.error >= 0)}{figure(r.error)}"
            for r in provenance.worst_residuals
        )
        _say("Worst residuals: " + "; ".join(worst))
    for note in provenance.notes:
        if note not in provenance.warnings:
            _say(f"Note: {note}")


def error_kinds(model: Model, provenance: Provenance) -> dict[str, Errors]:
    """Every error figure that a model has, under the name that users see."""
    step = ", one step" if model.history else ""
    kinds = {
        f"validated{step}": provenance.validated,
        "  at the levels": provenance.at_levels,
        "  between them, estimated": provenance.between_levels,
        "validated, free run": provenance.free_run,
        f"test table{step}": provenance.tested,
        "test table, free run": provenance.tested_free_run,
        "fitted rows": provenance.fitted,
    } | {f"compare: {name}": errors for name, errors in provenance.baselines.items()}
    return {name: errors for name, errors in kinds.items() if errors}


def _show_confusion(name: str, labels: Sequence[str], confusion: Sequence[Sequence[int]]) -> None:
    figures = class_figures(confusion)
    rows = [
        (f"{index + 1} {label}", *map(str, confusion[index]), _percent(figures["recall"][index]))
        for index, label in enumerate(labels)
    ]
    _tabulate(("true \\ predicted", *(str(index + 1) for index in range(len(labels))), "recall"), rows)
    _say(f"{name} accuracy: {_percent(figures['accuracy'])}")


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _cells(errors: Errors) -> Iterator[tuple[str, ...]]:
    percents = [
        [f"{figure(value)}%" for value in values]
        for values in (errors.rmse_percent, errors.worst_percent)
        if values
    ]
    return zip(
        *(map(figure, values) for values in (errors.rmse, errors.worst)),
        *percents,
        strict=False,
    )


def describe_band(columns: Sequence[Column], band: Band) -> str:
    widths = ", ".join(
        f"±{figure(half_width, 2)} in {with_unit(column.name, column.unit)}"
        for column, half_width in zip(columns, band.typical, strict=True)
    )
    between = "" if band.between_ok is None else f", and at {band.between_ok:.0%} of the places between them"
    return (
        f"95% intervals are typically {widths}. In validation, where fewer rows make them wider, they held "
        f"{sum(band.coverage) / len(columns):.0%} of the errors. "
        f"Readings are ok at {band.rows_ok:.0%} of the table's rows{between}."
    )


def describe_rounding(columns: Sequence[Column], values: Sequence[float]) -> str:
    return ", ".join(
        f"{value:.2g} in {with_unit(column.name, column.unit)}"
        for column, value in zip(columns, values, strict=False)
    )


def _say(line: str) -> None:
    Console(soft_wrap=True).print(Text(printable(line)))


def _tabulate(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in heading:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=10_000)).print(table)
