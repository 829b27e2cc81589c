"""Puts a unit's record into a model's memory."""

from truecurve_formats import unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truecurve_device.model import Model


def _read(path: str) -> bytes:
    """A function of its own, so that the file's buffer is freed before the record is parsed."""
    with open(path, "rb") as file:
        start = file.read(6)
        return start + file.read(max(unit.length(start) - 6, 0))


def load_record(model: "Model", source: "str | bytes") -> unit.Record:
    record = unit.Record(_read(source) if isinstance(source, str) else source)
    record.require_for(model.id, model._unit_shape)
    # In the order that `kernel.Layout` reserves them.
    words = [gain for gain, _, _ in record.outputs] + [zero for _, zero, _ in record.outputs]
    if record.coefficients:
        words += [0] + record.family_words()
    else:
        words += model._no_unit[len(words) :]
    for index, word in enumerate(words):
        model._unit[index] = word
    model.serial = record.serial
    return record
