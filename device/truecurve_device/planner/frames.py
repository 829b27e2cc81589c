"""Writes the functions that queue frames and send them, without ever waiting for the host.

A USB port that polls as writable may have room for one byte only, and a longer write then blocks for
500 ms. But its queue is a multiple of 64 bytes long and drains 64 bytes at a time. So if every write is
exactly 64 bytes, any room at all is room for a whole write.

A paced port (see `paced`) has no such queue, and takes whatever is waiting, in shorter writes: before
MicroPython 1.27, an ESP32's USB may hold back a packet of exactly 64 bytes.
"""

from truecurve_formats import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from truecurve_device.planner import Builder

_QUEUE_US = 7500  # how long the host may look away before readings are dropped
_PROMPT_US = 10000  # readings this far apart are padded out, so that none waits for the next

# text: the 64 digits, a frame's bytes, the ring of queued characters, and room for a frame to overrun it.
# table: the CRC table, then the characters queued (256) and sent (257), modulo 65536; then 32 ones.
#
# A frame that doesn't fit is dropped whole. Others leave room for a header piece, so a monitor can join
# even when the link is too slow. The CRC is kept within 32 bits, so 32-bit, 64-bit and unbounded integers
# give the same one. Viper keeps the first arguments in registers, so `word` and `at` are put to reuse:
# they arrive as the CRC's seed and the frame's mark. Its comparisons are slow, so loops test a difference.
_PUT = """def put(word: int, at: int, text: ptr8, table: ptr32, words: ptr32, count: int) -> int:
 queued = table[256]
 room = %(size)d - ((queued - table[257]) & 65535) - 72
 if at != %(header_mark)d: room -= 132
 if room < 6 * count: return 0
 start = %(ring)d + (queued & %(mask)d)
 text[start] = at
 ones = table[258]
 crc = word ^ ones
 staged = ptr32(text)
 at = 0
 while at - count:
  word = words[at]
  %(store)s
  word = (word ^ crc) & ones
  word = table[word & 255] ^ int(uint(word) >> 8)
  word = table[word & 255] ^ int(uint(word) >> 8)
  word = table[word & 255] ^ int(uint(word) >> 8)
  crc = table[word & 255] ^ int(uint(word) >> 8)
  at += 1
 word = crc ^ ones
 %(store)s
 count = 68 + 4 * at
 text[count] = 0
 text[count + 1] = 0
 at = start + 1
 i = 64
 while (i - count) >> 31:
  word = (text[i] << 8 | text[i + 1]) << 8 | text[i + 2]
  text[at] = text[word >> 18]
  text[at + 1] = text[word >> 12 & 63]
  text[at + 2] = text[word >> 6 & 63]
  text[at + 3] = text[word & 63]
  at += 4
  i += 3
 text[at] = 10
 at += 1
 while at & %(pad)d:
  text[at] = 32
  at += 1
 table[256] = (queued + at - start) & 65535
 at = (at + 3 >> 2) - (%(ring)d + %(size)d >> 2)
 while at > 0:
  at -= 1
  %(wrap)s
 return 1
"""

# Only viper can reach a bytearray by words. `store` puts `word` at place `at` among the frame's bytes,
# and `wrap` moves word `at` of an overrun to the ring's start.
_BY_WORDS = {
    "store": "staged[at + 16] = word",
    "wrap": "staged[at + (%(ring)d >> 2)] = staged[at + (%(ring)d + %(size)d >> 2)]",
}
_BY_BYTES = {
    "store": "text[64 + 4 * at : 68 + 4 * at] = (word & ones).to_bytes(4, 'little')",
    "wrap": "for i in range(%(ring)d + 4 * at, %(ring)d + 4 * at + 4): text[i] = text[i + %(size)d]",
}

# Viper refuses a literal of 2**30 or more, and int() keeps the parser from folding one.
_FILL_TABLE = """def fill(table: ptr32):
 table[256] = 0
 table[257] = 0
 table[258] = int(0xFFFF) << 16 | 0xFFFF
 for index in range(256):
  crc = index
  for _ in range(8):
   crc = int(uint(crc) >> 1) ^ (crc & 1) * (int(0xEDB8) << 16 | 0x8320)
  table[index] = crc
"""

# Returns 0 unless a write is still waiting.
_SEND = """def send(table: ptr32, text, poll, write) -> int:
 waiting = (table[256] - table[257]) & 65535
 burst = %(burst)d
 while waiting >= %(least)d and burst:
  for _ in poll(0): break
  else: break
  start = table[257] & %(mask)d
  count = 64
  if %(paced)d:
   count = waiting if waiting < 60 else 60
   if start + count > %(size)d: count = %(size)d - start
  write(text, %(ring)d + start, count)
  table[257] = (table[257] + count) & 65535
  waiting -= count
  burst -= 1
 return waiting if %(paced)d else waiting >> 6
"""


def plan_frames(
    header: bytes, words: int, readings: int, settings: "dict[str, Any]", builder: "Builder"
) -> "dict[str, Any]":
    """What `stream.Stream` takes. A frame has at most this many words, and at least this many readings."""
    period_us, uart_rate, length = settings["period_us"], settings["uart_rate"], wire.frame_length(words)
    size = 512
    while size < 8192 and size < length * max(2, _QUEUE_US // (readings * period_us)) + 256:
        size *= 2
    longest = (max(length, wire.frame_length(wire.NOTE_WORDS)) + 63) // 64 * 64
    ring = 64 + longest
    numbers = {
        "ring": ring,
        "size": size,
        "mask": size - 1,
        "pad": 63 if period_us >= _PROMPT_US and not uart_rate else 0,
        "least": 1 if uart_rate else 64,
        "paced": bool(uart_rate),
        "burst": length // (64 * (readings - 1)) + 1 if readings > 1 else (length + 80) // 64,
        "header_mark": wire.HEADER_MARK,
    }
    lines = {name: line % numbers for name, line in (_BY_WORDS if builder.viper else _BY_BYTES).items()}
    return {
        "class": builder.imported("stream", "Stream"),
        "header": header,
        "text_bytes": ring + size + longest,
        "fill_table": builder.function(_FILL_TABLE),
        "put": builder.function(_PUT % dict(numbers, **lines)),
        "send": builder.function(_SEND % numbers),
    }
