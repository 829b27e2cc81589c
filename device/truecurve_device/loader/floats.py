"""Writes `predict` for a board with 32-bit floats. It works on their bits, since each float sum allocates.

It rounds as float arithmetic does, so its codes and outputs are those of `Model.predict` in plain Python.
"""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from truecurve_device.loader.memory import Memory
    from truecurve_formats.image import Image

# With a scale's exponent within this, no code or output depends on a subnormal float, or overflows one.
# So an input of 0 may be read as 2**-127.
_MOST_EXPONENT = 90

# A number is a * 2**(e - 150). So for a size of 24 bits, e is a float's exponent field.
#
# Takes a signed number to its size, to the nearest 24 bits and even at a tie, and leaves -1 or 0 in sign.
_ROUND = """  sign=a>>31;a=(a^sign)-sign
  if a:
   while not a>>26:a<<=4;e-=4
   while not a>>29:a<<=1;e-=1
   a=((a>>6&1)+a+31)>>6;e+=6
  else:e=1
"""
# Adds the offset to such a size and sign, with 5 more bits, and overwrites b and n. Bits that are shifted
# out leave a 1 at the bottom, which is all that rounding needs.
_ADD_OFFSET = (
    """  a=((a^sign)-sign)<<5;b=words[at];n=words[at+1]
  if n>e:sign=a;a=b;b=sign;sign=e;e=n;n=sign
  n=e-n
  if n>30:n=30
  a+=b>>n|int(b>>n<<n!=b);e-=5
"""
    + _ROUND
)

# `predict` is called with no method or wrapper between, since those would take longer than its own work.
# So its parts are a global. `same` is `floats`, to be read as words; `plainly` takes a NaN.
_PREDICT = """def predict(%(values)s):
 floats,same,memory,run,plainly=parts
 %(stores)s
 bits=ptr32(same);words=ptr32(memory);at=%(table)d;i=0
 while i-%(inputs)d:
  b=bits[i];e=b>>23&255;sign=b>>31;b&=8388607;a=b|8388608
  if e+1>>8 and b:return plainly(%(values)s)
%(less_offset)s  e=156-e-words[at+2]
  if e>>5:a=e>>31&1073741823
  else:a=a<<6>>e;a-=a>>30
  words[i]=(a^sign)-sign;at+=3;i+=1
 status=run()
 i=0
 while i-%(outputs)d:
  a=words[i+%(inputs)d];e=150-words[at+2]
%(round)s%(plus_offset)s  bits[i]=sign<<31|(e-1<<23)+a;at+=3;i+=1
 return [%(results)s ],status
"""


def predict_source(image: "Image", memory: "Memory") -> str:
    """The source of `predict`, or "" if the scales are too extreme for it."""
    if any(abs(exponent) > _MOST_EXPONENT for _, exponent in image.input_scales + image.output_scales):
        return ""
    table, inputs, outputs = len(memory.words), len(image.input_scales), len(image.output_scales)
    for sign, scales in ((-1, image.input_scales), (1, image.output_scales)):
        for offset, exponent in scales:
            (bits,) = struct.unpack("<i", struct.pack("<f", sign * offset))
            field = bits >> 23 & 255
            size = (bits & 0x7FFFFF | 0x800000) << 5 if field else 0
            memory.reserve((-size if bits < 0 else size, field, exponent))
    return _PREDICT % {
        "values": ",".join("x%d" % index for index in range(inputs)),
        "stores": ";".join("floats[%d]=x%d" % (index, index) for index in range(inputs)),
        "results": ",".join("floats[%d]" % index for index in range(outputs)),
        "inputs": inputs,
        "outputs": outputs,
        "table": table,
        "round": _ROUND,
        "less_offset": _ADD_OFFSET if any(offset for offset, _ in image.input_scales) else "",
        "plus_offset": _ADD_OFFSET if any(offset for offset, _ in image.output_scales) else "",
    }
