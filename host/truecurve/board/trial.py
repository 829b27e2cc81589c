"""Runs a model on a board without changing what is flashed there."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from truecurve.board import runtime
from truecurve.board.launcher import installed
from truecurve.board.link import Link, connect, memory_advice
from truecurve.board.startup import NO_ROOM_FOR_MODEL, import_runtime
from truecurve.board.store import Store, entry_path, runtime_path
from truecurve.board.trims import read_record
from truecurve.dataset import Ints
from truecurve.errors import BoardError
from truecurve.integer.evaluate import Codes
from truecurve.model import Model
from truecurve_formats.status import OUTSIDE

if TYPE_CHECKING:
    from truecurve_device.replay import Step

_CODES_PER_EXCHANGE = 256

# The same loop without the call is timed and subtracted. A virtual board's own clock is simulated, so it
# is timed by the host's, and it has no heap to measure.
_TIME_ROW = """import gc, time
ticks = getattr(time, 'host_ticks_us', time.ticks_us)
def allocation(run):
 if not hasattr(gc, 'mem_alloc'): return None
 gc.collect()
 gc.disable()
 try:
  heap = gc.mem_alloc()
  run()
  return gc.mem_alloc() - heap
 finally: gc.enable()
def time_row(row):
 for i, code in enumerate(row): model.inputs[i] = code
 run = model.run
 start = ticks()
 run()
 calls = min(200, 1 + 50000 // (1 + (ticks() - start & 0x3FFFFFFF)))
 start = ticks()
 for _ in range(calls): run()
 middle = ticks()
 for _ in range(calls): pass
 end = ticks()
 return (middle - start & 0x3FFFFFFF) - (end - middle & 0x3FFFFFFF), calls, allocation(run)
"""


@dataclass(frozen=True)
class Timing:
    board: str
    viper: bool
    us_per_prediction: float  # the mean over the check vectors inside the calibrated region
    slowest_us: float  # of any check vector
    bytes_allocated_per_prediction: int | None  # None on a virtual board
    flashed: bool = False  # it is what `flash` installed, and not a kernel that the board just compiled


def run_steps(model: Model, steps: "Iterable[Step]", port: str | None = None) -> tuple[Codes, Ints]:
    """The board's output codes and status for `model.steps(...)`, ready for `model.decode`."""
    outputs, _, status = run_steps_with_uncertainty(model, steps, port)
    return outputs, status


def run_steps_with_uncertainty(
    model: Model, steps: "Iterable[Step]", port: str | None = None
) -> tuple[Codes, Codes, Ints]:
    """As `run_steps`, with the band's codes in between, ready for `model.decode_with_uncertainty`."""
    results: list[list[int]] = []
    rows = max(1, _CODES_PER_EXCHANGE // (len(model.inputs) + 3 * len(model.outputs) + 2))
    remaining = iter(steps)
    with _connected(port) as (link, store), _loaded(link, store, model):
        link.run("from truecurve_device.replay import replay")
        while some := list(itertools.islice(remaining, rows)):
            results += link.evaluate(f"replay(model, {some!r})")
    return model.split_replayed(results)


def bench(model: Model, port: str | None = None, use_flashed: bool = True) -> Timing:
    """Time whole predictions at each of the model's check vectors: as flashed, if the board has the model."""
    with _connected(port) as (link, store):
        if use_flashed and _is_flashed(store, model):
            _load_flashed(link, store, model)
            return _time_predictions(link, model, flashed=True)
        with _loaded(link, store, model):
            return _time_predictions(link, model, flashed=False)


def _time_predictions(link: Link, model: Model, flashed: bool) -> Timing:
    checks = model.image.checks
    link.run(_TIME_ROW)
    results = [link.evaluate(f"time_row({list(inputs)})") for inputs, _, _ in checks]
    board, viper = link.evaluate("(getattr(sys.implementation, '_machine', sys.platform), model.viper)")
    times = [total / calls for total, calls, _ in results]
    inside = [us for us, (_, _, status) in zip(times, checks, strict=True) if not status & OUTSIDE] or times
    allocated = max((heap for _, _, heap in results if heap is not None), default=None)
    return Timing(board, viper, round(sum(inside) / len(inside), 2), round(max(times), 2), allocated, flashed)


@contextlib.contextmanager
def _connected(port: str | None) -> Iterator[tuple[Link, Store]]:
    with connect(port) as link:
        link.board.require_runtime()
        yield link, Store(link)


def _is_flashed(store: Store, model: Model) -> bool:
    """With this model, by this version."""
    found = installed(store)
    wanted = runtime_path(), entry_path("model", model.binary, ".bin")
    return found is not None and (found.runtime, found.app[0]) == wanted


def _load_flashed(link: Link, store: Store, model: Model) -> None:
    """Give the board the global `model`, with the model's unit record or else the board's own."""
    import_runtime(link, "", "from truecurve_device import FLASHED, Model")
    with memory_advice(NO_ROOM_FOR_MODEL):
        link.run("model = Model(FLASHED[0], floats=False)")
        record = model.unit
        if not record and (stored := read_record(store, model.image.id)):
            record, _ = stored
        if record:
            link.run(f"model.load_unit({record.content!r})")


@contextlib.contextmanager
def _loaded(link: Link, store: Store, model: Model) -> Iterator[None]:
    """Give the board the global `model`, which goes to its RAM only."""
    folder = runtime_path()
    with store.staging(keep=False):
        files = runtime.library_files().items()
        store.write_entries({f"{folder}/{path}": runtime.stripped(text) for path, text in files})
        import_runtime(link, folder, "from truecurve_device import Model\nchunks = []")
        with memory_advice(NO_ROOM_FOR_MODEL):
            link.feed("chunks.append", model.binary)
            link.run("chunks = b''.join(chunks)\nmodel = Model(chunks, floats=False)")
            if link.evaluate("model.id") != model.image.id:
                raise BoardError("The model did not arrive intact. Check the cable and try again.")
            if model.unit:
                link.run(f"model.load_unit({model.unit.content!r})")
        yield
