"""The band's tuned numbers, each with its reason. docs/uncertainty.md defines the terms."""

from dataclasses import dataclass

COVERAGE = 0.95
NORMAL_FACTOR = 1.96  # deviations that hold so much of a normal distribution


@dataclass(frozen=True)
class Tuning:
    # The doubt
    rows_to_thin: int = 5000  # a sample from which the process's rows are picked
    support_rows: int = 300  # that the process sees: each probe's time grows with their square
    tuning_rows: int = 150  # a handful of kernel parameters need no more
    tuning_steps: int = 12  # they have settled by then
    poles: tuple[float, ...] = (3e-4, 3e-3, 0.01, 0.03, 0.1, 0.3, 1e3)  # of a lone input's warps, in spans
    isotropy: float = 0.3  # of the way from each axis's length scale to the shortest
    most_readings: int = 1500  # whose held-out errors calibrate the band
    checked_quantile: float = 0.9  # of the held-out rows' doubt: up to here, their errors speak for it
    discount_fade: float = 0.5  # beyond that, their discount fades with this power of the doubt
    between_levels: float = 4.5  # over the levels' number: a bend that few levels hide is the larger

    # The half-width
    variance_freedoms: tuple[float, ...] = (0.3, 1.3)  # prior deviations of its slopes: even noise, or not
    points_for_a_bump: int = 3  # fewer can't set a variance
    most_bumps: int = 24  # the tree has no more leaves to follow them with
    readings_for_a_point: int = 3  # a point's readings share its errors, so it counts as at most this many
    finest: float = 1e-7  # of an output's span, or of its least size: single precision resolves no more
    safety: float = 1.2  # on Student's t: the model and the variances were chosen by these very errors

    # The flag. Its limits are half-widths in validated worst errors, of which `ok` must stay under 5
    gap_limit: float = 1.5  # where the doubt itself is a guess
    covered_limit: float = 4.5  # in a grid, in a bracket, or within the checked doubt
    worst_scatter: float = 3.0  # in spreads: the worst of a few hundred readings of a captured point
    most_widening: float = 1.5  # of the half-width past a lone input's end, where the tree can't see
    grid_levels: int = 30  # a column with more is a scatter
    grid_fullness: float = 0.9  # a few points may have been missed, or left out as typos
    widest_step: float = 3  # of a grid, in a column's median steps: a wider one is a gap

    # The tree
    leap: float = 1.2  # in the steps to a neighbour: how far a fresh reading may fall beyond a row
    row_share: float = 0.2  # of the readings near the rows: those at the very rows
    far_worth: float = 0.05  # of keeping a reading `ok` far from the rows, against one near them
    most_risk: float = 30.0  # of leaving a reading `ok`, against the same: a few wild probes mustn't decide
    width_worth: float = 0.1  # of the band's fit to the target, in nats, against the same
    byte_cost: float = 1e-4  # a leaf of 8 bytes must put right about a thousandth of the readings
    budget_share: float = 0.1  # of a byte budget, kept for the band
    thin: float = 0.3  # a gauge must vary at most this much near the rows, against across the ranges
    most_gauges: int = 3  # each costs the device a pass over the trend's terms
    most_curved_axes: int = 6  # beyond, a quadratic gauge has more bytes than any tree that it could spare

    def probes(self, inputs: int) -> tuple[int, int]:
        """Near the rows and far from them. With fewer, the flag or `ok` leaks between them."""
        return (350, 400) if inputs == 1 else (1500, 2400)

    def most_bytes(self, inputs: int) -> int:
        """Of a band. Outlining one sweep along each input takes about 2 * inputs**2 splits."""
        return 50 * min(max(inputs, 2), 4) ** 2


TUNING = Tuning()
