"""Where a model came from and how good it is. Stored in the model file as JSON."""

import operator
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field


def figures(values: Iterable[float]) -> tuple[float, ...]:
    """To five significant digits."""
    return tuple(float(f"{value:.5g}") for value in values)


@dataclass(frozen=True)
class Errors:
    """One figure for each output, in that output's units."""

    rmse: tuple[float, ...]
    worst: tuple[float, ...]
    # Percent of reading, for a fit with relative loss.
    rmse_percent: tuple[float, ...] = ()
    worst_percent: tuple[float, ...] = ()

    def covering(self, other: "Errors") -> "Errors":
        """With no figure smaller than `other`'s."""
        return Errors(*(tuple(map(max, *pair)) for pair in zip(astuple(self), astuple(other), strict=True)))

    def within(self, tolerance: Iterable[float]) -> bool:
        """Whether each output's worst error is. With relative loss, a tolerance is a share of the reading."""
        worst = [percent / 100 for percent in self.worst_percent] or self.worst
        return all(error <= most for error, most in zip(worst, tolerance, strict=True))


@dataclass(frozen=True)
class Band:
    typical: tuple[float, ...]  # each output's median half-width at the table's rows
    coverage: tuple[float, ...]  # the share of each output's held-out errors that lay within it
    rows_ok: float  # the share of the table's rows that aren't flagged
    unchecked: tuple[str, ...] = ()  # the columns with two levels, between which nothing was checked
    between_ok: float | None = None  # as `rows_ok`, of the places between any two rows


@dataclass(frozen=True)
class Response:
    """How an output of a dynamic model answers the input that moves it most, averaged over the table."""

    output: str
    input: str
    time_constant: float  # in readings: the mean delay of a slow change
    corrects_lag: bool  # the input trails the output by that much, as a slow sensor does; else it leads
    noise_gain: float  # the output's noise, over what the same white noise would give with no memory


@dataclass(frozen=True)
class Residual:
    line: int
    output: str
    value: float
    error: float


@dataclass(frozen=True)
class Suspect:
    """A row that the others contradict, or several with the same fault."""

    lines: tuple[int, ...]  # the first thousand
    rows: int
    column: str
    value: float
    likely: float | None  # the value that was meant or, with no cause, the one that the other rows give
    cause: str
    left_out: bool = True


@dataclass(frozen=True)
class Rung:
    """A size that the fit tried, and its estimated RMSE for each output."""

    centres: int
    degree: int
    rmse: tuple[float, ...]


@dataclass(frozen=True)
class Scored:
    """A row of the table from which the default fit chose. docs/methods.md explains the columns."""

    model: str
    bytes: int
    distance: float
    expected_rmse: tuple[float, ...]
    validated_rmse: tuple[float, ...]  # empty unless it was a finalist
    validated_worst: tuple[float, ...]
    chosen: bool
    verdict: str


@dataclass(frozen=True)
class Expected:
    """The errors of units that the fit never saw, each adapted from this many points."""

    points: int
    rmse: tuple[float, ...]  # of the median unit; all in percent of the reading, with relative loss
    worst: tuple[float, ...]  # of any unit
    band: tuple[float, ...]  # the median unit's mean half-width; empty if the model has no band
    covered: float  # the share of the readings that are within their bands
    needs: tuple[float, ...]  # the least tolerance that these units meet


@dataclass(frozen=True)
class FamilyFacts:
    readings: tuple[str, ...]  # the inputs that a record corrects; the others are conditions
    units: dict[str, tuple[float, ...]]  # each validated unit's RMSE, from `points` points
    unit_count: int
    odd_units: tuple[str, ...]
    points: int  # of the validated errors, and of a plan by default
    points_needed: int | None  # by the tolerance
    expected: tuple[Expected, ...]
    zero_and_span: Expected
    tolerance: tuple[float, ...]
    statistics: str  # what `adapt` and `plan` need, as `truecurve.family.storage` packs it

    def nearest_to_tolerance(self) -> Expected:
        return min(self.expected, key=lambda row: max(map(operator.truediv, row.needs, self.tolerance)))


@dataclass(frozen=True)
class Provenance:
    version: str
    table_sha256: str
    rows: int
    options: dict[str, object]
    method: str
    validation: str  # how `validated` was measured, or why it wasn't
    validated: Errors | None = None  # one step ahead, for a dynamic model
    at_levels: Errors | None = None  # where a column has few levels, `validated` is the larger of this
    between_levels: Errors | None = None  # and this estimate
    fitted: Errors | None = None  # on the rows that the model was fitted to
    tested: Errors | None = None  # on a separate table
    free_run: Errors | None = None  # a dynamic model, validated with its own outputs fed back
    tested_free_run: Errors | None = None
    confusion: tuple[tuple[int, ...], ...] = ()  # a classifier's held-out rows: true x predicted class
    tested_confusion: tuple[tuple[int, ...], ...] = ()
    rounding: tuple[float, ...] = ()  # the most that the integer arithmetic was seen to move each output
    baselines: dict[str, Errors] = field(default_factory=dict)
    band: Band | None = None
    tolerance_met: bool | None = None
    worst_residuals: tuple[Residual, ...] = ()
    sizes: tuple[Rung, ...] = ()
    candidates: tuple[Scored, ...] = ()
    responses: tuple[Response, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # those of the notes that must be read before any figure
    suspects: tuple[Suspect, ...] = ()
    with_suspects: Errors | None = None  # validated, as is the next
    without_suspects: Errors | None = None
    acquisition: str = ""  # how a captured table's inputs were read
    family: FamilyFacts | None = None

    @property
    def is_relative(self) -> bool:
        return self.options.get("loss") == "relative"

    def suits(self, outputs: int, classes: int) -> bool:
        """Whether every list of figures has the length that such a model's would."""
        kinds = [
            value for value in (*vars(self).values(), *self.baselines.values()) if isinstance(value, Errors)
        ]
        shapes = {tuple(map(len, vars(errors).values())) for errors in kinds}
        tables = (self.confusion, self.tested_confusion)
        return (
            len(shapes) <= 1
            and shapes <= {(outputs,) * 4, (outputs, outputs, 0, 0)}
            and all(list(map(len, table)) in ([], [classes] * classes) for table in tables)
            and (not self.band or len(self.band.typical) == len(self.band.coverage) == outputs)
            and all(count >= 0 for table in tables for row in table for count in row)
        )
