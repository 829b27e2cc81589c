"""Writes the steady loop: it keeps time, takes a reading in each slot, and repeats the header in between."""

from truecurve_device.scaling import scaler_source
from truecurve_formats import status, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from truecurve_device.planner import Builder

# With slots shorter than this, sending is most of the work, so readings share frames. No reading is taken
# while a frame is encoded, and one of this many words takes a Pico about 100 us.
_SHARING_US, _SHARED_WORDS = 500, 40

# The words of `state`. `app.App` sets those up to `tended`.
_STATE = (
    "ticks_us",  # at the last turn
    "ticks_ms",
    "micros",  # into the second
    "phase",  # microseconds into the slot
    "stream_id",
    "piece_count",
    "tended",  # whether the bench has work between readings
    "seconds",
    "slots",  # begun so far
    "owed",  # flags, for the next reading
    "piece",  # the header's next
    "until_piece",  # microseconds
    "filled",  # words of a shared frame
    "bands",  # the first of the last reading's, where frames are shared
)

# Runs until there is time to sleep, and returns the microseconds. At high rates there never is, so it also
# returns after `n` turns: viper code doesn't see Ctrl-C.
#
# ticks_us wraps every 18 minutes. When ticks_ms shows a pause of over 500 s, the clock catches up 500 s
# a turn, which keeps it exact. The sequence number counts slots, so a missed slot shows as a loss.
#
# A dynamic model's history starts again after a missed slot, and keeps nothing of a faulty reading.
#
# A viper function that names a global costs 6 us more to call, so these take all they use as arguments.
_STEP = """def step(state: ptr32, n: int, parts) -> int:
 (ticks_us, ticks_ms, acquire, flags, readers, run, model_codes, frame,
  put, send, text, table, poll, write, pieces, restart, tend) = parts
 words = ptr32(frame)
 codes = ptr32(model_codes)
 turns = n
 while turns:
  turns -= 1
  phase = {phase}
  n = (int(ticks_us()) - {ticks_us}) & 0x3FFFFFFF
  if phase + n + 250 > {period}:
   while phase + n < {period}: n = (int(ticks_us()) - {ticks_us}) & 0x3FFFFFFF
  pause = (int(ticks_ms()) - {ticks_ms}) & 0x3FFFFFFF
  if pause > 500000:
   pause = 500000
   n = 500000000
  elapsed = n
  {ticks_us} = ({ticks_us} + n) & 0x3FFFFFFF
  {ticks_ms} = ({ticks_ms} + pause) & 0x3FFFFFFF
  phase += n
  n += {micros}
  while n >= 1000000:
   n -= 1000000
   {seconds} = {seconds} + 1
  {micros} = n
  n = {until_piece} - elapsed
  {until_piece} = n if n > 0 else 0
  {phase} = phase
  if phase >= {period}:
   n = 1
   if phase - {period} >= {period}:
    n = phase // {period}
    {owed} = {late}
   phase -= n * {period}
   {phase} = phase
   {slots} = ({slots} + n) & 0x3FFFFFFF
   if elapsed != 500000000:
    n = int(acquire(model_codes, flags, readers)) | {owed}
    {owed} = 0
    if {dynamic} and n & {gap}: restart()
    stamp = (n | int(run())) << {time_bits} | {micros}
    if {dynamic} and n & {fault}: restart()
{deliver}
  if not {until_piece}:
   {piece} = {piece} + int(put(0, {header_mark}, text, table, pieces[{piece}], {piece_words}))
   {until_piece} = 20000
   if {piece} == {piece_count}:
    {piece} = 0
    {until_piece} = 400000
   if {sharing}: continue
  n = 20000
  if int(send(table, text, poll, write)): n = 500
  if {tended}:
   wait = int(tend(phase))
   if wait < n: n = wait if wait > 0 else 0
  if {period} > 200:
   wait = {period} - 150 - phase - ((int(ticks_us()) - {ticks_us}) & 0x3FFFFFFF)
   if wait > 50: return wait if wait < n else n
 return 0
"""

# These send the reading in `stamp` and `codes`, and overwrite n.
_IN_ITS_OWN_FRAME = """    words[0] = ({slots} - 1) & 0x3FFFFFFF
    words[1] = {seconds}
    words[2] = stamp
    n = 0
    while n - {code_count}:
     words[n + 3] = codes[n]
     n += 1
    put({stream_id}, {reading_mark}, text, table, frame, 3 + {code_count})"""
# Here a turn that encodes a frame, or a piece of the header, sends nothing, so the next reading is in time.
_IN_A_SHARED_FRAME = """    at = {filled}
    if at and n & {late}:
     put({stream_id}, {reading_mark}, text, table, frame, at)
     at = 0
    changed = 0
    if not at:
     words[0] = ({slots} - 1) & 0x3FFFFFFF
     words[1] = {seconds}
     at = 2
     changed = 1
    n = 0
    while n - {value_count}:
     words[n + at + 1] = codes[n]
     n += 1
    while n - {code_count}:
     changed |= codes[n] ^ {held_band}
     {held_band} = codes[n]
     words[n + at + 1] = codes[n]
     n += 1
    if not changed:
     stamp |= {same_bands}
     n = {value_count}
    words[at] = stamp
    n += at + 1
    {filled} = n
    if n + 1 + {code_count} > {frame_words}:
     {filled} = 0
     put({stream_id}, {reading_mark}, text, table, frame, n)
     continue"""


def plan_loop(
    model: "Any", settings: "dict[str, Any]", sensor_crc: int, builder: "Builder"
) -> "dict[str, Any]":
    """The part of a plan that `app.App` takes."""
    code_count, value_count = len(model.codes), len(model.inputs) + len(model.outputs)
    fitting = (_SHARED_WORDS - 2) // (1 + code_count)  # readings to a frame, if every one has its bands
    readings = max(1, fitting) if settings["period_us"] < _SHARING_US else 1
    words = _SHARED_WORDS if readings > 1 else wire.READING_PREFIX_WORDS + code_count
    fields: dict[str, Any] = {name: "state[%d]" % place for place, name in enumerate(_STATE)}
    fields.update(
        held_band="state[n + %d]" % (_STATE.index("bands") - value_count),
        period=settings["period_us"],
        dynamic=int(bool(model.history)),
        sharing=int(readings > 1),
        late=status.LATE,
        fault=status.FAULT,
        gap=status.LATE | status.FAULT,
        time_bits=wire.MICROSECOND_BITS,
        code_count=code_count,
        value_count=value_count,
        same_bands=wire.SAME_BANDS,
        frame_words=words,
        piece_words=wire.PIECE_WORDS,
        reading_mark=wire.READING_MARK,
        header_mark=wire.HEADER_MARK,
    )
    deliver = (_IN_A_SHARED_FRAME if readings > 1 else _IN_ITS_OWN_FRAME).format(**fields)
    if settings["text"]:
        stream = _plan_text(settings["text"], builder)
    else:
        from truecurve_device.planner.frames import plan_frames

        header = wire.start_header(model, {"period_us": settings["period_us"], "sensor": sensor_crc})
        stream = plan_frames(header, words, readings, settings, builder)
    port = ("paced", "Paced") if settings["uart_rate"] else ("port", "Usb")
    return {
        "class": builder.imported("app", "App"),
        "step": builder.function(_STEP.format(deliver=deliver, **fields)),
        "state_words": len(_STATE) + len(model.bands),
        "frame_words": words,
        "stream": stream,
        "port": builder.imported(*port),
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
