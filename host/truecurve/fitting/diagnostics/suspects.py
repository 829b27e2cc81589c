"""Takes the suspect rows out of a table, and words what was found."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Dataset, Ints
from truecurve.fitting.diagnostics.slips import DIGIT, FAR, UNEXPLAINED, Slip
from truecurve.fitting.diagnostics.typos import find_typos
from truecurve.fitting.diagnostics.wild import Wild, rows_of, wild_values
from truecurve.fitting.validation.folds import Predictor
from truecurve.fitting.validation.points import calibration_points
from truecurve.fitting.validation.rows import Loss
from truecurve.provenance import Errors, Suspect
from truecurve.text import some_numbers

_MARKER = "a marker for no value"
_MOST_NAMED = 8


class Suspects:
    """A table's suspect rows. A dynamic model's rows depend on their past, so only markers are sought."""

    def __init__(self, data: Dataset, is_dynamic: bool, seed: int) -> None:
        self.data, self._cells = data, np.column_stack([data.x, data.y])
        self._wilds = wild_values(data, is_dynamic)
        self.wild = rows_of(self._wilds, len(data.x))
        self._slips = {} if is_dynamic or data.classes else self._find_slips(seed)
        self._typos = {rows: slip for rows, slip in self._slips.items() if not self.wild[list(rows)].any()}

    @property
    def typos(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self.wild)), [row for rows in self._typos for row in rows])

    def listed(self, left_out: bool) -> tuple[Suspect, ...]:
        found = [suspect for wild in self._wilds for suspect in self._of_wild(wild)]
        found += [self._suspect(np.array(rows), slip) for rows, slip in self._typos.items()]
        return tuple(replace(suspect, left_out=left_out) for suspect in sorted(found, key=lambda s: s.lines))

    def acquit(self, predict: Predictor) -> bool:
        """Clear the typos that a model of the other rows fits better as typed than as mended. True if any.

        That model is far more accurate than the witness, which can misjudge a lone row in a steep corner.
        """
        cleared = [
            rows for rows, slip in self._typos.items() if self._is_better_as_typed(rows, slip, predict)
        ]
        for rows in cleared:
            del self._typos[rows]
        return bool(cleared)

    def others(self) -> Dataset:
        """The table without them."""
        data, typos = self.data, self.typos
        out = self.wild | typos
        after_gaps = np.flatnonzero(out[:-1] & ~out[1:]) + 1
        return replace(
            _part(data, np.flatnonzero(~out)),
            break_lines=(*data.break_lines, *map(data.line, after_gaps.tolist())),
            typos=_part(data, np.flatnonzero(typos)) if typos.any() else None,
        )

    def _is_better_as_typed(self, rows: tuple[int, ...], slip: Slip, predict: Predictor) -> bool:
        if np.isnan(slip.likely):
            return False
        inputs, versions = len(self.data.inputs), np.tile(self._cells[list(rows)].mean(axis=0), (2, 1))
        versions[1, slip.column] = slip.likely
        misses = predict(versions[:, :inputs]) - versions[:, inputs:]
        as_typed, as_mended = np.linalg.norm(misses / (np.ptp(self.data.y, axis=0) + 1e-300), axis=1)
        return bool(as_typed < as_mended)

    def _find_slips(self, seed: int) -> dict[tuple[int, ...], Slip]:
        """Repeated readings of a standard stand or fall together."""
        marked = rows_of([wild for wild in self._wilds if wild.is_marker], len(self.wild))
        tame, far = np.flatnonzero(~self.wild), np.flatnonzero(self.wild & ~marked)
        points = np.full(len(marked), -1)
        points[tame], points[far] = tame[calibration_points(_part(self.data, tame))[1]], far
        means = Loss().rows(self.data.x, self.data.y)[~marked].averaged(points[~marked])
        found = find_typos(means.x, means.y, np.flatnonzero(self.wild[means.origins]), seed)
        return {
            tuple(np.flatnonzero(points == points[means.origins[i]]).tolist()): s for i, s in found.items()
        }

    def _of_wild(self, wild: Wild) -> Iterator[Suspect]:
        values = self._cells[:, wild.column]
        for value in np.unique(values[wild.rows]):
            rows = np.flatnonzero(wild.rows & (values == value))
            slip = self._slips.get(tuple(rows.tolist()))
            if not slip or slip.cause in (DIGIT, UNEXPLAINED) or slip.column != wild.column:
                slip = Slip(_MARKER if wild.is_marker else FAR, wild.column, np.nan)
            yield self._suspect(rows, slip)

    def _suspect(self, rows: Ints, slip: Slip) -> Suspect:
        name, cause = (self.data.inputs + self.data.outputs)[slip.column].name, slip.cause
        likely = None if np.isnan(slip.likely) else float(f"{slip.likely:.{12 if cause else 4}g}")
        lines = tuple(map(self.data.line, rows[:1000].tolist()))
        return Suspect(lines, len(rows), name, float(self._cells[rows[0], slip.column]), likely, cause)


def _part(data: Dataset, rows: Ints) -> Dataset:
    lines, groups = rows + 1 if data.lines is None else data.lines[rows], data.groups
    return replace(
        data, x=data.x[rows], y=data.y[rows], lines=lines, groups=None if groups is None else groups[rows]
    )


def suspect_warnings(suspects: tuple[Suspect, ...]) -> list[str]:
    warnings = [_sentence(suspect) for suspect in suspects[:_MOST_NAMED]]
    if more := [suspect.lines[0] for suspect in suspects[_MOST_NAMED:]]:
        warnings.append(
            f"Also {'left out' if suspects[0].left_out else 'suspect'}: {some_numbers('line', more)}."
        )
    return warnings


def comparison(data: Dataset, kept: Errors, left_out: Errors, rows: int) -> str:
    them = "them" if rows > 1 else "it"
    figures = "; ".join(
        f"of {column.name} is {with_them:.3g} with {them} and {without:.3g} without"
        for column, with_them, without in zip(data.outputs, kept.rmse, left_out.rmse, strict=True)
    )
    return f"The validated RMSE {figures}."


def _sentence(suspect: Suspect) -> str:
    lines = some_numbers("line", suspect.lines[:_MOST_NAMED])
    if suspect.rows > _MOST_NAMED:
        lines += f" and {suspect.rows - _MOST_NAMED:,} more"
    action = "Left out" if suspect.left_out else "Kept"
    start = f"{action} {lines} as suspect: {suspect.column} is {suspect.value:.7g}"
    if suspect.cause == _MARKER:
        return f"{start}, which looks like {_MARKER}. If it is one, give --missing {suspect.value:.7g}."
    if suspect.likely is None:
        return f"{start}, {suspect.cause}."
    if suspect.cause:
        return f"{start}, and is likely {suspect.likely:.7g} ({suspect.cause})."
    return f"{start}, where the other rows give about {suspect.likely:g}."
