"""The C functions that a kernel's steps call. A header gets only those in use; {p} is its prefix."""

HELD = """
/* The same address. Clang then keeps it in a register, and does not build it again at each use. */
static inline const int32_t *{p}_held(const int32_t *table)
{{
#ifdef __clang__
    const int32_t *volatile address = table;
    return address;
#else
    return table;
#endif
}}
"""

SERIES = """
static inline int32_t {p}_series(int32_t value, const int32_t *coefficient, int count)
{{
    int32_t sum = 0;
    for (; count--; coefficient++) sum = {p}_times(value, sum) + TRUECURVE_WORD(*coefficient);
    return sum;
}}
"""

ADD_ENTRIES = """
/* Each entry is row * 65536 + column, then a coefficient. */
static inline void {p}_add(int32_t *rows, const int32_t *columns, const int32_t *entry, int count)
{{
    for (; count--; entry += 2) {{
        int32_t place = TRUECURVE_WORD(entry[0]);
        rows[place >> 16] += {p}_times(columns[place & 65535], TRUECURVE_WORD(entry[1]));
    }}
}}
"""

RISE = """
/* How far an input's overrun carries an output on. `side` is the slope, gain and shift at that end. */
{placing} int32_t {p}_rise(int32_t y, int32_t overrun, const int32_t *side)
{{
    const int shift = (int)TRUECURVE_WORD(side[2]);
    const int32_t slope = TRUECURVE_WORD(side[0]) + TRUECURVE_WORD(side[1]) * (y >> 16);
    const int32_t most = (int32_t){part} >> shift;
    return {p}_clamp({p}_times(overrun, slope), -most, most) * ((int32_t)1 << shift);
}}
"""

SCALED = """
/* value * position / 2^16, rounded down. Both ways are exact; the first needs a long multiply to be fast. */
static inline int32_t {p}_scaled(int32_t value, int32_t position)
{{
#if defined(__thumb2__) || defined(__riscv_mul) || UINTPTR_MAX > 0xFFFFFFFFUL
    return (int32_t)(((int64_t)(int32_t)((uint32_t)value << 1) * (int32_t)((uint32_t)position << 15)) >> 32);
#else
    return (value >> 16) * position + (int32_t)((((uint32_t)value & 65535U) * (uint32_t)position) >> 16);
#endif
}}
"""

ADD_SQUARE = """
static inline int32_t {p}_add_square(int32_t sum, int32_t k)
{{
    return sum + k * k;
}}
"""

ADD_FINE_SQUARE = """
/* No k passes {largest}. In 16 bits the first way is exact too, and Clang makes it one instruction. */
TRUECURVE_OFTEN int32_t {p}_add_square(int32_t sum, int32_t k, int32_t fine)
{{
#if {largest} < 32768 && defined(__ARM_FEATURE_DSP) && defined(__clang__)
    return sum + (int32_t)(((int64_t)(k * 65536 + fine * 2048) * (int16_t)k) >> 16);
#else
    return sum + k * k + ((k * fine) >> 5);
#endif
}}
"""

GAUSSIAN = """
/* 2^16 * 2^(-q / 2^27). A word of the table is a cell's first value, whose low bits are also its slope. */
static inline int32_t {p}_gaussian(int32_t q, const int32_t *decay)
{{
    const int32_t cell = TRUECURVE_WORD(decay[(q >> 20) & 127]);
    return (cell - ((q >> 8) & 4095) * (cell & 2047)) >> ((q >> 27) + 14);
}}
"""

SPREAD = """
/* The root of the sum of two squares, to within 3%. */
static inline int32_t {p}_combine(int32_t a, int32_t b)
{{
    int32_t larger = a > b ? a : b, smaller = a > b ? b : a;
    return {p}_clamp(larger - (larger >> 3) + (smaller >> 1), larger, {limit});
}}
"""
