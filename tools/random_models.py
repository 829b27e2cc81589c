"""Seeded random models of any shape, for the tests and the benchmarks, and inputs that stress them."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from random_steps import Steps, with_steps
from truecurve.curve import Axes, Curve, Derived, slots, terms_up_to
from truecurve.dataset import Column, Dataset, Floats, Ints
from truecurve.fitting.assemble import Assembler
from truecurve.fitting.budget import Budget
from truecurve.integer.program import History, Power
from truecurve.integer.quantise import quantise, quantise_classifier, quantise_dynamic
from truecurve.model import Model
from truecurve_formats import fixed


@dataclass(frozen=True)
class Shape:
    inputs: int
    outputs: int  # or classes
    centres: int
    degree: int = 1
    derived: tuple[int, ...] = ()  # kinds
    mixed: bool = False  # whitened axes and a leaning metric
    narrow: bool = False  # some centres as sharp as the format allows
    classifier: bool = False
    powers: bool = False
    lags: tuple[int, int] = (0, 0)
    steps: Steps | None = None  # of format 2; the model then no longer follows its float curve


@dataclass(frozen=True, eq=False)
class Specimen:
    model: Model
    curve: Curve
    x: Floats  # the curve's calibration rows


_CORNERS = (
    Shape(1, 1, 0, 9),
    Shape(2, 2, 24, 3, (fixed.LOG,), mixed=True),
    Shape(64, 16, 3),
    Shape(4, 1, 300, 2, (fixed.RATIO, fixed.PRODUCT, fixed.LOG), narrow=True),
    Shape(6, 6, 8, 3, mixed=True),
    Shape(19, 7, 12, classifier=True),
    Shape(2, 2, 0, classifier=True),
    Shape(1, 1, 6, lags=(2, 3), mixed=True),
    Shape(2, 3, 4, lags=(3, 0)),
    Shape(3, 1, 0, lags=(0, 2)),
    Shape(2, 2, 5, 2, (fixed.LOG,), powers=True),
)
FIRST_FORMAT_SEEDS = range(26)
_SECOND_FORMAT = (
    Shape(2, 2, 24, 3, mixed=True, steps=Steps(ends=True, splits=31, gauges=2, slopes=False)),
    Shape(1, 1, 0, steps=Steps(ends=True, pieces=(12,), direct=True)),
    Shape(1, 3, 0, steps=Steps(ends=True, pieces=(1, 2, 300), direct=True, splits=9)),
    Shape(3, 2, 5, 2, (fixed.LOG,), steps=Steps(pieces=(5, 8), splits=0)),
    Shape(9, 7, 4, 2, steps=Steps(ends=True, splits=255, gauges=16)),
    Shape(2, 2, 5, 2, powers=True, steps=Steps(ends=True, splits=6, slopes=False)),
    Shape(2, 1, 3, lags=(2, 1), steps=Steps(pieces=(3,), splits=4, gauges=1)),
    Shape(3, 3, 4, classifier=True, steps=Steps(pieces=(4,), slopes=False)),
    Shape(2, 2, 6, 2, steps=Steps(ends=True, splits=5, corrected=(0, 1))),
    Shape(3, 7, 2, steps=Steps(splits=2, corrected=(0, 2))),
    Shape(2, 1, 0, powers=True, steps=Steps(corrected=(1,))),
    Shape(7, 2, 3, steps=Steps(pieces=(4,), splits=3, filters=5)),
)
# These have the longest bodies under an `if` or a loop that the kernel writer makes, or the most locals.
LARGEST = (
    Shape(64, 16, 3, steps=Steps(ends=True, splits=40, gauges=3)),
    Shape(63, 1, 3),
    Shape(12, 16, 3, classifier=True),
    Shape(6, 6, 3, steps=Steps(pieces=(4096, 40))),
    Shape(8, 8, 2, lags=(4, 3)),
    Shape(1, 1, 0, lags=(32, 31)),
    Shape(64, 1, 0, steps=Steps(filters=16)),
    Shape(24, 1, 3),
)
SEEDS = range(len(FIRST_FORMAT_SEEDS) + len(_SECOND_FORMAT))


@functools.cache
def specimen(seed: int, shape: Shape | None = None) -> Specimen:
    """With no shape, the first seeds give the corners of the format, and the rest are drawn."""
    rng = np.random.default_rng(seed)
    if shape is None:
        inputs, outputs, centres, degree = rng.integers([1, 1, 0, 1], [6, 4, 20, 4]).tolist()
        kinds = tuple(rng.permutation(3)[: (inputs - 1) * (seed % 2)].tolist())
        drawn = Shape(inputs, outputs, centres, degree, kinds, seed % 3 == 0, seed % 4 == 0)
        shape = _CORNERS[seed] if seed < len(_CORNERS) else drawn
        if seed in SEEDS and seed not in FIRST_FORMAT_SEEDS:
            shape = _SECOND_FORMAT[seed - len(FIRST_FORMAT_SEEDS)]
    x, axes = _inputs(shape, rng)
    curve = _curve(shape, axes, x, rng)
    data = Dataset.from_arrays(x, curve(x))
    if shape.classifier:
        labels = tuple(f"class {index}" for index in range(shape.outputs))
        data = replace(data, outputs=(Column("class"), Column("margin")), classes=labels)
        quantised = quantise_classifier(curve, x, x, 0.3)
    elif any(shape.lags):
        data, history = replace(data, inputs=data.inputs[: shape.inputs]), History(*shape.lags, 7, 10.0)
        quantised = quantise_dynamic(curve, x, x, history)
    elif shape.powers:
        quantised = quantise(curve, x, x, True, None, ((0.0, 24),) * shape.outputs)
        tops = tuple(Power(-0.5, 27, 2 << exponent) for _, exponent in quantised.program.output_scales)
        quantised = replace(quantised, program=replace(quantised.program, powers=tops))
    else:
        quantised = quantise(curve, x, x, fine=seed % 5 != 4)
    assembler = Assembler(data, Budget(max_bytes=400 if seed % 7 == 3 else None))
    model = assembler.model(quantised.program, axes)
    return Specimen(with_steps(model, shape.steps, x, rng) if shape.steps else model, curve, x)


def _inputs(shape: Shape, rng: np.random.Generator) -> tuple[Floats, Axes]:
    width = shape.inputs * (1 + shape.lags[1]) + shape.outputs * shape.lags[0]
    unit = rng.random((400, width))
    if width > 1:
        unit[:, 1] = (
            unit[:, 1] + 8 * (unit[:, 0] - 0.5) ** 2
        ) / 3  # a banana, so that the region has a shape
    lows = rng.choice([-0.5, 0.01, 0.3, -3, 1e4], width)
    derived = tuple(
        Derived(kind, i, i if kind == fixed.LOG else width - 1) for i, kind in enumerate(shape.derived)
    )
    for item in derived:
        lows[item.first], lows[item.second] = -0.5, 0.01 if item.kind == fixed.LOG else 0.2
    x = (unit + lows) * 10.0 ** rng.integers(-6, 7, width)
    if any(shape.lags):  # every lag of a column has the same range
        x = 8 * (unit - unit.min(axis=0)) / np.ptp(unit, axis=0) - 4
    values = slots(x, derived)
    directions = np.eye(values.shape[1])[:, len(derived) :] / values[:, len(derived) :].std(axis=0)
    mixing = np.eye(width) + shape.mixed * rng.normal(0, 0.3, (width, width)) / np.sqrt(width)
    return x, Axes.around(x, derived, directions @ mixing)


def _curve(shape: Shape, axes: Axes, x: Floats, rng: np.random.Generator) -> Curve:
    width, terms = x.shape[1], terms_up_to(shape.degree, x.shape[1])
    free = not (shape.classifier or shape.powers or any(shape.lags))
    size = 10.0 ** (rng.integers(-4, 5, shape.outputs) * free)
    trend = rng.normal(0, 1, (1 + len(terms), shape.outputs)) * size
    trend[0] *= rng.choice([1, 1e4], shape.outputs) ** free
    if not shape.centres:
        return Curve.polynomial(axes, terms, trend)
    metric = np.eye(width) + shape.mixed * np.tril(rng.normal(0, 0.3, (width, width)))
    places = (axes(x[: shape.centres]) + rng.normal(0, 0.1, (shape.centres, width))) @ metric
    sharpness = 10 ** rng.uniform(-0.5, 4 if shape.narrow else 1.3, shape.centres) / (metric**2).sum()
    return Curve(
        axes,
        terms,
        trend,
        metric,
        places,
        sharpness,
        rng.normal(0, 0.3, (shape.centres, shape.outputs)) * size,
    )


def stressful_codes(seed: int, count: int = 120, shape: Shape | None = None) -> Ints:
    """Calibration rows, readings around and beyond the region, and the ends of 32 bits."""
    rng, sample = np.random.default_rng(seed), specimen(seed, shape) if shape else specimen(seed)
    low, high = sample.model.program.ranges[: len(sample.model.inputs)].T
    size = (count // 4, len(low))
    ends = np.array([-(2**31), 2**31 - 1, -(2**30), 2**30, -1, 0, 1])
    edges = np.stack([low - 1, low, high, high + 1, *fixed.reach(low, high)])
    program = sample.model.program
    if len(program.ends):
        edges = np.vstack([edges, program.ends.T, program.ends[:, 0] - 1, program.ends[:, 1] + 1])
    if len(program.pieces):
        starts = rng.choice(program.pieces[:, 0], (6, len(low)))
        edges = np.vstack([edges, starts, starts - 1])
    return np.vstack(
        [
            sample.model.to_codes(sample.x[: count // 4, : len(low)]),
            low + ((high - low) * rng.uniform(-1, 2, size) ** rng.choice([1, 3], size) / 2).astype(int),
            np.take_along_axis(edges, rng.integers(len(edges), size=size), axis=0),
            np.where(rng.random(size) < 0.5, rng.choice(ends, size), rng.integers(-(2**31), 2**31, size)),
        ]
    )
