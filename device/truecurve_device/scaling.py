"""Turns a converter's counts into a model's input codes, in integers and with no allocation."""

import math

from truecurve_device.compiler import HAS_VIPER, compile_function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Exact = float | list[int]

_CODE_LIMIT = 0x3FFFFFFF
_COUNT_LIMIT = 0x1FFFFFFF
_FRACTION_BITS = 64

# The gain is whole + high / 2**15 + low / 2**30. With n below 2**30, no partial product passes 2**31.
_STATEMENTS = """ if n < %d: n = %d
 elif n > %d: n = %d
 else:
  n -= %d
  a = n >> 15
  n = %d + n * %d + a * %d + ((a * %d + (n & 32767) * %d) >> 15)
"""


def scaler(scale: "tuple[float, int]", gain: "Exact", zero: "Exact" = 0.0) -> "Callable[[int], int]":
    """Return a function from counts to the code of the value `zero + gain * counts`.

    `scale` is the input's entry in `model.input_scales`. Counts must be within +-2**29. The code is
    within 4 of exact, and saturates at +-(2**30 - 1). Where a float is too coarse, give `gain` or `zero`
    as `[mantissa, exponent]`, meaning mantissa * 2**exponent.
    """
    function: Callable[[int], int] = compile_function(scaler_source(scale, gain, zero), HAS_VIPER)
    return function


def scaler_source(scale: "tuple[float, int]", gain: "Exact", zero: "Exact") -> str:
    return "def scale(n: int) -> int:\n%s return n\n" % scaling_statements(scale, gain, zero)


def scaling_statements(scale: "tuple[float, int]", gain: "Exact", zero: "Exact") -> str:
    """Source that turns the counts in `n` into their code."""
    shift = scale[1] + _FRACTION_BITS
    slope = _fixed(gain, shift)
    start = _fixed(zero, shift) - _fixed(scale[0], shift)
    if not 0 < abs(slope) < _COUNT_LIMIT << _FRACTION_BITS:
        raise ValueError("a sensor's scale is far too large or too small for the model's input")
    sign = 1 if slope > 0 else -1
    reach = (_CODE_LIMIT - 4) << _FRACTION_BITS
    first = _clamp(-((reach + sign * start) // abs(slope)), _COUNT_LIMIT)
    last = _clamp((reach - sign * start) // abs(slope), _COUNT_LIMIT)
    base = _clamp((start + first * slope) >> _FRACTION_BITS, _CODE_LIMIT)
    high, low = slope >> (_FRACTION_BITS - 15) & 32767, slope >> (_FRACTION_BITS - 30) & 32767
    ends = (first, -sign * _CODE_LIMIT, last, sign * _CODE_LIMIT)
    return _STATEMENTS % (ends + (first, base, slope >> _FRACTION_BITS, high, low, high))


def _fixed(value: "Exact", shift: int) -> int:
    """value * 2**shift, rounded down."""
    if isinstance(value, list):
        mantissa, exponent = value
    else:
        fraction, exponent = math.frexp(value)
        mantissa, exponent = int(math.ldexp(fraction, 53)), exponent - 53
    shift += exponent
    return mantissa << shift if shift >= 0 else mantissa >> -shift


def _clamp(value: int, limit: int) -> int:
    return max(-limit, min(limit, value))
