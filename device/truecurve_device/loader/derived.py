"""Writes the kernel's steps that transform one value: derived inputs, and outputs that are powers of 2."""

from truecurve_device.loader import templates
from truecurve_device.loader.writer import ADD_PRODUCT, SPLIT, TIMES_C
from truecurve_formats import fixed, image

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from truecurve_device.loader.kernel import Kernel

_PIECE_WORDS = 7

# Leaves a series' argument in a, and in n how much less than `most` the value was shifted up.
NORMALISE = """a={value};n={most}
if a<{lowest}:a={lowest}
while a<1<<29:a<<=1;n-=1
a=(a-(3<<28))<<2"""
# These two take a series' sum from c. The second overwrites a and b.
LOGARITHM = "{target}=(c>>4)+((n+(29-{most}))<<25)"
RATIO = "a={value};%s;a>>=n;{target}=a" % TIMES_C

# With the input in a, moves the pointer b on to a later piece unless that starts above the input.
SEEK_PIECE = "if a>={start}:b+={step}"
# With b at the input's piece, leaves p there, the position in a, and the highest coefficient in b.
ENTER_PIECE = "p=b;a=(a-{start})>>{down}<<{up};b={value}"
HORNER = "b=(((b>>15)*a+(((b&32767)*a)>>15))>>1)+{value}"  # overwrites b

# Leaves a series' argument in a, and the fall's whole octaves in n.
FALL = """a={value};a={top}-a
if a<0:a=0
if a>30<<{bits}:a=30<<{bits}
n=a>>{bits};a=((a&((1<<{bits})-1))-(1<<({bits}-1)))<<(31-{bits})"""


def inputs(kernel: "Kernel") -> None:
    model, at, memory = kernel.model, kernel.at, kernel.memory
    pieces = model.records(image.PIECES)
    for index, (kind, first, second, most) in enumerate(model.records(image.DERIVED)):
        first, second = memory.signed(at.slots + 1 + first), memory.signed(at.slots + 1 + second)
        target = memory.word(at.slots + 1 + model.curve_inputs + index)
        if kind == fixed.KNOTS:
            table = len(memory.words)
            for _ in range(most):
                memory.reserve(next(pieces))
            _follow_knots(kernel, first, table, most)
            kernel.write(target + "=b")
        elif kind == fixed.PRODUCT:
            kernel.write(templates.PRODUCT, factor=second, value=first, target=target)
        else:
            kernel.write(NORMALISE, value=second, most=most, lowest=1 << (29 - most))
            _sum_series(kernel, fixed.LOG_SERIES if kind == fixed.LOG else fixed.RECIPROCAL_SERIES)
            template = LOGARITHM if kind == fixed.LOG else RATIO
            kernel.write(template, value=first, most=most, target=target)


def powers(kernel: "Kernel") -> None:
    model, at, memory = kernel.model, kernel.at, kernel.memory
    exponents = [exponent for _, exponent, _, _, _ in model.records(image.OUTPUTS)]
    for index, (_, _, top) in enumerate(model.records(image.POWERS)):
        kernel.write(FALL, value=memory.signed(at.outputs + index), top=top, bits=exponents[index])
        _sum_series(kernel, fixed.POWER_SERIES)
        kernel.write(memory.word(at.outputs + index) + "=c>>n")


def _follow_knots(kernel: "Kernel", value: str, table: int, count: int) -> None:
    """Leave the curve through `count` pieces in b."""
    memory = kernel.memory
    kernel.write("a={value};b={table}", value=value, table=memory.point_at_word(table))
    for stride in fixed.search_strides(count):
        words = stride * _PIECE_WORDS
        kernel.write(SEEK_PIECE, start=memory.signed(words, "b"), step=memory.word_step(words))
    start, down, up, *_, highest = [memory.signed(index, "b") for index in range(_PIECE_WORDS)]
    kernel.write(ENTER_PIECE, start=start, down=down, up=up, value=highest)
    for index in (5, 4, 3):
        kernel.write(HORNER, value=memory.signed(index))
    kernel.write("p=home")


def _sum_series(kernel: "Kernel", series: "Sequence[int]") -> None:
    """Set c to a polynomial of a, none of whose coefficients is 0. Overwrites a and b."""
    memory = kernel.memory
    table = memory.point_at_word(memory.reserve(series[1:]))
    kernel.reserve(1)
    kernel.write(SPLIT, high="high", low="low")
    kernel.begin("a=%d;p=%s\nwhile b:=%s:" % (series[0], table, memory.signed(0)))
    kernel.write(ADD_PRODUCT, sum="b", high="high", low="low")
    kernel.write("a=b;p+=%d" % memory.word_step(1))
    kernel.end()
    kernel.write("c=a;p=home")
