"""The default classifier's tuned numbers, each with its reason. Its priors are in `Network`."""

from dataclasses import dataclass

Effort = tuple[int, float]  # of L-BFGS: the most steps, and the least log likelihood that a step must gain


@dataclass(frozen=True)
class Tuning:
    fold_rows: int = 6000  # a fold's model sees at most this many: more rarely change a choice
    final_rows: int = 30_000  # the same for the final model, and for the rows that score a choice
    fold_effort: Effort = (50, 0.5)  # enough to rank the candidates
    final_effort: Effort = (300, 0.001)  # a larger gain can stop it on a plateau, with classes merged
    remembered_steps: int = 6  # by L-BFGS: more take longer, and end no lower
    ridge: float = 0.03  # on the weights; choosing it by cross-validation is no more accurate
    worthwhile: float = 0.97  # of the Brier score: a smaller gain doesn't pay for a transform or for centres
    negligible: float = 5e-4  # a Brier score of about one row in 2,000
    rows_to_cluster: int = 300  # of each class: the centres move afterwards anyway
    cluster_rounds: int = 2  # of k-means, for the same reason
    least_spread: float = 0.01  # in axis units: the centres' 16-bit positions must resolve most of the rows
    flagged: float = 0.005  # the share of held-out rows that may be flagged as unfamiliar
    flagged_of_a_class: float = 0.05  # so that a rare class isn't taken for a novelty
    novelty_slack: float = 1.1  # the folds' centres aren't quite the final ones


TUNING = Tuning()
