"""Turns a model file into a proved kernel. A board forgets this package once its model is ready."""

import gc
import sys

from truecurve_device import compiler, manifest
from truecurve_device.loader.equip import adopt, predict_parts, use_predict
from truecurve_formats.errors import ImageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from truecurve_device.loader.kernel import Kernel
    from truecurve_device.model import Model
    from truecurve_formats.image import Image
    from truecurve_formats.unit import Record

_NO_CODE = "won't compile"


def load(model: "Model", source: "str | bytes", viper: bool, floats: bool) -> None:
    model.viper = viper = viper and compiler.HAS_VIPER
    # Collecting often keeps what lives on together, so that a large model's arrays find unbroken room.
    threshold = getattr(gc, "threshold", lambda *_: 0)
    usual = threshold()
    threshold(16384)
    if hasattr(gc, "threshold"):  # on the host it would take ten times as long as the loading
        gc.collect()
    try:
        fault = _compile(model, source, floats and viper and model.SINGLE_FLOATS)
        if fault and viper:
            model.viper, model.fallback = False, "the viper kernel " + fault
            print("truecurve: %s, so the plain one takes over" % model.fallback)
            miscompiled, fault = not fault.startswith(_NO_CODE), _compile(model, source, False)
            if miscompiled and not fault:
                compiler.HAS_VIPER = False  # for the scalers and the app, which have no check vectors
    finally:
        threshold(usual)
    if fault:
        raise ImageError("the model " + fault)


def load_record(model: "Model", source: "str | bytes") -> "Record":
    from truecurve_device.loader import record

    try:
        return record.load_record(model, source)
    finally:
        manifest.forget(manifest.LOADER)


def _compile(model: "Model", source: "str | bytes", floats: bool) -> str:
    """Give `model` a kernel, and return what is wrong with it."""
    try:
        lines, predict, names = _translate(model, source, floats)
        manifest.forget(manifest.LOADER)  # which makes room to join the lines
        kernel = "\n".join(lines)
        lines.clear()
        # The function's globals hold the arrays, so they live as long as any reference to `run`.
        model.run = compiler.compile_function(kernel, model.viper, names)
    except Exception as error:  # each emitter has its own limits, and its own exception for them
        if isinstance(error, (ImageError, OSError)) or not model.viper:
            raise
        return "%s (%r)" % (_NO_CODE, error)
    failed = model.failed_checks()
    if failed:
        return "gets %d of its check vectors wrong" % failed
    parts = predict and predict_parts(model, names["words"])
    if parts:
        try:
            use_predict(model, compiler.compile_function(predict, True, {"parts": parts}))
        except MemoryError:  # `predict` is only slower without it
            pass
    return ""


def _translate(
    model: "Model", source: "str | bytes", floats: bool
) -> "tuple[list[str], str, dict[str, Any]]":
    """Give `model` the file's description and its buffers.

    Return the kernel's lines, any source for `predict`, and the kernel's globals. The file is not kept.
    """
    from truecurve_device.loader.kernel import Kernel
    from truecurve_device.loader.memory import Memory, ViperMemory
    from truecurve_formats.image import Image

    if isinstance(source, str):
        with open(source, "rb") as file:
            image = Image(file.read())
    else:
        image = Image(source)
    memory = ViperMemory(64 if sys.maxsize >> 32 else 32) if model.viper else Memory()
    kernel = Kernel(image, memory)
    predict = ""
    if floats:
        from truecurve_device.loader.floats import predict_source

        predict = predict_source(image, memory)
    if model.viper:
        address = compiler.compile_function("def address(buffer)->uint:return uint(ptr8(buffer))", True)
        kernel.lines[1] = ViperMemory.place(kernel.lines[1], address(memory.words))  # it sets the pointer
    adopt(model, describe(image, kernel), memory.words)
    return kernel.lines, predict, {"words": memory.words}


def describe(image: "Image", kernel: "Kernel") -> "tuple[Any, ...]":
    """What `equip.adopt` takes. It is plain values, so that the host can write it into a module."""
    from truecurve_formats.image import NEEDS_DOUBLE

    checks = tuple(inputs + outputs + (status,) for inputs, outputs, status in image.checks)
    return (
        image.id,
        (image.input_names, image.input_units, image.input_scales),
        (image.output_names, image.output_units, image.output_scales),
        (image.labels, image.history, checks, image.unit_shape),
        NEEDS_DOUBLE in image.sections,
        (kernel.at.bands, kernel.at.state, kernel.at.unit_start, kernel.at.unit_end),
    )
