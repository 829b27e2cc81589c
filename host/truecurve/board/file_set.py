"""The files that `flash` puts on a board for one model and sensor file."""

import contextlib
import json
import zlib
from typing import Any, NamedTuple

from truecurve.board import runtime
from truecurve.board.cross import CrossError, cross_compiler
from truecurve.board.launcher import Installed, Precompiled, entry_module
from truecurve.board.store import entry_path, runtime_path
from truecurve.model import Model
from truecurve_device.planner import USES


class FileSet(NamedTuple):
    files: dict[str, bytes]  # by their paths
    entry: bytes  # the module that names them


def file_set(model: Model, settings: dict[str, Any], mpy: int) -> FileSet:
    """For a board with this `sys.implementation._mpy`. The source goes too, for when its firmware changes."""
    sensor_file = json.dumps(settings, separators=(",", ":"), ensure_ascii=False).encode()
    model_path = entry_path("model", model.binary, ".bin")
    sensor_path = entry_path("sensor", sensor_file, ".json")
    files = runtime_files(settings) | {model_path: model.binary, sensor_path: sensor_file}
    modules = {}
    if compiler := cross_compiler(mpy):
        with contextlib.suppress(CrossError):
            modules = compiler.parts(model, sensor_file)
    origins = {"data": {model_path: model.binary}} | {use: {sensor_path: sensor_file} for use in USES}
    parts = {}
    for part, module in modules.items():
        path = entry_path("compiled", module, ".mpy")
        files[path] = module
        parts[part] = origins.get(part, {}) | {path: module}
    installed = Installed(runtime_path(), (model_path, sensor_path, zlib.crc32(sensor_file)))
    return FileSet(files, entry_module(installed, Precompiled(mpy, parts)))


def runtime_files(settings: dict[str, Any], *extra: str) -> dict[str, bytes]:
    """The device code that these compiled settings use, by its path on the board."""
    modules = [f"sources.{signal['source']}" for signal in settings["signals"]]
    if settings["lamp"]:
        modules.append("sources.lamp")
    if settings["uart_rate"]:
        modules.append("paced")
    if settings["text"]:
        modules.append("plain_text")
    folder = runtime_path()
    files = runtime.app_files([*modules, *extra])
    return {f"{folder}/{path}": runtime.stripped(text) for path, text in files.items()}
