"""`predict` on a float's bits gives what 32-bit float arithmetic gives."""

from array import array
from types import SimpleNamespace

import numpy as np
import pytest

from truecurve_device.compiler import compile_function
from truecurve_device.loader.floats import predict_source
from truecurve_device.loader.memory import Memory

LIMIT = 0x3FFFFFFF


def bound(input_scales, output_scales):
    """`predict` around a kernel that does nothing, and the words that hold the codes."""
    memory, floats = Memory(), array("f", [0] * max(len(input_scales), len(output_scales)))
    memory.reserve([0] * (len(input_scales) + len(output_scales)))
    source = predict_source(SimpleNamespace(input_scales=input_scales, output_scales=output_scales), memory)
    parts = (floats, memoryview(floats).cast("B").cast("i"), memory.words, int, lambda *_: "plainly")
    return compile_function(source, False, {"parts": parts}), memory.words


def one_column(offset, exponent):
    """`predict(value, output code)`, which gives the input's code and the output."""
    function, words = bound([(float(offset), exponent)], [(float(offset), exponent)])

    def predict(value, code):
        words[1] = code
        (output,), _ = function(value)
        return words[0], output

    return predict


@pytest.mark.parametrize("seed", range(4))
def test_codes_and_outputs_are_those_of_float_arithmetic(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        exponent = int(rng.integers(-90, 91))
        step = np.float32(2.0**-exponent)
        offset = np.float32(rng.choice([0, -1, 1, rng.normal()]) * 2.0 ** rng.integers(-10, 36)) * step
        predict = one_column(offset, exponent)
        near = offset + rng.normal(size=40) * 2.0 ** rng.integers(-5, 33, 40) * step
        values = np.float32([*near, *(near - offset), offset, -offset, 0, 1e-42, 3e38, np.inf, -np.inf])
        codes = rng.integers(-LIMIT, LIMIT, len(values)) >> rng.integers(0, 31, len(values))
        codes[:4] = LIMIT, -LIMIT, 0, np.clip(-float(offset / step), -LIMIT, LIMIT)
        with np.errstate(over="ignore"):
            wanted = np.clip(((values - offset) / step).astype(float), -LIMIT, LIMIT).astype(int)
        outputs = offset + codes.astype(np.float32) * step
        found = [predict(value, code) for value, code in zip(values.tolist(), codes.tolist(), strict=True)]
        assert found == list(zip(wanted.tolist(), outputs.tolist(), strict=True))


def test_columns_with_and_without_an_offset():
    predict, words = bound([(0.0, 4), (100.0, 8), (0.0, -1)], [(7.5, 20), (0.0, 21)])
    words[3], words[4] = 5 << 20, -3 << 20
    assert predict(-1.5, 101.0, 9.0) == ([12.5, -1.5], 0)
    assert list(words[:3]) == [-24, 256, 4]


def test_a_nan_is_left_to_the_plain_path():
    predict, _ = bound([(1.0, 20)], [(0.0, 20)])
    assert predict(float("nan")) == "plainly"
