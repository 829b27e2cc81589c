"""Adapts each unit as a new one, in the device's integers, with a model and statistics that never saw it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from truecurve.dataset import Dataset, Floats
from truecurve.errors import ModelError
from truecurve.family.adapter import Adapter
from truecurve.family.checks import strangeness
from truecurve.family.points import merge_repeats
from truecurve.family.statistics import Family
from truecurve.fitting.band.tuning import COVERAGE
from truecurve.fitting.family.members import Members
from truecurve.fitting.family.shared_curve import SharedCurve, corrected_rows
from truecurve.fitting.family.tuning import TUNING
from truecurve.fitting.options import Progress
from truecurve.fitting.validation.rows import Loss
from truecurve.model import Model
from truecurve.provenance import Expected, figures

ZERO_AND_SPAN = -1  # in place of a count


@dataclass(frozen=True, eq=False)
class UnitTrial:
    """One unit from a number of its points."""

    unit: int
    points: int
    y: Floats
    predicted: Floats
    band: Floats  # for each row and output: the shared curve's, with the record's misfit
    doubt: Floats  # as `Adapter.doubt`
    strangeness: float = 0.0  # of its points

    @property
    def errors(self) -> Floats:
        return np.abs(self.predicted - self.y)


def run_trials(
    members: Members,
    curve: SharedCurve,
    adapter: Adapter,
    as_family: Callable[[Model], Model],
    progress: Progress,
) -> dict[int, list[UnitTrial]]:
    """By their number of points, for the numbers that most units have."""
    trials: list[UnitTrial] = []
    for number, fold in enumerate(members.folds, 1):
        progress(f"Leaving out units: {number} of {len(members.folds)}")
        others = [members.tables[unit] for unit in fold.others]
        typical = curve.refitted(corrected_rows(fold.family, others, fold.beliefs))
        model, own_adapter = as_family(typical), replace(adapter, family=fold.family)
        for unit in fold.left_out[fold.left_out < TUNING.most_checked].tolist():
            trials += _unadapted(unit, members.tables[unit], typical, fold.family)
            trials += _adapted(unit, members.tables[unit], typical, model, own_adapter, curve.model)
    groups = {n: [trial for trial in trials if trial.points == n] for n in (ZERO_AND_SPAN, 0, *TUNING.counts)}
    return {count: group for count, group in groups.items() if 2 * len(group) >= len(groups[0])}


def _adapted(
    unit: int, table: Dataset, typical: Model, model: Model, adapter: Adapter, banded: Model
) -> Iterator[UnitTrial]:
    """Units need not share their points, so each gets the best of those that it has."""
    measured = adapter.measure(table.x, table.y)
    states = adapter.family.response.states(*merge_repeats(table.x, table.y, measured.labels))
    plans = adapter.best_of(states, [count for count in TUNING.counts if count < len(states)])
    # The planned points are often the hardest, so they can't just be dropped. Each is corrected as all the
    # unit's other points would correct it.
    corrected = table.x.copy()
    for point in set().union(*plans):
        others, rows = (
            measured.points.only(np.delete(np.arange(len(states)), point)),
            measured.labels == point,
        )
        corrected[rows] = adapter.correction(adapter.family.belief(others))(table.x[rows])
    from_the_others = typical.predict(corrected)

    for plan in plans:
        points, is_planned = measured.points.only(plan), np.isin(measured.labels, plan)
        belief = adapter.family.belief(points)
        try:
            predicted = model.with_unit(adapter.record(model, "", belief)).predict(table.x)
        except ModelError:  # no record can hold it, so it would run with none
            predicted = model.predict(table.x)
        predicted[is_planned] = from_the_others[is_planned]
        correction = adapter.correction(belief)
        band = np.nan_to_num(banded.uncertainty(correction(table.x)))
        band = np.hypot(band, adapter.misfit(belief, correction))
        doubt, strange = adapter.doubt(belief), strangeness(adapter.family, points)
        yield UnitTrial(unit, len(plan), table.y, predicted, band, doubt, strange)


def _unadapted(unit: int, table: Dataset, typical: Model, family: Family) -> Iterator[UnitTrial]:
    """With no points, and with a zero and a span on each output."""
    response, no_band = family.response, np.zeros_like(table.y)
    # The scale of the typical readings is the mean of all units', so this takes out the unit's own share.
    scaled = response.of_inputs(table.x)
    scaled[:, response.readings] -= family.basis(np.clip(scaled, -1, 1)) @ family.prior.mean
    plain = typical.predict(response.of_inputs.restore(scaled))
    yield UnitTrial(unit, 0, table.y, plain, no_band, no_band[0])

    states, trimmed = response.of_states(response.states(table.x, table.y)), np.empty_like(plain)
    for output, (read, true) in enumerate(zip(plain.T, table.y.T, strict=True)):
        off_centre = np.linalg.norm(np.delete(states, output, axis=1), axis=1)
        zero, span = (int((off_centre + way * 2 * states[:, output]).argmin()) for way in (1, -1))
        gain = (true[span] - true[zero]) / (read[span] - read[zero]) if read[span] != read[zero] else 1
        trimmed[:, output] = true[zero] + gain * (read - read[zero])
    yield UnitTrial(unit, ZERO_AND_SPAN, table.y, trimmed, no_band, no_band[0])


def band_factors(groups: dict[int, list[UnitTrial]]) -> tuple[Floats, Floats]:
    """The widening and floor with which the bands cover these trials, at every number of points."""

    def lacking(trial: UnitTrial, floor: Floats | float) -> Floats:
        return np.sqrt(np.maximum(trial.errors**2 - trial.band**2 - floor**2, 0))

    def covering(values: list[Floats]) -> Floats:
        return np.quantile(np.vstack(values), COVERAGE, axis=0, method="higher")

    adapted = [group for count, group in groups.items() if count > 0]
    floor = covering([lacking(trial, trial.doubt) for trial in adapted[-1]])
    needed = [covering([lacking(t, floor) / np.maximum(t.doubt, 1e-300) for t in group]) for group in adapted]
    return np.maximum(np.max(needed, axis=0), 1), floor


def spread_of(trials: Sequence[UnitTrial]) -> Floats:
    """The half-width for a unit with no record. Its errors go together, so whole units must be covered."""
    of_units = np.array([np.quantile(trial.errors, COVERAGE, axis=0) for trial in trials])
    return np.maximum(np.quantile(of_units, COVERAGE, axis=0), 2 * np.sqrt(np.mean(of_units**2, axis=0)))


def unit_rmse(trial: UnitTrial, loss: Loss) -> Floats:
    return np.sqrt(np.mean(_as_shown(trial.errors, trial, loss) ** 2, axis=0))


def summarise(
    trials: Sequence[UnitTrial], added: Callable[[UnitTrial], Floats] | None, loss: Loss
) -> Expected:
    """`added` gives what a trial's record adds to the band, if there is one."""
    rmse = figures(np.median([unit_rmse(trial, loss) for trial in trials], axis=0))
    worst = figures(np.vstack([_as_shown(trial.errors, trial, loss) for trial in trials]).max(axis=0))
    if added is None:
        return Expected(trials[0].points, rmse, worst, band=(), covered=0.0, needs=worst)
    pairs = [(np.hypot(trial.band, added(trial)), trial) for trial in trials]
    band = figures(np.median([_as_shown(bands, trial, loss).mean(axis=0) for bands, trial in pairs], axis=0))
    covered = round(float(np.vstack([trial.errors <= bands for bands, trial in pairs]).mean()), 4)
    # A record adds the same to the band everywhere, which as a percentage says nothing of small readings.
    needs = tuple(map(max, worst, band)) if loss.floor is None else worst
    return Expected(trials[0].points, rmse, worst, band, covered, needs)


def _as_shown(sizes: Floats, trial: UnitTrial, loss: Loss) -> Floats:
    return sizes if loss.floor is None else 100 * sizes * loss.weights(trial.y)
