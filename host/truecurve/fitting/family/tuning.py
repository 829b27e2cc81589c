"""The tuned numbers of a family's fit, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Roles
    unexplained: float = 0.25  # of an input's variance in a unit: with more, the truth doesn't determine it
    crowded: float = 0.3  # of the span: a column with its median below this is crowded at its low end

    # Learning
    most_points: int = 16_000  # of all units together
    fewest_points: int = 60  # but each keeps this many
    rounds: int = 4  # of the typical response and the units' deviations, in turn
    most_anchors: int = 600  # a solve's time grows with their cube
    tuning_anchors: int = 200  # enough to settle a kernel
    same_standard: float = 0.004  # of an output's span
    first_noise: float = 0.01  # of a reading's half span
    least_noise: float = 1e-6  # the same: about what a record's arithmetic resolves
    noise_ratio: float = 5  # the most that the noise anywhere may be from its mean, as a factor
    noise_prior_rows: int = 10  # rows' worth of belief that the noise is even
    shrinkages: tuple[float, ...] = (0.001, 0.01, 0.05, 0.2, 0.5, 1.0)  # of the correlations, to choose from
    prior_rounds: int = 4  # of expectation-maximisation
    units_to_score: int = 30  # enough to choose a shrinkage
    notable_scatter: float = 1e-3  # of the span: below this error, a curve of all the rows gains nothing
    unaveraged_gain: float = 0.8  # of the validated error: means give the truer curve, so rows must be clear

    # Odd units and points
    plans: tuple[int, ...] = (5, 9)  # points: a unit is judged as a line would meet it
    least_limit: float = 8.0  # standard deviations: ten units estimate those loosely, and tails are long
    headroom: float = 2  # over the strangest member
    far: float = 4  # times the median unit's distance
    misshapen: float = 6  # times its misfit
    alone: float = 3  # times the next distance, for one point to be blamed
    gain_factors: tuple[float, float] = (1.25, 2.5)  # the least and most room beyond the members' gains
    lone_state: float = 0.5  # of the span, beyond the states of all other units
    fewest_to_judge: int = 5  # with fewer units, any one of them looks odd beside the rest
    fewest_to_outvote: int = 6  # points of a unit, for one of them to be left out
    least_kept: float = 0.75  # of the units
    screening_rounds: int = 8

    # Validation
    counts: tuple[int, ...] = (1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 25)  # of points that a unit is adapted from
    usual_points: int = 5  # of the validated error, with no tolerance to decide
    most_alone: int = 24  # units: with more, leaving out a tenth at once costs nothing
    most_checked: int = 60  # units: enough for a 95% band
    enough_units: int = 6  # fewer show only some of the ways in which a design varies


TUNING = Tuning()
