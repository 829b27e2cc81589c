"""Runs a learner on a table without its suspect rows, and says first what is wrong with the table."""

from collections.abc import Callable
from contextlib import suppress

from truecurve.dataset import Dataset
from truecurve.errors import FitError
from truecurve.fitting.diagnostics.misfit import conflict_notes, misfit_warnings
from truecurve.fitting.diagnostics.suspects import Suspects, comparison, suspect_warnings
from truecurve.fitting.options import FitOptions
from truecurve.fitting.result import Fit

# For the comparison. A longer table, or a paper's search, would double a long wait.
_MOST_ROWS_TO_FIT_TWICE = 5000


def screened_fit(learn: Callable[[Dataset], Fit], data: Dataset, options: FitOptions) -> Fit:
    is_dynamic = "lags" in options.given
    is_curve = not is_dynamic and not data.classes
    suspects = Suspects(data, is_dynamic, options.seed)
    leaves_out = not options.given.get("keep_all") and options.form != "exact"
    listed = suspects.listed(leaves_out)
    result = learn(suspects.others() if listed and leaves_out else data)
    if leaves_out and suspects.acquit(result.model.predict):
        listed = suspects.listed(leaves_out)
        result = learn(suspects.others() if listed else data)
    warnings, notes = suspect_warnings(listed), list(result.provenance.notes)
    is_quick = options.method == "auto" and len(data.x) <= _MOST_ROWS_TO_FIT_TWICE
    if listed and is_curve and is_quick:
        with suppress(FitError):  # a typo may break a budget or a form
            other = learn(data if leaves_out else suspects.others())
            ours, theirs = result.provenance.validated, other.provenance.validated
            without, kept = (ours, theirs) if leaves_out else (theirs, ours)
            if without and kept:
                warnings.append(comparison(data, kept, without, sum(suspect.rows for suspect in listed)))
                result = result.with_provenance(with_suspects=kept, without_suspects=without)
    if listed and leaves_out:
        warnings[-1] += " Correct the table, or give --keep-all to fit every row."
    if is_curve:
        notes += conflict_notes(result.data, result.held_out)
        is_capped = options.given.keys() & {"max_centres", "max_bytes"}
        if options.form in ("auto", "exact") and (leaves_out or not listed) and not is_capped:
            warnings += misfit_warnings(result.data, result.held_out)
    return result.with_provenance(suspects=listed, warnings=tuple(warnings), notes=(*warnings, *notes))
