"""No model runs unproved, and every emitter can compile the largest kernels."""

import json
import struct

import pytest

import older_mpy_cross
import simulated_app
import unix_micropython
from emitted_viper import Emitter, compile_file, machine_code, viper_kernel
from random_models import LARGEST, specimen, stressful_codes
from truecurve import load
from truecurve.errors import ModelError
from truecurve.export import c_kernel
from truecurve.integer import evaluate
from truecurve.integer.program import with_sections
from truecurve.sensor import Adc, Sensor
from truecurve_device import Model as DeviceModel
from truecurve_device.compiler import as_viper, find_mends
from truecurve_device.loader import kernel
from truecurve_formats import image
from truecurve_formats.steps import STEPS

# Xtensa crashes on a long branch where Thumb raises, and its code is longest with the mend for its stores.
_XTENSA_MENDS = find_mends(lambda words, index: index)
_PRINT_SOURCES = """
import json
compile_function = truecurve_device.compiler.compile_function
def printing(source, *more):
    print(json.dumps(source))
    return compile_function(source, *more)
truecurve_device.compiler.compile_function = printing
ADC.values = {26: 100}
"""
_FAULTY_EMITTER = """
import json
from truecurve_device import Model, compiler
compiler._MENDS = [FAULT]
model = Model("model.bin")
print(json.dumps([model.viper, compiler.HAS_VIPER, model.fallback, model.predict(2.5, 2.6)]))
"""


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (("&32767", "&255"), "check vectors wrong"),
        (("status=0", "status=[0]"), "won't compile (ViperTypeError"),
    ],
)
def test_the_plain_kernel_takes_over_and_says_so(bridge_model, tmp_path, fault, said):
    (tmp_path / "model.bin").write_bytes(bridge_model.binary)
    message, result = unix_micropython.run(
        _FAULTY_EMITTER.replace("FAULT", repr(fault)), tmp_path
    ).splitlines()
    viper, trusted, fallback, (values, status) = json.loads(result)
    assert (viper, status) == (False, 0)
    assert said in fallback
    assert trusted == ("compile" in said)
    assert message == f"truecurve: {fallback}, so the plain one takes over"
    assert values == pytest.approx(bridge_model.predict([2.5, 2.6]), rel=1e-14)


@pytest.mark.parametrize(("seed", "word"), [(1, 2), (7, 1), (26, 5)], ids=["curve", "dynamic", "band"])
def test_a_model_that_fails_its_check_vectors_does_not_load(seed, word, tmp_path):
    model = specimen(seed).model
    checks = bytearray(model.image.sections[image.CHECKS])
    struct.pack_into("<i", checks, 4 * word, struct.unpack_from("<i", checks, 4 * word)[0] ^ 1)
    path = tmp_path / "model.bin"
    path.write_bytes(with_sections(model.image, {image.CHECKS: bytes(checks)}))
    with pytest.raises(ModelError, match="gets 1 of its check vectors wrong"):
        load(path)
    with pytest.raises(RuntimeError, match="ImageError: the model gets 1 of its check vectors wrong"):
        unix_micropython.run("from truecurve_device import Model\nModel('model.bin')", tmp_path)


def test_a_missing_file_is_not_blamed_on_the_emitter(tmp_path):
    script = "from truecurve_device import Model\ntry: Model('absent.bin')\nexcept OSError: print('absent')"
    assert unix_micropython.run(script, tmp_path).split() == ["absent"]


def test_a_board_reads_no_writer_of_a_step_that_its_model_lacks(tmp_path):
    script = """
import json, sys
from truecurve_device import Model, manifest
manifest.forget = lambda modules: None
Model("model.bin")
print(json.dumps([name.rpartition(".loader.")[2] for name in sys.modules]))
"""
    needed_by = {
        "centres": [image.CENTRES],
        "derived": [image.DERIVED, image.POWERS],
        "dynamic": [image.HISTORY],
        "family": [image.UNIT_INPUTS],
    }
    for seed in (1, 7, 26):
        model = specimen(seed).model
        (tmp_path / "model.bin").write_bytes(model.binary)
        imported = json.loads(unix_micropython.run(script, tmp_path))
        for module, tags in needed_by.items():
            assert (module in imported) == any(model.image.count(tag) for tag in tags)


@pytest.mark.parametrize("writer", [kernel, evaluate, c_kernel])
def test_a_step_that_a_writer_lacks_fails_at_once(writer, monkeypatch):
    model = specimen(0).model
    monkeypatch.setattr(writer, "STEPS", (*STEPS, "new_step"))
    write = {
        kernel: lambda: DeviceModel(model.content),
        evaluate: lambda: model.predict([0.0]),
        c_kernel: lambda: c_kernel.CKernel(model.program, "model"),
    }[writer]
    with pytest.raises(AttributeError, match="new_step"):
        write()


@pytest.mark.parametrize("shape", LARGEST)
def test_the_largest_kernels_are_within_the_oldest_emitters_reach(shape, tmp_path):
    model, oldest = specimen(0, shape).model, older_mpy_cross.executable(older_mpy_cross.VERSIONS[0])
    rows = stressful_codes(0, 20, shape).tolist()
    wanted = [[*a, *b, c] for a, b, c in zip(*model.evaluate_codes_with_uncertainty(rows), strict=True)]
    assert Emitter(oldest, "armv6m", tmp_path).run(model.binary, rows) == wanted

    assert machine_code(oldest, "xtensawin", as_viper(viper_kernel(model.image)[1], _XTENSA_MENDS), tmp_path)


def test_the_apps_own_viper_is_within_that_reach(tmp_path):
    model, oldest = specimen(32).model, older_mpy_cross.executable(older_mpy_cross.VERSIONS[0])
    sensor = Sensor(10, {column.name: Adc(pin=26, oversample=9, discard=2) for column in model.inputs})
    printed = unix_micropython.run(
        simulated_app.prepare(tmp_path, model, sensor, before=_PRINT_SOURCES) + "flashed.Instrument()",
        tmp_path,
    )
    sources = [json.loads(line) for line in printed.splitlines()]
    assert any(source.startswith("def step") for source in sources)
    path = tmp_path / "function.py"
    for source in sources:
        if not source.startswith("def run"):  # the kernel here is a 64-bit port's
            path.write_text(as_viper(source, _XTENSA_MENDS))
            for architecture in ("armv6m", "xtensawin"):
                compile_file(oldest, architecture, path)
