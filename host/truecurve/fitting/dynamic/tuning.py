"""The tuned numbers of a dynamic fit, each with its reason. They were set on simulated systems."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Validation.
    cuts: tuple[float, ...] = (0.55, 0.7, 0.85)  # the stretches' starts: a first fit needs most of the range
    most_checked: int = 3000  # rows of a stretch, which the board's own code replays one by one
    most_lead_in: int = 1000  # rows of a run ahead of a stretch, unless a filter needs more
    lead_in: int = 5  # time constants, after which a filter has forgotten its start
    probes: int = 2000  # rows at which a curve is rounded, and its slopes are taken
    hopeless: float = 1.2  # times the leader's error on its worst stretch: such a rival next to never wins
    gain: float = 0.97  # a more elaborate model must validate better by this, or luck would choose it

    # The (output, input) lags that are tried beside filters: short memories, and the second order.
    lags: tuple[tuple[int, int], ...] = ((0, 1), (2, 2), (3, 3))

    # Filters.
    most_filters: int = 3  # of each input: a fourth time constant is seldom told from the others
    most_block_rows: int = 12_000  # room for a time constant of a thousand readings, at a second a fit
    longest_memory: float = 0.2  # of the longest recording: a slower filter would be a clock, and fit drift
    closest_filters: float = 1.5  # a ratio of time constants: closer ones take huge weights of opposite signs
    grid: int = 8  # time constants from which the search starts
    block_steps: int = 25
    least_block_gain: float = 1e-4  # of the squared error, in a step
    polynomial_rounds: int = 5
    roughness: float = (
        0.3  # the prior spread of the change in log slope from one piece of a curve to the next
    )
    knots: tuple[int, ...] = (5, 9)  # of a static curve before the filters: a gentle bend, and a sharp one
    degree_after: int = 3  # of a static curve after them

    # Centres.
    sizes: tuple[int, ...] = (8, 16)  # fewer are no better anywhere, and more leave no room to average
    most_members: int = 4  # fits from different starts, which are averaged since each depends on its start
    least_memories: int = 30  # lengths of the slowest filter in a record; in fewer, centres learn it by heart
    most_dimensions: int = 8  # weaker directions among the lags are mostly noise
    most_values: int = 6000  # rows x outputs that centres are refined on, which keeps a fit to seconds
    breadth: float = 0.25  # of the sharpness that would tile the rows: narrow centres run wild beyond them
    steps: int = 18  # of refinement: stopping early is a guard against overfitting too
    # Of a row's one-step and free-run errors, against the priors. Their sum is below 1, since a free run's
    # errors aren't independent.
    run_weights: tuple[float, float] = (0.078, 0.522)
    least_gain: float = 1.2e-4  # of the squared error, in a step: with 1e-3, some fits stop on a plateau
    damping: float = 1e-3  # with less, a first step can leap to a curve that is nearly unstable
    # Spreads of the priors. The first two are in one-step errors of the start: a free run adds up a small
    # change to each step many times over. Tight ones keep a run tame where it leaves the table.
    trend_spread: float = 0.1
    weight_spread: float = 1.2
    sharpness_spread: float = 0.2  # of its logarithm
    scale_spread: float = 1.0  # of its logarithm
    place_spread: float = 0.5

    # Behaviour.
    settled: float = 0.01  # of the span: what may be left of a guessed start when the flag ends
    most_settling: int = 2000  # readings of a run from a guess
    first_settling: int = 125  # readings of a first, short run: most guesses die away in a few dozen


TUNING = Tuning()
