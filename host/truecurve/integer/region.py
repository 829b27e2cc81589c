"""The calibrated region, as bitmaps of the data's shape in a few two-dimensional views."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.cluster.hierarchy import linkage
from scipy.spatial import Delaunay, KDTree

from truecurve.dataset import Floats

_MOST_VIEWS = 4
_MOST_PAIRS = 6  # of each kind that are tried: ten rule out only 1% more of the box
_PIXELS = 128
_THINNEST = 0.01  # the narrowest view, in axis units; it bounds the view's coefficients
_LEAST_GAIN = 0.03  # a view must rule out this share of what is left to be worth its bytes and time


@dataclass(frozen=True, eq=False)
class View:
    matrix: Floats  # 2 x (1 + axes): an affine map from the axes to cells
    cells: NDArray[np.bool_]

    def holds(self, t: Floats) -> NDArray[np.bool_]:
        index = np.floor(self.matrix[:, 0] + t @ self.matrix[:, 1:].T).astype(int)
        inside = np.all((index >= 0) & (index < len(self.cells)), axis=1)
        inside[inside] = self.cells[*index[inside].T]
        return inside


def outline(t: Floats, y: Floats, side: int = 32) -> list[View]:
    """Views that all hold every row of `t`, chosen greedily to rule out most of its bounding box."""
    if t.shape[1] < 2:
        return []
    candidates = [_view(t, y, directions, side) for directions in _pairs(t)]
    left = np.random.default_rng(0).uniform(t.min(axis=0), t.max(axis=0), (4000, t.shape[1]))
    chosen: list[View] = []
    while len(chosen) < min(t.shape[1] - 1, _MOST_VIEWS) and len(left):
        best = min(candidates, key=lambda view: int(view.holds(left).sum()))
        kept = best.holds(left)
        if kept.mean() > 1 - _LEAST_GAIN:
            break
        chosen.append(best)
        left = left[kept]
    return chosen


def _pairs(t: Floats) -> list[Floats]:
    """The most dependent pairs of axes, and pairs of principal directions with a thin one among them."""
    count = t.shape[1]
    standard = (t - t.mean(axis=0)) / t.std(axis=0)
    sizes = np.abs(standard) - np.abs(standard).mean(axis=0)  # these catch crosses and rings
    dependence = np.abs(standard.T @ standard) + np.abs(sizes.T @ sizes)
    plain = sorted(itertools.combinations(range(count), 2), key=lambda pair: -dependence[pair])
    principal = np.linalg.eigh(np.cov(t.T))[1]
    thin = sorted(itertools.combinations(range(count), 2), key=lambda pair: pair[0] - pair[1])
    return [
        basis[:, pair]
        for basis, pairs in ((np.eye(count), plain), (principal, thin))
        for pair in pairs[:_MOST_PAIRS]
    ]


def _view(t: Floats, y: Floats, directions: Floats, side: int) -> View:
    along = t @ directions
    middle, span = (along.max(axis=0) + along.min(axis=0)) / 2, np.maximum(np.ptp(along, axis=0), _THINNEST)
    unit = (along - middle) / span
    distinct = np.unique(np.round(unit * 64) @ [1, 256], return_index=True)[1]
    points = unit[distinct]
    spacing = KDTree(points).query(points, k=2)[0][:, 1]
    margin = float(np.clip(np.quantile(np.minimum(spacing, 1), 0.9) / 2, 0.03, 0.15))
    width = 1 + 2 * margin

    # A gap counts as calibrated if it is not much wider than the gaps that connect the table. Those are
    # measured with the outputs included, so that sweeps which fan out from one point are filled in.
    levels = y[distinct] / np.maximum(np.ptp(y, axis=0), 1e-300) / np.sqrt(y.shape[1])
    sample = np.random.default_rng(0).permutation(np.hstack([points, levels]))[:1000]
    longest = max(3 * linkage(sample, "single")[-1, 2], 0.25) if len(sample) > 1 else 0.25
    filled = _fill(points / width + 0.5, longest / width)
    near = ndimage.distance_transform_edt(~filled) <= margin / width * _PIXELS
    cells = near.reshape(side, _PIXELS // side, side, -1).any(axis=(1, 3))
    gain = side / (span * width)
    return View(np.column_stack([side / 2 - middle * gain, (directions * gain).T]), cells)


def _fill(points: Floats, longest: float) -> NDArray[np.bool_]:
    """Draw the points' triangulation on the unit square, without the edges longer than `longest`."""
    pixels = np.zeros((_PIXELS, _PIXELS), bool)
    corners = points[None]
    if len(points) > 3:
        mesh = Delaunay(points, qhull_options="QJ")  # joggled, since tables are often exact grids or lines
        corners = points[mesh.simplices]
    steps = np.roll(corners, 1, axis=1) - corners
    short = np.linalg.norm(steps, axis=2) <= longest
    if len(points) > 3:
        centres = (np.indices(pixels.shape).reshape(2, -1).T + 0.5) / _PIXELS
        pixels = np.append(short.all(axis=1), False)[mesh.find_simplex(centres)].reshape(pixels.shape)
    edges = corners[short] + np.linspace(0, 1, _PIXELS // 2)[:, None, None] * steps[short]
    pixels[*(np.vstack([points, edges.reshape(-1, 2)]) * _PIXELS).astype(int).T] = True
    return pixels
