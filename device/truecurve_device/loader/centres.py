"""Writes the kernel's loop over the centres, where most of its time goes.

A centre's record is its factor, its shift and its position, as 16-bit numbers. Then come words: the furthest
distance at which it counts, its weights and, if the distance takes several loops, their sum so far.
No factor is 0, so a word of 0 ends the table. Between centres, b and p both point at the next.
"""

from truecurve_device.loader import templates
from truecurve_device.loader.writer import FLAG, Writer
from truecurve_formats import fixed, image

# The dimensions and outputs that one loop may hold and still be within a branch's reach.
_MOST_IN_A_LOOP = 20
_FACTOR, _SHIFT, _POSITION = range(3)


def add_centres(writer: Writer, model: image.Image, coordinates: int, outputs: int) -> None:
    """Add every centre to the words from `outputs`, for a reading at the words from `coordinates`."""
    memory, dimensions, count = writer.memory, model.dimensions, model.curve_outputs
    *early_loops, last_loop = [
        range(start, min(start + _MOST_IN_A_LOOP - count, dimensions))
        for start in range(0, dimensions, _MOST_IN_A_LOOP - count)
    ]
    table = memory.point_at_word(len(memory.words))
    furthest = _store_centres(writer, model, spare_word=bool(early_loops))
    so_far = furthest + 1 + count
    begin = "b=%s\nwhile %s:\n p=b" % (table, memory.half(_FACTOR, "b"))
    step = memory.word_step(so_far + bool(early_loops))

    for k in range(dimensions):
        writer.write("a=%s;z%d=a>>%d" % (memory.signed(coordinates + k), k, fixed.FINE_BITS))
        if model.flags & image.FINE:
            writer.write("f%d=(a&63)-32" % k)
    for j in range(count):
        writer.write("y%d=%s" % (j, memory.signed(outputs + j)))
    writer.write("decay=" + memory.point_at_word(memory.reserve(fixed.decay_table())))
    if model.nearness:
        writer.write("near=0")

    for some in early_loops:
        writer.begin(begin)
        _add_squares(writer, model, some, so_far)
        writer.write("%s=a;b+=%d" % (memory.word(so_far, "b"), step))
        writer.end()
    writer.begin(begin)
    _add_squares(writer, model, last_loop, so_far)
    _add_weights(writer, model, furthest)
    writer.write("b+=%d" % step)
    writer.end()

    writer.write("p=home")
    if model.nearness:
        writer.write("if near>=0:" + FLAG)
    for j in range(count):
        writer.write("%s=y%d" % (memory.word(outputs + j), j))


def _store_centres(writer: Writer, model: image.Image, spare_word: bool) -> int:
    """Return how many words a record's 16-bit numbers take."""
    memory, dimensions, taken = writer.memory, model.dimensions, 0
    for record in model.records(image.CENTRES):
        cutoff, shift, factor = fixed.sharpness(record[dimensions])
        taken = memory.reserve_halves((factor, shift) + record[:dimensions])
        memory.reserve((min(cutoff << 5 << shift, 1 << 31) - 1,) + record[dimensions + 1 :])
        writer.reserve(int(spare_word))
    writer.reserve(1)
    return taken


def _add_squares(writer: Writer, model: image.Image, dimensions: range, so_far: int) -> None:
    """Leave the distance in a, as far as these dimensions."""
    memory = writer.memory
    if dimensions[0]:
        writer.write("a=" + memory.word(so_far, "b"))
    for k in dimensions:
        position = memory.half(_POSITION + k, "b" if k == dimensions[0] else "p")
        writer.write(templates.ADD_SQUARE, position=position, k=k, add="+a" if k else "")
        if model.flags & image.FINE:
            writer.write(templates.ADD_FINE, k=k)
    writer.write("b=p")


def _add_weights(writer: Writer, model: image.Image, furthest: int) -> None:
    memory = writer.memory
    writer.begin(templates.IF_NEAR, furthest=memory.word(furthest, "b"))
    writer.write(
        templates.GAUSSIAN,
        shift=memory.half(_SHIFT, "b"),
        factor=memory.half(_FACTOR, "b"),
        decay=memory.word(templates.DECAY_CELL, "decay"),
    )
    if model.nearness:
        writer.write("near|=%d-a" % (model.nearness - 1))  # negative once a centre is near enough
    writer.write("b=p")
    for j, (_, _, shift, _, _) in enumerate(model.records(image.OUTPUTS)):
        writer.write(templates.ADD_WEIGHT, weight=memory.signed(furthest + 1 + j, "b"), shift=shift, j=j)
    writer.end()
