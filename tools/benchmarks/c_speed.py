"""Instructions for a prediction in C under Unicorn, and sizes, beside CMSIS-DSP, look-up tables and m2cgen.

cd tools && python -m benchmarks.c_speed
"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import m2cgen
import numpy as np
from sklearn.svm import SVR

from benchmarks.board_speed import SHAPES
from benchmarks.look_up import LookUpTable
from benchmarks.papers.runs import show
from benchmarks.unit_record import with_records
from c_compiler import CORTEX, build_for_cortex, build_with_gcc
from cortex import RAM, Cortex
from random_models import Shape, specimen
from random_steps import Steps
from truecurve import fit
from truecurve.dataset import Dataset, Floats
from truecurve.export.c_header import c_header
from truecurve.model import Model
from truecurve.simulation.bridge import bridge_table

# CMSIS-DSP has one output a call, so a model takes one call for each.
_PEER = """#include "dsp/svm_functions.h"
static const float32_t weights[] = {%(weights)s}, centres[] = {%(centres)s};
static const int32_t classes[] = {0, 1};
int run(const float *in, int32_t *out)
{
    for (int j = 0; j < %(outputs)d; j++) {
        arm_svm_rbf_instance_f32 svm =
            {%(count)d, %(inputs)d, 0, weights + j * %(count)d, centres, classes, 0.5f};
        arm_svm_rbf_predict_f32(&svm, in, out + j);
    }
    return 0;
}
"""

# The time to load the record is counted by itself, and taken off.
_WITH_RECORD = """model_unit unit;
static const uint8_t record[] = {%s};
int run(float *a, float *b) { return model_load_unit(&unit, record, sizeof record) || %s; }
"""
_FILTERS = Shape(3, 1, 8, steps=Steps(filters=2))


def count(
    core: str, rows: Floats, kind: str, folder: Path, source: str, *more: str | Path
) -> tuple[int, int, int]:
    """The mean instructions for a row, and the bytes of code, with the routines that it calls, and tables."""
    (folder / "run.c").write_text(source)
    core, _, compiler = core.partition(" ")
    build = build_with_gcc if compiler else build_for_cortex
    build(core, folder / "run.elf", "run", folder / "run.c", *more)
    board = Cortex(core)
    entry = board.load(folder / "run.elf")
    board.count_instructions()
    for row in rows.tolist():
        board.write(RAM, kind, row)
        board.call(entry, RAM, RAM + 1024)
    return board.instructions // len(rows), board.code_bytes, board.table_bytes


def cmsis_arguments(folder: Path) -> list[str | Path]:
    """Arm publishes the library's source in its own PyPI package."""
    download = ["download", "--quiet", "--no-deps", "--no-binary", "cmsisdsp", "cmsisdsp==1.10.3"]
    subprocess.run([sys.executable, "-m", "pip", *download, "-d", folder], check=True)
    with tarfile.open(next(folder.glob("cmsisdsp*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    root = folder / "cmsisdsp-1.10.3"
    # The freestanding target has no C library headers; the compiler's run time has expf.
    (folder / "string.h").write_text("#include <stddef.h>\nvoid *memcpy(void *, const void *, size_t);\n")
    (folder / "math.h").write_text("float expf(float), sqrtf(float);\n")
    includes = [f"-I{path}" for path in (root / "Include", root / "PrivateInclude", folder)]
    return [root / "Source/SVMFunctions/arm_svm_rbf_predict_f32.c", *includes, "-D__GNUC_PYTHON__"]


def compare(
    name: str, model: Model, x: Floats, core: str, folder: Path, cmsis: list[str | Path]
) -> list[str]:
    model.needs_double = False  # a random model's scales may be too fine for the float entry that is timed
    header, outputs = c_header(model), len(model.program.constants)
    floats = count(
        core, x, "f", folder, header + "int run(float *a, float *b) { return model_predict(a, b); }"
    )
    entry = "int run(int32_t *a, int32_t *b) { return model_predict_codes(a, b); }"
    codes = count(core, np.asarray(model.to_codes(x)), "i", folder, header + entry)
    rng, width = np.random.default_rng(0), len(model.program.ranges)
    peer = ""
    if model.centres:
        source = _PEER % {
            "weights": ",".join(map(str, rng.normal(size=model.centres * outputs))),
            "centres": ",".join(map(str, rng.random(model.centres * width))),
            "count": model.centres,
            "inputs": width,
            "outputs": outputs,
        }
        peer = f"{count(core, rng.random((5, width)), 'f', folder, source, *cmsis)[0]:,}"
    return [name, core, f"{floats[0]:,}", f"{codes[0]:,}", peer, f"{floats[1]:,}", f"{floats[2]:,}"]


def time_features(bridge: Model, x: Floats, folder: Path) -> list[list[str]]:
    """The bridge's band and a unit's record."""
    with_band = "int run(float *a, float *b) { return model_predict_uncertainty(a, b, b + MODEL_OUTPUTS); }"
    rows = [
        [
            "with its band",
            *(f"{count(core, x, 'f', folder, c_header(bridge) + with_band)[0]:,}" for core in CORTEX),
        ]
    ]
    for name, model in with_records(bridge).items():
        assert model.unit
        header, record = c_header(model), ",".join(map(str, model.unit.content))
        rows.append([name])
        for core in CORTEX:
            loading, both = (
                count(core, x, "f", folder, header + _WITH_RECORD % (record, call))[0]
                for call in ("0", "model_predict_unit(&unit, a, b)")
            )
            rows[-1].append(f"{both - loading:,}")
    return rows


def thermistor_table(rows: int) -> Dataset:
    """A simulated 10 kΩ NTC with B = 3950, under a 10 kΩ resistor from 3.3 V, from -20 to 100 °C."""
    celsius = np.linspace(-20, 100, rows)
    ohms = 1e4 * np.exp(3950 / (celsius + 273.15) - 3950 / 298.15)
    return Dataset.from_arrays(3.3 * ohms / (ohms + 1e4), celsius)


def compare_with_look_up(name: str, model: Model, truth: Dataset, folder: Path) -> list[list[str]]:
    """Both are timed from floats, and judged on the rows of `truth`."""
    table = LookUpTable.filled(model, truth.x, len(model.binary))
    entry = "int run(float *a, float *b) { return model_predict(a, b); }"
    rows = []
    for label, size, predicted, source in (
        ("truecurve", len(model.binary), model.predict(truth.x), c_header(model) + entry),
        (f"table of {table.side} a side", table.entries.nbytes, table.predict(truth.x), table.c_source()),
    ):
        worst = 100 * np.max(np.abs(predicted - truth.y) / np.ptp(truth.y, axis=0))
        counts = [f"{count(core, truth.x[::20], 'f', folder, source)[0]:,}" for core in CORTEX]
        rows.append([name, label, str(size), f"{worst:.2g}", *counts])
    return rows


def main(folder: Path) -> None:
    table, cmsis = bridge_table(10, 17), cmsis_arguments(folder)
    bridge = fit(table, max_centres=24)
    points, between = thermistor_table(13), thermistor_table(1000)
    thermistor = fit(replace(points, x=points.x.round(3)))
    fitted = {"bridge, 24 centres": (bridge, table.x), "thermistor, 13 points": (thermistor, between.x)}
    models = dict(fitted)
    for name, shape in (SHAPES | {"1 -> 1, 2 filters, 8 centres": _FILTERS}).items():
        model, x = specimen(0, shape).model, specimen(0, shape).x
        models[name] = model, x[:, : len(model.inputs)]
    rows = [
        compare(name, model, x[::20], core, folder, cmsis)
        for name, (model, x) in models.items()
        for core in CORTEX
    ]
    if shutil.which("arm-none-eabi-gcc"):
        rows += [
            compare(name, model, x[::20], f"{core} gcc", folder, cmsis)
            for name, (model, x) in fitted.items()
            for core in CORTEX
        ]
    headings = ["model", "core", "floats", "codes", "CMSIS-DSP", "code bytes", "table bytes"]
    show("Instructions for one prediction at -O2, by Clang unless marked", headings, rows)

    show("The bridge's other entries", ["", *CORTEX], time_features(bridge, table.x[::20], folder))

    rows = compare_with_look_up("thermistor", thermistor, between, folder)
    rows += compare_with_look_up("bridge", bridge, bridge_table(10, 81), folder)
    show(
        "Beside a look-up table of the bin export's size",
        ["sensor", "", "bytes", "worst error, %", *CORTEX],
        rows,
    )

    some = np.linspace(0, len(table.x) - 1, 24).astype(int)
    generated = sum(
        len(m2cgen.export_to_python(SVR(epsilon=0).fit(table.x[some], y))) for y in table.y[some].T
    )
    print(f"\n24 centres: our binary {len(bridge.binary)} bytes; m2cgen for two SVRs {generated:,} bytes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
