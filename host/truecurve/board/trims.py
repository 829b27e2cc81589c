"""What a board keeps of its unit, which `flash` leaves alone: for each model, a record and its history.

The two share a file, the history after the record, so that one rename replaces both.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from truecurve import units
from truecurve.board.store import FOLDER, Store
from truecurve.errors import BoardError, ModelError
from truecurve.model import Model
from truecurve.unit_record import UnitRecord
from truecurve_formats import trim, unit
from truecurve_formats.errors import RECORD_REMEDY

_NAME = re.compile(r"unit-([0-9a-f]{8})\.tcu|trim-([0-9a-f]{8})\.txt")


class UnreadableTrimError(BoardError):
    """A record or trim on the board is damaged, or of a newer format."""


class Standard(msgspec.Struct, frozen=True):
    true: tuple[float, ...]
    read: tuple[float, ...]  # by the untrimmed model
    date: str


class StoredTrim(msgspec.Struct, frozen=True):
    """A trimmed output is `offset + gain * value`. Those are text, as in the first format."""

    model: int
    date: str
    acquisition: str
    zero: Standard | None
    span: Standard | None
    gains: tuple[str, ...]
    offsets: tuple[str, ...]

    def line(self) -> tuple[list[float], list[float]]:
        return list(map(float, self.gains)), list(map(float, self.offsets))


class Comparison(msgspec.Struct, frozen=True):
    """What the unit read for one standard, just before a trim and just after it."""

    standard: str  # zero or span
    true: tuple[float, ...]
    as_found: tuple[float, ...]
    as_left: tuple[float, ...]


class Adjustment(msgspec.Struct, frozen=True):
    date: str
    action: str  # trimmed, cleared, or replaced by another record
    serial: str
    found: bytes  # the record that the unit had until then
    after: StoredTrim | None
    standards: tuple[Comparison, ...] = ()


class History(msgspec.Struct, frozen=True):
    model: int
    acquisition: str  # how the inputs were read when the record was last changed
    adjustments: tuple[Adjustment, ...] = ()


@dataclass(frozen=True)
class StoredUnit:
    record: UnitRecord
    history: History

    @property
    def trim(self) -> StoredTrim | None:
        return self.history.adjustments[-1].after if self.history.adjustments else None

    def then(self, record: UnitRecord, acquisition: str, adjustment: Adjustment) -> "StoredUnit":
        return StoredUnit(
            record, History(record.model_id, acquisition, (*self.history.adjustments, adjustment))
        )


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def trimmed(stored: StoredTrim | None, values: tuple[float, ...]) -> tuple[float, ...]:
    if stored is None:
        return values
    return tuple(offset + gain * value for gain, offset, value in zip(*stored.line(), values, strict=True))


def untrimmed(stored: StoredTrim | None, values: tuple[float, ...]) -> tuple[float, ...]:
    if stored is None:
        return values
    return tuple((value - offset) / gain for gain, offset, value in zip(*stored.line(), values, strict=True))


def trim_of(model: Model, record: UnitRecord, acquisition: str = "") -> StoredTrim | None:
    """A record's own trim, whose standards it doesn't hold."""
    if not record.trim_date():
        return None
    offsets = record.offsets(model.image.output_scales)
    texts = [tuple(map(repr, line)) for line in (record.gains, offsets)]
    return StoredTrim(record.model_id, record.trim_date(), acquisition, None, None, texts[0], texts[1])


def new_unit(model: Model) -> StoredUnit:
    return StoredUnit(units.blank_record(model), History(model.image.id, ""))


def with_trim(model: Model, old: StoredUnit, new: StoredTrim) -> StoredUnit:
    """The history gains each standard that was measured for this trim."""
    earlier = (old.trim.zero, old.trim.span) if old.trim else ()
    standards = tuple(
        Comparison(name, standard.true, trimmed(old.trim, standard.read), trimmed(new, standard.read))
        for name, standard in (("zero", new.zero), ("span", new.span))
        if standard and not any(standard is other for other in earlier)
    )
    record = units.with_trim(model, old.record, *new.line(), new.date)
    adjustment = Adjustment(new.date, "trimmed", record.serial, old.record.content, new, standards)
    return old.then(record, new.acquisition, adjustment)


def without_trim(old: StoredUnit) -> StoredUnit:
    adjustment = Adjustment(now(), "cleared", old.record.serial, old.record.content, None)
    return old.then(units.without_trim(old.record), old.history.acquisition, adjustment)


def with_record(model: Model, old: StoredUnit, record: UnitRecord, acquisition: str) -> StoredUnit:
    """Storing the same record again keeps a trim that has been put on top of it since."""
    if record.content in (old.record.content, units.without_trim(old.record).content):
        return old
    after = trim_of(model, record, acquisition)
    return old.then(
        record, acquisition, Adjustment(now(), "replaced", record.serial, old.record.content, after)
    )


def unit_path(model_id: int) -> str:
    return f"{FOLDER}/unit-{model_id:08x}.tcu"


def trim_path(model_id: int) -> str:
    """Of a trim in the first format, which applies until the model has a record."""
    return f"{FOLDER}/trim-{model_id:08x}.txt"


def trimmed_models(store: Store) -> list[int]:
    matches = filter(None, map(_NAME.fullmatch, store.names()))
    return sorted({int(match[1] or match[2], 16) for match in matches})


def read_trim(store: Store, model_id: int) -> StoredTrim | None:
    """One in the first format."""
    content = store.read(trim_path(model_id))
    try:
        return None if content is None else msgspec.convert(trim.decode(content, model_id), StoredTrim)
    except (ValueError, msgspec.ValidationError) as error:
        raise UnreadableTrimError(f"On the board, {error}.") from error


def read_record(store: Store, model_id: int) -> tuple[UnitRecord, bytes] | None:
    """The record, and the bytes of its history."""
    content = store.read(unit_path(model_id))
    if content is None:
        return None
    try:
        size = len(unit.Record(content).content)
    except unit.RecordError as error:
        raise UnreadableTrimError(f"On the board, {error}. {RECORD_REMEDY}.") from error
    return UnitRecord(content), content[size:]


def read_unit(store: Store, model: Model) -> StoredUnit | None:
    found = read_record(store, model.image.id)
    if found is None:
        first = read_trim(store, model.image.id)
        return _migrated(model, first) if first else None
    record, rest = found
    if not rest:  # a .tcu file that was copied there by hand
        return with_record(model, new_unit(model), record, "")
    try:
        return StoredUnit(record, msgspec.convert(trim.decode(rest, model.image.id), History))
    except (ValueError, msgspec.ValidationError) as error:
        raise UnreadableTrimError(f"On the board, {error}.") from error


def _migrated(model: Model, first: StoredTrim) -> StoredUnit:
    """The board goes on applying `first` itself until a record is written."""
    blank = new_unit(model)
    try:
        return with_trim(model, blank, first)
    except ModelError:  # a forced shift of several ranges, which no record holds
        return blank.then(
            blank.record,
            first.acquisition,
            Adjustment(first.date, "trimmed", "", blank.record.content, first),
        )


def write_unit(store: Store, stored: StoredUnit) -> None:
    history = trim.encode(msgspec.to_builtins(stored.history))
    store.write(unit_path(stored.record.model_id), stored.record.content + history)


def replacing(
    store: Store, model: Model, record: UnitRecord, acquisition: str
) -> tuple[StoredUnit, list[str]]:
    """What to write in order to store `record`, and what the user should know of that."""
    try:
        old, notes = read_unit(store, model) or new_unit(model), []
    except UnreadableTrimError:
        old, notes = new_unit(model), ["The board's earlier record could not be read."]
    new = with_record(model, old, record, acquisition)
    if old.record.serial not in ("", record.serial):
        notes.append(f"The board held the record of unit {old.record.serial}, which this one replaces.")
    if old.trim:
        outcome = "still applies" if new is old else "belonged to its earlier record, and no longer applies"
        notes.append(f"This unit's trim of {old.trim.date} {outcome}.")
    return new, notes
