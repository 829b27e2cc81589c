"""The default fit's tuned numbers, each with its reason. docs/methods.md defines the terms."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # The dense model of several inputs
    dense_rows: int = 1000  # it sees at most this many: its time grows with their cube
    tuning_rows: int = 500  # a dozen kernel parameters are settled by far fewer rows than that
    retuning_rows: int = 150  # up to here, a fold's held-out rows could have swayed the kernel
    fresh_steps: int = 20  # Newton steps in which a kernel converges from its prior
    warm_steps: int = 12  # from another transform's kernel
    settling_steps: int = 8  # from its own, on more rows
    retuning_steps: int = 3  # and on a fold's, which are nearly the same
    least_bulk: float = 1 / 3  # of an axis, that the middle 90% of rows fill: normal ones fill about half
    most_zoom: float = 100.0  # on an axis where they fill less: a board's centres can be no narrower
    search_rows: int = 110  # on which transforms are compared: fewer miss the ratios that a gas array needs
    search_rows_for_an_input: int = 25  # each adds a scale to tune
    most_search_rows: int = 320  # the search tunes some twenty kernels, at the cube of this
    round_gain: float = 0.02  # in log evidence for each value, or the search ends: 2% less error
    values_for_a_skew: int = 4  # for each entry of a full metric: with fewer, it would lean by chance
    committee_rows: int = 500  # its members times their rows: the shorter a table, the less sure its best
    members: tuple[int, int] = (2, 10)  # within these
    search_rounds: int = 4  # each changes one input's transform
    search_trials: int = 4  # in a round: those under which a polynomial fits best
    deriving_cost: float = 1.0  # in log evidence: there are many derived inputs to try, and each takes time
    straightening_cost: float = 20.0  # the same for a spline, which takes a few hundred bytes
    least_correlation: float = 0.4  # of two axes, for whitening to be tried: chance gives 0.3 in 50 rows
    paired_inputs: int = 8  # with more, too many ratios and skews would pass by chance
    most_levels: int = 40  # up to here, a transform can line the rows up so that only their levels are right
    most_swing: float = 2.5  # times the least squared error between levels: a member with more is left out
    least_steepness: float = 0.75  # of the steepest member's: a staircase has 0.1, and a rounded one 0.7
    least_temper: float = 7.0  # divides the log evidence, since no member's noise model is quite right
    temper_for_a_value: float = 0.1  # and by more on a long table, where the least flaw would decide
    held_out_power: float = 2.0  # a member's share also goes with its held-out squared error to minus this
    least_share: float = 0.1  # of the largest: a member with less isn't worth its time
    own_kernel_gain: float = 8.0  # in log evidence: what earns an output its own 8 parameters or more
    own_kernel_gain_for_a_row: float = 0.1  # and this, which is a tenth less error

    # The dense model of one input
    one_input_rows: int = 100  # longer tables are averaged in bins
    sampling_rounds: int = 100  # the error of precise tables still falls beyond this, but slowly
    resampling_rows: int = 9  # with fewer, a sample keeps too much of a held-out row for a fold to reuse it
    view_power: float = 3.0  # a view's weight is its held-out error to minus this power
    view_reach: float = 2.0  # in rows: that error is mostly taken nearby, so a knee spoils one place only
    view_locality: float = 0.6  # the share of it that is
    view_swing: float = 2.0  # noise can take a view about this many errors past its neighbouring rows
    interpolant_prior: float = 0.4  # PCHIP can't smooth noise, so it must be clearly better to count

    # The reference
    probes: int = 5000  # so that no narrow corner goes unseen
    sizing_probes: tuple[int, int] = (300, 2000)  # the least and most of them on which sizes are compared
    sizing_probes_for_an_axis: int = 70  # times the square of their number, as a trend's terms grow
    typical_quantile: float = 0.6  # twice this quantile of the errors bounds their RMS: edges can rule that
    least_uncertainty: float = 0.2  # of the held-out error: even a long table's dense model is this unsure
    trusted_rows: int = 30  # with fewer, held-out errors overstate how unsure the final model is
    noise_reach: float = 5.0  # in held-out errors: a step back of up to this is noise, and not a turn
    slight_step: float = 0.15  # of the span, if it is also no larger than this
    stray_share: float = 0.01  # of rows or probes: about as many as there are ends of columns in a sample

    # Sizes
    finest: float = 2e-6  # of an output's span: about what the device's arithmetic resolves
    centres_floor: float = 1e-5  # of the span: by default no centres are spent on errors below this
    slack: float = 1.1  # by default, the smallest model within this factor of the best error is taken
    budget_slack: float = 1.02  # the same under a budget, which says that bytes are there to be used
    knots_slack: float = 1.02  # and for knots, whose number costs a board next to no time
    tolerance_centres: int = 64  # the most that a tolerance can call for
    byte_budget_centres: int = 128  # the most that a byte budget can
    most_terms: int = 256  # of a polynomial: beyond this it is slower than any model with centres
    most_trend_terms: int = 120  # the same for the trend under centres
    largest_coefficients: float = 24.0  # their sum, in spans: more would leave the output too few bits
    polynomial_ridges: tuple[float, ...] = (
        1e-9,
        1e-6,
        1e-4,
        1e-2,
    )  # errors change little in between

    # Fitting centres
    direct_steps: int = 15  # that move them, at each size
    distilled_steps: int = 4  # far fewer, since these are polished once their number is chosen
    rounding_ridge: float = 1e-10  # the square of a kernel value's rounding noise is best on the device
    weight_prior: float = 0.32  # in spans: the size of a weight that is fitted to noisy rows
    values_for_an_unknown: float = 1.5  # with fewer, centres that follow the rows would pass through them
    direct_flops: float = 1.5e9  # in one step: with many inputs, fewer rows move the centres
    direct_rows: tuple[int, int] = (1500, 8000)  # within these
    distilled_flops: float = 1e7  # the same for probes, which have no noise, so that far fewer will do
    probes_for_an_unknown: tuple[int, int] = (3, 8)  # within these

    # Polishing them
    polishing_steps: int = 30  # narrow models use them all; a step that gains too little ends it sooner
    polishing_probes: float = 1.5  # times those on which their number was chosen
    flattening_rounds: int = 3  # of stress on the worst probes: more would cost too much RMS error
    flattening_steps: int = 4  # in each
    ridge_factors: tuple[int, ...] = (1, 10, 100, 1000)  # tried in turn, until rounding is small enough
    safe_rounding: float = 1 / 1.15  # of what is allowed, since it is measured at a sample of places
    affordable_loss: float = 1.1  # in expected error: less rounding isn't worth a worse curve
    coarse_rounding: float = 0.25  # of what is allowed: up to here, a board is spared the extra bits
    exchanges: int = 5  # attempts at a better minimum, for a model that falls short of the dense one
    exchange_flops: float = 4e7  # in one step of each: wide models have few bad minima, and are slow
    short_of_dense: float = 0.3  # the distance at which it does

    # The choice
    rating_rows: int = 20_000  # enough to rank polynomials and sizes
    clear_lead: float = 2.0  # standard errors by which a fit to the rows must beat the distilled model
    clear_lead_in_time: float = 3.0  # the same in a log, whose few blocks also chose the transform
    decisive_in_time: float = 0.25  # of the squared error: a curve may matter in only a few of the blocks
    farthest: float = 3.0  # in the dense model's errors: between the rows, nothing else can check a curve
    alike: float = 2.0  # in its uncertainties: two curves that are each as good lie about 1.4 apart
    benefit_of_doubt: float = 7.0  # rows' worth of squared error that a line or a quadratic is forgiven


TUNING = Tuning()
