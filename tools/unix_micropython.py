"""Real MicroPython for the tests, installed from conda-forge into the virtual environment.

The variable MICROPYTHON names another build of the unix port to use.
"""

import asyncio
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from environment import ROOT

PREFIX = Path(sys.prefix) / "micropython"
EXECUTABLE = Path(os.environ.get("MICROPYTHON") or PREFIX / "bin" / "micropython").absolute()
SEARCH_PATH = os.pathsep.join([str(ROOT / "device"), str(ROOT / "shared"), ".frozen"])


def executable() -> Path:
    """The interpreter, installed on first use."""
    if not EXECUTABLE.exists():
        subprocess.run([sys.executable, __file__], check=True)
    return EXECUTABLE


def run(script: str, folder: Path | None = None, timeout: float = 120) -> str:
    """Run a script with the device packages importable, and return what it printed."""
    # Into a file: a pipe that this process is slow to empty would make a streaming app drop frames.
    with tempfile.TemporaryFile("w+") as output:
        result = subprocess.run(
            [executable(), "-X", "heapsize=16M", "-c", script],
            cwd=folder,
            env={"MICROPYPATH": SEARCH_PATH},
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            timeout=timeout,
        )
        output.seek(0)
        printed = output.read()
    if result.returncode:
        raise RuntimeError(f"MicroPython failed:\n{printed}{result.stderr}")
    return printed


@functools.cache
def mpy() -> int:
    """Which compiled files it can load."""
    return int(run("import sys\nprint(sys.implementation._mpy)"))


def conda_platform(native: str) -> str:
    """On Apple silicon the Intel build runs, under Rosetta: MicroPython has no viper emitter for arm64."""
    return "osx-64" if native == "osx-arm64" else native


async def _install() -> None:
    import rattler

    platform = rattler.Platform(conda_platform(str(rattler.Platform.current())))
    records = await rattler.solve(
        ["conda-forge"],
        ["micropython >=1.28"],
        platforms=[platform, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, PREFIX, platform=platform, show_progress=False)


if __name__ == "__main__" and not EXECUTABLE.exists():
    if os.environ.get("MICROPYTHON"):
        sys.exit(f"MICROPYTHON names {EXECUTABLE}, which doesn't exist.")
    try:
        asyncio.run(_install())
    except Exception as error:
        print(f"Can't install MicroPython: {error}", file=sys.stderr)
        print("Build its unix port for x86-64, and set MICROPYTHON to the executable.", file=sys.stderr)
        os._exit(1)
    os._exit(0)  # rattler's worker threads can crash the interpreter's normal shutdown
