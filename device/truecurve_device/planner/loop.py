"""Writes the steady loop: it keeps time, takes a reading in each slot, and repeats the header in between."""

from truecurve_device.scaling import scaler_source
from truecurve_formats import status, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from truecurve_device.planner import Builder

# Runs until there is time to sleep, and returns the microseconds. At high rates there never is, so it also
# returns every 64 turns: viper code doesn't see Ctrl-C.
#
# state: 0 ticks_us and 1 ticks_ms at the last turn, 2 microseconds into the slot, 3 microseconds into
# the second, 4 flags owed to the next reading, 5 the next header piece, 6 microseconds until it is due,
# and what is known only at the start: 7 the stream's id, 8 its header's pieces, 9 whether to call `tend`.
#
# ticks_us wraps every 18 minutes. When ticks_ms shows a pause of over 500 s, the clock catches up 500 s
# a turn, which keeps it exact. The sequence number counts slots, so a missed slot shows as a loss.
#
# A dynamic model's history starts again after a missed slot, and keeps nothing of a faulty reading.
#
# A viper function that names a global costs 6 us more to call, so these take all they use as arguments.
_STEP = """def step(state: ptr32, frame, parts) -> int:
 (ticks_us, ticks_ms, acquire, flags, readers, run, inputs, outputs,
  put, send, text, table, poll, write, pieces, restart, tend, bands) = parts
 words = ptr32(frame)
 input_codes = ptr32(inputs)
 output_codes = ptr32(outputs)
 if %(band)d: band_codes = ptr32(bands)
 turns = 64
 while turns:
  turns -= 1
  phase = state[2]
  elapsed = (int(ticks_us()) - state[0]) & 0x3FFFFFFF
  if phase + elapsed + 250 > %(period)d:
   while phase + elapsed < %(period)d: elapsed = (int(ticks_us()) - state[0]) & 0x3FFFFFFF
  pause = (int(ticks_ms()) - state[1]) & 0x3FFFFFFF
  if pause > 500000:
   pause = 500000
   elapsed = 500000000
  state[0] = (state[0] + elapsed) & 0x3FFFFFFF
  state[1] = (state[1] + pause) & 0x3FFFFFFF
  micros = state[3] + elapsed
  while micros >= 1000000:
   micros -= 1000000
   words[1] = words[1] + 1
  state[3] = micros
  phase += elapsed
  if phase >= %(period)d:
   n = 1
   if phase - %(period)d >= %(period)d:
    n = phase // %(period)d
    state[4] = %(late)d
   phase -= n * %(period)d
   words[0] = (words[0] + n) & 0x3FFFFFFF
   if elapsed != 500000000:
    n = int(acquire(inputs, flags, readers)) | state[4]
    state[4] = 0
    if %(dynamic)d and n & %(gap)d: restart()
    words[2] = (n | int(run())) << %(time_bits)d | micros
    if %(dynamic)d and n & %(fault)d: restart()
    n = 0
    while n < %(inputs)d:
     words[n + %(first_input)d] = input_codes[n]
     n += 1
    n = 0
    while n < %(outputs)d:
     words[n + %(first_output)d] = output_codes[n]
     if %(band)d: words[n + %(first_band)d] = band_codes[n]
     n += 1
    put(text, state[7], %(reading_mark)d, table, frame, %(words)d)
  state[2] = phase
  if state[6] > elapsed: state[6] = state[6] - elapsed
  else:
   state[5] = state[5] + int(put(text, 0, %(header_mark)d, table, pieces[state[5]], %(piece_words)d))
   state[6] = 20000
   if state[5] == state[8]:
    state[5] = 0
    state[6] = 400000
  n = 20000
  if int(send(table, text, poll, write)): n = 500
  if state[9]:
   wait = int(tend(phase))
   if wait < n: n = wait if wait > 0 else 0
  wait = %(period)d - 150 - phase - ((int(ticks_us()) - state[0]) & 0x3FFFFFFF)
  if wait > 50: return wait if wait < n else n
 return 0
"""


def plan_loop(
    model: "Any", settings: "dict[str, Any]", sensor_crc: int, builder: "Builder"
) -> "dict[str, Any]":
    """The part of a plan that `app.App` takes."""
    inputs, outputs = len(model.inputs), len(model.outputs)
    words = wire.reading_words(inputs, outputs, bool(model.bands))
    numbers = {
        "period": settings["period_us"],
        "dynamic": bool(model.history),
        "late": status.LATE,
        "fault": status.FAULT,
        "gap": status.LATE | status.FAULT,
        "time_bits": wire.MICROSECOND_BITS,
        "inputs": inputs,
        "outputs": outputs,
        "first_input": wire.READING_PREFIX_WORDS,
        "first_output": wire.READING_PREFIX_WORDS + inputs,
        "band": bool(model.bands),
        "first_band": wire.READING_PREFIX_WORDS + inputs + outputs,
        "words": words,
        "piece_words": wire.PIECE_WORDS,
        "reading_mark": wire.READING_MARK,
        "header_mark": wire.HEADER_MARK,
    }
    if settings["text"]:
        stream = _plan_text(settings["text"], builder)
    else:
        from truecurve_device.planner.frames import plan_frames

        stream = plan_frames(model, settings, sensor_crc, builder)
    return {
        "step": builder.function(_STEP % numbers),
        "frame_words": words,
        "stream": stream,
        "port": builder.imported("paced", "Paced")
        if settings["uart_rate"]
        else builder.imported("port", "Usb"),
        "uart_rate": settings["uart_rate"],
    }


def _plan_text(layout: "dict[str, Any]", builder: "Builder") -> "dict[str, Any]":
    """What `plain_text.TextStream` takes."""
    columns = [
        (
            column["word"],
            column["shift"],
            column["before"].encode(),
            column["after"].encode(),
            column["decimals"],
            builder.function(scaler_source((0.0, 0), column["gain"], column["zero"])),
        )
        for column in layout["columns"]
    ]
    return {
        "class": builder.imported("plain_text", "TextStream"),
        "columns": columns,
        "status_label": layout["status"].encode(),
        "longest": layout["longest"],
    }
