"""The device code that goes on a board, as `truecurve_device.manifest` sorts it."""

import ast
import functools
import hashlib
import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

from truecurve_device import manifest


def library_files() -> dict[str, bytes]:
    """What a program needs to load and run a model."""
    others = (manifest.APP + " " + manifest.OPTIONAL).split()
    return {path: text for path, text in _files().items() if _module(path).partition(".")[0] not in others}


def app_files(optional: Iterable[str]) -> dict[str, bytes]:
    """The library, the app, and the named modules, such as `sources.adc`, with those that they import."""
    files = _files()
    wanted, pending = set(manifest.APP.split()), list(optional)
    while pending:
        module = pending.pop()
        wanted.add(module)
        for path, text in files.items():
            if _module(path) == module:
                pending += [name for name in _device_imports(text) if name not in wanted]
    return library_files() | {path: text for path, text in files.items() if _module(path) in wanted}


@functools.cache
def stripped(source: bytes) -> bytes:
    """Without comments, docstrings or types, and one space to an indent: each byte takes time to copy."""
    text = unparse(_Stripper().visit(ast.parse(source)))
    return re.sub(r"(?m)^ +", lambda indent: indent[0][::4], text).encode()  # no string spans two lines


def unparse(tree: ast.AST) -> str:
    """Uses up the tree. `ast.unparse` writes `a, b = (c, d)`, for which MicroPython allocates a tuple."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Tuple) and len(node.value.elts) > 1:
            node.value = ast.Name(", ".join(map(ast.unparse, node.value.elts)))
    return ast.unparse(tree)


class _Stripper(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        return ast.Pass() if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.stmt | None:
        return None if ast.unparse(node.targets[0]) == "TYPE_CHECKING" else node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return ast.Assign([node.target], node.value, lineno=0) if node.value else ast.Pass()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)


def has_module(name: str) -> bool:
    return name in _sources()


def module_source(name: str) -> bytes:
    """By the name that imports it."""
    return _sources()[name]


def fingerprint() -> str:
    """Changes whenever any device code does."""
    return hashlib.sha256(repr(_files()).encode()).hexdigest()


def _module(path: str) -> str:
    """A file's name within its package, such as `sources.adc`."""
    return path.partition("/")[2].removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _device_imports(source: bytes) -> Iterator[str]:
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom):
            package, _, module = (statement.module or "").partition(".")
            if package == "truecurve_device":
                yield module


@functools.cache
def _sources() -> dict[str, bytes]:
    return {f"{path.partition('/')[0]}.{_module(path)}": text for path, text in _files().items()}


@functools.cache
def _files() -> dict[str, bytes]:
    files = {}
    for package in ("truecurve_device", "truecurve_formats"):
        spec = find_spec(package)
        assert spec
        assert spec.origin
        folder = Path(spec.origin).parent
        for path in sorted(folder.rglob("*.py")):
            files[path.relative_to(folder.parent).as_posix()] = path.read_bytes()
    return files
