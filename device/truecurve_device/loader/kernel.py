"""Writes the integer kernel for one model, step for step as docs/model-format.md defines it.

A board keeps every name that it has parsed, so a step that many models lack is in a module of its own.
"""

from truecurve_device.loader import templates
from truecurve_device.loader.writer import FLAG, HALVES_PRODUCT, MOST_SPELLED_OUT, Writer
from truecurve_formats import fixed, image
from truecurve_formats.status import UNADAPTED
from truecurve_formats.steps import STEPS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from truecurve_device.loader.memory import Memory

_SPLIT_WORDS = 2


def _limits(limit: int, shift: int) -> "dict[str, int]":
    """The clamp for a value that is about to be shifted up, and the shift."""
    return {"highest": limit >> shift, "shift": shift}


class Layout:
    """The first word of each of the kernel's vectors.

    The memory starts with the input codes, the output codes, any `bands`, and a dynamic model's `state`:
    whether its history starts afresh, and how many readings are still to be flagged.
    """

    def __init__(self, writer: Writer, model: image.Image) -> None:
        reserve, count = writer.reserve, model.count
        axes = count(image.AXES)
        self.inputs, self.outputs = reserve(model.input_count), reserve(model.output_count)
        self.bands, self.state = reserve(model.band_count), reserve(2)
        if model.history:
            self.inputs = reserve(model.curve_inputs)
        if model.labels:
            self.outputs = reserve(model.curve_outputs)
        self.rows = reserve(
            max(axes, model.dimensions, 2 * count(image.REGION), model.curve_outputs, model.gauge_count())
        )
        # Each of these vectors counts from 1, as a map's columns do.
        self.axes = reserve(axes) - 1
        self.slots = reserve(model.curve_inputs + count(image.DERIVED)) - 1
        self.excess = reserve(axes) - 1
        self.terms = writer.memory.reserve((fixed.ONE,))  # the parent of the first-degree terms
        reserve(count(image.TREND))
        # The words from `unit_start` to `unit_end` are a unit's record, which `record.py` fills: the gains,
        # the zeros, and any that `family.py` reads.
        trims = model.output_count if model.unit_shape else 0
        self.unit_start = self.gain = reserve(trims)
        self.zero = reserve(trims)
        self.family = len(writer.memory.words)
        if model.typical_unit:
            writer.memory.reserve([UNADAPTED] + model.typical_unit.family_words())
        self.unit_end = len(writer.memory.words)


class Kernel(Writer):
    """`source` defines `run()`."""

    def __init__(self, model: image.Image, memory: "Memory") -> None:
        super().__init__(memory)
        self.model = model
        self.at = Layout(self, model)
        for step in STEPS:
            getattr(self, step)()
        self.write("return status")

    def history(self) -> None:
        if self.model.history:
            from truecurve_device.loader import dynamic

            dynamic.history(self)

    def correction(self) -> None:
        if self.model.corrected:
            from truecurve_device.loader import family

            family.Family(self).correction()

    def inputs(self) -> None:
        model, records = self.model, []
        has_ends = model.count(image.ENDS)
        for (_, _, low, high), (lowest, highest) in zip(model.records(image.INPUTS), model.clamps()):
            records.append({"low": low, "high": high, "lowest": lowest, "highest": highest})
            if has_ends:
                records[-1].update({"first": max(low, lowest), "last": min(high, highest)})
        if has_ends:
            self.write("beyond=0")
        template = templates.CLAMP_TO_ENDS if has_ends else templates.CLAMP_INPUT
        self.each(template, records, {"value": self.at.inputs}, {"target": self.at.slots + 1})

    def derived(self) -> None:
        if self.model.count(image.DERIVED):
            from truecurve_device.loader import derived

            derived.inputs(self)

    def filters(self) -> None:
        if self.model.count(image.FILTERS):
            from truecurve_device.loader import dynamic

            dynamic.filters(self)

    def direct(self) -> None:
        model, word = self.model, self.memory.word
        if model.flags & image.DIRECT:
            for index in range(model.curve_outputs):
                value = word(self.at.slots + 1 + model.curve_inputs + index)
                self.write(templates.COPY, value=value, target=word(self.at.outputs + index))

    def _map(self, tag: int, source: int, rows: int) -> None:
        spell = self.model.count(tag) <= MOST_SPELLED_OUT
        self.multiply(self.model.records(tag), source, self.at.rows, rows, spell)

    def axes(self) -> None:
        self._map(image.AXIS_MAP, self.at.slots, self.model.count(image.AXES))
        records = [_limits(fixed.LIMIT, shift) for (shift,) in self.model.records(image.AXES)]
        stores = {"to_excess": self.at.excess + 1, "target": self.at.axes + 1}
        self.each(templates.CLAMP_AXIS, records, {"value": self.at.rows}, stores)

    def region(self) -> None:
        memory = self.memory
        self._map(image.REGION_MAP, self.at.axes, 2 * self.model.count(image.REGION))
        for index, cells in enumerate(self.model.records(image.REGION)):
            self.write(
                templates.CHECK_CELL,
                row=memory.signed(self.at.rows + 2 * index),
                column=memory.signed(self.at.rows + 2 * index + 1),
                shift=fixed.CELL_BITS,
                mask=-len(cells),
                cells=memory.word("a+%d" % memory.reserve(cells)),
            )

    def trend(self) -> None:
        model = self.model
        if model.flags & image.DIRECT:
            return
        spell = (
            sum(1 for _, column, value in self._entries(image.TREND) if column and value) <= MOST_SPELLED_OUT
        )
        if model.count(image.TREND) <= MOST_SPELLED_OUT:
            self._spell_terms(store=not spell or model.gauge_count() > 0)
        else:
            self._walk_terms()
        self.multiply(self._entries(image.TREND), self.at.terms, self.at.outputs, model.curve_outputs, spell)

    def _factors(self) -> "Iterator[tuple[int, int, int]]":
        """The words of each term, its parent and its axis."""
        for term, record in enumerate(self.model.records(image.TREND), self.at.terms + 1):
            parent, axis = divmod(record[0], 64)
            yield term, self.at.terms + parent, self.at.axes + 1 + axis

    def _spell_terms(self, store: bool) -> None:
        """Unless a table will read the terms, only their halves are kept."""
        word = self.memory.word
        for term, parent, axis in self._factors():
            if parent != self.at.terms:
                (high, low), (upper, lower) = self.halves(parent), self.halves(axis)
                self.write(HALVES_PRODUCT, high=high, low=low, h=upper, l=lower)
                if store:
                    self.write(word(term) + "=a")
                else:
                    self.halves(term, in_a=True)
            elif store:
                self.write(templates.COPY, value=word(axis), target=word(term))
            else:
                self.split_words[term] = self.halves(axis)

    def _walk_terms(self) -> None:
        memory = self.memory
        table = len(memory.words)
        for factors in self._factors():
            memory.reserve(factors)
        self.reserve(1)
        self.begin_walk(table)
        parent, axis = memory.signed(memory.word(1), "home"), memory.signed(memory.word(2), "home")
        self.write(templates.PRODUCT, factor=axis, value=parent, target=memory.word("n", "home"))
        self.end_walk(3)

    def _entries(self, tag: int) -> "Iterator[tuple[int, int, int]]":
        """The trend or the slopes, which end in a coefficient for each output, as a map's entries."""
        model = self.model
        for output, (_, _, _, _, constant) in enumerate(model.records(image.OUTPUTS)):
            if tag == image.TREND:
                yield output, 0, constant
            for column, record in enumerate(model.records(tag), 1):
                yield output, column, record[output - model.curve_outputs]

    def continuation(self) -> None:
        model = self.model
        if not model.count(image.SLOPES):
            return
        self.begin("if status:")
        self.multiply(self._entries(image.SLOPES), self.at.excess, self.at.rows, model.curve_outputs, False)
        records = [_limits(fixed.OUTPUT_PART, shift) for _, _, _, shift, _ in model.records(image.OUTPUTS)]
        loads = {"value": self.at.rows, "output": self.at.outputs}
        self.each(templates.ADD_RISE, records, loads, {"target": self.at.outputs}, short=True)
        self.end()

    def centres(self) -> None:
        if self.model.count(image.CENTRES):
            from truecurve_device.loader.centres import Centres

            self._map(image.CENTRE_MAP, self.at.axes, self.model.dimensions)
            Centres(self, self.model).add(self.at.rows, self.at.outputs)

    def powers(self) -> None:
        if self.model.count(image.POWERS):
            from truecurve_device.loader import derived

            derived.powers(self)

    def band(self) -> None:
        model, memory = self.model, self.memory
        if not model.band_count:
            return
        self._map(image.GAUGE_MAP, self.at.terms, model.gauge_count())
        self.write(
            templates.FIND_LEAF,
            table=memory.point_at_word(self._store_tree()),
            feature=memory.half(0, 0, "b"),
            threshold=memory.signed(1, "b"),
            right=memory.half(0, 1, "b"),
            step=memory.word_step(_SPLIT_WORDS),
            value=memory.signed("a"),
        )
        self.write("if {flags}:" + FLAG, flags=memory.half(0, 1, "b"))
        for index in range(model.band_count):
            self.write(
                templates.COPY, value=memory.word(1 + index, "b"), target=memory.word(self.at.bands + index)
            )

    def _store_tree(self) -> int:
        """In preorder. A split is its feature's word and the step to its right branch, as 16-bit numbers,
        and then its threshold. A leaf is 0 and its flag, likewise, and then its half-widths.
        """
        model, memory = self.model, self.memory
        features: list[int] = []
        for start, count in (
            (self.at.slots + 1, model.curve_inputs + model.count(image.DERIVED)),
            (self.at.axes + 1, model.count(image.AXES)),
            (self.at.outputs, model.curve_outputs),
            (self.at.rows, model.gauge_count()),
        ):
            features.extend(range(start, start + count))
        splits, leaves = model.records(image.SPLITS), model.records(image.LEAVES)
        table, sizes = len(memory.words), [model.count(image.SPLITS)]
        while sizes:
            size = sizes.pop()
            if size:
                feature, threshold, left = next(splits)
                words = (1 + left) * (_SPLIT_WORDS + 1 + model.band_count)
                memory.reserve_halves((features[feature], memory.word_step(words)))
                memory.reserve((threshold,))
                sizes += [size - 1 - left, left]
            else:
                flags, *levels = next(leaves)
                memory.reserve_halves((0, flags))
                memory.reserve(fixed.band_width(level) for level in levels)
        return table

    def ends(self) -> None:
        """An input's record is its number, its reach, and each side's slope, gain and shift by output."""
        model, memory, step = self.model, self.memory, self.memory.word_step
        if not model.count(image.ENDS):
            return
        table, side_words = len(memory.words), 3 * model.curve_outputs
        for index, ((_, _, low, high), record) in enumerate(
            zip(model.records(image.INPUTS), model.records(image.ENDS))
        ):
            memory.reserve((self.numbered(index),) + fixed.reach(low, high))
            for start in range(2, len(record), 3):
                slope, gain, shift = record[start : start + 3]
                memory.reserve((slope << 14, gain, shift))
        self.reserve(1)
        self.begin("if beyond:")
        self.begin_numbered_walk(table)
        self.write(
            templates.FIND_OVERRUN,
            value=memory.signed(self.at.inputs, "n"),
            lowest=memory.signed(1),
            highest=memory.signed(2),
            clamped=memory.signed(self.at.slots + 1, "n"),
        )
        self.begin("if excess:")
        self.write("n=p;i=home\nif excess>0:n+=%d" % step(side_words))  # pointers, for each output in turn
        self.begin("while i-home-%d:" % step(model.curve_outputs))
        slope, gain, shift = [memory.signed(index, "n") for index in (3, 4, 5)]
        output, target = memory.signed(self.at.outputs, "i"), memory.word(self.at.outputs, "i")
        self.write(templates.RUN_ON, slope=slope, gain=gain, shift=shift, output=output, target=target)
        if model.band_count:
            target = memory.word(self.at.bands, "i")
            self.write(templates.WIDEN, value=target, target=target)
        self.write("n+=%d;i+=%d" % (step(3), step(1)))
        self.end()
        self.end()
        self.end_walk(3 + 2 * side_words)
        self.end()

    def spread(self) -> None:
        if self.model.corrected:
            from truecurve_device.loader import family

            family.Family(self).spread()

    def trim(self) -> None:
        model, at, word = self.model, self.at, self.memory.word
        if not model.unit_shape:
            return
        records: list[dict[str, int]] = [{} for _ in range(model.output_count)]
        loads = {"gain": at.gain, "zero": at.zero, "value": at.outputs, "band": at.bands}
        template = templates.TRIM + (templates.TRIM_BAND if model.band_count else "")
        self.begin("if {trims}:", trims="|".join(word(index) for index in range(at.gain, at.family)))
        self.each(template, records, loads, {"target": at.outputs, "to_band": at.bands}, short=True)
        self.end()
        if model.corrected:  # last, since earlier steps take any status to mean `outside`
            self.write("status|={flags}", flags=word(at.family))

    def classes(self) -> None:
        model, memory = self.model, self.memory
        if not model.labels:
            return
        self.write("b={value};c={lowest};n=0", value=memory.signed(self.at.outputs), lowest=-fixed.LIMIT)
        for index in range(1, model.curve_outputs):
            self.write(templates.RANK_SCORE, value=memory.signed(self.at.outputs + index), index=index)
        first = model.input_count
        self.write(templates.STORE_CLASS, target=memory.word(first), to_margin=memory.word(first + 1))

    def warming(self) -> None:
        if self.model.history:
            from truecurve_device.loader import dynamic

            dynamic.warming(self)
