"""Fits and reports a model with a memory. docs/dynamic.md follows these steps."""

from dataclasses import replace

import numpy as np

from truecurve.dataset import Column, Dataset, Floats
from truecurve.errors import FitError
from truecurve.fitting.dynamic.behaviour import responses, runs_away
from truecurve.fitting.dynamic.candidates import Candidates, rows_needed
from truecurve.fitting.dynamic.finish import Finished, finish, trusted_rows
from truecurve.fitting.dynamic.series import Memory, Record
from truecurve.fitting.dynamic.structures import Structure
from truecurve.fitting.dynamic.tuning import TUNING
from truecurve.fitting.dynamic.validation import Validation
from truecurve.fitting.options import FitOptions, Progress
from truecurve.fitting.result import Fit, measure, origin
from truecurve.fitting.validation.rows import Loss
from truecurve.model import Model
from truecurve.provenance import Errors, Response, figures
from truecurve.text import duration
from truecurve_formats.image import MAX_INPUTS

_SAME_RATE = 0.05


def run(data: Dataset, options: FitOptions, test: Dataset | None, progress: Progress) -> Fit:
    options.settings("a model with lags", "lags", "rate")
    lags = None if options.given["lags"] == "auto" else Memory(*options.given["lags"])
    rate = _rate(data, options)
    validation = Validation(Record.of(data), lags.depth if lags else max(map(max, TUNING.lags)), options.seed)
    _require_rows(data, validation, lags or Memory(0, 1))

    progress("Validating in time order")
    candidates = Candidates(data, validation, options.budget)
    structures = candidates.with_lags(lags) if lags else candidates.automatic()
    chosen, finished = _best_stable(structures, data, validation, options, rate)

    result = _reported(chosen, finished, data, validation, options, rate)
    result = result.with_provenance(baselines=_baselines(result.model, validation, lags))
    return result if test is None else _tested(result, test, rate)


def _best_stable(
    structures: list[Structure], data: Dataset, validation: Validation, options: FitOptions, rate: float
) -> tuple[Structure, Finished]:
    """The best whose fit to all rows is stable and within the budget."""
    sizes = []
    while structures:
        best = validation.best(structures)
        structures = [structure for structure in structures if structure != best]
        trained = best.fit(validation.record, options.seed)
        if not runs_away(trained):
            finished = finish(data, trained, validation.predictions(best)[1], options.budget, rate)
            sizes.append(len(finished.model.binary))
            if options.budget.allows(sizes[-1]):
                return best, finished
    if sizes:
        options.budget.require(min(sizes), "The smallest model with these lags")
    raise FitError(
        "With these lags every model runs away once it feeds on its own outputs, as it must on a board. "
        "Use --lags auto, or no past outputs, as in --lags 0,2."
    )


def _reported(
    chosen: Structure,
    finished: Finished,
    data: Dataset,
    validation: Validation,
    options: FitOptions,
    rate: float,
) -> Fit:
    model, trained = finished.model, finished.trained
    one_step, free_run = validation.predictions(chosen)
    method = chosen.describe([column.name for column in data.inputs], trained.memory)
    answers = responses(trained, data)
    notes = (*(_describe(answer, rate) for answer in answers), *finished.notes)
    provenance = replace(
        origin(data, options, method, validation.folds.description, *notes),
        validated=_errors(model, validation.record, one_step),
        free_run=_errors(model, validation.record, free_run),
        rounding=figures(trained.quantised.rounding),
        band=finished.band,
        responses=answers,
    )
    remembered = trained.series.x, _remembered_columns(data, trained.memory)
    return Fit(model, provenance, data, one_step, free_run, remembered=remembered)


def _baselines(model: Model, validation: Validation, lags: Memory | None) -> dict[str, Errors]:
    """What users would otherwise write."""
    names = ["linear ARX, one step", "linear ARX, free run"] if lags else ["straight line, no memory"]
    named = zip(names, validation.predictions(Structure(lags or Memory())), strict=False)
    return {name: _errors(model, validation.record, values) for name, values in named}


def _tested(result: Fit, test: Dataset, rate: float) -> Fit:
    if test.interval and rate and abs(test.interval * rate - 1) > _SAME_RATE:
        raise FitError(f"The test table has {1 / test.interval:.4g} rows a second, and the model {rate:.4g}.")
    model, record = result.model, Record.of(test)
    one_step, free_run = (record.predicted_by(model, free_run) for free_run in (False, True))
    if np.isnan(free_run).all():
        raise FitError("The test table has no run of rows that is longer than the lags.")
    return result.with_provenance(
        tested=_errors(model, record, one_step), tested_free_run=_errors(model, record, free_run)
    )


def _rate(data: Dataset, options: FitOptions) -> float:
    """Rows a second; 0 if unknown."""
    stamped = 1 / data.interval if data.interval else 0.0
    rate = options.given.get("rate", stamped)
    if (stamped or "rate" in options.given) and not 0 < rate < 1e6:
        raise FitError("The rate must be above 0 and below a million rows a second.")
    if stamped and abs(rate / stamped - 1) > _SAME_RATE:
        raise FitError(f"The times give {stamped:.4g} rows a second, not {rate:g}. Leave out --rate.")
    return rate


def _require_rows(data: Dataset, validation: Validation, lags: Memory) -> None:
    width, usable = lags.width(data), validation.usable
    if min(lags.output_lags, lags.input_lags) < 0 or not lags.depth:
        raise FitError("Lags can't be negative, and at least one must be above zero.")
    if width > MAX_INPUTS:
        raise FitError(f"These lags make {width} inputs in all, and the limit is {MAX_INPUTS}.")
    if usable.sum() < rows_needed(width):
        raise FitError(
            f"These lags need {rows_needed(width)} rows with a full history, and the table has "
            f"{usable.sum()}. Use fewer lags or a longer record."
        )
    first = slice(round(TUNING.cuts[0] * len(usable)))
    learnable = usable[first].sum() > width and np.ptp(data.x[first][usable[first]], axis=0).any()
    if not (learnable and np.ptp(data.y[first], axis=0).any() and len(validation.folds)):
        raise FitError(
            "A dynamic model is validated on the later rows, by a fit to the first 55%. Both parts need "
            "unbroken runs of rows, and the inputs and outputs must change in the first."
        )


def _errors(model: Model, record: Record, predictions: Floats) -> Errors:
    """Measured outputs can't start a filter, so its first readings don't count."""
    warming = model.history.settling if model.history and len(model.program.filters) else 0
    rows = trusted_rows(record, predictions, warming)
    return measure(Loss(), record.y[rows], predictions[rows])


def _describe(answer: Response, rate: float) -> str:
    time = f"{round(answer.time_constant, 2):.4g} readings"
    time = f"{duration(round(answer.time_constant, 2) / rate)} ({time})" if rate else time
    later, sooner = (answer.input, answer.output) if answer.corrects_lag else (answer.output, answer.input)
    return (
        f"{later} follows {sooner} with a time constant of {time}. "
        f"The model amplifies the noise of {answer.input} by a factor of {answer.noise_gain:.3g}."
    )


def _remembered_columns(data: Dataset, memory: Memory) -> tuple[Column, ...]:
    lagged = [(column, lag) for lag in range(memory.input_lags + 1) for column in data.inputs]
    lagged += [(column, lag) for lag in range(1, memory.output_lags + 1) for column in data.outputs]
    columns = [Column(f"{c.name}, {lag} back" if lag else c.name, c.unit) for c, lag in lagged]
    for item in memory.filters:
        source, is_bent = data.inputs[item.column], memory.bend and memory.bend.first == item.column
        name = f"{'curve of ' if is_bent else ''}{source.name}, over {1 / item.rate:.3g}"
        columns.append(Column(name, "" if is_bent else source.unit))
    return tuple(columns)
