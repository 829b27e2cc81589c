"""truecurve's folder on a board.

Each entry is named after its content, so a new version never touches one that is in use.
"""

import base64
import contextlib
import hashlib
import re
from collections.abc import Callable, Iterable, Iterator

from truecurve.board import runtime
from truecurve.board.link import CHUNK_BYTES, Link, LostBoardError, RemoteError
from truecurve.errors import BoardError

FOLDER = "truecurve"
_PARTIAL = f"{FOLDER}/incoming.partial"
_OURS = re.compile(
    r"(runtime|model|sensor|compiled)-[0-9a-f]{12}(\.\w+)?|incoming\d?\.partial|truecurve_device\.py"
)
_SURVEYED_AT_ONCE = 20

# After a power cut in a rename, littlefs hides the next file in that folder until something tries to write.
_HELPERS = """import os
from binascii import a2b_base64 as _decode
try: os.mkdir('.')
except OSError: pass
def _size(path):
 try: return os.stat(path)[6]
 except OSError: return None
def _make_folders(path):
 parts = path.split('/')
 for n in range(1, len(parts)):
  if _size('/'.join(parts[:n])) is None: os.mkdir('/'.join(parts[:n]))
def _remove(path):
 if os.stat(path)[0] & 0x4000:
  for name in os.listdir(path): _remove(path + '/' + name)
  os.rmdir(path)
 else: os.remove(path)
def _sha256(path):
 try: digest = __import__('hashlib').sha256()
 except (ImportError, AttributeError): return None
 with open(path, 'rb') as file:
  while True:
   chunk = file.read(1024)
   if not chunk: return digest.digest()
   digest.update(chunk)
def _survey(folder, names):
 found = []
 for name in names:
  try: found.append((_sha256(folder + '/' + name) or b'?')[:8])
  except OSError: found.append(None)
 return found
"""


def entry_path(kind: str, content: bytes, suffix: str) -> str:
    return f"{FOLDER}/{kind}-{hashlib.sha256(content).hexdigest()[:12]}{suffix}"


def runtime_path() -> str:
    return f"{FOLDER}/runtime-{runtime.fingerprint()[:12]}"


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:8]


def _not_intact(path: str) -> BoardError:
    return BoardError(f"{path} did not arrive intact. Check the cable and the board's free space.")


class Store:
    def __init__(self, link: Link) -> None:
        self._link = link
        link.run(_HELPERS)

    def read(self, path: str) -> bytes | None:
        if not self.exists(path):
            return None
        self._link.run(f"f = open({path!r}, 'rb')")
        content = bytearray()
        while chunk := self._link.evaluate(f"f.read({CHUNK_BYTES})"):
            content += chunk
        self._link.run("f.close()")
        if self._link.evaluate(f"_sha256({path!r})") not in (None, hashlib.sha256(content).digest()):
            raise self._link.garbled()
        return bytes(content)

    def exists(self, path: str) -> bool:
        return self._size(path) is not None

    def holds(self, path: str, content: bytes) -> bool:
        if self._size(path) != len(content):
            return False
        digest = self._link.evaluate(f"_sha256({path!r})")  # None where the firmware has no SHA-256
        return self.read(path) == content if digest is None else digest == hashlib.sha256(content).digest()

    def write(self, path: str, content: bytes) -> bool:
        """Write a whole, verified file or nothing. Return False if it was there already."""
        if self.holds(path, content):
            return False
        self.prepare(path, content)
        self.commit(path, content)
        return True

    def write_entries(
        self, files: dict[str, bytes], progress: Callable[[str], None] = lambda step: None
    ) -> int:
        """Write and verify files in the folder, in few exchanges. Return how many were not there already.

        Nothing uses an entry that is absent, so it is written in place. If a power cut leaves part of it,
        the next update finds that it differs.
        """
        found, folders = self._survey(files), set()
        written, created = 0, []
        for number, (path, content) in enumerate(files.items(), 1):
            progress(f"Copying file {number} of {len(files)}")
            if found[path] is None:
                folder = path.rpartition("/")[0]
                self._create(path, content, "" if folder in folders else f"_make_folders({path!r})\n")
                folders.add(folder)
                created.append(path)
            elif found[path] != _digest(content):
                written += self.write(path, content)
        for path, digest in self._survey(created).items():
            if digest != _digest(files[path]) and not self.holds(path, files[path]):
                raise _not_intact(path)
        return written + len(created)

    def _survey(self, paths: Iterable[str]) -> dict[str, bytes | None]:
        """Each file's `_digest`, or None if it is absent. With no SHA-256 on the board, it matches none."""
        names = [path.removeprefix(FOLDER + "/") for path in paths]
        found = []
        for start in range(0, len(names), _SURVEYED_AT_ONCE):
            found += self._link.evaluate(f"_survey({FOLDER!r}, {names[start : start + _SURVEYED_AT_ONCE]!r})")
        return dict(zip(paths, found, strict=True))

    def _create(self, path: str, content: bytes, first: str) -> None:
        chunks = [content[start : start + CHUNK_BYTES] for start in range(0, len(content) or 1, CHUNK_BYTES)]
        # Text is shorter as it is, and compiled code in base64.
        literals = [min(repr(chunk), f"_decode({base64.b64encode(chunk)!r})", key=len) for chunk in chunks]
        commands = [f"f.write({literal})" for literal in literals]
        commands[0] = f"{first}f = open({path!r}, 'wb')\n{commands[0]}"
        commands[-1] += "\nf.close()"
        with self._closing_on_error():
            for command in commands:
                self._link.run(command)

    @contextlib.contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except RemoteError:
            with contextlib.suppress(BoardError):
                self._link.run("f.close()")  # frees its blocks on a full file system
            raise

    def prepare(self, path: str, content: bytes, partial: str = _PARTIAL) -> None:
        """The part of a write that takes space and leaves `path` as it is."""
        self._link.run(f"_make_folders({partial!r})\n_make_folders({path!r})\nf = open({partial!r}, 'wb')")
        with self._closing_on_error():
            self._link.feed("f.write", content)
        self._link.run("f.close()")
        if not self.holds(partial, content):
            raise _not_intact(path)

    def commit(self, path: str, content: bytes, partial: str = _PARTIAL) -> None:
        self._link.run(f"os.rename({partial!r}, {path!r})\nif hasattr(os, 'sync'): os.sync()")
        if not self.holds(path, content):
            raise BoardError(f"{path} was not put in place. Check the cable and try again.")

    def remove(self, path: str) -> bool:
        """Return whether it was there."""
        if found := self.exists(path):
            self._link.run(f"_remove({path!r})\nif hasattr(os, 'sync'): os.sync()")
        return found

    def names(self) -> list[str]:
        return self._link.evaluate(f"os.listdir({FOLDER!r})") if self.exists(FOLDER) else []

    def entries(self) -> set[str]:
        """The paths in the folder that an update replaces. The rest are trims, or the user's."""
        return {f"{FOLDER}/{name}" for name in self.names() if _OURS.fullmatch(name)}

    def sweep(self, keep: Callable[[str], bool]) -> None:
        for path in sorted(self.entries()):
            if not keep(path):
                self._link.run(f"_remove({path!r})")

    @contextlib.contextmanager
    def staging(self, keep: bool) -> Iterator[None]:
        """Remove the entries that the block adds: if it fails, or always when `keep` is false."""
        before, had_folder = self.entries(), self.exists(FOLDER)

        def undo() -> None:
            self.sweep(before.__contains__)
            if not had_folder and self.exists(FOLDER):
                self._link.run(f"os.rmdir({FOLDER!r})")

        try:
            yield
        except BoardError as error:
            if not isinstance(error, LostBoardError):
                with contextlib.suppress(BoardError):
                    undo()
            raise
        if not keep:
            undo()

    def _size(self, path: str) -> int | None:
        size: int | None = self._link.evaluate(f"_size({path!r})")
        return size
