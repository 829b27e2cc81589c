"""Leaves out the rows and the units that would spoil a family, and says so."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from truecurve.dataset import Dataset, Ints
from truecurve.fitting.family.members import Members
from truecurve.fitting.family.oddities import is_stranger, oddness, slips
from truecurve.fitting.family.roles import find_conditions
from truecurve.fitting.family.tuning import TUNING
from truecurve.text import some_numbers

_HOW_TO_KEEP = "--keep-all keeps it."


class Screened(NamedTuple):
    members: Members
    odd_units: tuple[str, ...]
    notes: list[str]


def screened(units: Mapping[str, Dataset], keep_all: bool, seed: int) -> Screened:
    """What is far out makes its neighbours look odd too, so the family is learned again without the worst."""
    kept, notes = (dict(units), []) if keep_all else _without_lone_states(units)
    members = Members.of(kept, seed)
    for _ in range(0 if keep_all else TUNING.screening_rounds):
        at_once, likenesses = 1 + len(kept) // 20, members.likenesses
        slipped = [
            unit for unit in slips(likenesses) if members.labels[unit].max() >= TUNING.fewest_to_outvote - 1
        ]
        strangers = [unit for unit in _odd_units(members) if is_stranger(unit, likenesses)][:at_once]
        if slipped:
            for unit in slipped:
                kept[members.names[unit]] = _without(members.tables[unit], members.farthest_rows(unit))
                notes.append(f"Left out {_describe_slip(members, unit)} {_HOW_TO_KEEP}")
        elif strangers and len(kept) - len(strangers) >= TUNING.least_kept * len(units):
            for unit in strangers:
                del kept[members.names[unit]]
                notes.append(f"{_describe_oddity(members, unit)} It was left out; {_HOW_TO_KEEP}")
        else:
            break
        members = Members.of(kept, seed)
    odd = _odd_units(members)
    notes += [f"{_describe_oddity(members, unit)} It was kept." for unit in odd]
    names = [name for name in units if name not in kept] + [members.names[unit] for unit in odd]
    return Screened(members, tuple(names), notes)


def _without_lone_states(units: Mapping[str, Dataset]) -> tuple[dict[str, Dataset], list[str]]:
    """No other unit can check a state far beyond all of theirs, and it would stretch the range."""
    conditions = find_conditions(list(units.values()))
    states = {name: np.hstack([table.y, table.x[:, conditions]]) for name, table in units.items()}
    lows = np.array([own.min(axis=0) for own in states.values()])
    highs = np.array([own.max(axis=0) for own in states.values()])
    low, high = np.sort(lows, axis=0)[1], np.sort(highs, axis=0)[-2]  # as far as two units reach
    kept, notes = dict(units), []
    for name, table in units.items():
        beyond = np.maximum(low - states[name], states[name] - high)
        far = np.flatnonzero((beyond > TUNING.lone_state * (high - low)).any(axis=1))
        if 0 < len(far) <= len(table.y) / TUNING.fewest_to_outvote:
            kept[name] = _without(table, far)
            lines = some_numbers("line", [table.line(row) for row in far.tolist()])
            notes.append(
                f"Left out the point on {lines} as suspect: a true value or a condition of unit {name} is "
                f"far beyond those of all other units. {_HOW_TO_KEEP}"
            )
    return kept, notes


def _odd_units(members: Members) -> list[int]:
    """The oddest first."""
    if len(members.names) < TUNING.fewest_to_judge:
        return []
    scores = oddness(members.likenesses)
    return [int(unit) for unit in np.argsort(-scores) if scores[unit] > 1]


def _without(table: Dataset, dropped: Ints) -> Dataset:
    rows = np.delete(np.arange(len(table.x)), dropped)
    lines = np.array([table.line(row) for row in rows.tolist()])
    return replace(table, x=table.x[rows], y=table.y[rows], lines=lines, groups=None)


def _farthest_lines(members: Members, unit: int) -> str:
    return some_numbers("line", [members.tables[unit].line(row) for row in members.farthest_rows(unit)])


def _describe_slip(members: Members, unit: int) -> str:
    return (
        f"the point on {_farthest_lines(members, unit)} as suspect: the family and the other points of unit "
        f"{members.names[unit]} contradict it by {members.likenesses[unit].peak:.0f} standard deviations."
    )


def _describe_oddity(members: Members, unit: int) -> str:
    likeness = members.likenesses[unit]
    if likeness.misfit > likeness.distance / 2:
        where = _farthest_lines(members, unit)
        how = f"it strays from their shape by {likeness.misfit:.0f} times their noise, most on {where}"
    else:
        how = f"its readings are {likeness.distance:.0f} standard deviations from theirs"
    return f"Unit {members.names[unit]} isn't like the others: {how}."
