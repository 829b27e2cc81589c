"""The tuned numbers of a plan, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    candidates: int = 3000  # several for each point of the longest plan
    at_an_end: float = 0.08  # of each setting's draws, at either end of its range, where the doubt is largest
    of_its_own: float = 0.03  # of an input's variance: if the settings so far leave this, it is a condition
    worst_miss: float = 0.1  # about 7% of a reading's span: with more, the true values don't settle it
    farthest: float = 1.1  # of the table's range: an expected reading beyond it is a guess
    least_detail: float = 1e6  # in variances of the noise, which a small table can't tell from a bend
    notable_gain: float = 0.05  # by which the gain with no noise must be larger, to be worth telling
    widest_even_range: float = 100  # the ratio of its ends: a wider one is stepped through by ratios


TUNING = Tuning()
