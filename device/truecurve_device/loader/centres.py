"""Writes the kernel's loop over the centres, where most of its time goes.

A centre's record is its factor, its shift and its position, as 16-bit numbers. Then come words: the furthest
distance at which it counts, its weights and, if the distance takes several loops, their sum so far.
No factor is 0, so a word of 0 ends the table. Between centres, b and p both point into it.
"""

from truecurve_device.loader.writer import FLAG, Writer
from truecurve_formats import fixed, image

# The dimensions and outputs that one loop may hold and still be within a branch's reach.
_MOST_IN_A_LOOP = 20
# With no more of them than this, a loop's own work is a tenth of a centre's, so a turn takes two or three.
_MOST_WHEN_NARROW = 4
_FACTOR, _SHIFT, _POSITION = range(3)

# These run once for each centre. Coordinate k is in zk, its fine bits in fk, and output j in yj.
# The first two sum the distance in a, and overwrite b. A plain `b*b` would go by way of the stack.
ADD_SQUARE = "b={position};a=(b:=z{k}-b)*b{add}"
ADD_FINE = "a=((f{k}*b)>>5)+a"
IF_NEAR = "if not ({furthest}-a)>>31:"  # a sign test, which is faster in viper than a comparison
# Takes the distance in a to the Gaussian. Overwrites b and c. Once a is the exponent, `decay` is the table's
# word at a's bits 20 to 26, and `fraction` is its bits 8 to 19.
GAUSSIAN = """c=(a:=(a>>{shift})*{factor})>>27;b={decay}
a={fraction};a=(b-(b&2047)*a)>>14>>c"""
ADD_WEIGHT = "y{j}=(({weight}*a)>>{shift})+y{j}"  # overwrites nothing else


class Centres:
    def __init__(self, writer: Writer, model: image.Image) -> None:
        self.writer, self.model = writer, model
        memory, dimensions, outputs = writer.memory, model.dimensions, model.curve_outputs
        most = _MOST_IN_A_LOOP - outputs
        self.loops = [range(start, min(start + most, dimensions)) for start in range(0, dimensions, most)]
        spare = int(len(self.loops) > 1)
        self.table = len(memory.words)
        for record in model.records(image.CENTRES):
            cutoff, shift, factor = fixed.sharpness(record[dimensions])
            self.furthest = memory.reserve_halves((factor, shift) + record[:dimensions])
            memory.reserve((fixed.furthest(cutoff, shift),) + record[dimensions + 1 :])
            writer.reserve(spare)
        writer.reserve(1)
        self.so_far = self.furthest + 1 + outputs
        self.words = self.so_far + spare

    def add(self, coordinates: int, outputs: int) -> None:
        """Add every centre to the words from `outputs`, for a reading at the words from `coordinates`."""
        writer, memory, model = self.writer, self.writer.memory, self.model
        for k in range(model.dimensions):
            writer.write(
                "a={value};z{k}=a>>{shift}", value=memory.signed(coordinates + k), k=k, shift=fixed.FINE_BITS
            )
            if model.flags & image.FINE:
                writer.write("f{k}=(a&63)-32", k=k)
        for j in range(model.curve_outputs):
            writer.write("y{j}={output}", j=j, output=memory.signed(outputs + j))
        writer.write("decay={table}", table=memory.point_at_word(memory.reserve(fixed.decay_table())))
        if model.nearness:
            writer.write("near=0")
        for dimensions in self.loops:
            self._loop(dimensions)
        writer.write("p=home")
        if model.nearness:
            writer.write("if near>=0:" + FLAG)
        for j in range(model.curve_outputs):
            writer.write("a=y{j};{target}=a", j=j, target=memory.word(outputs + j))

    def _loop(self, dimensions: range) -> None:
        writer, memory, model = self.writer, self.writer.memory, self.model
        sizes = (1, 2, 3) if model.dimensions + model.curve_outputs <= _MOST_WHEN_NARROW else (1,)
        turn = self.words * max([size for size in sizes if model.count(image.CENTRES) % size == 0])
        writer.begin("b=%s\nwhile %s:" % (memory.point_at_word(self.table), memory.half(0, _FACTOR, "b")))
        writer.write("p=b")
        for record in range(0, turn, self.words):
            self._add_squares(record, dimensions)
            if dimensions is self.loops[-1]:
                self._add_weights(record)
            else:
                writer.write(memory.word(record + self.so_far, "b") + "=a")
        writer.write("b+=%d" % memory.word_step(turn))
        writer.end()

    def _add_squares(self, record: int, dimensions: range) -> None:
        """Leave the distance in a, as far as these dimensions."""
        writer, memory = self.writer, self.writer.memory
        if dimensions[0]:
            writer.write("a=" + memory.word(record + self.so_far, "b"))
        for k in dimensions:
            position = memory.half(record, _POSITION + k, "b" if k == dimensions[0] else "p")
            writer.write(ADD_SQUARE, position=position, k=k, add="+a" if k else "")
            if self.model.flags & image.FINE:
                writer.write(ADD_FINE, k=k)
        writer.write("b=p")

    def _add_weights(self, record: int) -> None:
        writer, memory, model = self.writer, self.writer.memory, self.model
        writer.begin(IF_NEAR, furthest=memory.word(record + self.furthest, "b"))
        writer.write(
            GAUSSIAN,
            shift=memory.half(record, _SHIFT, "b"),
            factor=memory.half(record, _FACTOR, "b"),
            decay=memory.word(memory.bits("a", 20, 7), "decay"),
            fraction=memory.bits("a", 8, 12),
        )
        if model.nearness:
            # It turns negative once a centre is near enough.
            writer.write("near|={threshold}-a", threshold=model.nearness - 1)
        writer.write("b=p")
        for j, (_, _, shift, _, _) in enumerate(model.records(image.OUTPUTS)):
            weight = memory.signed(record + self.furthest + 1 + j, "b")
            writer.write(ADD_WEIGHT, weight=weight, shift=shift, j=j)
        writer.end()
