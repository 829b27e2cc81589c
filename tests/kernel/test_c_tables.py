"""Each layout of the C header's tables gives the host's integers."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest

from c_compiler import STRICT, cc
from random_models import Shape, specimen, stressful_codes
from random_steps import Steps
from truecurve import Model
from truecurve.export.c_header import c_header
from truecurve.integer.program import pack

_MAIN = """
#include <stdio.h>
#include "model.h"
int main(void)
{
    int32_t in[MODEL_INPUTS], out[MODEL_OUTPUTS + 1];
    while (fread(in, sizeof in, 1, stdin)) {
        out[MODEL_OUTPUTS] = model_predict_codes(in, out);
        fwrite(out, sizeof out, 1, stdout);
    }
    return 0;
}
"""


def assert_agrees(shape, folder, **changes):
    """The header of a random model with `changes` to its program. Returns the header."""
    original = specimen(0, shape).model
    program = replace(original.program, **changes)
    model = Model(pack(program, original.inputs + original.outputs, (), np.zeros(0, int)))
    codes, header = stressful_codes(0, 120, shape).astype(np.int32), c_header(model)
    (folder / "model.h").write_text(header)
    (folder / "main.c").write_text(_MAIN)
    cc("-std=c99", *STRICT, "-O0", folder / "main.c", "-o", folder / "main.exe")
    printed = subprocess.run([folder / "main.exe"], input=codes.tobytes(), capture_output=True, check=True)
    results = np.frombuffer(printed.stdout, np.int32).reshape(len(codes), -1)
    assert results.tolist() == np.column_stack(model.evaluate_codes(codes)).tolist()
    return header


@pytest.mark.parametrize("kept", [(0, 0), (0.2, 0.9)], ids=["constant", "a sparse and a full output"])
def test_a_long_trend_with_zeros(kept, tmp_path):
    shape = Shape(10, 2, 0, 3)
    trend = specimen(0, shape).model.program.trend
    assert len(trend) > 256
    assert_agrees(shape, tmp_path, trend=trend * (np.random.default_rng(0).random(trend.shape) < kept))


@pytest.mark.parametrize("shift_up", [False, True])
def test_a_pieces_highest_coefficient_shares_a_word_while_it_fits(shift_up, tmp_path):
    shape = Shape(1, 1, 0, steps=Steps(pieces=(6,), direct=True))
    pieces = specimen(0, shape).model.program.pieces.copy()
    pieces[:, 1] += shift_up
    pieces[:, 2] = shift_up
    pieces[:, 3:] >>= 2
    limit = 2**15 if shift_up else 2**23
    for largest, words in ((limit - 1, 5), (limit, 6)):
        pieces[:, 6] = largest * np.array([1, -1] * 3)
        assert f"piece += {words};" in assert_agrees(shape, tmp_path, pieces=pieces)
