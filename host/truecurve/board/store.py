"""truecurve's folder on a board.

Each entry is named after its content, so a new version never touches one that is in use.
"""

import base64
import contextlib
import functools
import hashlib
import itertools
import posixpath
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

from truecurve.board import runtime
from truecurve.board.link import CHUNK_BYTES, Link, LostBoardError, RemoteError
from truecurve.errors import BoardError

FOLDER = "truecurve"
_PARTIAL = f"{FOLDER}/incoming.partial"
_OURS = re.compile(
    r"(runtime|model|sensor|compiled)-[0-9a-f]{12}(\.\w+)?|incoming\d?\.partial|truecurve_device\.py"
)
_READ_BYTES = 2048  # in one answer
_COMMAND_CHARACTERS = 2000  # a command is sent once it is this long
_WINDOW_BITS = 12  # each piece of a file is this large, and is compressed by itself
_NO_DIGEST = "?"  # where the firmware has no CRC-32, so that a file must be read back

# After a power cut in a rename, littlefs hides the next file in that folder until something tries to write.
# A garbled piece inflates to nothing, which its file's digest then shows.
_HELPERS = f"""import os, binascii
try: os.mkdir('.')
except OSError: pass
try: import deflate, io
except ImportError: deflate = None
def _inflate(text, size):
 try: return deflate.DeflateIO(io.BytesIO(binascii.a2b_base64(text))).read(size)
 except (EOFError, OSError, ValueError): return b''
def _try(action, path):
 try: return action(path)
 except OSError: pass
def _remove(path):
 try: os.remove(path)
 except OSError:
  for name in os.listdir(path): _remove(path + '/' + name)
  os.rmdir(path)
def _read(path, start):
 with open(path, 'rb') as file:
  file.seek(start)
  return file.read({_READ_BYTES})
def _hash(path):
 with open(path, 'rb') as file:
  if not hasattr(binascii, 'crc32'): return {_NO_DIGEST!r}
  crc = 0
  while chunk := file.read(1024): crc = binascii.crc32(chunk, crc)
  return file.tell(), crc
def _survey(folder):
 return [(name, _survey(folder + '/' + name) if kind & 0x4000 else _hash(folder + '/' + name))
  for name, kind, *_ in os.ilistdir(folder)]
"""
_SYNC = "if hasattr(os, 'sync'): os.sync()"

Digest = tuple[int, int] | str | None  # None for a file that can't be read
Digests = dict[str, Digest]  # by path


def entry_path(kind: str, content: bytes, suffix: str) -> str:
    return f"{FOLDER}/{kind}-{hashlib.sha256(content).hexdigest()[:12]}{suffix}"


def runtime_path() -> str:
    return f"{FOLDER}/runtime-{runtime.fingerprint()[:12]}"


def _digest(content: bytes) -> Digest:
    return len(content), zlib.crc32(content)


def _not_intact(path: str) -> BoardError:
    return BoardError(f"{path} did not arrive intact. Check the cable and the board's free space.")


class Store:
    """Each exchange takes a board 5 ms and each character 12 us, so there are few of both."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._listed: list[list[str] | None] = []  # the last listing, until something changes
        link.run(_HELPERS)

    @contextlib.contextmanager
    def set_aside(self) -> Iterator[None]:
        """Give the block a fresh interpreter, with all the heap that a start has."""
        self._link.reset()
        try:
            yield
        except LostBoardError:
            raise
        except BoardError:
            self._resume()
            raise
        self._resume()

    def _resume(self) -> None:
        self._link.reset()
        self._link.run(_HELPERS)

    def read(self, path: str) -> bytes | None:
        folder, name = posixpath.split(path)
        if folder == FOLDER and name not in self.names():
            return None
        found = self._link.evaluate(f"_try(os.stat, {path!r}) and (_hash({path!r}), _read({path!r}, 0))")
        if found is None:
            return None
        digest, content = found
        chunk = content
        while len(chunk) == _READ_BYTES:
            chunk = self._link.evaluate(f"_read({path!r}, {len(content)})")
            content += chunk
        if digest not in (_NO_DIGEST, _digest(content)):
            raise self._link.garbled()
        return bytes(content)

    def exists(self, path: str) -> bool:
        return bool(self._link.evaluate(f"bool(_try(os.stat, {path!r}))"))

    def holds(self, path: str, content: bytes) -> bool:
        """A digest shows damage but not a change: all records of one length have the same CRC-32."""
        return self.read(path) == content

    def write(self, path: str, content: bytes) -> bool:
        """Write a whole, verified file or nothing. Return False if it was there already."""
        if self.holds(path, content):
            return False
        self.prepare(path, content)
        self.commit(path, content)
        return True

    def survey_runtime(self, meanwhile: Callable[[], object] = lambda: None) -> Digests:
        """The files of this version's runtime that the board has. The host is free while it reads them."""
        found = self._link.evaluate(f"_try(_survey, {runtime_path()!r})", meanwhile)
        return _flattened(runtime_path(), found or [])

    def write_entries(
        self,
        files: dict[str, bytes],
        progress: Callable[[str], None] = lambda step: None,
        runtime_digests: Digests | None = None,
    ) -> int:
        """Write and verify files in the folder. Return how many were not there already.

        Nothing uses an entry that is absent, so it is written in place. If a power cut leaves part of it,
        the next update finds that it differs.
        """
        found = self.survey_runtime() if runtime_digests is None else runtime_digests
        found = found | self._digests(self.entries() & (files.keys() - found.keys()))
        absent = {path: content for path, content in files.items() if path not in found}
        self._create(absent, progress)
        for path, digest in self._digests(absent).items():
            if not self._matches(path, files[path], digest):
                raise _not_intact(path)
        present = [path for path in files if path in found]
        damaged = [path for path in present if not self._matches(path, files[path], found[path])]
        return len(absent) + sum(self.write(path, files[path]) for path in damaged)

    def prepare(self, path: str, content: bytes, partial: str = _PARTIAL) -> None:
        """The part of a write that takes space and leaves `path` as it is."""
        self._create({partial: content})
        if not self._matches(partial, content, self._digests([partial])[partial]):
            raise _not_intact(path)

    def commit(self, path: str, content: bytes, partial: str = _PARTIAL) -> None:
        self._change(f"os.rename({partial!r}, {path!r})\n{_SYNC}")
        if not self.holds(path, content):
            raise BoardError(f"{path} was not put in place. Check the cable and try again.")

    def remove(self, path: str) -> bool:
        """Return whether it was there."""
        if found := self.exists(path):
            self._change(f"_remove({path!r})\n{_SYNC}")
        return found

    def names(self) -> list[str]:
        return self._listing() or []

    def entries(self) -> set[str]:
        """The paths in the folder that an update replaces. The rest are trims, or the user's."""
        return _ours(self.names())

    def sweep(self, keep: Callable[[str], bool]) -> None:
        self._run_together(f"_remove({path!r})" for path in sorted(self.entries()) if not keep(path))

    @contextlib.contextmanager
    def staging(self, keep: bool) -> Iterator[None]:
        """Remove the entries that the block adds: if it fails, or always when `keep` is false."""
        before = self._listing()

        def undo() -> None:
            self.sweep(_ours(before or []).__contains__)
            if before is None and self.exists(FOLDER):
                self._change(f"os.rmdir({FOLDER!r})")

        try:
            yield
        except BoardError as error:
            if not isinstance(error, LostBoardError):
                with contextlib.suppress(BoardError):
                    undo()
            raise
        if not keep:
            undo()

    @functools.cached_property
    def _inflates(self) -> bool:
        return bool(self._link.evaluate("bool(deflate)"))

    def _listing(self) -> list[str] | None:
        """The names in the folder, or None if there is none."""
        if not self._listed:
            self._listed.append(self._link.evaluate(f"_try(os.listdir, {FOLDER!r})"))
        return self._listed[0]

    def _change(self, statements: str) -> None:
        self._listed.clear()
        self._link.run(statements)

    def _matches(self, path: str, content: bytes, digest: Digest) -> bool:
        return self.holds(path, content) if digest == _NO_DIGEST else digest == _digest(content)

    def _digests(self, paths: Iterable[str]) -> Digests:
        found: Digests = {}
        for folder, group in itertools.groupby(sorted(paths, key=posixpath.split), posixpath.dirname):
            names = [posixpath.basename(path) for path in group]
            digests = self._link.evaluate(f"[_try(_hash, '{folder}/' + name) for name in {names!r}]")
            found |= {f"{folder}/{name}": digest for name, digest in zip(names, digests, strict=True)}
        return found

    def _create(self, files: dict[str, bytes], progress: Callable[[str], None] = lambda step: None) -> None:
        folders = {folder for path in files for folder in PurePosixPath(path).parents if folder.name}

        def statements() -> Iterator[str]:
            yield from (f"_try(os.mkdir, '{folder}')" for folder in sorted(folders))
            for number, (path, content) in enumerate(files.items(), 1):
                progress(f"Copying file {number} of {len(files)}")
                yield f"f = open({path!r}, 'wb')"
                yield from (f"f.write({piece})" for piece in _pieces(content, self._inflates))
                yield "f.close()"

        try:
            self._run_together(statements())
        except RemoteError:
            with contextlib.suppress(BoardError):
                self._link.run("f.close()")  # frees its blocks on a full file system
            raise

    def _run_together(self, statements: Iterable[str]) -> None:
        command = ""
        for statement in statements:
            if len(command) >= _COMMAND_CHARACTERS:
                self._change(command)
                command = ""
            command += statement + "\n"
        if command:
            self._change(command)


def _pieces(content: bytes, compress: bool) -> Iterator[str]:
    """Expressions for a file's bytes."""
    size = 1 << _WINDOW_BITS if compress else CHUNK_BYTES
    for start in range(0, len(content), size):
        piece = content[start : start + size]
        if compress:
            yield f"_inflate({base64.b64encode(zlib.compress(piece, 9, _WINDOW_BITS))!r}, {len(piece)})"
        else:
            yield f"binascii.a2b_base64({base64.b64encode(piece)!r})"


def _flattened(folder: str, survey: list[tuple[str, Any]]) -> Digests:
    found: Digests = {}
    for name, content in survey:
        path = f"{folder}/{name}"
        found |= _flattened(path, content) if isinstance(content, list) else {path: content}
    return found


def _ours(names: list[str]) -> set[str]:
    return {f"{FOLDER}/{name}" for name in names if _OURS.fullmatch(name)}
