"""Sets the kernel value below which an input counts as unlike the rows."""

import numpy as np

from truecurve.curve import Curve, squared_distances
from truecurve.dataset import Floats
from truecurve.fitting.classification.tuning import TUNING
from truecurve.fitting.validation.labels import Labelled

_FAINTEST = 2**-14  # a board's kernel values have 16 bits
_ROWS_AT_ONCE = 8192


def remoteness(curve: Curve, x: Floats) -> Floats:
    """Minus the logarithm of each row's largest kernel value."""
    blocks = np.array_split(curve.axes(x) @ curve.metric, len(x) // _ROWS_AT_ONCE + 1)
    return np.concatenate(
        [(curve.sharpness * squared_distances(b, curve.centres)).min(axis=1) for b in blocks]
    )


def threshold(table: Labelled, curve: Curve, fold_curves: list[Curve]) -> float:
    """One that few rows fall below, in the final model or in their fold's. 0 if there is none."""
    x, labels = table.data.x, table.labels
    # A row that is itself a centre says nothing of how far a new one will be.
    if not len(curve.centres) or (not fold_curves and 4 * len(curve.centres) > len(x)):
        return 0.0
    remote = remoteness(curve, x)
    for own, (_, unseen) in zip(fold_curves, table.folds, strict=True):
        remote[unseen] = np.maximum(remote[unseen], remoteness(own, x[unseen]))
    limits = [np.quantile(remote[labels == k], 1 - TUNING.flagged_of_a_class) for k in np.unique(labels)]
    limits.append(np.quantile(remote, 1 - TUNING.flagged, method="higher"))
    slack = TUNING.novelty_slack + 10 / len(labels)  # a few rows show little of how far the next can be
    nearness = float(np.exp(-slack * max(limits))) * (1 - 16 * _FAINTEST)
    if nearness >= _FAINTEST:
        return nearness
    beyond = remote > -np.log(_FAINTEST)
    class_lost = (np.bincount(labels, beyond) > np.bincount(labels) / 4).any()
    return 0.0 if class_lost or beyond.mean() > 4 * TUNING.flagged else _FAINTEST
