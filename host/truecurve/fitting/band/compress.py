"""Turns the probes' verdicts into the tree that a model stores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from truecurve.dataset import Ints
from truecurve.fitting.band import tree
from truecurve.fitting.band.deployed import Deployed
from truecurve.fitting.band.probes import ROW, Probes
from truecurve.fitting.band.tuning import TUNING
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
        risk = np.where(due, probes.shares * np.minimum(probes.excess**2, TUNING.most_risk), 0)
        barrier = np.where(probes.kinds == ROW, 0 if self.may_flag_rows else risk.sum(), 0)
        stakes = tree.stakes_of(np.where(due, 0, probes.weights), risk, barrier, probes.half_widths)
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
    leaves, weights, squares = root.leaves, probes.weights, probes.half_widths**2
    half_widths = np.sqrt([np.average(squares[leaf.probes], 0, weights[leaf.probes]) for leaf in leaves])
    flags = [leaf.is_flagged for leaf in leaves]
    table: Ints = np.column_stack([flags, to_levels(program, half_widths)])
    splits = np.array(root.splits, np.int64).reshape(-1, 3)
    return with_clamps_flagged(replace(program, band_splits=splits, band_leaves=table))
