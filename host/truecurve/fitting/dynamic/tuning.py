"""The tuned numbers of a dynamic fit, each with its reason. `benchmarks.fresh_systems` measures a change."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Validation.
    cuts: tuple[float, ...] = (0.55, 0.7, 0.85)  # the stretches' starts: a first fit needs most of the range
    most_checked: int = 1500  # rows of a stretch, which the board's own code replays one by one
    most_lead_in: int = 500  # rows of a run ahead of a stretch, unless a filter needs more
    lead_in: int = 5  # time constants, after which a filter has forgotten its start
    probes: int = 2000  # rows at which a curve is rounded, and its slopes are taken
    hopeless: float = 1.2  # times the leader's error on its worst stretch: such a rival next to never wins
    gain: float = 0.97  # a more elaborate model must validate better by this, or luck would choose it
    lags: tuple[tuple[int, int], ...] = ((0, 1), (3, 3))  # beside filters: for many inputs, and for a plant

    # Levenberg-Marquardt.
    steps: int = 18  # with 10, free-run errors are up to a seventh larger
    least_gain: float = 1e-3  # of the squared error, in a step: smaller steps only take time
    least_run_gain: float = 1.2e-4  # the same, for a free run, which can otherwise stop on a plateau
    damping: float = 1e-3  # with less, a first step can leap to a curve that is nearly unstable

    # Filters.
    filters: tuple[int, ...] = (1, 2, 4)  # of each input: three do nothing that four can't
    most_block_rows: int = 12_000  # room for a time constant of a thousand readings, at a second a fit
    longest_memory: float = 0.2  # of the longest recording: a slower filter would be a clock, and fit drift
    grid: int = 8  # time constants from which the search starts: with one start, errors are an eighth larger
    pieces: int = 8  # of a static curve before the filters: four miss a sharp bend
    degree_after: int = 3  # of a static curve after them: the least that can saturate at both ends
    polynomial_rounds: int = 3  # more change nothing

    # Centres. Each member is a fit from another start, and they are averaged.
    even_members: tuple[int, ...] = (8, 8, 8, 8)  # 16 are no better, and leave less room to average
    growing_members: tuple[int, ...] = (4, 4, 8, 16)  # tamer beyond the rows, beside a free run's plane
    most_dimensions: int = 8  # weaker directions among the lags are mostly noise
    most_values: int = 3000  # rows x outputs that centres are refined on: twice as many gain about 2%
    breadth: float = 0.25  # of the sharpness that would tile the rows: narrow centres run wild beyond them
    # Of a row's one-step and free-run errors, against the priors. Their sum is below 1, since a free run's
    # errors aren't independent.
    run_weights: tuple[float, float] = (0.078, 0.522)
    # Spreads of the priors. The first two are in one-step errors of the start: a free run adds up a small
    # change to each step many times over. Tight ones keep a run tame where it leaves the table.
    trend_spread: float = 0.1
    weight_spread: float = 1.2
    sharpness_spread: float = 0.2  # of its logarithm
    scale_spread: float = 1.0  # of its logarithm
    place_spread: float = 0.5

    # Behaviour.
    settled: float = 0.01  # of the span: what may be left of a guessed start when the flag ends
    guesses: int = 4  # places in the record, since a curve's memory varies with its level
    guess_lengths: tuple[int, ...] = (125, 500, 2000)  # of a run, until the guess is gone for half of it


TUNING = Tuning()
