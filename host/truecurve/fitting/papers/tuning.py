"""The tuned numbers of the papers' methods, each with its reason. The papers' own are where they are used."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # The search
    kernel_noise: float = 3e-6  # the RMS error of a kernel value on the device
    finest: float = 1e-7  # of an output's span: errors below this tie
    pilot_rows: int = 300  # enough to measure the noise, which sets epsilon
    pilot_evaluations: int = 72  # the same
    least_epsilon: float = 1e-5  # of the span: about what the device resolves
    retuning_rows: int = 150  # up to here, a fold's held-out rows could have swayed C and gamma
    fold_evaluations: int = 40  # of such a fold's search: more barely move the validated error

    # The reduction
    probes: int = 1000  # several for each unknown of 32 centres
    distrust: float = 4  # of a probe at a typical distance from the rows: it lowers the error by a tenth
    near_enough: float = 0.2  # of the dense model's own error, which it then raises by a few percent
    centres_floor: float = 4e-6  # of the span: no centres are spent on errors below this
    rounding_ridge: float = 1e-10  # about the square of a kernel value's rounding
    shedding_ridge: float = 2e-12  # well below that, since the quantiser's own solve meets the noise again
    notable_loss: float = 1.5  # more than the folds' own scatter
    unusable_rounding: float = 0.01  # of an output's span
    stray_probes: float = 0.002  # the share that may lie beyond the region, where rounding is unconstrained
    worst_to_rms: float = 5  # rounding within this many RMS errors is lost among the model's own worst

    # A classifier
    fewest_clusters: int = 5  # of a class, so that a rare one isn't lost
    vote_probes: int = 4000  # to which its scores are fitted: more follow the vote no better
    jitter: float = 0.35  # of those probes about the rows, in deviations: less follows the vote less well
    typical_lead: float = 2.5  # in the scores' units: odds of about 12 to 1
    score_ridge: float = 1e-4  # keeps the weights within what 16 bits resolve
    score_steps: int = 100
    least_score_gain: float = 0.005  # of a step, in the log likelihood of all the probes


TUNING = Tuning()
