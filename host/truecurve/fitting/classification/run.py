"""The default classifier: choose an architecture by cross-validation, then fit all the rows with it."""

import numpy as np

from truecurve.dataset import Dataset
from truecurve.fitting.classification.network import train
from truecurve.fitting.classification.search import CrossValidation, search
from truecurve.fitting.classification.tuning import TUNING
from truecurve.fitting.classification.validated import score_assembler, validated_classifier
from truecurve.fitting.options import FitOptions, Progress
from truecurve.fitting.result import Fit
from truecurve.fitting.validation.labels import Labelled


def run(data: Dataset, options: FitOptions, test: Dataset | None, progress: Progress) -> Fit:
    options.settings("a classifier")
    table, seed = Labelled.of(data, options.seed), options.seed
    assembler = score_assembler(table, options.budget)
    chosen = search(CrossValidation(table, table.tuning_folds, seed), assembler, options.budget, progress)
    architecture = chosen.architecture
    if table.tuning_folds is not table.folds:
        chosen = CrossValidation(table, table.folds, seed).score(architecture)

    progress("Fitting all rows")
    sample = table.sample(np.arange(len(data.x)), TUNING.final_rows, seed)
    (curve,) = train(architecture, data.x, [sample], TUNING.final_effort, seed)
    return validated_classifier(
        table, curve, chosen.curves, architecture.describe(), assembler, options, test
    )
