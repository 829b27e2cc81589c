"""Writes the function behind `Instrument.read`. A Pico runs it in half the time of the same in bytecode."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from truecurve_device.planner import Builder

# With a status of -1, it takes a new reading. `terms` has each output's name, offset and value of one code.
_READ = """def read(parts, status: int):
 acquire, codes, flags, readers, run, new_reading, columns, terms, labels = parts
 if status < 0: status = int(acquire(codes, flags, readers)) | int(run())
 reading = new_reading()
 reading.values = {%(values)s}
 reading._taken = (%(codes)s, columns, status)
 return reading
"""


def plan_polling(model: "Any", settings: "dict[str, Any]", builder: "Builder") -> "dict[str, Any]":
    """The part of a plan that `polled.PolledInstrument` takes."""
    values = []
    for index in range(len(model.outputs)):
        code = "codes[%d]" % (len(model.inputs) + index)
        value = "terms[%d] + terms[%d] * %s" % (3 * index + 1, 3 * index + 2, code)
        is_class = model.labels and not index
        values.append("terms[%d]: %s" % (3 * index, "labels[int(%s)]" % code if is_class else value))
    codes = ", ".join("codes[%d]" % index for index in range(len(model.codes)))
    return {
        "class": builder.imported("polled", "PolledInstrument"),
        "read": builder.function(_READ % {"values": ", ".join(values), "codes": codes}),
        "timer": settings["timer"],
    }
