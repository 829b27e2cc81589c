"""The loops and sums that the kernel's steps are written with. The source runs as viper or as plain Python.

Short loops are spelled out, which is about twice as fast in viper as reading a table. An expression is
fastest as one chain from the left, so templates say `a=b*c+a` and not `a+=b*c`. Two operands that both need
work or a load go by way of the stack, so one of them is first put in `a` or `b`.

| Local | Holds |
| `a`, `b` | scratch. They come first, because a kernel from mpy-cross keeps only two locals in registers |
| `p` | the pointer, which a board's own emitter keeps in a third. It is at word 0 between steps |
| `home` | a pointer that stays at word 0 |
| `c`, `n`, `i`, `high`, `low` | scratch on the stack |
| `h12`, `l12` | the halves of word 12, for as long as products need them |
| `status` | the flags so far |

Two faults of MicroPython's emitters have no mend in `compiler.py`, so templates avoid them. Up to 1.25 a
branch reaches only 2 KB, so no `if` or `while` may hold more code than that. And up to 1.28 `-a` and `~a`
overwrite `a`, so write `0-a`.
"""

from truecurve_formats.status import OUTSIDE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from truecurve_device.loader.memory import Memory

# Above this many products or records, a step reads a table, to keep the compiler within a board's memory.
MOST_SPELLED_OUT, _MOST_RECORDS_SPELLED_OUT = 24, 6

FLAG = "status=%d" % OUTSIDE

# The wide product of docs/model-format.md, for factors that are whole or already in halves.
SPLIT = "{high}=a>>15;{low}=a&32767"
# Leaves a times c in a. Overwrites b.
TIMES_C = "b=a&32767;a>>=15;b=(c>>15)*b;b=((c&32767)*a+b)>>15;a=(c>>15)*a+b"
# Adds a times the halves `high` and `low` to `sum`.
ADD_PRODUCT = "{sum}=(a>>15)*{high}+{sum};{sum}=(((a>>15)*{low}+(a&32767)*{high})>>15)+{sum}"
# Leaves the product of two pairs of halves in a. Overwrites b.
HALVES_PRODUCT = "a={l};b={high}*a;a={h};b=({low}*a+b)>>15;a={high}*a+b"
# Adds that product to b, where `high` and `low` are constants. Overwrites a.
_ADD_MULTIPLE = "a={high};b={h}*a+b;a={l}*a;b=(({h}*{low}+a)>>15)+b"
_ADD_SMALL_MULTIPLE = "b=(({h}*{low})>>15)+b"  # where `high` is 0


def _by_row(
    entries: "Iterable[tuple[int, int, int]]", rows: int
) -> "Iterator[tuple[int, list[tuple[int, int]]]]":
    """Each row's constant, and its columns with their coefficients. The entries are in order."""
    done, constant = 0, 0
    products: list[tuple[int, int]] = []
    for row, column, coefficient in entries:
        while done < row:
            yield constant, products
            done, constant, products = done + 1, 0, []
        if not column:
            constant = coefficient
        elif coefficient:
            products.append((column, coefficient))
    for _ in range(done, rows):
        yield constant, products
        constant, products = 0, []


class Writer:
    def __init__(self, memory: "Memory") -> None:
        self.memory = memory
        self.lines = ["def run()->int:"]
        self.split_words: dict[int, tuple[str, str]] = {}  # the locals that hold each one's halves
        self._indent = " "
        self.write("a=0;b=0;p=%s;home=p;n=0;status=0" % memory.origin())

    @property
    def source(self) -> str:
        return "\n".join(self.lines)

    def reserve(self, count: int) -> int:
        return self.memory.reserve(0 for _ in range(count))

    def write(self, template: str, **fields: object) -> None:
        for line in template.format(**fields).split("\n"):
            self.lines.append(self._indent + line)

    def begin(self, template: str, **fields: object) -> None:
        """Write an `if` or a loop, which holds all that is written until `end`."""
        self.write(template, **fields)
        self._indent += " "

    def end(self) -> None:
        self._indent = self._indent[1:]

    def begin_walk(self, table: int) -> None:
        """Loop over the records from `table` up to a word of 0, with each one's first word in `n`."""
        self.begin("p=%s\nwhile n:=%s:" % (self.memory.point_at_word(table), self.memory.word(0)))

    def numbered(self, index: int) -> int:
        """The first word of record `index`, for `begin_numbered_walk`. It is never 0."""
        return self.memory.word_step(index) + 1

    def begin_numbered_walk(self, table: int) -> None:
        """For record i, `n` points at word i. So from `n`, a vector's first word is its element i."""
        self.begin_walk(table)
        self.write("n=home+n-1")

    def end_walk(self, size: int) -> None:
        """`size` is a record's words."""
        self.write("p+=%d" % self.memory.word_step(size))
        self.end()
        self.write("p=home")

    def each(
        self,
        template: str,
        records: "Sequence[dict[str, int]]",
        loads: "dict[str, int]",
        stores: "dict[str, int]",
        short: bool = False,
    ) -> None:
        """Write `template` for each record of constants. It may overwrite a, b and c; this overwrites n.

        `loads` and `stores` name vectors by their first words. For record i, the name means word i.
        `short` code has the template once, and is slower.
        """
        memory = self.memory

        def words(pointer: str, index: int) -> "dict[str, str]":
            fields = {name: memory.signed(at + index, pointer) for name, at in loads.items()}
            for name, at in stores.items():
                fields[name] = memory.word(at + index, pointer)
            return fields

        if len(records) <= (1 if short else _MOST_RECORDS_SPELLED_OUT):
            for index, record in enumerate(records):
                self.write(template, **dict(words("p", index), **record))
            return
        table, names = len(memory.words), sorted(records[0])
        for index, record in enumerate(records):
            memory.reserve([self.numbered(index)] + [record[name] for name in names])
        self.reserve(1)
        constants = {name: memory.signed(1 + index) for index, name in enumerate(names)}
        self.begin_numbered_walk(table)
        self.write(template, **dict(words("n", 0), **constants))
        self.end_walk(1 + len(names))

    def halves(self, word: int, in_a: bool = False) -> "tuple[str, str]":
        """The locals for the halves of a word that no longer changes. Use it outside any `if` or loop.

        The first use overwrites a, unless the word's value is `in_a` already.
        """
        if word not in self.split_words:
            high, low = self.split_words[word] = "h%d" % word, "l%d" % word
            if not in_a:
                self.write("a=" + self.memory.signed(word))
            self.write(SPLIT, high=high, low=low)
        return self.split_words[word]

    def multiply(
        self, entries: "Iterable[tuple[int, int, int]]", source: int, target: int, rows: int, spell: bool
    ) -> None:
        """Set `target[row]` to the sum of `source[column] * coefficient`. Overwrites a, b, c and n."""
        (self._spell_rows if spell else self._walk_rows)(_by_row(entries, rows), source, target)

    def _spell_rows(
        self, rows: "Iterable[tuple[int, list[tuple[int, int]]]]", source: int, target: int
    ) -> None:
        for word, (constant, products) in enumerate(rows, target):
            self.write("b={constant}", constant=constant)
            for column, coefficient in products:
                (upper, lower), high = self.halves(source + column), coefficient >> 15
                template = _ADD_MULTIPLE if high else _ADD_SMALL_MULTIPLE
                self.write(template, h=upper, l=lower, high=high, low=coefficient & 32767)
            self.write(self.memory.word(word) + "=b")

    def _walk_rows(
        self, rows: "Iterable[tuple[int, list[tuple[int, int]]]]", source: int, target: int
    ) -> None:
        """A row is its target and its constant, its products, and a word of 0.

        A product is its coefficient's low half and its source, as 16-bit numbers, and then the high half.
        """
        memory, step = self.memory, self.memory.word_step
        table = len(memory.words)
        for word, (constant, products) in enumerate(rows, target):
            memory.reserve((word, constant))
            for column, coefficient in products:
                memory.reserve_halves((coefficient & 32767, source + column))
                memory.reserve((coefficient >> 15,))
            self.reserve(1)
        self.reserve(1)
        self.begin("b=%s\nwhile n:=%s:" % (memory.point_at_word(table), memory.word(0, "b")))
        self.write("c={constant};b+={step}", constant=memory.signed(1, "b"), step=step(2))
        self.begin("while a:=%s:" % memory.half(0, 1, "b"))
        self.write("a=" + memory.signed("a"))
        self.write(ADD_PRODUCT, sum="c", high=memory.signed(1, "b"), low=memory.half(0, 0, "b"))
        self.write("b+=%d" % step(2))
        self.end()
        self.write("a=n;{target}=c;b+={step}", target=memory.word("a"), step=step(1))
        self.end()
