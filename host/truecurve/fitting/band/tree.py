"""A small decision tree that follows the target: its flag first, and then its half-widths."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from truecurve.dataset import Floats, Ints
from truecurve.fitting.band.tuning import TUNING

# The columns of a probe's stakes, which add up over a leaf. Its weighted squared half-widths follow.
WORTH, RISK, BARRIER, SQUARES = range(4)
_DEEPEST = 24
_CUTS = 64  # tried on each feature: rating every split of them all was most of a band's time


@dataclass(frozen=True, eq=False)
class Node:
    probes: Ints
    totals: Floats  # of their stakes
    loss: float  # as a leaf
    feature: int = 0
    threshold: int = 0  # a feature at or below it goes to the first child
    children: tuple["Node", ...] = ()

    @classmethod
    def leaf(cls, probes: Ints, stakes: Floats) -> "Node":
        totals = stakes[:, probes].sum(axis=1)
        return cls(probes, totals, _loss(totals))

    @property
    def is_flagged(self) -> bool:
        return bool(self.totals[RISK] > self.totals[WORTH] + self.totals[BARRIER])

    @property
    def leaves(self) -> list["Node"]:
        return [leaf for child in self.children for leaf in child.leaves] or [self]

    @property
    def splits(self) -> list[tuple[int, int, int]]:
        """As a model stores them."""
        if not self.children:
            return []
        left, right = (child.splits for child in self.children)
        return [(self.feature, self.threshold, len(left)), *left, *right]

    def pruned(self, leaf_cost: float) -> tuple["Node", float]:
        """The subtree of least loss, when each leaf adds `leaf_cost`, and that loss."""
        alone = self.loss + leaf_cost
        if self.children:
            children, losses = zip(*(child.pruned(leaf_cost) for child in self.children), strict=True)
            if sum(losses) < alone:
                return replace(self, children=children), sum(losses)
        return Node(self.probes, self.totals, self.loss), alone


def stakes_of(worth: Floats, risk: Floats, barrier: Floats, half_widths: Floats) -> Floats:
    """Stakes x probes. `worth` is lost if a probe is flagged, and `risk` is run if it isn't.

    A `barrier` keeps a probe's leaf from being flagged, without steering the splits.
    """
    return np.vstack([worth, risk, barrier, worth * (half_widths / np.median(half_widths, axis=0)).T ** 2])


def grow(features: Ints, stakes: Floats, leaf_cost: float) -> Node:
    """Split greedily, until no leaf loses enough to pay for another."""
    least_width_loss = _width_loss(stakes)
    usable = _distinct(features)

    def split(probes: Ints, depth: int) -> Node:
        node = Node.leaf(probes, stakes)
        if node.loss - least_width_loss[probes].sum() <= leaf_cost or depth == _DEEPEST:
            return node
        feature = int(usable[_most_telling(features[usable[:, None], probes], stakes[:, probes])])
        order = probes[np.argsort(features[feature, probes])]
        values = features[feature, order]
        scores = _split_impurities(np.cumsum(stakes[:, order], axis=1))
        scores[values[1:] == values[:-1]] = np.inf
        last = int(scores.argmin())
        if _impurity(node.totals) - scores[last] < leaf_cost / 4:
            return node
        children = split(order[: last + 1], depth + 1), split(order[last + 1 :], depth + 1)
        return replace(
            node, feature=feature, threshold=int(values[last : last + 2].sum() // 2), children=children
        )

    return split(np.arange(stakes.shape[1]), 0)


def pruned_to(tree: Node, most_leaves: int, leaf_cost: float) -> tuple[Node, float]:
    """With at most so many leaves, and its loss at `leaf_cost`."""
    price = leaf_cost
    while len((tree := tree.pruned(price)[0]).leaves) > most_leaves:
        price *= 1.15
    return tree.pruned(leaf_cost)


def _most_telling(features: Ints, stakes: Floats) -> int:
    """The feature with the best split, among a few evenly spaced ones."""
    order = np.argsort(features, axis=1)
    values = np.take_along_axis(features, order, axis=1)
    starts = np.arange(0, order.shape[1], 1 + order.shape[1] // _CUTS)
    scores = _split_impurities(np.add.reduceat(stakes.take(order, axis=1), starts, axis=2).cumsum(axis=2))
    scores[values[:, starts[1:]] == values[:, starts[1:] - 1]] = np.inf
    return int(scores.min(axis=1).argmin())


def _split_impurities(running: Floats) -> Floats:
    """For a split after each but the last of the `running` totals of the stakes."""
    left = running[..., :-1]
    return _impurity(left) + _impurity(np.maximum(running[..., -1:] - left, 0))


def _distinct(features: Ints) -> Ints:
    """One of each set of features that put the probes in the same order, as an input and its axis do."""
    some: NDArray[np.intp] = np.argsort(features[:, :: 1 + features.shape[1] // 400], axis=1, kind="stable")
    return np.sort(np.unique(some, axis=0, return_index=True)[1])


def _loss(totals: Floats) -> float:
    return float(min(totals[RISK], totals[WORTH] + totals[BARRIER]) + _width_loss(totals))


def _width_loss(totals: Floats) -> Floats:
    """But for a constant, what one normal distribution for each output loses against each probe's own."""
    worth = totals[WORTH]
    logarithms = np.log((totals[SQUARES:] + 1e-30) / (worth + 1e-30)).mean(axis=0)
    return TUNING.width_worth * worth * logarithms / 2


def _impurity(totals: Floats) -> Floats:
    """The geometric mean rewards a split that only helps a later one (Kearns and Mansour, 1999)."""
    return np.sqrt(totals[WORTH] * totals[RISK]) + _width_loss(totals)
