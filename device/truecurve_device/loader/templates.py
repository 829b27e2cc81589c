"""The kernel's arithmetic as source, in the order of its steps. `writer.py` lists the locals.

A field is a constant or a word of memory. One named `target` or `to_...` is stored to.
"""

from truecurve_device.loader.writer import FLAG, TIMES_C
from truecurve_formats.fixed import LIMIT, OUTPUT_PART
from truecurve_formats.status import NEVER_SETTLES, WARMING

COPY = "a={value};{target}=a"  # overwrites a

# Leaves an input in a, scaled to its unit's domain.
SCALE_FOR_UNIT = """a={value}
if a<{lowest}:a={lowest};%s
if a>{highest}:a={highest};%s
a=((a-{middle})>>{down})*{factor}""" % (FLAG, FLAG)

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

# Leaves a series' argument in a, and in n how much less than `most` the value was shifted up.
NORMALISE = """a={value};n={most}
if a<{lowest}:a={lowest}
while a<1<<29:a<<=1;n-=1
a=(a-(3<<28))<<2"""
# These three take their other factor, or a series' sum, from c. The last two overwrite a and b.
LOGARITHM = "{target}=(c>>4)+((n+(29-{most}))<<25)"
PRODUCT = "a={value};%s;{target}=a" % TIMES_C
RATIO = "a={value};%s;a>>=n;{target}=a" % TIMES_C

# Leaves a filter's next value in its input. A `fresh` one starts at its source. Overwrites a and b.
FILTER = """a={value}>>{shift}
if a<{lowest}:a={lowest}
if a>{highest}:a={highest}
if {fresh}:{to_held}=a
b={held};a-=b
{target}=(((a&32767)*{rate})>>15)+(a>>15)*{rate}+b"""

# With the input in a, moves the pointer b on to a later piece unless that starts above the input.
SEEK_PIECE = "if a>={start}:b+={step}"
# With b at the input's piece, leaves p there, the position in a, and the highest coefficient in b.
ENTER_PIECE = "p=b;a=(a-{start})>>{down}<<{up};b={value}"
HORNER = "b=(((b>>15)*a+(((b&32767)*a)>>15))>>1)+{value}"  # overwrites b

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

# These run once for each centre. Coordinate k is in zk, its fine bits in fk, and output j in yj.
# The first two sum the distance in a, and overwrite b. A plain `b*b` would go by way of the stack.
ADD_SQUARE = "b={position};a=(b:=z{k}-b)*b{add}"
ADD_FINE = "a=((f{k}*b)>>5)+a"
IF_NEAR = "if not ({furthest}-a)>>31:"  # a sign test, which is faster in viper than a comparison
# Takes the distance in a to the Gaussian. Overwrites b and c. Once a is the exponent, `decay` is the table's
# word at a's bits 20 to 26, and `fraction` is its bits 8 to 19.
GAUSSIAN = """c=(a:=(a>>{shift})*{factor})>>27;b={decay}
a={fraction};a=(b-(b&2047)*a)>>14>>c"""
ADD_WEIGHT = "y{j}=(({weight}*a)>>{shift})+y{j}"  # overwrites nothing else

# Leaves a series' argument in a, and the fall's whole octaves in n.
FALL = """a={value};a={top}-a
if a<0:a=0
if a>30<<{bits}:a=30<<{bits}
n=a>>{bits};a=((a&((1<<{bits})-1))-(1<<({bits}-1)))<<(31-{bits})"""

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

# Adds a unit's own uncertainty to a band, in squares to within 3%. Overwrites a, b and c.
ADD_SPREAD = """a={value};b={own}
if a<b:c=a;a=b;b=c
b=(b>>1)-(a>>3)
if b>0:
 a+=b
 if a>%d:a=%d
{target}=a""" % (LIMIT, LIMIT)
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

# Overwrites a.
COUNT_DOWN = """a={target}
if a:
 status|=%d
 if a!=%d:a-=1;{target}=a""" % (WARMING, NEVER_SETTLES)
