"""Every target gives the host's integers, on random models and extreme inputs."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest

import older_mpy_cross
import unix_micropython
from c_compiler import CORTEX, STRICT, build_for_cortex, cc
from cortex import RAM, Cortex
from emitted_viper import Emitter
from random_models import FIRST_FORMAT_SEEDS, SEEDS, specimen, stressful_codes
from truecurve.export.c_header import c_header
from truecurve.integer.evaluate import band_features, evaluate, evaluate_with_bands, from_codes, to_codes
from truecurve.integer.program import clamps
from truecurve_device import Model as DeviceModel
from truecurve_formats.status import WARMING

_REPLAY = """
import json
from truecurve_device import Model
results = []
for seed, rows in json.load(open("rows.json")):
    model = Model("%d.bin" % seed, VIPER)
    assert model.viper == VIPER
    results.append([])
    for row in rows:
        for index, code in enumerate(row):
            model.inputs[index] = code
        status = model.run()
        results[-1].append(list(model.outputs) + list(model.bands) + [status])
print(json.dumps(results))
"""
_MAIN = """
#include <stdint.h>
#include <stdio.h>
int32_t run(int32_t model, int32_t entry, void *inputs, void *outputs);
int main(void)
{
    int32_t head[4];
    static union { double wide; int32_t words[130]; } in, out;
    int32_t *inputs = in.words, *outputs = out.words;
    while (fread(head, 4, 4, stdin) == 4 && fread(inputs, 4, head[2], stdin)) {
        outputs[head[3]] = run(head[0], head[1], inputs, outputs);
        fwrite(outputs, 4, head[3] + 1, stdout);
    }
    return 0;
}
"""
_SANITIZE = ("-fsanitize=undefined", "-fsanitize-trap=undefined")


def expected(seed):
    """Each stressful row's output codes, band codes and status, from NumPy. A history is kept here."""
    model, rows = specimen(seed).model, stressful_codes(seed).tolist()
    if not model.history:
        return np.column_stack(model.evaluate_codes_with_uncertainty(rows)).tolist()
    if len(model.program.filters):
        return expected_with_filters(model.program, rows)
    output_lags, input_lags, settling, _ = model.history
    guess = (model.program.ranges[-len(model.outputs) :].sum(axis=1) >> 1).tolist()
    inputs, outputs, results = [rows[0]] * input_lags, [guess] * output_lags, []
    for index, row in enumerate(rows):
        inputs.insert(0, row)
        lagged = np.concatenate(inputs[: 1 + input_lags] + outputs[:output_lags])
        codes, bands, status = evaluate_with_bands(model.program, lagged[None])
        outputs.insert(0, codes[0].tolist())
        results.append([*outputs[0], *bands[0].tolist(), status[0] | WARMING * (index < settling)])
    return results


def expected_with_filters(program, rows):
    first, limits, results = len(rows[0]), clamps(program.ranges, None).tolist(), []
    held = (program.ranges[first:].sum(axis=1) >> 1).tolist()
    for index, row in enumerate(rows):
        slots = band_features(program, np.array([row + held]))[:, 0].tolist()
        coming = []
        for at, (source, shift, rate) in enumerate(program.filters.tolist(), first):
            value = min(max(slots[source] >> shift, limits[at][0]), limits[at][1])
            slots[at] = slots[at] if index else value
            coming.append(slots[at] + (value - slots[at]) * rate // 32768)
        codes, bands, status = evaluate_with_bands(program, np.array([row + slots[first : len(limits)]]))
        results.append([*codes[0].tolist(), *bands[0].tolist(), status[0] | WARMING * (index < 7)])
        held = coming
    return results


@pytest.mark.parametrize("seed", FIRST_FORMAT_SEEDS)
def test_integers_follow_the_float_curve(seed):
    model, curve, x = vars(specimen(seed)).values()
    program, exact = model.program, curve(x)
    if program.powers:
        np.testing.assert_allclose(model.predict(x) + 0.5, 2 ** np.minimum(exact, 2), rtol=3e-4)
        return
    values = from_codes(evaluate(program, to_codes(x, program.input_scales))[0], program.output_scales)
    # These weights are random, and so several times the size that a fit gives.
    limit = np.ptp(exact, axis=0) * (1e-6 if not model.centres else 3e-4 if program.fine else 2e-3)
    assert (np.abs(values - exact) <= limit).all()


@pytest.mark.parametrize("seed", [7, 8, 9, 32, 37])
def test_the_host_keeps_a_history(seed):
    results = specimen(seed).model.evaluate_codes_with_uncertainty(stressful_codes(seed))
    assert np.column_stack(results).tolist() == expected(seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_wider_arithmetic_changes_nothing(seed):
    program, codes = specimen(seed).model.program, stressful_codes(seed, 1000)
    codes = np.resize(codes, (1000, len(program.ranges)))
    narrow, wide = (
        evaluate_with_bands(program, codes.astype(kind), "classes") for kind in (np.int32, np.int64)
    )
    assert narrow[0].dtype == np.int32
    assert np.array_equal(np.column_stack(narrow), np.column_stack(wide))
    assert np.abs(wide[0]).max() < 2**30


@pytest.mark.parametrize("seed", SEEDS)
def test_device_kernel_in_unbounded_integers(seed):
    model, results = DeviceModel(specimen(seed).model.binary), []
    for row in stressful_codes(seed).tolist():
        for index, code in enumerate(row):
            model.inputs[index] = code
        status = model.run()
        results.append([*model.outputs, *model.bands, status])
    assert results == expected(seed)


@pytest.mark.parametrize("viper", [True, False])
def test_unix_micropython(viper, tmp_path):
    for seed in SEEDS:
        (tmp_path / f"{seed}.bin").write_bytes(specimen(seed).model.binary)
    (tmp_path / "rows.json").write_text(
        json.dumps([(seed, stressful_codes(seed).tolist()) for seed in SEEDS])
    )
    printed = unix_micropython.run(_REPLAY.replace("VIPER", str(viper)), tmp_path)
    assert json.loads(printed) == [expected(seed) for seed in SEEDS]


@pytest.mark.parametrize("version", [None, *older_mpy_cross.VERSIONS])
def test_viper_on_armv6m(version, tmp_path):
    emitter = Emitter(older_mpy_cross.executable(version), "armv6m", tmp_path)
    for seed in SEEDS:
        assert emitter.run(specimen(seed).model.binary, stressful_codes(seed).tolist()) == expected(seed), (
            seed
        )


def _entries(seed):
    """The model's calls on codes, on its own kind of float, and on its check vectors."""
    model, name = specimen(seed).model, f"m{seed}"
    real, suffix = ("double", "_double") if model.needs_double else ("float", "")
    calls = []
    for kind, ending in (("int32_t", "_codes"), (real, suffix)):
        arguments = f"({kind} *)in, ({kind} *)out"
        if model.has_band:
            ending, arguments = "_uncertainty" + ending, f"{arguments}, ({kind} *)out + {len(model.outputs)}"
        calls.append(f"{name}_predict{ending}({arguments})")
    return *calls, f"{name}_failed_checks()"


@pytest.fixture
def all_models(tmp_path):
    """One C file that holds every model's header, the first of them twice."""
    for seed in SEEDS:
        (tmp_path / f"m{seed}.h").write_text(c_header(specimen(seed).model, f"m{seed}"))
    includes = "".join(f'#include "m{seed}.h"\n' for seed in [0, *SEEDS])
    cases = "".join(
        f"if (model == {seed} && entry == {entry}) return {call};\n"
        for seed in SEEDS
        for entry, call in enumerate(_entries(seed))
    )
    linkage = '#ifdef __cplusplus\nextern "C"\n#endif\n'
    function = f"int32_t run(int32_t model, int32_t entry, void *in, void *out) {{\n{cases}return -1;\n}}\n"
    (tmp_path / "models.c").write_text(includes + linkage + function)
    (tmp_path / "main.c").write_text(_MAIN)
    return tmp_path / "models.c"


def _run_program(program, seed, mode, rows):
    image = specimen(seed).model.image
    outputs = (image.output_count + image.band_count) * rows.itemsize // 4
    rows = rows.view(np.int32)
    head = np.tile(np.array([seed, mode, rows.shape[1], outputs], np.int32), (len(rows), 1))
    printed = subprocess.run(
        [program], input=np.hstack([head, rows]).tobytes(), capture_output=True, check=True
    )
    return np.frombuffer(printed.stdout, np.int32).reshape(len(rows), outputs + 1)


def _check_program(*objects):
    program = objects[0].with_name("program.exe")
    cc(program.with_name("main.c"), *objects, "-fno-sanitize=all", "-o", program)
    for seed in SEEDS:
        model, codes = specimen(seed).model, stressful_codes(seed).astype(np.int32)
        assert _run_program(program, seed, 0, codes).tolist() == expected(seed)
        assert _run_program(program, seed, 2, codes[:1])[0, -1] == 0

        real = np.float64 if model.needs_double else np.float32
        x = specimen(seed).x[:30, : len(model.inputs)].astype(real)
        x[-7:, 0] = [np.nan, np.inf, -np.inf, 3e38, -0.0, 1e-44, -3e38]
        values, half_widths, status = model.evaluate_with_uncertainty(x)
        results = _run_program(program, seed, 1, x)
        assert results[:, -1].tolist() == status.tolist()
        given, bands = np.split(results[:, :-1].copy().view(real), [len(model.outputs)], axis=1)
        step = np.finfo(real).eps
        near = np.abs(np.array(model.image.output_scales)[:, 0]) * step
        assert np.isclose(given, values, step, near, equal_nan=True).all()
        if model.has_band:
            np.testing.assert_allclose(bands, half_widths, step)


@pytest.mark.parametrize("language", [("-std=c99",), ("-x", "c++", "-std=c++11")], ids=["c99", "c++"])
def test_c_header_under_the_sanitizer(all_models, language):
    target = all_models.with_suffix(".o")
    cc(
        *language,
        *STRICT,
        *_SANITIZE,
        "-O0",
        "-nostdinc++" if "c++" in language else "-g0",
        "-c",
        all_models,
        "-o",
        target,
    )
    _check_program(target)


def test_c_header_where_int_has_16_bits(all_models):
    """Clang fixes the widths of types for the MSP430, and its intermediate code then runs on this machine."""
    code = all_models.with_suffix(".ll")
    all_models.write_text(all_models.read_text() + "typedef char narrow[sizeof(int) == 2 ? 1 : -1];\n")
    target = ("-target", "msp430-freestanding", "-Wno-unused-command-line-argument", "-S", "-emit-llvm")
    pointers = "-fno-sanitize=pointer-overflow,alignment"  # these checks would cut addresses to 16 bits
    cc(*STRICT, *target, "-std=c99", *_SANITIZE, pointers, "-O0", "-g0", all_models, "-o", code)
    code.write_text(re.sub(r'(?m)^target .*$|"target-[a-z]+"="[^"]*"', "", code.read_text()))
    _check_program(code)


@pytest.mark.parametrize("core", CORTEX)
def test_c_header_on_cortex(core, tmp_path):
    for seed in (1, 3, 5, 7, 26, 28, 30):
        model = specimen(seed).model
        wrapper = f"int run(void *in, void *out) {{ return {_entries(seed)[0]}; }}\n"
        (tmp_path / "run.c").write_text(c_header(model, f"m{seed}") + wrapper)
        build_for_cortex(core, tmp_path / "run.elf", "run", tmp_path / "run.c")
        board, results = Cortex(core), []
        entry = board.load(tmp_path / "run.elf")
        for row in stressful_codes(seed).tolist():
            board.write(RAM, "i", row)
            status = board.call(entry, RAM, RAM + 1024)
            results.append(
                [*board.read(RAM + 1024, "i", len(model.outputs) + model.image.band_count), status]
            )
        assert results == expected(seed)


@pytest.mark.parametrize("core", CORTEX)
def test_c_conversions_on_cortex(core, tmp_path):
    """An M4F converts with its FPU, and an M0+ on the float's bits."""
    model = next(specimen(seed).model for seed in SEEDS if not specimen(seed).model.needs_double)
    wrapper = """int run(int32_t *words, float *values) {
        int status = 0;
        words[2] = m_to_code(values[0], words[0], &status);
        values[1] = m_from_code(words[1], words[0]);
        return status;
    }
    """
    (tmp_path / "run.c").write_text(c_header(model, "m") + wrapper)
    build_for_cortex(core, tmp_path / "run.elf", "run", tmp_path / "run.c")
    board, rng = Cortex(core), np.random.default_rng(0)
    entry = board.load(tmp_path / "run.elf")
    ties = [2**30 - 1, 2**30 - 32, 2**29 + 32, 2**29 + 96, 2**24 + 1, 2**24 + 3, 1, 0]
    for exponent in (-97, -5, 0, 24, 120):
        sizes = np.r_[ties, 2 ** rng.uniform(-3, 30, 100)] * rng.choice([-1, 1], 108)
        values = np.r_[
            sizes[:-7] * 2.0**-exponent, 2.0 ** (30 - exponent), np.nan, np.inf, -np.inf, 1e-44, 3e38, -0.0
        ]
        for code, value in zip(sizes.astype(int).tolist(), values.astype(np.float32).tolist(), strict=True):
            board.write(RAM, "i", [exponent, code])
            board.write(RAM + 64, "f", [value])
            assert bool(board.call(entry, RAM, RAM + 64)) == np.isnan(value)
            assert board.read(RAM + 68, "f", 1) == [np.float32(code * 2.0**-exponent)]
            if not np.isnan(value):
                assert board.read(RAM + 8, "i", 1) == [
                    int(np.clip(value * 2.0**exponent, 1 - 2**30, 2**30 - 1))
                ]


_AVR_MAIN = """
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>
#include <stdlib.h>
static void say(int32_t number) {
    char text[12];
    for (const char *at = ltoa(number, text, 10); ; at++) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = *at ? *at : '\\n';
        if (!*at) return;
    }
}
int main(void) {
    int32_t in[MODEL_INPUTS], out[MODEL_OUTPUTS];
    UCSR0B = 1 << TXEN0;
    say(model_failed_checks());
    for (unsigned at = 0; at < sizeof rows / sizeof *rows;) {
        for (int i = 0; i < MODEL_INPUTS; i++) in[i] = TRUECURVE_WORD(rows[at++]);
        int status = model_predict_codes(in, out);
        for (int j = 0; j < MODEL_OUTPUTS; j++) say(out[j]);
        say(status);
    }
#ifdef HAS_FLOATS
    float values[MODEL_INPUTS] = {__builtin_nanf("")}, results[MODEL_OUTPUTS];
    if (model_predict(values, results) != MODEL_MISSING) say(0);
#endif
    loop_until_bit_is_set(UCSR0A, UDRE0);
    cli();
    sleep_mode();
}
"""


@pytest.mark.skipif(
    not (shutil.which("avr-g++") and shutil.which("simavr")), reason="needs avr-gcc and simavr"
)
@pytest.mark.parametrize("seed", [1, 3, 5, 7, 10, 27])
def test_c_header_on_an_arduino_unos_chip(seed, tmp_path):
    model, program = specimen(seed).model, tmp_path / "sketch.elf"
    rows = ", ".join(f"(int32_t){code}LL" for code in stressful_codes(seed).ravel())
    source = (
        c_header(model)
        + f"static const int32_t rows[] PROGMEM = {{{rows}}};\n"
        + ("" if model.needs_double else "#define HAS_FLOATS\n")
        + _AVR_MAIN
    )
    compiler = [
        "avr-g++",
        "-mmcu=atmega328p",
        "-Os",
        "-std=gnu++11",
        *STRICT,
        "-x",
        "c++",
        "-",
        "-o",
        program,
    ]
    subprocess.run(compiler, input=source.encode(), check=True)
    run = subprocess.run(
        ["simavr", "-m", "atmega328p", "-f", "16000000", program], capture_output=True, timeout=100
    )
    printed = re.sub(rb"\x1b\[\d+m", b"", run.stdout + run.stderr)
    numbers = [int(text) for text in re.findall(rb"(?m)^(-?\d+)\.+$", printed)]
    assert numbers == [0, *np.ravel(expected(seed))]
