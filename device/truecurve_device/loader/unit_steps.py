"""Writes the kernel's steps that follow a unit's record. The record's numbers stay in memory."""

from truecurve_device.loader import templates
from truecurve_device.loader.writer import ADD_PRODUCT, MOST_SPELLED_OUT, TIMES_C, Writer
from truecurve_formats import image
from truecurve_formats.status import UNADAPTED

_DOMAIN_FIELDS = ("lowest", "highest", "middle", "down", "factor")  # as `Record.family_words` orders them


class UnitSteps:
    """The words from `start` to `end` are the record's, which `record.py` fills."""

    def __init__(self, writer: Writer, model: image.Image) -> None:
        self._writer, self._model = writer, model
        self._outputs, self._inputs, _, self._terms = model.unit_shape or (0, 0, 0, 0)
        self.start = self._gains = writer.reserve(self._outputs)
        self._zeros = writer.reserve(self._outputs)
        if model.typical_unit:
            self._status = writer.memory.reserve((UNADAPTED,))
            self._own = writer.memory.reserve(model.typical_unit.family_words())
            self._domains = self._own + self._outputs
            self._coefficients = self._domains + len(_DOMAIN_FIELDS) * self._inputs
        self.end = len(writer.memory.words)

    def correction(self, raw: int) -> int:
        """Correct the inputs at word `raw`, and return the word where the results start."""
        writer, memory, corrected = self._writer, self._writer.memory, self._model.corrected
        if not corrected:
            return raw
        sums = writer.reserve(self._terms)
        scaled, typical = writer.reserve(self._inputs), writer.reserve(self._inputs)
        spell = len(corrected) * (self._terms - 1) <= MOST_SPELLED_OUT
        used = [source for _, source in self._model.records(image.UNIT_TERMS)]
        for index in range(self._inputs):
            value = memory.signed(raw + index, "home")
            domain = {name: memory.signed(place) for place, name in enumerate(_DOMAIN_FIELDS)}
            writer.write("p=" + memory.point_at_word(self._domains + len(domain) * index))
            writer.write(templates.SCALE_FOR_UNIT, value=value, **domain)
            writer.write("p=home")
            if not spell:
                writer.write(memory.word(scaled + index) + "=a")
            elif index in used:
                writer.halves(scaled + index, in_a=True)
            if index not in corrected:
                writer.write(
                    templates.COPY, value=memory.word(raw + index), target=memory.word(typical + index)
                )
        for place, index in enumerate(corrected):
            products = self._products(self._coefficients + place * self._terms, sums)
            (self._spell if spell else self._walk)(products, scaled)
            writer.write(memory.word(typical + index) + "=b")
        return typical

    def _products(self, coefficients: int, sums: int) -> "list[tuple[int, int, int, int]]":
        """Horner's rule, from the last term's children to the constant's, as words and an input.

        Each is (target, base, value, input), for target = base + value * input.
        """
        links = list(self._model.records(image.UNIT_TERMS))
        places = list(range(coefficients, coefficients + self._terms))  # where each term's sum is so far
        products = []
        for parent, term, source in sorted(
            [(parent, 1 + index, source) for index, (parent, source) in enumerate(links)], reverse=True
        ):
            products.append((sums + parent, places[parent], places[term], source))
            places[parent] = sums + parent
        return products

    def _spell(self, products: "list[tuple[int, int, int, int]]", scaled: int) -> None:
        """Leave the polynomial in b. The pointer moves, since a word within 32 of it loads fastest."""
        writer, memory, origin = self._writer, self._writer.memory, self._coefficients
        writer.write("p=" + memory.point_at_word(origin))
        in_b = 0  # the word whose value b holds, and has yet to be stored
        for target, base, value, source in products:
            if base != in_b and value == in_b:
                writer.write("a=b")
            else:
                writer.write("a=" + memory.signed(value - origin))
                if in_b and base != in_b:
                    writer.write(memory.word(in_b - origin) + "=b")
            if base != in_b:
                writer.write("b=" + memory.signed(base - origin))
            high, low = writer.halves(scaled + source)
            writer.write(ADD_PRODUCT, sum="b", high=high, low=low)
            in_b = target
        writer.write("p=home")

    def _walk(self, products: "list[tuple[int, int, int, int]]", scaled: int) -> None:
        """Leave the polynomial in b."""
        writer, memory = self._writer, self._writer.memory
        table = len(memory.words)
        for target, base, value, source in products:
            memory.reserve((target, base, value, scaled + source))
        writer.reserve(1)
        writer.begin_walk(table)
        loaded = memory.signed("a", "home")
        writer.write("a=%s;c=%s;a=%s;a=%s;%s" % (memory.word(3), loaded, memory.word(2), loaded, TIMES_C))
        writer.write("b=a;a=%s;b+=%s;%s=b" % (memory.word(1), loaded, memory.word("n", "home")))
        writer.end_walk(4)

    def spread(self, bands: int) -> None:
        if not self._model.corrected:
            return
        records: list[dict[str, int]] = [{} for _ in range(self._model.band_count)]
        self._writer.each(
            templates.ADD_SPREAD, records, {"value": bands, "own": self._own}, {"target": bands}
        )

    def trim(self, outputs: int, bands: int) -> None:
        writer = self._writer
        records: list[dict[str, int]] = [{} for _ in range(self._outputs)]
        loads = {"gain": self._gains, "zero": self._zeros, "value": outputs, "band": bands}
        template = templates.TRIM + (templates.TRIM_BAND if self._model.band_count else "")
        if records:
            trims = range(self._gains, self._zeros + self._outputs)
            writer.begin("if %s:" % "|".join(writer.memory.word(word) for word in trims))
            writer.each(template, records, loads, {"target": outputs, "to_band": bands}, short=True)
            writer.end()
        if self._model.corrected:  # last, since earlier steps take any status to mean `outside`
            writer.write("status|=" + writer.memory.word(self._status))
