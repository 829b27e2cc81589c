"""Reads a sensor's raw inputs, through the app's own code or from printed lines. What is flashed stays."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from truecurve.board.file_set import runtime_files
from truecurve.board.link import connect, memory_advice
from truecurve.board.live import Live
from truecurve.board.startup import import_runtime, sources_advice, start_sources
from truecurve.board.store import Store, runtime_path
from truecurve.capture.listener import Listener, listening
from truecurve.capture.settling import Point, Progress, Settler, bench_period_us
from truecurve.dataset import Column
from truecurve.monitor import Reading
from truecurve.sensor import Sensor, compile_sensor, match_inputs
from truecurve.sensor.checks import board_notes
from truecurve.sensor.compiler import exponent_for


@dataclass(frozen=True)
class Session:
    _live: Live | Listener
    _settler: Settler
    notes: tuple[str, ...]  # what the user should know, such as a source that failed at the start

    def latest(self) -> Reading:
        return next(self._readings())

    def measure(self, timeout: float | None = None, progress: Progress | None = None) -> Point:
        """Average the inputs once they hold still. Raises UnsteadyError after `timeout` seconds."""
        return self._settler.measure(self._readings(), timeout, progress, self._live.failures)

    def _readings(self) -> Iterator[Reading]:
        return (row._replace(values=row.values[: len(self._settler.names)]) for row in self._live.readings())


@contextlib.contextmanager
def capturing(
    sensor: Sensor,
    inputs: Sequence[Column],
    port: str | None = None,
    settle: float | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Iterator[Session]:
    """`inputs` gives the order of the values, as `CapturedTable.inputs` does."""
    names, settle = [column.name for column in inputs], settle or sensor.capture.settle
    if sensor.reads_lines:
        match_inputs(sensor, inputs)
        with listening(sensor, names, port) as listener:
            yield Session(listener, Settler(names, listener.behaviours, listener.period, settle), ())
        return
    with connect(port) as link:
        link.board.require_runtime()
        compiled = compile_sensor(sensor, inputs, link.board.target)
        period_us = bench_period_us(compiled.settings)
        store = Store(link)
        with store.staging(keep=True):  # `flash` comes next, and will find the runtime there
            store.write_entries(runtime_files(compiled.settings, "readout"), progress)
        exponents = [exponent_for(behaviour.largest) for behaviour in compiled.inputs]
        import_runtime(
            link,
            runtime_path(),
            "import json\nfrom truecurve_device.planner import make_plan\n"
            "from truecurve_device.readout import Readout",
        )
        with memory_advice(sources_advice(compiled.settings)):
            link.run("chunks = []")
            link.feed("chunks.append", json.dumps(compiled.settings | {"period_us": period_us}).encode())
            link.run(f"model = Readout({[''] * len(names)}, {exponents})")
        failures = start_sources(
            link, compiled.settings, "make_plan('app', model, json.loads(b''.join(chunks)), 0)"
        )
        notes = (*board_notes(sensor, link.board.target), *failures)
        settler = Settler(names, compiled.inputs, period_us / 1e6, settle)
        yield Session(Live(link, period_us), settler, notes)
