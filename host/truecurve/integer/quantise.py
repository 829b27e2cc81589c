"""Turns a curve into integers, measures what that costs, and proves that nothing overflows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import qr, solve_triangular

from truecurve.curve import Curve
from truecurve.dataset import Floats, Ints
from truecurve.integer import bounds, evaluate, scales
from truecurve.integer.program import History, Program, Scale, clamps
from truecurve_formats import fixed

HEADROOM = 16  # in output spans: the most that is set aside for readings outside the calibrated region
_PULL = 3e-6  # about the rounding noise of a kernel value: weights move no further than that justifies


@dataclass(frozen=True, eq=False)
class Quantised:
    program: Program  # with no region yet
    curve: Curve
    probes: Floats

    def evaluate(self, x: Floats) -> Floats:
        return evaluate.values_at(self.program, x)

    @cached_property
    def rounding(self) -> Floats:
        """For each output, the largest difference from the curve at the probes."""
        return np.abs(self.evaluate(self.probes) - self.curve(self.probes)).max(axis=0)


def quantise(
    curve: Curve,
    x: Floats,
    probes: Floats,
    fine: bool,
    input_scales: tuple[Scale, ...] | None = None,
    output_scales: tuple[Scale, ...] = (),
    ends: Ints | None = None,
    room: Floats | float = 0.0,
) -> Quantised:
    """`x` sets the calibrated ranges; rounding is minimised and measured at `probes`, inside them.

    The scales are as fine as is safe. Given ones set the offsets, and the largest exponents. Inputs
    are clamped to any `ends`, and the outputs leave `room` for what is added beyond those.
    """
    probes = probes[np.abs(curve.axes(probes)).max(axis=1) < 1]  # beyond the axes, the plane takes over
    target = curve(probes)
    frame = _frame(curve, x, input_scales or scales.input_scales(x, curve.axes.derived), ends)
    frame = replace(frame, fine=fine and len(curve.centres) > 0, output_scales=output_scales)
    codes = evaluate.to_codes(probes, frame.input_scales)
    program = _fill_outputs(frame, curve, codes, target, room)
    # Making up for each other's rounding, the weights of close centres can outgrow the room left for them.
    for _ in range(4):
        over = bounds.output_bounds(program) > fixed.OUTPUT_PART
        if over.any():
            coarser = tuple(
                (scale[0], scale[1] - int(less))
                for scale, less in zip(program.output_scales, over, strict=True)
            )
            program = _fill_outputs(replace(frame, output_scales=coarser), curve, codes, target, room)
    bounds.prove(program)
    return Quantised(program, curve, probes)


def quantise_classifier(curve: Curve, x: Floats, probes: Floats, nearness: float) -> Quantised:
    """The scores are compared, so they share one scale."""
    outputs = curve.trend.shape[1]
    sums = np.abs(np.vstack([curve.trend, curve.weights])).sum(axis=0)
    largest = max(2 * sums.max(), HEADROOM * np.ptp(curve(probes)))
    scale = 0.0, scales.exponent_for(largest, fixed.OUTPUT_PART)
    shared = quantise(curve, x, probes, False, None, (scale,) * outputs)
    while len(set(shared.program.output_scales)) > 1:  # a score needed more room after all
        shared = quantise(curve, x, probes, False, None, (min(shared.program.output_scales),) * outputs)
    threshold = int(nearness * 65536) * (len(curve.centres) > 0)
    return replace(shared, program=replace(shared.program, nearness=threshold))


def quantise_dynamic(curve: Curve, x: Floats, probes: Floats, history: History) -> Quantised:
    """Outputs are fed back as they are, so each shares a scale with its lags. Their ranges must agree."""
    outputs, inputs = curve.trend.shape[1], scales.input_scales(x, ())
    lagged = len(inputs) - history.output_lags * outputs
    shared = quantise(curve, x, probes, True, None, inputs[lagged : lagged + outputs]).program.output_scales
    result = quantise(curve, x, probes, True, inputs[:lagged] + shared * history.output_lags, shared)
    while result.program.output_scales != shared:  # an output needed more room after all
        shared = result.program.output_scales
        result = quantise(curve, x, probes, True, inputs[:lagged] + shared * history.output_lags, shared)
    return replace(result, program=replace(result.program, history=history))


def quantise_filtered(curve: Curve, x: Floats, probes: Floats, filters: Ints, history: History) -> Quantised:
    """The last inputs are `filters` (source slot, rate). Each takes its source's scale, shifted to fit."""
    inputs, derived = scales.input_scales(x, ()), curve.axes.derived
    ranges = scales.code_ranges(x, (), inputs)
    reach = evaluate.from_codes(clamps(ranges, None).T, inputs)
    derived = tuple(
        item._replace(spline=item.spline and item.spline.extended(*reach[:, item.first])) for item in derived
    )
    coding = scales.derived_tables(derived, x, inputs, ranges)[2]
    first, records = len(inputs) - len(filters), []
    own_scales = list(inputs[:first])
    for (source, rate), (_, finest) in zip(filters.tolist(), inputs[first:], strict=True):
        offset, exponent = float(coding[source, 0]), -round(np.log2(coding[source, 1]))
        own_scales.append((offset, min(exponent, finest)))
        records.append((source, exponent - own_scales[-1][1], rate))
    curve = replace(curve, axes=replace(curve.axes, derived=derived))
    result = quantise(curve, x, probes, True, tuple(own_scales))
    return replace(result, program=replace(result.program, history=history, filters=np.array(records)))


def blank_program(curve: Curve, x: Floats, input_scales: tuple[Scale, ...]) -> Program:
    """The inputs' scales and ranges, and no other step."""
    outputs, no_rows = curve.trend.shape[1], np.zeros(0, np.int64)
    per_output, no_map = np.zeros(outputs, np.int64), no_rows.reshape(0, 1)
    return Program(
        input_scales=input_scales,
        ranges=scales.code_ranges(x, curve.axes.derived, input_scales),
        derived=no_rows.reshape(0, 4),
        axis_map=no_map,
        axis_shifts=no_rows,
        region_map=no_map,
        region=no_rows.reshape(0, 32),
        terms=no_rows.reshape(0, 2),
        centre_map=no_map,
        fine=False,
        positions=no_rows.reshape(0, 0),
        sharpness=no_rows,
        output_scales=(),
        constants=per_output,
        trend=no_rows.reshape(0, outputs),
        weights=no_rows.reshape(0, outputs),
        weight_shifts=per_output,
        slopes=no_rows.reshape(0, outputs),
        slope_shifts=per_output,
    )


def _frame(curve: Curve, x: Floats, input_scales: tuple[Scale, ...], ends: Ints | None) -> Program:
    """All of the program that doesn't depend on the outputs' values."""
    blank = blank_program(curve, x, input_scales)
    derived, pieces, coding = scales.derived_tables(curve.axes.derived, x, input_scales, blank.ranges)
    intervals = bounds.slot_intervals(blank.ranges, derived, ends, pieces)
    axis_map, axis_shifts = scales.axis_tables(curve.axes, coding, intervals)
    centre_map, positions, sharpness = scales.centre_tables(curve)
    return replace(
        blank,
        ends=blank.ends if ends is None else ends,
        end_slopes=np.zeros((0 if ends is None else len(ends), 2, len(blank.constants), 3), np.int64),
        derived=derived,
        pieces=pieces,
        axis_map=axis_map,
        axis_shifts=axis_shifts,
        region_map=np.zeros((0, 1 + len(axis_map)), np.int64),
        terms=curve.terms,
        centre_map=centre_map,
        positions=positions,
        sharpness=sharpness,
    )


def _fill_outputs(
    frame: Program, curve: Curve, codes: evaluate.Codes, target: Floats, room: Floats | float
) -> Program:
    axes = evaluate.find_axes(frame, codes)[0]
    count = 1 + len(frame.terms)
    basis = np.vstack(
        [
            np.ones(len(codes)),
            evaluate.trend_terms(frame, axes) / fixed.ONE,
            evaluate.kernel_values(frame, axes) / 2**16,
        ]
    ).T
    offsets = np.array([scales.offset_for(column.min(), column.max()) for column in target.T])
    if frame.output_scales:
        offsets = np.array([offset for offset, _ in frame.output_scales])
    start = np.vstack([curve.trend, curve.weights])
    start[0] -= offsets

    # Solve again on the rounded centres, so that the weights make up for their rounding.
    pull = _PULL * np.sqrt(len(basis)) * np.eye(len(start))
    system = np.block([[basis, target - offsets - basis @ start], [pull, np.zeros_like(start)]])
    reduced = qr(system, mode="r", overwrite_a=True)[0][: len(start)]
    triangle = reduced[:, : len(start)]
    exact = start + solve_triangular(triangle, reduced[:, len(start) :])

    slopes, excess = _slopes(frame, axes, target)
    headroom = np.minimum(np.maximum(excess @ np.abs(slopes), room), HEADROOM * np.ptp(target, axis=0))
    largest = np.maximum(1.01 * np.abs(exact).sum(axis=0), headroom)
    exponents = np.array([scales.exponent_for(value, fixed.OUTPUT_PART) for value in largest])
    if frame.output_scales:
        exponents = np.minimum(exponents, [exponent for _, exponent in frame.output_scales])
    exact, slopes = exact * 2.0**exponents, slopes * 2.0**exponents

    biggest_weights = np.abs(exact[count:]).max(axis=0, initial=1)
    weight_shifts = np.array([min(16 + scales.exponent_for(w, 32500), 16) for w in biggest_weights])
    steps = np.ones_like(exact)
    steps[count:] = 2.0 ** (16 - weight_shifts)
    whole = _round_in_turn(triangle, exact, steps)
    steepest = np.maximum(np.abs(slopes).max(axis=0) * fixed.ONE, excess @ np.abs(slopes))
    slope_shifts = np.array([max(-scales.exponent_for(value, fixed.LIMIT), 0) for value in steepest])

    program = replace(
        frame,
        output_scales=tuple(zip(offsets.tolist(), exponents.tolist(), strict=True)),
        constants=whole[0],
        trend=whole[1:count],
        weights=np.clip(whole[count:], -32767, 32767),
        weight_shifts=weight_shifts,
        slopes=np.round(slopes * 2.0 ** (30 - slope_shifts)).astype(np.int64)[: len(slopes) * slopes.any()],
        slope_shifts=slope_shifts,
    )
    # Every shift rounds down, which adds up to a bias.
    bias = ((target - offsets) * 2.0**exponents - evaluate.evaluate(program, codes)[0]).mean(axis=0)
    return replace(
        program, constants=program.constants + np.round(np.clip(bias, -4096, 4096)).astype(np.int64)
    )


def _slopes(frame: Program, axes: evaluate.Codes, target: Floats) -> tuple[Floats, Floats]:
    """The best plane's rise for each unit of an axis's excess, and the largest excess of each axis."""
    t = axes.T / fixed.ONE
    plane = np.linalg.lstsq(t - t.mean(axis=0), target - target.mean(axis=0), rcond=1e-4)[0]
    slots = bounds.slot_intervals(frame.ranges, frame.derived, frame.ends, frame.pieces)
    farthest = np.abs(bounds.map_intervals(frame.axis_map, slots)[0]).max(axis=1)
    can_overrun = (farthest > fixed.LIMIT >> frame.axis_shifts).any()  # if not, the model needs no slopes
    return can_overrun * plane * 2.0 ** (frame.axis_shifts[:, None] - 30), farthest


def _round_in_turn(triangle: Floats, exact: Floats, steps: Floats) -> Ints:
    """Round to multiples of `steps`, letting the rest make up for each one (Babai's nearest plane)."""
    whole, moved = np.zeros_like(exact), np.zeros_like(exact)
    for index in reversed(range(len(exact))):
        wanted = exact[index] - triangle[index] @ moved / triangle[index, index]
        whole[index] = np.round(wanted / steps[index])
        moved[index] = whole[index] * steps[index] - exact[index]
    return whole.astype(np.int64)
