"""Xiang, Chen and Luo's classifier: a vote of LS-SVMs on rows chosen by KFCM, turned into class scores."""

import numpy as np
from scipy.special import softmax

from truecurve.curve import DATA_EDGE, Axes, Curve, terms_up_to
from truecurve.dataset import Dataset, Floats, Ints
from truecurve.errors import FitError
from truecurve.fitting.classification.softmax import Reals, cross_entropy, descend
from truecurve.fitting.classification.validated import score_assembler, validated_classifier
from truecurve.fitting.options import FitOptions, Progress
from truecurve.fitting.papers import vote
from truecurve.fitting.papers.settings import VoteSettings
from truecurve.fitting.papers.support import support_rows
from truecurve.fitting.papers.tuning import TUNING
from truecurve.fitting.result import Fit
from truecurve.fitting.transforms import Transform
from truecurve.fitting.validation.labels import Labelled

MAX_ROWS = 10_000  # KFCM's memory grows with their square
MAX_SUPPORT = 2_000  # time grows with their cube
UNIT = 1 / (2 * DATA_EDGE)  # makes each axis span 1, as the paper scales its inputs


def run(data: Dataset, options: FitOptions, test: Dataset | None, progress: Progress) -> Fit:
    given = options.settings("a classifier", "method", "reduce", "beta", "rho", "search", "evaluations")
    settings, table = VoteSettings(options.method, **given), Labelled.of(data, options.seed)
    share = min(settings.beta + settings.rho, 1) if settings.reduce == "kfcm" else 1
    if len(data.x) > (most := min(MAX_ROWS, round(MAX_SUPPORT / share))):
        raise FitError(
            f"With these options the method lssvm takes at most {most:,} rows, and the table has "
            f"{len(data.x):,}. Use the default method, which has no such limit."
        )
    axes, assembler = Transform().axes(data.x), score_assembler(table, options.budget)
    points, labels, everything = axes(data.x) * UNIT, table.labels, np.arange(len(data.x))

    def support_among(rows: Ints) -> Ints:
        return rows[support_rows(points[rows], labels[rows], settings, options.seed)]

    progress("Choosing the support rows")
    support = support_among(everything)
    if assembler.most_centres(axes, 0, len(support)) < len(support):
        raise FitError(
            f"The method lssvm keeps {len(support):,} centres here, which is over the budget. "
            "Allow more, keep fewer with a lower beta and rho, or use the default method."
        )
    progress("Searching for C and the width")
    folds = table.tuning_folds.of_rows[support]
    penalty, width = vote.tune(points[support], labels[support], folds, settings, options.seed)

    def curve(rows: Ints, kept: Ints) -> Curve:
        machines = vote.Vote.of(points[kept], labels[kept], penalty, width)
        return as_scores(machines, axes, points[rows], options.seed)

    progress("Turning the vote into scores")
    fold_curves = [curve(rows, support_among(rows)) for rows, _ in table.folds]
    kept = (
        "all rows" if settings.reduce == "none" else f"KFCM at beta {settings.beta:g}, rho {settings.rho:g}"
    )
    method = f"one-against-one LS-SVM on {kept}; C {penalty:.4g}, sigma^2 {width:.4g} by {settings.search}"
    return validated_classifier(
        table, curve(everything, support), fold_curves, method, assembler, options, test
    )


def as_scores(machines: vote.Vote, axes: Axes, points: Floats, seed: int) -> Curve:
    """One score for each class on the vote's own kernels, fitted to the vote at and around `points`."""
    rng = np.random.default_rng(seed)
    around = rng.normal(rng.choice(points, TUNING.vote_probes), TUNING.jitter * points.std(axis=0))
    probes = np.vstack([points, around])
    kernel = machines.kernel(probes)
    # Soft targets say where each boundary lies between the probes, which the winners alone would not.
    leads = machines.leads(kernel)
    typical = np.median(np.abs(leads.max(axis=0))) or 1.0
    targets = softmax(TUNING.typical_lead * leads / typical, axis=0).astype(np.float32)

    # Neighbouring kernels are nearly alike, so descend along their principal directions.
    means = kernel.mean(axis=0)
    kernel -= means
    energies, directions = np.linalg.eigh(kernel.T @ kernel)
    ridge = TUNING.score_ridge
    useful = energies > ridge
    energies, directions = np.r_[len(probes), energies[useful]], directions[:, useful]
    features = np.vstack([np.ones(len(probes)), directions.T @ kernel.T]).astype(np.float32)

    def cost(weights: Reals) -> tuple[float, Reals]:
        loss, by_scores = cross_entropy(weights @ features, targets)
        return loss + ridge * float(np.vdot(weights, weights)) / 2, by_scores @ features.T + ridge * weights

    units = np.tile((energies / 1000 + ridge) ** -0.5, (len(leads), 1)).astype(np.float32)
    found = descend(cost, units, TUNING.score_steps, TUNING.least_score_gain).T
    weights, count = directions @ found[1:], points.shape[1]
    sharpness = np.full(len(weights), 1 / machines.width)
    trend = found[:1] - means @ weights
    return Curve(
        axes, terms_up_to(0, count), trend, np.eye(count) * UNIT, machines.support, sharpness, weights
    )
