"""What a board says it is, and whether it can run truecurve."""

from dataclasses import dataclass

from truecurve.errors import BoardError
from truecurve.targets import Target, identify

OLDEST_FIRMWARE = (1, 23)
# On a Pico, no model and sensor file start in less. `flash` tries the real ones, which may need more.
LEAST_HEAP_PRECOMPILED, LEAST_HEAP = 24_000, 60_000
AMPLE_HEAP = 110_000  # to start the 24-centre bridge from source

# Any firmware can evaluate this, however old, once `sys` and `gc` are imported.
QUESTION = (
    "(getattr(sys.implementation, '_machine', sys.platform), sys.platform, sys.implementation.name,"
    " sys.implementation.version[:3], gc.mem_free(), getattr(sys.implementation, '_mpy', 0))"
)


@dataclass(frozen=True)
class Identity:
    """The answer to QUESTION."""

    machine: str
    platform: str
    implementation: str
    version: tuple[int, ...]
    free_heap: int
    mpy: int = 0  # which compiled files it can load

    @property
    def target(self) -> Target:
        return identify(self.platform, self.machine)

    def require_runtime(self, precompiled: bool = False) -> None:
        """Call this before anything is copied to the board. Code that it compiles itself needs more heap."""
        oldest, version = (".".join(map(str, numbers)) for numbers in (OLDEST_FIRMWARE, self.version))
        advice = f"Install MicroPython {oldest} or later, from micropython.org/download."
        if self.implementation not in ("micropython", "cpython"):  # the virtual board is CPython
            raise BoardError(f"This board ({self.machine}) runs {self.implementation} {version}. {advice}")
        if self.version < OLDEST_FIRMWARE:
            raise BoardError(
                f"This board ({self.machine}) runs MicroPython {version}, which is too old. {advice}"
            )
        least = LEAST_HEAP_PRECOMPILED if precompiled else LEAST_HEAP
        if self.free_heap < least:
            raise BoardError(
                f"This board ({self.machine}) can't hold truecurve's runtime: it has "
                f"{self.free_heap // 1000} KB of memory free, and needs over {least // 1000} KB. "
                "Use a larger board, such as a Pico or an ESP32, or the C header from `truecurve export`."
            )
