"""Writes the kernel's steps that remember earlier readings."""

from truecurve_device.loader import templates
from truecurve_formats import image
from truecurve_formats.status import NEVER_SETTLES, WARMING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truecurve_device.loader.kernel import Kernel

# Leaves a filter's next value in its input. A `fresh` one starts at its source. Overwrites a and b.
FILTER = """a={value}>>{shift}
if a<{lowest}:a={lowest}
if a>{highest}:a={highest}
if {fresh}:{to_held}=a
b={held};a-=b
{target}=(((a&32767)*{rate})>>15)+(a>>15)*{rate}+b"""

# Overwrites a.
COUNT_DOWN = """a={target}
if a:
 status|=%d
 if a!=%d:a-=1;{target}=a""" % (WARMING, NEVER_SETTLES)


def history(kernel: "Kernel") -> None:
    """The curve's inputs are the model's, then their past values, then the outputs' past values."""
    model, at, word = kernel.model, kernel.at, kernel.memory.word
    assert model.history
    inputs, outputs = model.input_count, model.output_count
    filters = model.count(image.FILTERS)  # they stand last, and their own step moves them on
    first_output = model.curve_inputs - model.history[0] * outputs - filters
    kernel.begin("if {target}:" if filters else "if {target}:\n {target}=0", target=word(at.state))
    for index, (_, _, low, high) in enumerate(model.records(image.INPUTS)):
        start = word(index % inputs) if index < first_output else (low + high) >> 1
        kernel.write(templates.COPY, value=start, target=word(at.inputs + index))
    kernel.end()
    kernel.begin("else:")
    for index in range(model.curve_inputs - filters - 1, -1, -1):
        if index < first_output:
            newer = index if index < inputs else at.inputs + index - inputs
        else:
            place = index - first_output
            newer = inputs + place if place < outputs else at.inputs + index - outputs
        kernel.write(templates.COPY, value=word(newer), target=word(at.inputs + index))
    kernel.end()


def filters(kernel: "Kernel") -> None:
    model, at, memory = kernel.model, kernel.at, kernel.memory
    first, clamps = model.curve_inputs - model.count(image.FILTERS), model.clamps()
    for index, (source, shift, rate) in enumerate(model.records(image.FILTERS), first):
        kernel.write(
            FILTER,
            value=memory.signed(at.slots + 1 + source),
            shift=shift,
            rate=rate,
            lowest=clamps[index][0],
            highest=clamps[index][1],
            fresh=memory.word(at.state),
            held=memory.signed(at.slots + 1 + index),
            to_held=memory.word(at.slots + 1 + index),
            target=memory.word(at.inputs + index),
        )
    kernel.write(memory.word(at.state) + "=0")


def warming(kernel: "Kernel") -> None:
    kernel.write(COUNT_DOWN, target=kernel.memory.word(kernel.at.state + 1))
