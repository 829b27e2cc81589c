"""Puts a model on a board, all or nothing."""

import contextlib
import functools
import itertools
import posixpath
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from truecurve.board.cross import cross_compiler
from truecurve.board.file_set import file_set
from truecurve.board.identity import AMPLE_HEAP
from truecurve.board.launcher import (
    ENTRY,
    MAIN,
    is_unedited,
    launcher,
    named_in,
)
from truecurve.board.link import Link, LostBoardError, connect, memory_advice
from truecurve.board.startup import NO_ROOM_FOR_MODEL, import_runtime, start_sources
from truecurve.board.store import FOLDER, Store
from truecurve.board.text_layout import MAX_RATE, Format, text_layout
from truecurve.board.trims import trim_path, unit_path, write_unit
from truecurve.board.unit_checks import check_unit
from truecurve.errors import BoardError, SensorError
from truecurve.model import Model
from truecurve.sensor import Sensor, compile_sensor
from truecurve.sensor.checks import board_notes
from truecurve.sensor.serial_line import CANNOT_FLASH
from truecurve.sensor.suitability import ACCEPT, check_suits
from truecurve.targets import Target
from truecurve_formats import wire

_SLOW_BOOT_SECONDS = 60.0  # for a boot.py that takes too long to be timed
_SPARE_SECONDS = 6.0
_READINGS_SHARE = 0.85  # of a UART: the header takes the rest

# Where each waits to be renamed into place. The entry module has its own name there, so that it can be tried.
_STAGED = {ENTRY: f"{FOLDER}/{ENTRY}", MAIN: f"{FOLDER}/incoming1.partial"}

_RETRIM = f"Put the settings back, or run `truecurve trim --clear` or `adapt`. {ACCEPT}"


@dataclass(frozen=True)
class Flashed:
    port: str
    board: str  # as the firmware names it
    model: int
    viper: bool
    checks: int  # check vectors replayed on the board
    written: int  # files
    unchanged: int
    backup: str | None  # where the board's own main.py went
    notes: tuple[str, ...]  # what the user should know


def flash(
    model: Model,
    sensor: Sensor,
    port: str | None = None,
    progress: Callable[[str], None] = lambda step: None,
    style: Format = "frames",
    accept_changes: bool = False,
    app: bool = True,
) -> Flashed:
    """Copy the runtime, model and sensor file, prove them on the board, then switch to them and start.

    The record of a model from `Model.with_unit` is stored too. Otherwise the board keeps its own.

    A sensor that reads differently from when the model's table was captured, or the board was trimmed, is
    refused unless `accept_changes` is set. Without `app`, main.py stays as it is, for a program that uses
    `truecurve_device.Instrument`.
    """
    for name in sensor.serial_lines():  # before anything is sent to a board that runs another program
        raise sensor.error(name, CANNOT_FLASH)
    notes = check_suits(model, sensor, accept_changes)
    if style != "frames" and sensor.rate > MAX_RATE:
        raise SensorError(
            f"Plain text carries at most {MAX_RATE} readings a second. Lower `rate` in {sensor.name}."
        )
    if model.provenance is None:
        notes.append(
            f"A bin export doesn't say how its table was read, so {sensor.name} was not checked against it."
        )
    with connect(port) as link:
        link.board.require_runtime(precompiled=cross_compiler(link.board.mpy) is not None)
        target, store = link.board.target, Store(link)
        compiled = compile_sensor(sensor, model.inputs, target).settings
        advice = None if accept_changes else _RETRIM
        new_unit, unit_notes = check_unit(store, model, sensor, compiled["acquisition"], advice)
        notes += unit_notes
        compiled |= {"unit": unit_path(model.image.id), "trim": trim_path(model.image.id)}
        compiled["text"] = text_layout(model, style)
        notes += board_notes(sensor, target) + (_check_link(model, compiled, target) if app else [])
        progress("Compiling")
        make_set = functools.cache(lambda: file_set(model, compiled, link.board.mpy))
        runtime_digests = store.survey_runtime(meanwhile=make_set)
        files, entry = make_set()

        old = _read_root(store)
        new = {ENTRY: entry, MAIN: launcher() if app else old[MAIN]}
        changed = [name for name in new if new[name] != old[name]]
        _keep_only(store, *old.values(), entry)  # an interrupted update may have left more
        with store.staging(keep=True):
            written = store.write_entries(files, progress, runtime_digests)
            for name in changed:
                store.prepare(name, new[name], _STAGED[name])
            progress("Checking the model on the board")
            began = time.monotonic()
            with store.set_aside() if link.board.free_heap < AMPLE_HEAP else contextlib.nullcontext():
                notes_of_start, viper = _rehearse(link, model, compiled, FOLDER if ENTRY in changed else "")
            start_seconds = time.monotonic() - began
            notes += notes_of_start
            if new_unit:
                write_unit(store, new_unit)
            backup = _back_up(store, old[MAIN]) if app and old[MAIN] and not is_unedited(old[MAIN]) else None
        for name in changed:  # main.py last: any older one runs a whole set, old or new
            store.commit(name, new[name], _STAGED[name])
        written += len(changed)
        _keep_only(store, *new.values())
        progress("Starting")
        link.release()
        if app:
            _await_stream(link, start_seconds)
        else:
            notes += _main_notes(new[MAIN])
    checks = len(model.image.checks)
    unchanged = len(files) + 1 + app - written
    board = link.board.machine
    return Flashed(link.name, board, model.image.id, viper, checks, written, unchanged, backup, tuple(notes))


def _read_root(store: Store) -> dict[str, bytes]:
    """The entry module and main.py, each empty if it is absent."""
    if store.exists(package := ENTRY.removesuffix(".py")):
        raise BoardError(
            f"The board has a folder {package}, which would hide what `flash` installs. "
            "Remove it, or move it into lib."
        )
    found = {name: store.read(name) or b"" for name in (ENTRY, MAIN)}
    if found[ENTRY] and not is_unedited(found[ENTRY]):
        raise BoardError(f"The board's {ENTRY} is not as `flash` writes it. Rename it or remove it.")
    return found


def _keep_only(store: Store, *scripts: bytes) -> None:
    """Remove the runtimes, models, sensor files and native code that none of these names."""
    store.sweep(lambda path: any(posixpath.basename(path).encode() in script for script in scripts))


def _main_notes(main: bytes) -> list[str]:
    if named_in(main):
        return [f"{MAIN} still streams what an earlier release flashed. Replace it with your program."]
    if main == launcher():
        return [f"{MAIN} is still the streaming app, and now streams this model."]
    return [] if main else [f"The board has no {MAIN} yet."]


def _check_link(model: Model, settings: dict[str, Any], target: Target) -> list[str]:
    """A board samples at its rate whatever its port carries, and drops the readings that don't fit."""
    if not target.uart_rate:
        return []
    if settings["text"]:
        length, room = settings["text"]["longest"], float(target.uart_rate)
    else:
        length = wire.frame_length(wire.reading_words(len(model.inputs), len(model.outputs), model.has_band))
        room = target.uart_rate * _READINGS_SHARE
    if length * 1e6 / settings["period_us"] <= room:
        return []
    return [
        f"The {target.chip}'s serial port carries about {room / length:.0f} of these readings a second. "
        "The rest are dropped, so lower `rate` to keep them all."
    ]


def _rehearse(link: Link, model: Model, settings: dict[str, Any], folder: str) -> tuple[list[str], bool]:
    """Do all that power-up will do, short of streaming, through the entry module in this folder.

    Return notes for the user, and `model.viper`.
    """
    import_runtime(link, folder, "from truecurve_device import FLASHED, Model, flashed\nsys.path.pop(0)")
    with memory_advice(NO_ROOM_FOR_MODEL):
        link.run("model = Model(FLASHED[0], floats=False)")
    plan = "flashed.load_plan('app', model)"
    if model.unit:  # the board's own record is about to be replaced
        plan = f"dict({plan}, unit_files=(None, None))"
    failures = start_sources(link, settings, plan)
    viper, fallback, precompiled = link.evaluate("(model.viper, model.fallback, model.precompiled)")
    notes = [f"{failure} Readings are flagged for as long as that lasts." for failure in failures]
    if fallback:
        notes.insert(0, f"On this firmware {fallback}, so the slower plain kernel runs. Try a newer one.")
    elif viper and not precompiled:
        notes.append("mpy-cross can't compile for this firmware, so the board takes some seconds to start.")
    if precompiled and link.board.free_heap < AMPLE_HEAP:
        notes.append("With so little memory, this board may not start on other firmware until it is flashed.")
    return notes, viper


def _await_stream(link: Link, start_seconds: float) -> None:
    """Nothing beats while the board starts by itself, but the rehearsal has shown how long that takes."""
    boot_seconds = _SLOW_BOOT_SECONDS if link.boot_seconds is None else link.boot_seconds
    seconds = _SPARE_SECONDS + boot_seconds + 2 * start_seconds
    text = b""
    for line in link.lines(seconds):
        if line[-wire.frame_length(wire.PIECE_WORDS) :][:1] == bytes([wire.HEADER_MARK]):
            return
        if line.endswith(wire.TEXT_BANNER):
            return
        text = (text + line)[-1000:]
    said = text.decode(errors="replace").replace("\r", "").strip()
    if not said and link.boot_seconds is not None:
        raise LostBoardError(
            f"The model is on the board, but the board has been silent for {seconds:.0f} s since it "
            "restarted. Check the cable and its supply."
        )
    raise BoardError(
        "The model is on the board, but the board did not start streaming. "
        f"Check that its boot.py returns. It said:\n{said or '(nothing)'}"
    )


def _back_up(store: Store, main: bytes) -> str:
    # A copy, not a rename: a power cut must leave the board with a main.py.
    names = (f"main.backup{number if number > 1 else ''}.py" for number in itertools.count(1))
    name = next(name for name in names if not store.exists(name) or store.holds(name, main))
    store.write(name, main)
    return name
