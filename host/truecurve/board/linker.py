"""Gathers definitions from the device's modules into one module, with only what they use.

A board takes several milliseconds to find each module, and keeps every name and function of it in its heap.
An import within a function is left as it is, so what is seldom needed still comes from the source.
A module must define each of its globals once. A constant is written in where it is used.
"""

import ast
import functools

from truecurve.board import runtime

# A file may override these built-in modules, so each import of one searches the path, for 3 ms. By its
# name with a `u` in front, it doesn't.
_OVERRIDABLE = ("array", "binascii", "errno", "io", "json", "machine", "os", "select", "struct", "time")


class Linker:
    def __init__(self) -> None:
        self._statements: list[str] = []
        self._linked: dict[tuple[str, str], str] = {}  # by module and name

    def source(self) -> str:
        return "\n".join(self._statements)

    def include(self, module: str, name: str) -> str:
        """Add a module's global, and all that it uses. Return the expression that stands for it."""
        statement = _globals(module)[name]
        if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Constant):
            return ast.unparse(statement.value)
        if isinstance(statement, ast.Import | ast.ImportFrom):
            alias = next(alias for alias in statement.names if name == (alias.asname or alias.name))
            origin = getattr(statement, "module", "")
            if runtime.has_module(origin):
                return self.include(origin, alias.name)
            return self.include_built_in(origin, alias.name)
        if (module, name) not in self._linked:
            self._reserve(module, name)
            self._add(module, statement)
        return self._linked[module, name]

    def include_built_in(self, module: str, name: str) -> str:
        """As `from module import name` or, with no module, `import name`."""
        if (module, name) not in self._linked:
            linked = self._reserve(module, name)
            line = f"from {_direct(module)} import {name}" if module else f"import {_direct(name)}"
            self._statements.append(f"{line} as {linked}")
        return self._linked[module, name]

    def _reserve(self, module: str, name: str) -> str:
        taken = name in self._linked.values()
        self._linked[module, name] = f"{name}_{len(self._linked)}" if taken else name
        return self._linked[module, name]

    def _add(self, module: str, statement: ast.stmt) -> None:
        defined = _names_bound(statement)
        for name in defined:
            if (module, name) not in self._linked:
                self._reserve(module, name)
        copy = ast.parse(_text(statement)).body[0]  # much faster than `deepcopy`
        statement = _Resolver(self, module, _local_names(statement)).visit(copy)
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            statement.name = self._linked[module, statement.name]
        self._statements.append(runtime.unparse(statement))  # after what it uses


class _Resolver(ast.NodeTransformer):
    """Rewrites a statement's globals as those of the linked module."""

    def __init__(self, linker: Linker, module: str, local_names: set[str]) -> None:
        self._linker, self._module, self._local_names = linker, module, local_names

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in _globals(self._module):
            return node
        linked = self._linker.include(self._module, node.id)
        assert linked == node.id or node.id not in self._local_names, f"{node.id} hides a global"
        return ast.parse(linked, mode="eval").body

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """Such as `fixed.ONE`, after `from truecurve_formats import fixed`."""
        if isinstance(node.value, ast.Name):
            statement = _globals(self._module).get(node.value.id)
            module = f"{getattr(statement, 'module', '')}.{node.value.id}"
            if runtime.has_module(module):
                return ast.parse(self._linker.include(module, node.attr), mode="eval").body
        return self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        node.module = _direct(node.module or "")
        return node


@functools.cache
def _globals(module: str) -> dict[str, ast.stmt]:
    """The statement that defines each of a module's names."""
    statements = ast.parse(runtime.stripped(runtime.module_source(module))).body
    return {name: statement for statement in statements for name in _names_bound(statement)}


def _names_bound(node: ast.AST) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.alias):
        return [node.asname or node.name]
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return [node.id]
    return [name for child in ast.iter_child_nodes(node) for name in _names_bound(child)]


_text = functools.cache(ast.unparse)


@functools.cache
def _local_names(statement: ast.stmt) -> set[str]:
    names = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    for function in ast.walk(statement):
        if isinstance(function, ast.FunctionDef):
            names.update(name for inner in function.body for name in _names_bound(inner))
    return names


def _direct(module: str) -> str:
    return f"u{module}" if module in _OVERRIDABLE else module
