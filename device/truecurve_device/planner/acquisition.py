"""Writes the function that reads every input of a model, from the compiled sensor file."""

from truecurve_device.scaling import scaling_statements
from truecurve_device.sources import BIAS
from truecurve_formats.status import FAULT, RAIL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from truecurve_device.planner import Builder

_SOURCE_PER_FUNCTION = 2000  # characters

# `instrument.Instrument` lays out `readers`. Its work array has a word for each signal, then room to sort
# conversions.
_START = """def acquire(inputs, status, readers) -> int:
 codes = ptr32(inputs)
 flags = ptr8(status)
"""
_WORK = " work = ptr32(readers[0])\n"

# Each of these leaves a signal's counts in n: the sum of its conversions.
_ONE = """ n = int(readers[%(reader)d]())
 if n < %(lowest)d or n > %(highest)d: flags[0] = flags[0] | %(rail)d
 if %(shift)d: n >>= %(shift)d
"""
_SUM = """ read = readers[%(reader)d]
 n = 0
 left = %(oversample)d
 while left:
  a = int(read())
  if a < %(lowest)d or a > %(highest)d: flags[0] = flags[0] | %(rail)d
  n += a >> %(shift)d
  left -= 1
"""
_SUM_OF_MIDDLE = """ read = readers[%(reader)d]
 left = %(sorted)d
 while left < %(sorted)d + %(oversample)d:
  a = int(read()) + %(bias)d
  n = left
  while n > %(sorted)d and work[n - 1] > a:
   work[n] = work[n - 1]
   n -= 1
  work[n] = a
  left += 1
 n = 0
 left -= %(discard)d
 while left > %(sorted)d + %(discard)d:
  left -= 1
  a = work[left] - %(bias)d
  if a < %(lowest)d or a > %(highest)d: flags[0] = flags[0] | %(rail)d
  n += a >> %(shift)d
"""
_LOAD = " n = work[%%d] - %d\n" % BIAS
_STORE = " work[%%d] = n + %d\n" % BIAS

# Leaves top / n in n, with `whole` bits before the point and 29 in all.
_DIVIDE = """ negative = (top ^ n) < 0
 a = top if top > 0 else 0 - top
 top = n if n > 0 else 0 - n
 n = 0
 if top < %(minimum)d or a >> %(whole)d >= top: flags[0] = flags[0] | %(fault)d
 else:
  n = a // top
  a -= n * top
  left = 29 - %(whole)d
  while left:
   a += a
   n += n
   if a >= top:
    a -= top
    n += 1
   left -= 1
  if negative: n = 0 - n
"""


def plan_sources(
    settings: "dict[str, Any]", scales: "list[tuple[float, int]]", builder: "Builder"
) -> "dict[str, Any]":
    """The part of a plan that `instrument.Instrument` takes."""
    signals = settings["signals"]
    writer = _Writer(signals, scales, builder)
    lamp, blocks = None, []
    if settings["lamp"]:
        pulsed = [index for index, signal in enumerate(signals) if signal["pulsed"]]
        sample = writer.compile([writer.read(index) + _STORE % index for index in pulsed])
        lamp = (builder.imported("sources.lamp", "Lamp"), settings["lamp"], pulsed, sample)
        blocks.append(" flags[0] = int(readers[%d]())\n" % (1 + len(signals)))
    for index, signal in enumerate(signals):
        block = _LOAD % index if signal["pulsed"] else writer.read(index)
        blocks.append(block + (_STORE % index if signal["operand"] else "") + writer.deliver(signal))
    for ratio in settings["ratios"]:
        top, bottom = (
            _LOAD % index
            + scaling_statements((0.0, exponent), signals[index]["gain"], signals[index]["zero"])
            for index, exponent in ratio["operands"]
        )
        blocks.append(
            top + " top = n\n" + bottom + _DIVIDE % dict(ratio, fault=FAULT) + writer.deliver(ratio)
        )
    acquire = writer.compile(blocks)
    sources = [
        (
            builder.imported("sources." + item["source"], "reader"),
            item["options"],
            item["place"],
            item["oversample"],
        )
        for item in signals
    ]
    room = max(signal["oversample"] if signal["discard"] else 0 for signal in signals)
    idle = not lamp and all(signal["source"] == "adc" for signal in signals)
    return {
        "bench": builder.imported("sources", "IdleBench" if idle else "Bench"),
        "work_words": len(signals) + room,
        "sources": sources,
        "lamp": lamp,
        "acquire": acquire,
        "continuations": writer.continuations,
    }


class _Writer:
    def __init__(
        self, signals: "list[dict[str, Any]]", scales: "list[tuple[float, int]]", builder: "Builder"
    ) -> None:
        self._signals, self._scales, self._builder = signals, scales, builder
        self.continuations: list[Any] = []

    def read(self, index: int) -> str:
        signal = self._signals[index]
        numbers = dict(signal, reader=index + 1, rail=RAIL, bias=BIAS, sorted=len(self._signals))
        if signal["oversample"] == 1:
            return _ONE % numbers
        return (_SUM_OF_MIDDLE if signal["discard"] else _SUM) % numbers

    def deliver(self, item: "dict[str, Any]") -> str:
        index = item["input"]
        if index is None:
            return ""
        return (
            scaling_statements(self._scales[index], item["gain"], item["zero"]) + " codes[%d] = n\n" % index
        )

    def compile(self, blocks: "list[str]") -> "Any":
        """Compiling takes much memory, so each function holds a few blocks, then calls its continuation."""
        body = " return flags[0]\n"
        while True:
            body = blocks.pop() + body
            if blocks and len(body) + len(blocks[-1]) < _SOURCE_PER_FUNCTION:
                continue
            start = _START + (_WORK if "work[" in body else "") + ("" if blocks else " flags[0] = 0\n")
            function = self._builder.function(start + body)
            if not blocks:
                return function
            place = 2 + len(self._signals) + len(self.continuations)
            body = " return int(readers[%d](inputs, status, readers))\n" % place
            self.continuations.append(function)
