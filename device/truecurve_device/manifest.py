"""Which modules go on a board, and which of them it can forget once they have done their work.

Every module of truecurve_device and truecurve_formats that is not in APP or OPTIONAL is the library.
After a change to the library's files, run tools/mip_package.py.
"""

import gc
import sys

# The part of the library that a model no longer needs once it has its kernel.
LOADER = "loader image unit fixed steps checksum status manifest"

# The same for a plan.
PLANNER = "planner scaling status checksum wire manifest"

# What a flashed board needs beside the library: an instrument, the app that streams it, and their planner.
APP = "flashed parts instrument trim sources reading polled app stream wire port"
APP += " planner planner.acquisition planner.frames planner.loop planner.polling"

# Copied only where they are used, as is each module of `sources`.
OPTIONAL = "paced plain_text readout"


def forget(modules: str) -> None:
    """Give back the memory of these modules and packages. The host, which shares them, keeps its own."""
    if sys.implementation.name != "micropython":
        return
    unwanted = modules.split()
    names = []
    for name in sys.modules:
        path = name.split(".")
        if path[0] in ("truecurve_device", "truecurve_formats") and path[1:] and path[1] in unwanted:
            names.append(name)
    for name in sorted(names, reverse=True):  # a package's modules come before it
        package, _, module = name.rpartition(".")
        del sys.modules[name]
        # A flashed board's truecurve_formats is a class, where a deleted attribute keeps its value alive.
        setattr(sys.modules[package], module, None)
        delattr(sys.modules[package], module)
    gc.collect()
