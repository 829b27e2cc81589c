"""The band's tuned numbers, each with its reason. docs/uncertainty.md defines the terms."""

from dataclasses import dataclass

COVERAGE = 0.95


@dataclass(frozen=True)
class Tuning:
    # The doubt
    support_rows: int = 300  # that the process sees: each probe's time grows with their square
    tuning_rows: int = 150  # a handful of kernel parameters need no more
    most_readings: int = 1500  # whose held-out errors calibrate the band
    checked_quantile: float = 0.9  # of the held-out rows' doubt: up to here, their errors speak for it
    discount_fade: float = 0.5  # beyond that, their discount fades with this power of the doubt
    level_share: float = 0.33  # of the discount that held-out levels earn: their gaps are twice as wide
    squeeze: float = 0.5  # an input with few levels is scaled by this power of its share in the outputs
    isotropy: float = 0.3  # of the way from each axis's length scale to the shortest
    stray: float = 1.0  # in the process's deviations: a curve that strays further from it is in error too
    checked_stray: float = 2.5  # where the rows speak for the curve, the process is likelier to be wrong

    # The half-width
    safety: float = 0.28  # added for few rows: the model and the variances were chosen by these very errors
    safe_rows: int = 400  # for each input: with so many, half of that is added
    prior_rows: int = 60  # with fewer, a normal distribution's tail counts for more than the rows' own

    # The flag
    doubt_limit: float = 3.0  # in deviations of the noise and the checked doubt together
    worst_limit: float = 1.7  # in validated worst errors: a third of the 5 that `ok` must stay under
    harmless: float = 1.0  # in the same: a half-width within this is never flagged
    checked_lenience: float = 3.0  # on those limits, in a grid, a bracket, or the checked doubt

    # The tree
    near_probes: int = 1000
    far_probes: int = 2500
    leap: float = 1.2  # in the steps to a neighbour: how far a fresh reading may fall beyond a scattered row
    row_share: float = 0.2  # of the readings near the rows: those at the very rows
    far_worth: float = 0.05  # of keeping a reading `ok` far from the rows, against one near them
    risk: float = 1.0  # of leaving a reading at the limit `ok`, against flagging one near the rows
    most_risk: float = 30.0  # so that a few wild probes can't outweigh the rest
    width_worth: float = 0.1  # of the band's fit to the target, in nats, against the same
    byte_cost: float = 1e-4  # a leaf of 8 bytes must put right about a thousandth of the readings
    budget_share: float = 0.1  # of a byte budget, kept for the band
    thin: float = 0.3  # a gauge must vary at most this much near the rows, against across the ranges

    def most_bytes(self, inputs: int) -> int:
        """Of a band. Outlining one sweep along each input takes about 2 * inputs**2 splits."""
        return 50 * min(max(inputs, 2), 4) ** 2


TUNING = Tuning()
