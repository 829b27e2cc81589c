"""Gives a `Model` what the loader, or `flash`, made for it. None of this code stays in a board's heap."""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from truecurve_device.model import Model


def adopt(model: "Model", description: "tuple[Any, ...]", words: "array[int]") -> None:
    """Take on a model as `loader.describe` gives it, and the words that its kernel works in."""
    model.id, inputs, outputs, details, needs_double, places = description
    model.input_names, model.input_units, model.input_scales = inputs
    model.output_names, model.output_units, model.output_scales = outputs
    model.labels, model.history, model._checks, model._unit_shape = details
    model._too_coarse = needs_double and model.SINGLE_FLOATS
    bands, state, unit_start, unit_end = places
    view, count = memoryview(words), len(model.input_names)
    model.inputs, model.outputs, model.bands = view[:count], view[count:bands], view[bands:state]
    model._state, model._unit = view[state : state + 2], view[unit_start:unit_end]
    model._no_unit, model.codes = tuple(model._unit), view[:state]


def predict_parts(model: "Model", words: "array[int]") -> "tuple[Any, ...] | None":
    """The global `parts` of the `predict` that `floats.py` writes, or None if that wouldn't suit."""
    if model._too_coarse or not model.SINGLE_FLOATS or not model._checks:
        return None
    floats = array("f", bytearray(4 * max(len(model.inputs), len(model.outputs))))
    return floats, floats, words, model.run, model.predict


def use_predict(model: "Model", predict: "Any") -> None:
    """Replace the model's `predict` with this one, if they agree."""
    values = model._from_codes(model._checks[-1], model.input_scales)
    wanted = model.predict(*values)
    model.restart()
    if predict(*values) == wanted:
        model.predict = predict  # type: ignore[method-assign]
    model._forget_reading()


def load_precompiled(
    model: "Model", description: "tuple[Any, ...]", words: "array[int]", floats: bool
) -> bool:
    """Whether `flash` left a kernel for these data, and it passes its check vectors."""
    from truecurve_device import compiled

    module = compiled("kernel")
    if not module:
        return False
    adopt(model, description, words)
    module.place(words)
    del module.place
    model.run, model.viper = module.run, True
    if model.failed_checks():
        return False
    given = floats and predict_parts(model, words)
    module = given and compiled("predict")
    if module:
        module.parts = given
        use_predict(model, module.predict)
    return True
