"""The tuned numbers of a table's diagnostics, each with its reason. docs/odd-rows.md has the method."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Markers and error codes. Distances are in spans of the other rows
    marker_gap: float = 0.2  # of a value that loggers write for no reading
    whole_number_gap: float = 3  # of any other whole number that is repeated
    error_code_gap: float = 20  # of an input: no sweep by ratios takes such a step
    most_error_codes: int = 3  # with more different values, they are a second range
    most_wild_share: float = 0.12  # of the rows, for the same reason
    fewest_tame: int = 6  # rows, which must be left to show what is usual

    # The witness
    witness_rows: int = 64  # and twice that for several inputs, which have fewer warps to try
    most_inputs: int = 12  # with more, so few rows can't contradict one
    poles: tuple[float, ...] = (0.005, 0.03, 0.1, 0.3)  # of its warps, in spans from an end of a column
    noises: tuple[float, ...] = (1e-8, 1e-6, 1e-4, 1e-2)  # under which its warps are compared
    tuning_steps: int = 12  # its kernel has settled by then
    past_the_end: float = 0.15  # of the rise there, added to its deviation: the warp is a guess too
    freedom: int = 6  # of the Student's t that stands for its errors

    # Typos
    screened_rows: int = 100_000  # of a long table, which a first witness looks at
    neighbour_rows: int = 1000  # of those, kept to show how rough the table is
    judged_rows: int = 150  # and the oddest, which are judged one by one
    rounds: int = 3  # of setting the oddest row aside, since one typo hides another
    odd: float = 3  # in robust deviations: no row under this is set aside
    few_rows: int = 30  # except among so few, where a typo can pass for noise
    rarity: float = 7  # minus the log odds of a typo in a row of two columns
    order: float = 4  # added to those odds for a row that breaks its table's order, and otherwise taken off
    decisive: tuple[float, float] = (5, 30)  # the bounds on how large a miss must be, in neighbours' errors
    slip_discount: float = 0.3  # of that will do, if a whole slip mends the row
    gross: float = 0.3  # of a span: an end row that turns back by less may be a real fold-back
    loosest: float = 0.15  # of a span: a slip must bring the row at least this near
    finest: float = 0.001  # of a span: a smaller slip can't be told from rounding

    # Two levels. Both are in spans of the column
    level_width: float = 0.05  # a set point wanders less
    level_slack: float = 0.002  # a reading this near a level counts as at it

    # Plateaus
    plateau_steps: int = 24  # a longer table is averaged into so many, so that each stands clear of the noise
    flat: float = 0.1  # a plateau's whole rise, in the steps before it: a curve that levels off has far more
    shortest_plateau: float = 0.025  # of the truth's span: over less, noise can hide a rise
    pile_depth: float = 0.005  # of a span: with several inputs, rows this near an end may be saturated
    pile_misfit: float = 5  # they are, if their errors are this many times the others'

    # No curve fits
    fewest_for_misfit: int = 8  # rows: with fewer, a large held-out error only shows that the table is short
    no_fit: float = 0.5  # the held-out RMSE, in deviations of the output: a quarter of its variance is left
    smooth: float = 0.25  # in the same: neighbours that typically turn by less lie on a curve

    # Lag and hysteresis
    speed_spans: tuple[int, ...] = (1, 4, 16)  # rows each side of a speed: a long one averages a noisy sensor
    least_turn: float = 0.02  # of the span: a smaller reversal is jitter
    turn_noises: float = 4  # and so is one within this many times the noise
    distinct_direction: float = 0.1  # the variance of the directions, of at most 1, that levels must leave
    rarer_way: float = 0.1  # of the rows: with fewer going one way, the table is a sweep or is sorted
    least_share: float = 0.3  # of the errors' variance: removing less would lower the RMSE by under a sixth
    least_evidence: float = 25  # an F of five standard errors, since every table is tested in several ways
    negligible: float = 2e-5  # of the span, which rounding alone can reach


TUNING = Tuning()
