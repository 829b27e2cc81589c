"""Searches for the likeliest account of a table. docs/odd-rows.md explains the method."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from truecurve.dataset import Dataset, Floats, Ints
from truecurve.fitting.diagnostics.account import Account
from truecurve.fitting.diagnostics.order import discord
from truecurve.fitting.diagnostics.slips import Slip
from truecurve.fitting.diagnostics.tuning import TUNING
from truecurve.fitting.diagnostics.witness import Witness
from truecurve.fitting.validation.rows import Loss, Rows


def find_typos(x: Floats, y: Floats, wild: Ints, seed: int) -> dict[int, Slip]:
    """The rows that the others decisively contradict, and what may explain the `wild` ones."""
    tame = np.delete(np.arange(len(x)), wild)
    columns = np.flatnonzero(np.r_[np.ptp(x[tame], axis=0), np.ptp(y[tame], axis=0)])
    inputs, outputs = columns[columns < x.shape[1]], columns[columns >= x.shape[1]] - x.shape[1]
    table = Loss().rows(x[:, inputs], y[:, outputs])
    sample = table[tame].sample(TUNING.witness_rows * min(len(inputs), 2), seed).origins
    most = min(max(5, len(sample) // 10), len(sample) - 2 * len(inputs) - 4, len(sample) * 2 // 5)
    if most < 2 or not len(outputs) or not 0 < len(inputs) <= TUNING.most_inputs:
        return {}
    rows = table[np.union1d(_shortlist(table[tame], sample, seed), wild[: TUNING.judged_rows])]
    sample = np.searchsorted(rows.origins, sample)
    account = _likeliest(cache(lambda aside: Account(rows, sample, aside, len(x))), rows, sample, most)
    found = {row: finding.slip for row, finding in account.findings.items()}
    unseen, scores = np.delete(np.arange(len(rows)), sample), account.scores.max(axis=1)
    for row in sorted(unseen.tolist(), key=lambda row: -scores[row])[: TUNING.judged_rows]:
        is_wild = rows.origins[row] in wild
        if is_wild or scores[row] > account.decisive or account.is_far(row):
            slip, weight = account.finding(row)
            if is_wild or weight > account.log_density(np.r_[rows.x[row], rows.y[row]][None])[0]:
                found[row] = slip
    return {
        int(rows.origins[row]): slip._replace(column=int(columns[slip.column])) for row, slip in found.items()
    }


def with_unproven(rows: Rows, typos: Dataset | None, seed: int = 0) -> Rows:
    """A fold's rows, with each of the table's typos that those rows don't contradict by themselves."""
    if typos is None:
        return rows
    own, count = rows.sample(TUNING.witness_rows * min(rows.x.shape[1], 2), seed), len(typos.x)
    x, y = np.vstack([typos.x, own.x]), np.vstack([typos.y, own.y])
    table = Loss().rows(x[:, np.ptp(x, axis=0) > 0], y[:, np.ptp(y, axis=0) > 0])
    account = Account(table, np.arange(len(x)), frozenset(range(count)), len(rows))
    # The fold's model has the table's scales, so a row beyond their range stays out.
    inside = np.hstack([(v[:count] >= v[count:].min(0)) & (v[:count] <= v[count:].max(0)) for v in (x, y)])
    kept = [
        row for row in range(count) if inside[row].all() and account.scores[row].max() < account.decisive / 2
    ]
    grown = rows[np.r_[np.arange(len(rows)), np.zeros(len(kept), int)]]
    x, y = np.vstack([rows.x, x[kept]]), np.vstack([rows.y, y[kept]])
    return replace(grown, x=x, y=y, weights=np.vstack([rows.weights, rows.loss.weights(typos.y[kept])]))


def _likeliest(account: Callable[[frozenset[int]], Account], rows: Rows, sample: Ints, most: int) -> Account:
    """Set the oddest rows aside in turn, since one typo hides another, then take the least odd back."""
    current = account(frozenset(sample[_out_of_place(rows[sample], most - 1)].tolist()))
    tried = [current]
    for _ in range(min(TUNING.rounds, most - len(current.aside))):
        current = account(current.aside.union(current.oddest()))
        tried.append(current)
    while current.aside:
        current = account(current.aside - {min(sorted(current.aside), key=current.guilt)})
        tried.append(current)
    return max(tried, key=lambda account: account.weight)


def _out_of_place(rows: Rows, most: int) -> Ints:
    """Those far beyond the others, or out of their order. A curve could bend to them, and so hide them."""
    aside, cells = np.zeros(len(rows), bool), np.column_stack([rows.x, rows.y])
    for values in (*cells.T, *-cells.T):
        ordered = np.sort(values)
        for count in (2, 1):
            gap, span = ordered[-count] - ordered[-count - 1], ordered[-count - 1] - ordered[0]
            if gap > 0.5 * span > 0 and aside.sum() + count < most:
                aside |= values >= ordered[-count]
    if rows.x.shape[1] > 1:  # several inputs have no order to keep
        return np.flatnonzero(aside)
    against = discord(cells)
    while (totals := np.where(aside, 0, against[:, ~aside].sum(axis=1))).any():
        if (aside | (totals == totals.max())).sum() > most:
            break
        aside |= totals == totals.max()
    return np.flatnonzero(aside)


def _shortlist(rows: Rows, sample: Ints, seed: int) -> Ints:
    """All the rows of a short table. Of a long one, a sample and those that a first witness misses most."""
    if len(rows) <= TUNING.neighbour_rows + TUNING.judged_rows:
        return rows.origins
    seen, screened = rows[np.searchsorted(rows.origins, sample)], rows.sample(TUNING.screened_rows, seed)
    witness = Witness(seen, seen.x)
    expected = np.vstack([witness.expected(x) for x in np.array_split(screened.x, 1 + len(screened) // 500)])
    misses = np.abs(screened.y - expected)
    order = np.argsort(-(misses / (np.median(misses, axis=0) + 1e-100)).max(axis=1))
    return np.unique(
        np.r_[
            sample,
            rows.sample(TUNING.neighbour_rows, seed).origins,
            screened.origins[order[: TUNING.judged_rows]],
        ]
    )
