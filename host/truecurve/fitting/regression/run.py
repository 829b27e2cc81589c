"""The default fit, from a table to a validated model. The steps are numbered as in docs/methods.md."""

from typing import NamedTuple

from truecurve.dataset import Dataset
from truecurve.fitting.assemble import Assembler
from truecurve.fitting.options import FitOptions, Progress
from truecurve.fitting.probes import between_rows
from truecurve.fitting.regression import select
from truecurve.fitting.regression.candidates import polynomials, table
from truecurve.fitting.regression.candidates.finalists import finalists
from truecurve.fitting.regression.candidates.judge import Candidate, Judge
from truecurve.fitting.regression.candidates.tolerance import excess, up_to_tolerance
from truecurve.fitting.regression.dense import fit_dense, held_out_levels
from truecurve.fitting.regression.procedure import Procedure, baselines
from truecurve.fitting.regression.reference import Reference
from truecurve.fitting.regression.relative import loss_for
from truecurve.fitting.regression.structures.declared import declared_structure
from truecurve.fitting.regression.structures.polynomial import Polynomial
from truecurve.fitting.regression.structures.structure import Structure, Training
from truecurve.fitting.regression.validated import Outcome, validated_fit
from truecurve.fitting.result import Fit
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.calibration import Calibration


class Regression(NamedTuple):
    """A fit, and what it takes to make it again from other rows."""

    fit: Fit
    procedure: Procedure
    structure: Structure


def run(data: Dataset, options: FitOptions, test: Dataset | None, progress: Progress) -> Fit:
    options.settings("the default fit", "tolerance", "loss", "form")
    # 1. The rows, as weighted calibration points.
    calibration = Calibration.of(data, loss_for(data, options.relative, options.seed))
    return fit_calibration(calibration, options, test, progress).fit


def fit_calibration(
    calibration: Calibration, options: FitOptions, test: Dataset | None, progress: Progress
) -> Regression:
    assembler, seed = Assembler.of_regressor(calibration, options), options.seed
    if options.form != "auto":
        return _declared(calibration, assembler, options, test)

    # 2. The dense model.
    progress("Fitting the dense model")
    dense = fit_dense(calibration, seed)

    # 3. What candidates are measured against: the dense model between the rows, and held-out rows.
    reference = Reference.of(dense, calibration, seed)
    folds = calibration.folds(reference.corners, seed)
    procedure = Procedure.of(calibration, folds, Training(calibration.rows, dense), reference.probes.x)
    judge = Judge(procedure, reference, assembler, options.budget, seed, progress)

    # 4 and 5. The candidates, and the choice among them.
    ratings = polynomials.rate_all(judge)
    chosen, considered = _choose(judge, polynomials.within_budget(judge, ratings))

    # 6. The model.
    outcome = Outcome(
        curve=chosen.curve,
        quantised=procedure.quantise(chosen.curve, chosen.structure.fine),
        method=chosen.structure.describe(calibration.data.inputs),
        folds=folds,
        held_out=chosen.held_out,
        baselines=baselines(procedure, polynomials.best_plain(judge, ratings)),
        levels=held_out_levels(dense),
    )
    result = validated_fit(outcome, calibration, assembler, options, test)
    scores = table.scores(judge, considered, chosen)
    result = result.with_provenance(candidates=scores, sizes=table.rungs(judge, considered))
    return Regression(result, procedure, chosen.structure)


def _choose(judge: Judge, ratings: polynomials.Ratings) -> tuple[Candidate, list[Candidate]]:
    """The chosen candidate, and all that were considered, in the order that they were tried."""
    line = judge.candidate(Polynomial(Transform(), judge.calibration.plain_axes, 1))
    judge.budget.require(line.size)
    for_tolerance = up_to_tolerance(judge, ratings) if judge.budget.tolerance and ratings else []
    if for_tolerance and excess(judge, for_tolerance[-1]) <= 1:
        return for_tolerance[-1], for_tolerance

    rungs, field = finalists(judge, line, ratings)
    scores = [judge.score(finalist) for finalist in field]
    chosen = field[select.choose_for_log(scores) if judge.calibration.is_log else select.choose_model(scores)]
    if for_tolerance:  # none met it, so the nearest is given
        chosen = min([chosen, *for_tolerance], key=lambda candidate: excess(judge, candidate))
    return chosen, [*for_tolerance, *rungs, *field]


def _declared(
    calibration: Calibration, assembler: Assembler, options: FitOptions, test: Dataset | None
) -> Regression:
    structure, rows = declared_structure(options.form, calibration), calibration.rows
    folds = calibration.folds(calibration.corners(calibration.plain_axes(rows.x)), options.seed)
    procedure = Procedure.of(calibration, folds, Training(rows), between_rows(rows, options.seed))
    curve = structure.fit(procedure.whole)
    outcome = Outcome(
        curve=curve,
        quantised=procedure.quantise(curve, structure.fine),
        method=f"the form {options.form}: {structure.describe(calibration.data.inputs)}",
        folds=folds,
        held_out=procedure.held_out(structure) if len(folds) else None,
        baselines=baselines(procedure, None),
    )
    return Regression(validated_fit(outcome, calibration, assembler, options, test), procedure, structure)
