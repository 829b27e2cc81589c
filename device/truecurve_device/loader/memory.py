"""Where the kernel keeps its numbers, and how its source reaches them in viper and in plain Python."""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence


class Memory:
    """One array, which the kernel walks with pointers. This one addresses it by index."""

    def __init__(self) -> None:
        self.words = array("i")

    def reserve(self, values: "Iterable[int]") -> int:
        """Append words, and return the index of the first."""
        start = len(self.words)
        for value in values:
            self.words.append(value)
        return start

    def reserve_halves(self, values: "Sequence[int]") -> int:
        """Append unsigned 16-bit numbers, two to a word, and return how many words they take."""
        for index in range(0, len(values), 2):
            upper = values[index + 1] if index + 1 < len(values) else 0
            self.words.append(((upper ^ 32768) - 32768) << 16 | values[index])
        return (len(values) + 1) // 2

    def origin(self) -> str:
        """A pointer to word 0."""
        return "0"

    def word_step(self, count: int) -> int:
        return count

    def point_at_word(self, index: int) -> str:
        return "home+%d" % self.word_step(index)

    def word(self, index: int | str, pointer: str = "p") -> str:
        """A word to store to, or to load where the sign doesn't matter."""
        return "words[%s+(%s)]" % (pointer, index)

    def signed(self, index: int | str, pointer: str = "p") -> str:
        return self.word(index, pointer)

    def half(self, word: int, index: int, pointer: str) -> str:
        """One of the 16-bit numbers that start at a word."""
        return "(%s%s&65535)" % (self.word(word + index // 2, pointer), ">>16" * (index % 2))

    def bits(self, value: str, lowest: int, count: int) -> str:
        return "(%s>>%d)&%d" % (value, lowest, (1 << count) - 1)


class ViperMemory(Memory):
    """Addresses the array directly. Converting a buffer to a pointer at every call would cost 1 µs."""

    def __init__(self, word_bits: int) -> None:
        super().__init__()
        self.word_bits = word_bits

    def origin(self) -> str:
        return "word_base"

    def word_step(self, count: int) -> int:
        return 4 * count

    def word(self, index: int | str, pointer: str = "p") -> str:
        # From 1.26, Xtensa's emitter loses a pointer that isn't in a register if the offset passes 8 bits.
        if isinstance(index, int) and index > 255:
            return "ptr32(%s+%d)[0]" % (pointer, self.word_step(index))
        return "ptr32(%s)[%s]" % (pointer, index)

    def signed(self, index: int | str, pointer: str = "p") -> str:
        if self.word_bits == 32:
            return self.word(index, pointer)
        return "((%s<<32)>>32)" % self.word(index, pointer)  # a 64-bit port loads without the sign

    def half(self, word: int, index: int, pointer: str) -> str:
        return "ptr16(%s)[%d]" % (pointer, 2 * word + index)  # every port with an emitter is little-endian

    def bits(self, value: str, lowest: int, count: int) -> str:
        if self.word_bits != 32:
            return super().bits(value, lowest, count)
        return "int(uint(%s<<%d)>>%d)" % (value, 32 - lowest - count, 32 - count)  # faster than a long mask

    @staticmethod
    def place(source: str, address: int) -> str:
        """Put the array's address into finished source, which names it once."""
        # Viper refuses a literal of 2**30 or more, and int() keeps the parser from folding one.
        literal = str(address) if address < 1 << 30 else "(int(%d)<<16)+%d" % divmod(address, 1 << 16)
        return source.replace("word_base", literal)
