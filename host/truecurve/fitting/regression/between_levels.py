"""Makes the validated error describe the places between a column's few levels, which no fold tests."""

from collections.abc import Sequence
from functools import reduce

from truecurve.fitting.budget import Budget
from truecurve.fitting.result import Fit, measure
from truecurve.fitting.validation.levels import HeldOutLevels
from truecurve.provenance import Errors


def with_levels_held_out(result: Fit, levels: Sequence[HeldOutLevels], budget: Budget) -> Fit:
    """Unchanged unless some error is expected to be larger between the levels than at them."""
    validated, columns = result.provenance.validated, result.data.inputs + result.data.outputs
    coarse: dict[str, Errors] = {}
    for own in levels:
        errors = measure(result.loss, own.rows.y, own.expected)
        if validated and validated.covering(errors) != validated:
            coarse[f"{columns[own.column].name} has only {len(own.levels)} levels"] = errors
    if not coarse:
        return result
    note = (
        f"Column {', and '.join(coarse)}. The error between them is an estimate: a quarter of that with a "
        "whole level held out. To lower it, measure at more levels."
    )
    result = result.with_provenance(notes=(*result.provenance.notes, note))
    return covering(result, reduce(Errors.covering, coarse.values()), budget)


def covering(result: Fit, between: Errors, budget: Budget) -> Fit:
    """With its validated error and its verdict on the tolerance holding `between` the levels too."""
    at_levels, met = result.provenance.validated, result.provenance.tolerance_met
    assert at_levels
    return result.with_provenance(
        validated=at_levels.covering(between),
        at_levels=at_levels,
        between_levels=between,
        tolerance_met=met and between.within(budget.tolerance or ()),
    )
