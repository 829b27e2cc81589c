"""A flashed board, taken over to be adjusted or verified. It knows its own model and sensor file."""

import contextlib
import json
import zlib
from collections.abc import Iterator, Sequence

import msgspec

from truecurve import units
from truecurve.board import trims
from truecurve.board.launcher import installed
from truecurve.board.link import Link, connect
from truecurve.board.live import Live
from truecurve.board.startup import import_runtime, start_sources
from truecurve.board.store import Store, runtime_path
from truecurve.board.trims import Adjustment, Standard, StoredTrim, StoredUnit, UnreadableTrimError
from truecurve.capture.settling import Point, Progress, Settler, bench_period_us
from truecurve.errors import BoardError, ModelError
from truecurve.model import Model
from truecurve.sensor.compiler import Behaviour
from truecurve.trim.line import require_good_reading, require_trimmable, require_usual, solve
from truecurve.unit_record import UnitRecord


class Unit:
    def __init__(self, link: Link) -> None:
        self._link, self._store = link, Store(link)
        self._live: Live | None = None
        found = installed(self._store)
        if found is None:
            raise BoardError("The board runs no model yet. Run `truecurve flash` first.")
        self._runtime, names = found
        model, sensor = (self._store.read(path) or b"" for path in names[:2])
        if zlib.crc32(sensor) != names[2]:
            raise BoardError("The board's sensor file is damaged. Flash the board again.")
        self.model, self._settings = Model(model), json.loads(sensor)
        self._at_start: StoredUnit | None = None  # files can't be read while the sensor runs

    def record(self) -> UnitRecord | None:
        """What the board applies to its model, with any trim."""
        stored = self._stored()
        return stored.record if stored else None

    def trim(self) -> StoredTrim | None:
        stored = self._stored()
        return stored.trim if stored else None

    def history(self) -> tuple[Adjustment, ...]:
        """Every change of the record, from the oldest."""
        stored = self._stored()
        return stored.history.adjustments if stored else ()

    def other_models(self) -> list[int]:
        """The other models that have a record here. Each applies only while its own model is flashed."""
        return [model for model in trims.trimmed_models(self._files()) if model != self.model.image.id]

    def store(self, record: UnitRecord) -> list[str]:
        """Put a record in place of the board's, and return notes for the user. A power cut leaves either."""
        self.model.with_unit(record)  # refuses another model's
        self._require_runtime()
        stored, notes = trims.replacing(self._files(), self.model, record, self._settings["acquisition"])
        self._write(stored)
        return notes

    def name(self, serial: str) -> None:
        """Give the unit a serial number."""
        self.require_trimmable()
        old = self._stored() or trims.new_unit(self.model)
        self._write(StoredUnit(units.with_serial(old.record, serial), old.history))

    def clear(self) -> bool:
        """Remove this model's trim, and any file that can't be read. Return whether this model had either.

        An adapted unit stays adapted.
        """
        store, own = self._files(), self.model.image.id
        for model in self.other_models():
            self._remove_unreadable(model)
        removed = self._remove_unreadable(own)
        try:
            stored = self._stored()
        except UnreadableTrimError:  # only the history is damaged
            found = trims.read_record(store, own)
            assert found
            stored = trims.with_record(self.model, trims.new_unit(self.model), found[0], "")
            removed = True
        if stored and (removed or stored.trim):
            self._write(trims.without_trim(stored))
            return True
        return removed

    def require_trimmable(self) -> None:
        require_trimmable(self.model)
        self._require_runtime()

    def start(self) -> Live:
        """Run the sensor. Call it before waiting for a person: an idle board restarts after 30 s."""
        self._require_runtime()
        period_us = bench_period_us(self._settings)
        if self._live is None:
            self._at_start = self._stored()  # a damaged one is reported before any standard is used up
            import_runtime(self._link, "", "from truecurve_device import FLASHED, Model")
            self._link.run("model = Model(FLASHED[0], floats=False)")
            self._link.run("from truecurve_device.planner import plan_flashed")
            plan = f"plan_flashed('app', model, period_us={period_us}, text=None)"
            start_sources(self._link, self._settings, plan)
            self._live = Live(self._link, period_us)
        return self._live

    def read_point(
        self, settle: float | None = None, timeout: float | None = None, progress: Progress | None = None
    ) -> Point:
        """The inputs and then the outputs, as the board streams them, once the inputs hold still."""
        period_us = bench_period_us(self._settings)
        default, behaviours = msgspec.json.decode(
            self._settings["settling"], type=tuple[float, list[Behaviour]]
        )
        settler = Settler(self.model.image.input_names, behaviours, period_us / 1e6, settle or default)
        live = self.start()
        return settler.measure(live.readings(), timeout, progress, live.failures)

    def measure(
        self,
        true: Sequence[float],
        settle: float | None = None,
        timeout: float | None = None,
        progress: Progress | None = None,
    ) -> Standard:
        """What the untrimmed model reads for the standard that is applied now, once the inputs hold still."""
        self.require_trimmable()
        if len(true) != len(self.model.outputs):
            raise ModelError(
                f"A standard needs a value for each of {', '.join(self.model.image.output_names)}."
            )
        point = self.read_point(settle, timeout, progress)
        require_good_reading(point.status)
        read = trims.untrimmed(self.trim(), point.values[len(self.model.inputs) :])
        return Standard(tuple(map(float, true)), read, trims.now())

    def set(
        self, zero: Standard | None = None, span: Standard | None = None, force: bool = False
    ) -> StoredTrim:
        """Store the trim for one standard or both. A power cut leaves the old trim or the new one.

        Without `force`, an unusually large one raises LargeTrimError, and the sensor keeps running.
        """
        self.require_trimmable()
        old = self._stored() or trims.new_unit(self.model)
        new = solve(self.model, self._settings["acquisition"], old.trim, zero, span)
        if not force:
            require_usual(self.model, new, old.trim)
        self._write(trims.with_trim(self.model, old, new))
        return new

    def _require_runtime(self) -> None:
        self._link.board.require_runtime()
        if self._runtime != runtime_path():
            raise BoardError("Another version of truecurve flashed this board. Flash it again first.")

    def _stored(self) -> StoredUnit | None:
        return self._at_start if self._live else trims.read_unit(self._store, self.model)

    def _write(self, stored: StoredUnit) -> None:
        trims.write_unit(self._files(), stored)
        self._store.remove(trims.trim_path(self.model.image.id))  # the history has it now

    def _remove_unreadable(self, model: int) -> bool:
        removed = False
        for read, path in ((trims.read_record, trims.unit_path), (trims.read_trim, trims.trim_path)):
            try:
                read(self._store, model)
            except UnreadableTrimError:
                removed |= self._store.remove(path(model))
        return removed

    def _files(self) -> Store:
        if self._live:
            self._live.stop()
            self._live, self._store = None, Store(self._link)
        return self._store


@contextlib.contextmanager
def open_unit(port: str | None = None) -> Iterator[Unit]:
    """Afterwards the board streams again, with whatever trim it then has."""
    with connect(port) as link:
        yield Unit(link)
