"""Writes the steps that a family model takes from a unit's record, whose numbers stay in memory."""

from truecurve_device.loader import templates
from truecurve_device.loader.writer import ADD_PRODUCT, FLAG, MOST_SPELLED_OUT, TIMES_C
from truecurve_formats import image
from truecurve_formats.fixed import LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truecurve_device.loader.kernel import Kernel

_DOMAIN_FIELDS = ("lowest", "highest", "middle", "down", "factor")  # as `Record.family_words` orders them

# Leaves an input in a, scaled to its unit's domain.
SCALE_FOR_UNIT = """a={value}
if a<{lowest}:a={lowest};%s
if a>{highest}:a={highest};%s
a=((a-{middle})>>{down})*{factor}""" % (FLAG, FLAG)

# Adds a unit's own uncertainty to a band, in squares to within 3%. Overwrites a, b and c.
ADD_SPREAD = """a={value};b={own}
if a<b:c=a;a=b;b=c
b=(b>>1)-(a>>3)
if b>0:
 a+=b
 if a>%d:a=%d
{target}=a""" % (LIMIT, LIMIT)


class Family:
    """Its words are a status, each output's own uncertainty, each input's domain, and the coefficients."""

    def __init__(self, kernel: "Kernel") -> None:
        self._writer, self._model, self._at = kernel, kernel.model, kernel.at
        assert self._model.unit_shape
        outputs, self._inputs, _, self._terms = self._model.unit_shape
        self._own = self._at.family + 1
        self._domains = self._own + outputs
        self._coefficients = self._domains + len(_DOMAIN_FIELDS) * self._inputs

    def correction(self) -> None:
        """Correct the inputs, and have later steps read the results in their place."""
        writer, memory, corrected = self._writer, self._writer.memory, self._model.corrected
        raw = self._at.inputs
        sums = writer.reserve(self._terms)
        scaled, typical = writer.reserve(self._inputs), writer.reserve(self._inputs)
        spell = len(corrected) * (self._terms - 1) <= MOST_SPELLED_OUT
        used = [source for _, source in self._model.records(image.UNIT_TERMS)]
        for index in range(self._inputs):
            value = memory.signed(raw + index, "home")
            domain = {name: memory.signed(place) for place, name in enumerate(_DOMAIN_FIELDS)}
            writer.write("p=" + memory.point_at_word(self._domains + len(domain) * index))
            writer.write(SCALE_FOR_UNIT, value=value, **domain)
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
        self._at.inputs = typical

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

    def spread(self) -> None:
        bands = self._at.bands
        records: list[dict[str, int]] = [{} for _ in range(self._model.band_count)]
        self._writer.each(ADD_SPREAD, records, {"value": bands, "own": self._own}, {"target": bands})
