"""`fit --family`, from units' tables to one validated model. docs/production-line.md has the steps."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from truecurve.dataset import Dataset, Floats
from truecurve.family import storage
from truecurve.family.adapt import points_needed
from truecurve.family.adapter import Adapter
from truecurve.fitting.family import validation
from truecurve.fitting.family.members import Members
from truecurve.fitting.family.oddities import limits_of
from truecurve.fitting.family.screening import screened
from truecurve.fitting.family.shared_curve import SharedCurve, corrected_rows
from truecurve.fitting.family.tuning import TUNING
from truecurve.fitting.family.validation import ZERO_AND_SPAN, UnitTrial
from truecurve.fitting.options import FitOptions, Progress
from truecurve.fitting.regression.between_levels import covering
from truecurve.fitting.regression.relative import loss_for
from truecurve.fitting.result import Fit, measure
from truecurve.model import Model
from truecurve.provenance import FamilyFacts, figures
from truecurve.units import as_family

_OWN_BYTES = 80  # of a family's sections in a model, beside those for each column and term


def run(units: Mapping[str, Dataset], options: FitOptions, progress: Progress) -> Fit:
    options.settings("a family", "tolerance", "loss", "form", "keep_all")
    progress("Learning how the units differ")
    members, odd_units, oddities = screened(units, bool(options.given.get("keep_all")), options.seed)
    data = corrected_rows(members.family, members.tables, members.beliefs)
    loss = loss_for(data, options.relative, options.seed)
    curve = SharedCurve.of(data, loss, _for_the_curve(options, members), progress)

    adapter = _adapter(members, curve, options)
    family_model = partial(_family_model, members, adapter)
    trials = validation.run_trials(members, curve, adapter, family_model, progress)
    widening, floor = validation.band_factors(trials)
    of_plans = [trial.strangeness for group in trials.values() for trial in group]
    adapter = replace(adapter, widening=widening, floor=floor, limits=limits_of(members.likenesses, of_plans))
    spread = validation.spread_of(trials[0])
    facts = _facts(members, trials, adapter, spread, curve, options, odd_units)

    shared, held_out = curve.regression.fit.provenance, _in_table_order(trials[facts.points], members)
    checked = shared.band is not None and not shared.band.unchecked  # between the standards
    provenance = replace(
        shared,
        method=f"a family of {facts.unit_count} units, which share: {shared.method}",
        validation=f"{len(facts.units)} units left out in turn, adapted from {facts.points} points each",
        validated=measure(loss, data.y, held_out),
        baselines={"zero and span": measure(loss, data.y, _in_table_order(trials[ZERO_AND_SPAN], members))},
        tolerance_met=(facts.points_needed is not None and checked) if facts.tolerance else None,
        notes=(*oddities, *_size_notes(members), *shared.notes),
        band=None if checked else shared.band,  # its widths are those of a unit that was measured in full
        sizes=(),
        family=facts,
    )
    result = Fit(family_model(curve.model, spread), provenance, data, held_out, loss=loss)
    return covering(result, shared.between_levels, options.budget) if shared.between_levels else result


def _for_the_curve(options: FitOptions, members: Members) -> FitOptions:
    """A tolerance is spent on fewer points, not on a smaller curve. The family's own tables need room."""
    budget, table = options.budget, members.tables[0]
    terms = min(len(members.family.basis.exponents), math.comb(len(table.inputs) + 3, 3))
    readings = len(members.family.response.readings)
    own = _OWN_BYTES + 12 * len(table.inputs + table.outputs) + terms * (2 + 3 * readings)
    room = None if budget.max_bytes is None else max(budget.max_bytes - own, 1)
    return replace(options, budget=replace(budget, tolerance=None, max_bytes=room))


def _adapter(members: Members, curve: SharedCurve, options: FitOptions) -> Adapter:
    """With the band as the statistics give it, until validation has checked that."""
    response, outputs = members.family.response, len(curve.model.outputs)
    y = response.anchors[:, :outputs]
    if options.relative:
        emphasis = curve.loss.weights(y)
    else:
        emphasis = np.ones_like(y) / (options.budget.tolerance or curve.loss.rows(y, y).span)
    return Adapter(
        members.family,
        curve.slopes(response),
        emphasis,
        members.repeatability,
        limits_of(members.likenesses),
        widening=np.ones(outputs),
        floor=np.zeros(outputs),
    )


def _family_model(members: Members, adapter: Adapter, typical: Model, spread: Floats | None = None) -> Model:
    x, terms = np.vstack([table.x for table in members.tables]), adapter.corrector.terms.tolist()
    return as_family(
        typical,
        map(tuple, terms),
        members.family.response.readings.tolist(),
        x.min(axis=0),
        x.max(axis=0),
        np.zeros(len(typical.outputs)) if spread is None else spread,
    )


def _facts(
    members: Members,
    trials: dict[int, list[UnitTrial]],
    adapter: Adapter,
    spread: Floats,
    curve: SharedCurve,
    options: FitOptions,
    odd_units: tuple[str, ...],
) -> FamilyFacts:
    def added(trial: UnitTrial) -> Floats:
        return adapter.widened(trial.doubt) if trial.points > 0 else spread

    loss, widths = curve.loss, added if curve.model.has_band else None
    expected = [validation.summarise(group, widths, loss) for count, group in trials.items() if count >= 0]
    trimmed = validation.summarise(trials[ZERO_AND_SPAN], None, loss)
    tolerance = figures((100 if options.relative else 1) * value for value in options.budget.tolerance or ())
    needed, most = points_needed(expected, tolerance) if tolerance else None, expected[-1].points
    points = min(TUNING.usual_points, most) if not tolerance else most if needed is None else max(needed, 1)
    return FamilyFacts(
        readings=tuple(members.tables[0].inputs[index].name for index in members.family.response.readings),
        units={
            members.names[trial.unit]: figures(validation.unit_rmse(trial, loss)) for trial in trials[points]
        },
        unit_count=len(members.names),
        odd_units=odd_units,
        points=points,
        points_needed=needed,
        expected=tuple(expected),
        zero_and_span=replace(trimmed, points=2),
        tolerance=tolerance,
        statistics=storage.pack(adapter),
    )


def _in_table_order(trials: list[UnitTrial], members: Members) -> Floats:
    """The predictions of all the members' rows; NaN for a unit that wasn't tried."""
    predicted = [np.full_like(table.y, np.nan) for table in members.tables]
    for trial in trials:
        predicted[trial.unit] = trial.predicted
    return np.vstack(predicted)


def _size_notes(members: Members) -> list[str]:
    if len(members.names) >= TUNING.enough_units:
        return []
    return [
        f"{len(members.names)} units show only some of the ways in which a design varies, so the errors are "
        "rough, and a wrong point is less surely refused. Ten are a sound start."
    ]
