"""Writes the integer kernel for one model, step for step as docs/model-format.md defines it."""

from truecurve_device.loader import templates
from truecurve_device.loader.centres import Centres
from truecurve_device.loader.unit_steps import UnitSteps
from truecurve_device.loader.writer import FLAG, HALVES_PRODUCT, MOST_SPELLED_OUT, Writer
from truecurve_formats import fixed, image
from truecurve_formats.steps import STEPS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from truecurve_device.loader.memory import Memory

_PIECE_WORDS = 7
_SPLIT_WORDS = 2


def _limits(largest: int, shift: int) -> "dict[str, int]":
    """The clamp for a value that is about to be shifted up, and the shift."""
    return {"highest": largest >> shift, "shift": shift}


class Kernel(Writer):
    """`source` defines `run()`.

    The memory starts with the input codes, the output codes, any `bands`, and a dynamic model's `state`:
    whether its history starts afresh, and how many readings are still to be flagged.
    """

    def __init__(self, model: image.Image, memory: "Memory") -> None:
        super().__init__(memory)
        self._model = model
        reserve, count = self.reserve, model.count
        axes = count(image.AXES)
        self._inputs, self._outputs = reserve(model.input_count), reserve(model.output_count)
        self.bands, self.state = reserve(model.band_count), reserve(2)
        if model.history:
            self._inputs = reserve(model.curve_inputs)
        if model.labels:
            self._outputs = reserve(model.curve_outputs)
        self._rows = reserve(
            max(axes, model.dimensions, 2 * count(image.REGION), model.curve_outputs, model.gauge_count())
        )
        # Each of these vectors counts from 1, as a map's columns do.
        self._axes = reserve(axes) - 1
        self._slots = reserve(model.curve_inputs + count(image.DERIVED)) - 1
        self._excess = reserve(axes) - 1
        self._terms = memory.reserve((fixed.ONE,))  # the parent of the first-degree terms
        reserve(count(image.TREND))
        self.unit = UnitSteps(self, model)
        for step in STEPS:
            getattr(self, step)()
        self.write("return status")

    def history(self) -> None:
        """The curve's inputs are the model's, then their past values, then the outputs' past values."""
        model, word = self._model, self.memory.word
        if not model.history:
            return
        inputs, outputs = model.input_count, model.output_count
        filters = model.count(image.FILTERS)  # they stand last, and their own step moves them on
        first_output = model.curve_inputs - model.history[0] * outputs - filters
        self.begin("if {target}:" if filters else "if {target}:\n {target}=0", target=word(self.state))
        for index, (_, _, low, high) in enumerate(model.records(image.INPUTS)):
            start = word(index % inputs) if index < first_output else (low + high) >> 1
            self.write(templates.COPY, value=start, target=word(self._inputs + index))
        self.end()
        self.begin("else:")
        for index in range(model.curve_inputs - filters - 1, -1, -1):
            if index < first_output:
                newer = index if index < inputs else self._inputs + index - inputs
            else:
                place = index - first_output
                newer = inputs + place if place < outputs else self._inputs + index - outputs
            self.write(templates.COPY, value=word(newer), target=word(self._inputs + index))
        self.end()

    def correction(self) -> None:
        self._inputs = self.unit.correction(self._inputs)

    def inputs(self) -> None:
        model, records = self._model, []
        has_ends = model.count(image.ENDS)
        for (_, _, low, high), (lowest, highest) in zip(model.records(image.INPUTS), model.clamps()):
            records.append({"low": low, "high": high, "lowest": lowest, "highest": highest})
            if has_ends:
                records[-1].update({"first": max(low, lowest), "last": min(high, highest)})
        if has_ends:
            self.write("beyond=0")
        template = templates.CLAMP_TO_ENDS if has_ends else templates.CLAMP_INPUT
        self.each(template, records, {"value": self._inputs}, {"target": self._slots + 1})

    def derived(self) -> None:
        model, memory = self._model, self.memory
        pieces = model.records(image.PIECES)
        for index, (kind, first, second, most) in enumerate(model.records(image.DERIVED)):
            first, second = memory.signed(self._slots + 1 + first), memory.signed(self._slots + 1 + second)
            target = memory.word(self._slots + 1 + model.curve_inputs + index)
            if kind == fixed.KNOTS:
                table = len(memory.words)
                for _ in range(most):
                    memory.reserve(next(pieces))
                self._follow_knots(first, table, most)
                self.write(target + "=b")
            elif kind == fixed.PRODUCT:
                self.write("c={second}\n" + templates.PRODUCT, second=second, value=first, target=target)
            else:
                self.write(templates.NORMALISE, value=second, most=most, lowest=1 << (29 - most))
                self.sum_series(fixed.LOG_SERIES if kind == fixed.LOG else fixed.RECIPROCAL_SERIES)
                template = templates.LOGARITHM if kind == fixed.LOG else templates.RATIO
                self.write(template, value=first, most=most, target=target)

    def _follow_knots(self, value: str, table: int, count: int) -> None:
        """Leave the curve through `count` pieces in b."""
        memory = self.memory
        self.write("a={value};b={table}", value=value, table=memory.point_at_word(table))
        for stride in fixed.search_strides(count):
            words = stride * _PIECE_WORDS
            self.write(templates.SEEK_PIECE, start=memory.signed(words, "b"), step=memory.word_step(words))
        start, down, up, *_, highest = [memory.signed(index, "b") for index in range(_PIECE_WORDS)]
        self.write(templates.ENTER_PIECE, start=start, down=down, up=up, value=highest)
        for index in (5, 4, 3):
            self.write(templates.HORNER, value=memory.signed(index))
        self.write("p=home")

    def filters(self) -> None:
        model, memory = self._model, self.memory
        if not model.count(image.FILTERS):
            return
        first, clamps = model.curve_inputs - model.count(image.FILTERS), model.clamps()
        for index, (source, shift, rate) in enumerate(model.records(image.FILTERS), first):
            self.write(
                templates.FILTER,
                value=memory.signed(self._slots + 1 + source),
                shift=shift,
                rate=rate,
                lowest=clamps[index][0],
                highest=clamps[index][1],
                fresh=memory.word(self.state),
                held=memory.signed(self._slots + 1 + index),
                to_held=memory.word(self._slots + 1 + index),
                target=memory.word(self._inputs + index),
            )
        self.write(memory.word(self.state) + "=0")

    def direct(self) -> None:
        model, word = self._model, self.memory.word
        if model.flags & image.DIRECT:
            for index in range(model.curve_outputs):
                value = word(self._slots + 1 + model.curve_inputs + index)
                self.write(templates.COPY, value=value, target=word(self._outputs + index))

    def _map(self, tag: int, source: int, rows: int) -> None:
        spell = self._model.count(tag) <= MOST_SPELLED_OUT
        self.multiply(self._model.records(tag), source, self._rows, rows, spell)

    def axes(self) -> None:
        self._map(image.AXIS_MAP, self._slots, self._model.count(image.AXES))
        limits = [_limits(fixed.LIMIT, shift) for (shift,) in self._model.records(image.AXES)]
        stores = {"to_excess": self._excess + 1, "target": self._axes + 1}
        self.each(templates.CLAMP_AXIS, limits, {"value": self._rows}, stores)

    def region(self) -> None:
        memory = self.memory
        self._map(image.REGION_MAP, self._axes, 2 * self._model.count(image.REGION))
        for index, cells in enumerate(self._model.records(image.REGION)):
            self.write(
                templates.CHECK_CELL,
                row=memory.signed(self._rows + 2 * index),
                column=memory.signed(self._rows + 2 * index + 1),
                shift=fixed.CELL_BITS,
                mask=-len(cells),
                cells=memory.word("a+%d" % memory.reserve(cells)),
            )

    def trend(self) -> None:
        model = self._model
        if model.flags & image.DIRECT:
            return
        spell = (
            sum(1 for _, column, value in self._entries(image.TREND) if column and value) <= MOST_SPELLED_OUT
        )
        if model.count(image.TREND) <= MOST_SPELLED_OUT:
            self._spell_terms(store=not spell or model.gauge_count() > 0)
        else:
            self._walk_terms()
        self.multiply(self._entries(image.TREND), self._terms, self._outputs, model.curve_outputs, spell)

    def _factors(self) -> "Iterator[tuple[int, int, int]]":
        """The words of each term, its parent and its axis."""
        for term, record in enumerate(self._model.records(image.TREND), self._terms + 1):
            parent, axis = divmod(record[0], 64)
            yield term, self._terms + parent, self._axes + 1 + axis

    def _spell_terms(self, store: bool) -> None:
        """Unless a table will read the terms, only their halves are kept."""
        word = self.memory.word
        for term, parent, axis in self._factors():
            if parent != self._terms:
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
        self.write("c=" + axis)
        self.write(templates.PRODUCT, value=parent, target=memory.word("n", "home"))
        self.end_walk(3)

    def _entries(self, tag: int) -> "Iterator[tuple[int, int, int]]":
        """The trend or the slopes, which end in a coefficient for each output, as a map's entries."""
        model = self._model
        for output, (_, _, _, _, constant) in enumerate(model.records(image.OUTPUTS)):
            if tag == image.TREND:
                yield output, 0, constant
            for column, record in enumerate(model.records(tag), 1):
                yield output, column, record[output - model.curve_outputs]

    def continuation(self) -> None:
        model = self._model
        if not model.count(image.SLOPES):
            return
        self.begin("if status:")
        self.multiply(self._entries(image.SLOPES), self._excess, self._rows, model.curve_outputs, False)
        limits = [_limits(fixed.OUTPUT_PART, shift) for _, _, _, shift, _ in model.records(image.OUTPUTS)]
        loads = {"value": self._rows, "output": self._outputs}
        self.each(templates.ADD_RISE, limits, loads, {"target": self._outputs}, short=True)
        self.end()

    def centres(self) -> None:
        if self._model.count(image.CENTRES):
            self._map(image.CENTRE_MAP, self._axes, self._model.dimensions)
            Centres(self, self._model).add(self._rows, self._outputs)

    def powers(self) -> None:
        model, memory = self._model, self.memory
        exponents = [exponent for _, exponent, _, _, _ in model.records(image.OUTPUTS)]
        for index, (_, _, top) in enumerate(model.records(image.POWERS)):
            self.write(
                templates.FALL, value=memory.signed(self._outputs + index), top=top, bits=exponents[index]
            )
            self.sum_series(fixed.POWER_SERIES)
            self.write(memory.word(self._outputs + index) + "=c>>n")

    def band(self) -> None:
        model, memory = self._model, self.memory
        if not model.band_count:
            return
        self._map(image.GAUGE_MAP, self._terms, model.gauge_count())
        self.write(
            templates.FIND_LEAF,
            table=memory.point_at_word(self._store_tree()),
            feature=memory.half(0, 0, "b"),
            threshold=memory.signed(1, "b"),
            right=memory.half(0, 1, "b"),
            step=memory.word_step(_SPLIT_WORDS),
            value=memory.signed("a"),
        )
        self.write("if %s:%s" % (memory.half(0, 1, "b"), FLAG))
        for index in range(model.band_count):
            self.write(
                templates.COPY, value=memory.word(1 + index, "b"), target=memory.word(self.bands + index)
            )

    def _store_tree(self) -> int:
        """In preorder. A split is its feature's word and the step to its right branch, as 16-bit numbers,
        and then its threshold. A leaf is 0 and its flag, likewise, and then its half-widths.
        """
        model, memory = self._model, self.memory
        features: list[int] = []
        for start, count in (
            (self._slots + 1, model.curve_inputs + model.count(image.DERIVED)),
            (self._axes + 1, model.count(image.AXES)),
            (self._outputs, model.curve_outputs),
            (self._rows, model.gauge_count()),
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
                flag, *levels = next(leaves)
                memory.reserve_halves((0, flag))
                memory.reserve(fixed.band_width(level) for level in levels)
        return table

    def ends(self) -> None:
        """An input's record is its number, its reach, and each side's slope, gain and shift by output."""
        model, memory, step = self._model, self.memory, self.memory.word_step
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
            value=memory.signed(self._inputs, "n"),
            lowest=memory.signed(1),
            highest=memory.signed(2),
            clamped=memory.signed(self._slots + 1, "n"),
        )
        self.begin("if excess:")
        self.write("n=p;i=home\nif excess>0:n+=%d" % step(side_words))  # pointers, for each output in turn
        self.begin("while i-home-%d:" % step(model.curve_outputs))
        slope, gain, shift = [memory.signed(index, "n") for index in (3, 4, 5)]
        output, target = memory.signed(self._outputs, "i"), memory.word(self._outputs, "i")
        self.write(templates.RUN_ON, slope=slope, gain=gain, shift=shift, output=output, target=target)
        if model.band_count:
            target = memory.word(self.bands, "i")
            self.write(templates.WIDEN, value=target, target=target)
        self.write("n+=%d;i+=%d" % (step(3), step(1)))
        self.end()
        self.end()
        self.end_walk(3 + 2 * side_words)
        self.end()

    def spread(self) -> None:
        self.unit.spread(self.bands)

    def trim(self) -> None:
        self.unit.trim(self._outputs, self.bands)

    def classes(self) -> None:
        model, memory = self._model, self.memory
        if not model.labels:
            return
        self.write("b=%s;c=%d;n=0" % (memory.signed(self._outputs), -fixed.LIMIT))
        for index in range(1, model.curve_outputs):
            self.write(templates.RANK_SCORE, value=memory.signed(self._outputs + index), index=index)
        first = model.input_count
        self.write(templates.STORE_CLASS, target=memory.word(first), to_margin=memory.word(first + 1))

    def warming(self) -> None:
        if self._model.history:
            self.write(templates.COUNT_DOWN, target=self.memory.word(self.state + 1))
