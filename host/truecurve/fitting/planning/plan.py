"""What all plans share: their limit, and their short decimals."""

import numpy as np

from truecurve.dataset import Floats
from truecurve.errors import FitError

MAX_POINTS = 500


def require_count(count: int) -> None:
    if not 1 <= count <= MAX_POINTS:
        raise FitError(f"A plan has from 1 to {MAX_POINTS} points.")


def rounded(values: Floats, low: Floats, high: Floats, steps: int = 100) -> Floats:
    """Short decimals from `low` to `high`, with at least `steps` in the span, and in a positive value."""
    sizes = np.minimum(high - low, np.where(low > 0, np.abs(values), np.inf))
    places = -np.floor(np.log10(np.maximum(sizes / steps, 1e-300))).astype(int)
    pairs = zip(values.ravel().tolist(), places.ravel().tolist(), strict=True)
    short = np.reshape([round(value, digits) for value, digits in pairs], values.shape)
    return np.clip(np.where((values <= low) | (values >= high), values, short), low, high)
