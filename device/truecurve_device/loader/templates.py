"""The kernel's arithmetic as source, in the order of its steps. `writer.py` lists the locals.

A field is a constant or a word of memory. One named `target` or `to_...` is stored to. The steps that have
a module of their own keep their templates there.
"""

from truecurve_device.loader.writer import FLAG, TIMES_C
from truecurve_formats.fixed import LIMIT, OUTPUT_PART

COPY = "a={value};{target}=a"  # overwrites a
PRODUCT = "c={factor}\na={value};%s;{target}=a" % TIMES_C  # overwrites a, b and c

# Overwrites a.
CLAMP_INPUT = (
    """a={value}
if a<{low} or a>{high}:
 %s
 if a<{lowest}:a={lowest}
 if a>{highest}:a={highest}
{target}=a"""
    % FLAG
)
# The same with ends, which may lie inside the range. Sets `beyond` unless a is from `first` to `last`.
CLAMP_TO_ENDS = (
    """a={value}
if a<{first} or a>{last}:
 beyond=1
 if a<{low} or a>{high}:%s
 if a<{lowest}:a={lowest}
 if a>{highest}:a={highest}
{target}=a"""
    % FLAG
)

# Clamps a to between -b and b, and overwrites b.
_WITHIN_B = "if a>b:a=b\nb=0-b\nif a<b:a=b"

# Overwrites a, b and c. One test of the size, which is at most 1 too large, spares most readings two.
CLAMP_AXIS = """a={value};b=0
if ((a>>31^a)+1)>>(30-{shift}):
 c=a;b={highest}
 %s
 b=c-a
 if b:%s
{to_excess}=b;a<<={shift};{target}=a""" % (_WITHIN_B.replace("\n", "\n "), FLAG)

# Overwrites a and b. `cells` is the map's word number a.
CHECK_CELL = """a={row}>>{shift};b={column}>>{shift}
if (a|b)&{mask}:%s
elif (({cells}>>b)&1)^1:%s""" % (FLAG, FLAG)

# Overwrites a and b.
ADD_RISE = "a={value};b={highest}\n%s\na<<={shift};a+={output};{target}=a" % _WITHIN_B

# Walks the pointer b from a tree's root to a leaf. `value` is word number a. Overwrites a.
FIND_LEAF = """b={table}
while a:={feature}:
 a={value}
 if a>{threshold}:b={right}+b
 else:b+={step}"""

# With p at an input's record, leaves its overrun in `excess`. Overwrites a and b.
FIND_OVERRUN = """a={value};b={lowest}
if a<b:a=b
b={highest}
if a>b:a=b
excess=a-{clamped}"""
# Carries one output on by the overrun, and leaves the rise in a. Overwrites b and c.
RUN_ON = """c=({output}>>16)*{gain}+{slope};a=excess
%s;c={shift};b=%d>>c
%s
a<<=c;b=a+{output}
if b>%d:b=%d
if b<%d:b=%d
{target}=b""" % (TIMES_C, OUTPUT_PART, _WITHIN_B, LIMIT, LIMIT, -LIMIT, -LIMIT)
# Widens a flagged reading's band by the size of the rise in a. Overwrites a and b.
WIDEN = (
    """if status:
 b=a>>31;a=(a^b)-b+{value}
 if a>>30:a=%d
 {target}=a"""
    % LIMIT
)

# Leaves the gain's change in c, and overwrites a and b.
TRIM = """c={gain};a={value};%s
a=a+{value}+{zero}
if a>%d:a=%d;%s
if a<%d:a=%d;%s
{target}=a""" % (TIMES_C, LIMIT, LIMIT, FLAG, -LIMIT, -LIMIT, FLAG)
TRIM_BAND = """
a={band};%s
a+={band}
if a<0:a=0
if a>>30:a=%d
{to_band}=a""" % (TIMES_C, LIMIT)

# Keeps the best score in b, its class in n and the second best in c. Overwrites a.
RANK_SCORE = """a={value}
if a>b:c=b;b=a;n={index}
elif a>c:c=a"""
STORE_CLASS = """a=b-c
if a>%d:a=%d
{target}=n;{to_margin}=a""" % (LIMIT, LIMIT)
