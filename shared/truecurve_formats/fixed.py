"""The constants of the integer arithmetic. docs/model-format.md says how they are used."""

ONE = 1 << 30  # 1.0 for axes, trend terms and coefficients
LIMIT = ONE - 1  # the largest code; also MicroPython's largest integer that needs no heap
OUTPUT_PART = (1 << 29) - 1  # an output is two parts, the curve and its continuation, each this large at most

FINE_BITS = 6  # of a centre coordinate, below its 16 whole bits
CELL_BITS = 16  # of a region coordinate, below its cell number

LOG, RATIO, PRODUCT, KNOTS = 0, 1, 2, 3  # the kinds of derived input
LAST_POSITION = 65535  # within one piece of a curve through knots

# Chebyshev interpolants of 2**29 * log2(m) and 1.5 * 2**29 / m for a mantissa m in [1, 2),
# as polynomials in 2m - 3 with the highest power first.
LOG_SERIES = (5540, -18601, 49520, -173547, 637874, -2391848, 9562185, -43029893, 258180335, 314049348)
RECIPROCAL_SERIES = (
    12510, -37530, 78187, -234562, 738088, -2214263, 6627739, -19883217, 59652338, -178957015, 536870912,
)  # fmt: skip
# The same of 2**29 * 2**-f for a fraction f in [0, 1), in 2f - 1.
POWER_SERIES = (-45, 918, -15818, 228203, -2633844, 22799001, -131568021, 379625062)


def reach(low: int, high: int) -> "tuple[int, int]":
    """The codes at which an input saturates: two calibrated spans beyond each end."""
    return low - 2 * (high - low), high + 2 * (high - low)


def band_width(level: int) -> int:
    """The half-width, in codes, of a band's level: a float with three bits after its leading one."""
    return ((8 + (level & 7)) << (level >> 3)) >> 3


def domain_scale(lowest: int, highest: int) -> "tuple[int, int, int]":
    """(middle, down, factor): `((code - middle) >> down) * factor` spans nearly -1 to 1, in Q30."""
    middle, down = (lowest + highest) >> 1, 0
    while (highest - middle) >> down >= 1 << 22:
        down += 1
    return middle, down, LIMIT // (((highest - middle) >> down) + 1)


def search_strides(count: int) -> list[int]:
    """A binary search with no loop: from item 0, take each stride that lands on an item not past the key."""
    strides = [1]
    while 2 * strides[0] < count:
        strides.insert(0, 2 * strides[0])
    return [count - strides[0]] + strides[1:] if count > 1 else []


def sharpness(packed: int) -> "tuple[int, int, int]":
    """Unpack a centre's 16-bit float as (cutoff, shift, factor).

    The kernel is 2 ** -(((distance >> shift) * factor) / 2**27). From `cutoff * 32` on it is
    below 2**-16, and the product would pass 31 bits, so the centre is skipped.
    """
    exponent = packed >> 11
    factor = (2048 + (packed & 2047)) << max(exponent - 24, 0)
    return ((1 << 26) - 1) // factor, max(24 - exponent, 0), factor


def furthest(cutoff: int, shift: int) -> int:
    """The largest distance at which a centre is not skipped. No distance passes 31 bits."""
    return min(cutoff << 5 << shift, 1 << 31) - 1


def decay_table() -> list[int]:
    """2 ** -(i / 128) in Q30, with the slope across each cell in the word's own low 11 bits."""
    table = []
    value = 1 << 48
    for _ in range(128):
        following = value * 279954849561488 >> 48  # 2 ** -(1 / 128) in Q48
        slope = (value - following + (1 << 29)) >> 30
        table.append((((value >> 18) - slope) & ~2047) + slope)
        value = following
    return table
