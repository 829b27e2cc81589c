"""Turns the probes' verdicts into the tree that a model stores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import erf, ndtri

from truecurve.dataset import Floats, Ints
from truecurve.fitting.band import tree
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.probes import ROW, Probes
from truecurve.fitting.band.tuning import COVERAGE, TUNING
from truecurve.fitting.band.widths import to_levels, with_clamps_flagged
from truecurve.integer.program import Program
from truecurve_formats import image

_SECTION_BYTES, _SPLIT_BYTES = 4, 6


@dataclass(frozen=True, eq=False)
class Compressor:
    size_of: Callable[[Program], int]
    most_bytes: int  # of the whole model
    may_flag_rows: bool

    def best_of(self, programs: Sequence[Program], probes: Probes) -> Program:
        """They differ in their gauges, and the first has none. The least loss wins, counting the bytes."""
        due = probes.excess > 1
        risk = probes.shares * due * np.minimum(TUNING.risk * probes.excess**2, TUNING.most_risk)
        barrier = (probes.kinds == ROW) * (0 if self.may_flag_rows else risk.sum())
        stakes = tree.stakes_of(probes.weights * ~due, risk, barrier, probes.half_widths)
        stump, outputs = tree.Node.leaf(np.arange(len(due)), stakes), probes.half_widths.shape[1]
        leaf_bytes = _SPLIT_BYTES + 1 + outputs
        leaf_cost = TUNING.byte_cost * leaf_bytes
        grown: list[tuple[float, Program, tree.Node]] = []
        for program in programs:
            size = self.size_of(_with_tree(program, stump, probes)) + _SECTION_BYTES
            most_splits = min((self.most_bytes - size) // leaf_bytes, image.MAX_SPLITS - outputs)
            if most_splits > 0 or not grown:
                whole = tree.grow(Deployed(program).features(probes.x), stakes, leaf_cost)
                root, loss = tree.pruned_to(whole, 1 + max(most_splits, 0), leaf_cost)
                grown.append((loss + TUNING.byte_cost * size, program, root))
        _, program, root = min(grown, key=lambda entry: entry[0])
        return _with_tree(program, root, probes)


def _with_tree(program: Program, root: tree.Node, probes: Probes) -> Program:
    leaves, weights = root.leaves, probes.weights
    half_widths = [_covering(probes.half_widths[leaf.probes], weights[leaf.probes]) for leaf in leaves]
    flags = [leaf.is_flagged for leaf in leaves]
    table: Ints = np.column_stack([flags, to_levels(program, np.array(half_widths))])
    splits = np.array(root.splits, np.int64).reshape(-1, 3)
    return with_clamps_flagged(replace(program, band_splits=splits, band_leaves=table))


def _covering(half_widths: Floats, weights: Floats) -> Floats:
    """For each output, the one half-width that holds 95% of the errors that these probes expect."""
    low, high = half_widths.min(axis=0), half_widths.max(axis=0)
    scale = ndtri((1 + COVERAGE) / 2) / np.sqrt(2)
    for _ in range(10):
        middle = np.sqrt(low * high)
        enough = weights @ erf(scale * middle / half_widths) >= COVERAGE * weights.sum()
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return high
