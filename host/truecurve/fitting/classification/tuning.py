"""The default classifier's tuned numbers, each with its reason."""

from dataclasses import dataclass

Effort = tuple[int, float]  # of L-BFGS: the most steps, and the least log likelihood that a step must gain
Priors = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Tuning:
    fold_rows: int = 6000  # a fold's model sees at most this many: more rarely change a choice
    final_rows: int = 30_000  # the same for the final model, and for the rows that score a choice
    fold_effort: Effort = (50, 0.5)  # enough to rank the candidates
    final_effort: Effort = (300, 0.003)  # a larger gain can stop it on a plateau, with classes merged
    remembered_steps: int = 6  # by L-BFGS: more take longer, and end no lower
    # For each of the network's `Parameters`: its penalty, and about how far it moves. Choosing the
    # penalties by cross-validation is no more accurate.
    priors: Priors = (
        (1e-3, 0.6),
        (9, 0.5),  # beside centres the plane is held back, or it would decide far from the rows
        (0.03, 4),
        (1, 0.5),  # centres that strayed from the rows would hide novel inputs
        (10, 0.3),  # and so would one that grew much wider than the rest
        (0.3, 0.6),
        (10, 0.2),
    )
    plane_priors: Priors = ((1e-3, 0.6), (0.03, 0.5), *[(0, 0)] * 5)  # nothing else moves
    factors: tuple[float, float] = (0.05, 4.0)  # on the scores: a few held-out rows justify no more
    worthwhile: float = 0.95  # of the Brier score: a smaller gain doesn't pay for a transform or more centres
    negligible: float = 5e-4  # a Brier score of about one row in 2,000
    least_spread: float = 0.01  # in axis units: the centres' 16-bit positions must resolve most of the rows
    probes: int = 10  # rows for each weight of a score, at which rounding is minimised
    few_runs: int = 25  # of a log, each about one trial: with fewer, the standard error can pass 10 points
    squeezed: float = 0.002  # of an input's range: about 100 steps of a centre's 16-bit position
    flagged: float = 0.005  # the share of held-out rows that may be flagged as unfamiliar
    flagged_of_a_class: float = 0.05  # so that a rare class isn't taken for a novelty
    novelty_slack: float = 1.1  # the folds' centres aren't quite the final ones


TUNING = Tuning()
