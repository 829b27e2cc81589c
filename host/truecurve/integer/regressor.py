"""Quantises a curve of continuous outputs, which carries on straight past the ends of its table."""

from dataclasses import replace

import numpy as np

from truecurve.curve import Curve
from truecurve.dataset import Floats, Ints
from truecurve.integer import bounds, evaluate, pieces, scales
from truecurve.integer.ends import Ends
from truecurve.integer.program import Power, Program, Scale
from truecurve.integer.quantise import HEADROOM, Quantised, blank_program, quantise
from truecurve_formats import fixed

_TOP = 3  # times the largest output: where a logarithmic one saturates
_PLAIN_MARGIN, _TRANSFORMED_MARGIN = 0.2, 0.5  # of an input's span: about where the axes end
_TOWARDS_ZERO = 0.3  # of a positive input's lowest value: a logarithm or a divisor must stay clear of 0
_FINEST_LOGARITHM = 25  # bits below its point


def allowed_rounding(y: Floats, validated_rmse: Floats, curve: Curve) -> Floats:
    """What rounding may add to each output before the user is told."""
    span = np.where(np.ptp(y, axis=0) > 0, np.ptp(y, axis=0), np.abs(y[0]) + 1e-6)
    if any(item.spline for item in curve.axes.derived):
        return np.maximum(0.1 * validated_rmse, 1e-4 * span)
    is_polynomial = not len(curve.centres) and curve.lift is None
    return 1e-6 * span if is_polynomial else np.maximum(0.1 * validated_rmse, 3e-5 * span)


def quantise_regressor(
    curve: Curve, x: Floats, probes: Floats, fine: bool = True, scattered: bool = False
) -> Quantised:
    """As `quantise`. A plane needs no ends: it is straight already."""
    if curve.is_plane:
        return quantise(curve, x, probes, fine)
    inputs, ends = scales.input_scales(x, curve.axes.derived), Ends.of(curve, x, probes)
    values = _limits(curve, x, scattered)
    curve, probes = _with_splines_to(values, curve), np.clip(probes, *values)
    limits = evaluate.to_codes(values, inputs).T.astype(np.int64)
    if curve.direct:
        program = replace(_of_splines(curve, x, inputs, ends.reach), ends=limits)
    elif curve.lift is None:
        program = quantise(curve, x, probes, fine, ends=limits, room=ends.reach).program
    else:
        program = _of_logarithms(curve, curve.lift, x, probes, fine, limits)
    program = replace(program, end_slopes=ends.quantised(inputs, program.result_scales))
    bounds.prove(program)
    return Quantised(program, curve, probes)


def _limits(curve: Curve, x: Floats, scattered: bool) -> Floats:
    """(Lowest, highest) x inputs: where the straight lines take over.

    With one input, that is at the table's ends. With several, the slopes are only typical ones, so the curve
    itself covers the ranges' margins. Readings fall well beyond a scatter's rows, so there it goes further.
    """
    limits, varying = scales.calibrated_ranges(x, curve.axes.derived).T, np.ptp(x, axis=0) > 0
    if spline := curve.direct and curve.axes.derived[0].spline:
        limits[:, curve.axes.derived[0].first] = spline.knots[[0, -1]]
        return limits
    low, high = x.min(axis=0), x.max(axis=0)
    if varying.sum() == 1:
        return np.where(varying, [low, high], limits)
    is_plain = not curve.axes.derived and (np.count_nonzero(curve.axes.matrix, axis=0) == 1).all()
    above = (_PLAIN_MARGIN if is_plain else _TRANSFORMED_MARGIN) * (high - low) * scattered
    below = np.where((low > 0) & (not is_plain), np.minimum(above, _TOWARDS_ZERO * low), above)
    return np.array([np.minimum(limits[0], low - below), np.maximum(limits[1], high + above)])


def _with_splines_to(limits: Floats, curve: Curve) -> Curve:
    derived = tuple(
        item._replace(spline=item.spline.extended(*limits[:, item.first])) if item.spline else item
        for item in curve.axes.derived
    )
    return replace(curve, axes=replace(curve.axes, derived=derived))


def _of_splines(curve: Curve, x: Floats, inputs: tuple[Scale, ...], reach: Floats) -> Program:
    outputs, records, all_pieces = [], [], []
    for (kind, column, _, spline), added in zip(curve.axes.derived, reach, strict=True):
        assert spline
        offset = scales.offset_for(spline.values.min(), spline.values.max())
        room = max(pieces.largest_sum(spline, offset) / 2, min(added, HEADROOM * np.ptp(spline.values)))
        outputs.append((offset, scales.exponent_for(room, fixed.OUTPUT_PART)))
        all_pieces.append(pieces.quantise_spline(spline, inputs[column], outputs[-1]))
        records.append((kind, column, column, len(all_pieces[-1])))
    return replace(
        blank_program(curve, x, inputs),
        direct=True,
        derived=np.array(records),
        pieces=np.vstack(all_pieces),
        output_scales=tuple(outputs),
    )


def _of_logarithms(
    curve: Curve, lift: Floats, x: Floats, probes: Floats, fine: bool, limits: Ints
) -> Program:
    logarithms = replace(curve, lift=None)
    tops = np.ceil(logarithms(probes).max(axis=0) + np.log2(_TOP)).astype(int).tolist()
    own_scales = tuple((float(top), _FINEST_LOGARITHM) for top in tops)
    program = quantise(logarithms, x, probes, fine, output_scales=own_scales, ends=limits).program
    powers = (Power(-float(lifted), 29 - top, 0) for lifted, top in zip(lift, tops, strict=True))
    return replace(program, powers=tuple(powers))
