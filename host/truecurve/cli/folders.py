"""The folders that a command's results go into."""

from pathlib import Path

from truecurve.errors import FileError


def require_folder_of(path: str) -> None:
    if not Path(path).absolute().parent.is_dir():
        raise FileError(f"Can't write {path}: its folder doesn't exist.")


def make_folder_of(path: str) -> None:
    folder = Path(path).parent
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise FileError(f"Can't make the folder {folder}: {error.strerror}.") from error
