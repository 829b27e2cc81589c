"""Compiles one source as viper, or as plain Python where there is no native emitter."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

PROBE = "def probe(words:ptr32,index:int)->int:\n a=words[index]\n words[1]=index\n return index"


def compile_function(source: str, viper: bool, names: "dict[str, Any] | None" = None) -> "Any":
    """Return the first function that `source` defines. It keeps `names`, its globals, alive.

    In plain Python a `ptr8`, `ptr16` or `ptr32` is the buffer itself, so pass an array of that item size.
    Square brackets may hold only an `int` index, since a mend may add 0 to it. End a list with ` ]`.
    """
    scope = dict(names or {})
    if viper:
        source = as_viper(source, _MENDS)
    else:
        scope["ptr8"] = scope["ptr16"] = scope["ptr32"] = lambda buffer: buffer
        scope["uint"] = int
    exec(source, scope)
    return scope[source[source.index("def ") + 4 : source.index("(")]]


def as_viper(source: str, mends: "Sequence[tuple[str, str]]") -> str:
    for old, new in mends:
        source = source.replace(old, new)
    return ("\n" + source).replace("\ndef ", "\n@micropython.viper\ndef ")


def find_mends(probe: "Callable[[bytearray, int], int]") -> "list[tuple[str, str]]":
    """The rewrites of a source that avoid the faults which `PROBE`, compiled, shows in its emitter."""
    words, mends = bytearray(12), []
    index = probe(words, 2)
    if words[4] != index:
        # Xtensa in 1.25 stores the wrong register at a constant index. int() stops the sum being folded.
        mends += [("] =", "]="), ("]=", "+int(0)]=")]
    if index != 2:
        # Thumb and RV32 in 1.26 and 1.27 shift an index in place, so it must be a copy and not a local.
        mends += [("]", "+0]"), (" +0]", "]")]
    return mends


_MENDS: "Sequence[tuple[str, str]]" = ()
try:
    _MENDS = find_mends(compile_function(PROBE, True))
    HAS_VIPER = True
except (SyntaxError, NameError):  # a port with no emitter; CPython
    HAS_VIPER = False
