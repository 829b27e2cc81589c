"""Writes the kernel's loop over the centres, where most of its time goes.

A centre's record is its factor, its shift and its position, as 16-bit numbers. Then come words: the furthest
distance at which it counts, its weights and, if the distance takes several loops, their sum so far.
No factor is 0, so a word of 0 ends the table. Between centres, b and p both point into it.
"""

from truecurve_device.loader import templates
from truecurve_device.loader.writer import FLAG, Writer
from truecurve_formats import fixed, image

# The dimensions and outputs that one loop may hold and still be within a branch's reach.
_MOST_IN_A_LOOP = 20
# With no more of them than this, a loop's own work is a tenth of a centre's, so a turn takes two or three.
_MOST_WHEN_NARROW = 4
_FACTOR, _SHIFT, _POSITION = range(3)


class Centres:
    def __init__(self, writer: Writer, model: image.Image) -> None:
        self._writer, self._model = writer, model
        memory, dimensions, outputs = writer.memory, model.dimensions, model.curve_outputs
        most = _MOST_IN_A_LOOP - outputs
        self._loops = [range(start, min(start + most, dimensions)) for start in range(0, dimensions, most)]
        spare = int(len(self._loops) > 1)
        self._table = len(memory.words)
        for record in model.records(image.CENTRES):
            cutoff, shift, factor = fixed.sharpness(record[dimensions])
            self._furthest = memory.reserve_halves((factor, shift) + record[:dimensions])
            memory.reserve((fixed.furthest(cutoff, shift),) + record[dimensions + 1 :])
            writer.reserve(spare)
        writer.reserve(1)
        self._so_far = self._furthest + 1 + outputs
        self._words = self._so_far + spare

    def add(self, coordinates: int, outputs: int) -> None:
        """Add every centre to the words from `outputs`, for a reading at the words from `coordinates`."""
        writer, memory, model = self._writer, self._writer.memory, self._model
        for k in range(model.dimensions):
            writer.write("a=%s;z%d=a>>%d" % (memory.signed(coordinates + k), k, fixed.FINE_BITS))
            if model.flags & image.FINE:
                writer.write("f%d=(a&63)-32" % k)
        for j in range(model.curve_outputs):
            writer.write("y%d=%s" % (j, memory.signed(outputs + j)))
        writer.write("decay=" + memory.point_at_word(memory.reserve(fixed.decay_table())))
        if model.nearness:
            writer.write("near=0")
        for dimensions in self._loops:
            self._loop(dimensions)
        writer.write("p=home")
        if model.nearness:
            writer.write("if near>=0:" + FLAG)
        for j in range(model.curve_outputs):
            writer.write(templates.COPY, value="y%d" % j, target=memory.word(outputs + j))

    def _loop(self, dimensions: range) -> None:
        writer, memory, model = self._writer, self._writer.memory, self._model
        sizes = (1, 2, 3) if model.dimensions + model.curve_outputs <= _MOST_WHEN_NARROW else (1,)
        turn = self._words * max([size for size in sizes if model.count(image.CENTRES) % size == 0])
        writer.begin("b=%s\nwhile %s:" % (memory.point_at_word(self._table), memory.half(0, _FACTOR, "b")))
        writer.write("p=b")
        for record in range(0, turn, self._words):
            self._add_squares(record, dimensions)
            if dimensions is self._loops[-1]:
                self._add_weights(record)
            else:
                writer.write(memory.word(record + self._so_far, "b") + "=a")
        writer.write("b+=%d" % memory.word_step(turn))
        writer.end()

    def _add_squares(self, record: int, dimensions: range) -> None:
        """Leave the distance in a, as far as these dimensions."""
        writer, memory = self._writer, self._writer.memory
        if dimensions[0]:
            writer.write("a=" + memory.word(record + self._so_far, "b"))
        for k in dimensions:
            position = memory.half(record, _POSITION + k, "b" if k == dimensions[0] else "p")
            writer.write(templates.ADD_SQUARE, position=position, k=k, add="+a" if k else "")
            if self._model.flags & image.FINE:
                writer.write(templates.ADD_FINE, k=k)
        writer.write("b=p")

    def _add_weights(self, record: int) -> None:
        writer, memory, model = self._writer, self._writer.memory, self._model
        writer.begin(templates.IF_NEAR, furthest=memory.word(record + self._furthest, "b"))
        writer.write(
            templates.GAUSSIAN,
            shift=memory.half(record, _SHIFT, "b"),
            factor=memory.half(record, _FACTOR, "b"),
            decay=memory.word(memory.bits("a", 20, 7), "decay"),
            fraction=memory.bits("a", 8, 12),
        )
        if model.nearness:
            writer.write("near|=%d-a" % (model.nearness - 1))  # negative once a centre is near enough
        writer.write("b=p")
        for j, (_, _, shift, _, _) in enumerate(model.records(image.OUTPUTS)):
            weight = memory.signed(record + self._furthest + 1 + j, "b")
            writer.write(templates.ADD_WEIGHT, weight=weight, shift=shift, j=j)
        writer.end()
