"""Follows imports to the repository's own modules, or names the library that they come from."""

import builtins
import re

from scanner.imports import join, package_name
from scanner.project import Source
from scanner.resolver import classes, evaluate, files, flow, objects
from scanner.resolver.values import FilePath, Foreign, Lazy, Namespace, Native, Opaque, Value, made_up
from scanner.resolver.world import Frame
from scanner.syntax import ir
from scanner.syntax.parsers import dialect_of

_MAX_BARRELS = 100
_SCRIPT_GLOBALS = frozenset(
    {"process", "Deno", "Bun", "JSON", "Object", "Array", "Map", "String", "Number", "Boolean", "URL", "Promise"}
    | {"Partial", "Readonly", "parseInt", "parseFloat", "structuredClone", "fetch"}
)


def imported(expr: ir.Import, frame: Frame) -> Value:
    unknown = Opaque(expr.name or expr.module, frame.where(expr))
    module = _module(expr.module, frame.source, unknown, frame)
    if expr.name is None or (expr.name == "default" and not isinstance(module, Namespace)):
        whole = isinstance(module, Namespace) and _export(module.path, ir.EXPORTS, frame)
        return whole.get() if whole else module
    return objects.attribute(module, expr.name, unknown, frame)


def _module(specifier: str, importer: Source, unknown: Opaque, frame: Frame) -> Value:
    imports = frame.world.context.imports
    path = imports.resolve(importer.path, specifier)
    if path is None and re.match(r"\.|[@~]/", specifier):
        return Opaque(unknown.name, unknown.where, f"the module {specifier} is not in the repository")
    if path is None:
        return _library(specifier, importer)
    if not importer.python and not dialect_of(path):
        content = files.read(FilePath(f"{files.ROOT}/{path}", unknown.where), frame)
        return (files.parse_data(content, frame) or unknown) if path.endswith((".json", ".yaml", ".yml")) else content
    shadows = importer.python and imports.libraries.fullmatch(specifier.partition(".")[0])
    return Namespace(path, specifier if shadows else "")


def _library(specifier: str, importer: Source) -> Foreign:
    if importer.python:
        return Foreign(specifier.partition(".")[0], specifier)
    return Foreign(package_name(specifier), package_name(specifier))


def member(module: Namespace, name: str, unknown: Opaque, frame: Frame) -> Value:
    found = _defined(module.path, name, frame, set())
    # `from openai import OpenAI` in providers/azure.py does not mean providers/openai.py, which only imports it too.
    if found and not (module.library and _only_imports(module, name, frame)):
        value = found.get()
        if not (isinstance(value, Opaque) and value.where == found.where):
            return value
    if module.path.endswith(".py") or module.path not in frame.world.context.project.files:
        folder = module.path.removesuffix("__init__.py")
        if not folder.endswith(".py") and (inner := frame.world.context.imports.python_module(join(folder, name))):
            return Namespace(inner, module.library and f"{module.library}.{name}")
    if module.library:
        return Foreign(module.library.partition(".")[0], f"{module.library}.{name}")
    if found:
        return found.get()
    if whole := _export(module.path, ir.EXPORTS, frame):
        return whole.get() if name == "default" else objects.attribute(whole.get(), name, unknown, frame)
    if name == "default":
        return module
    return Opaque(unknown.name, unknown.where, f"{name} was not found in {module.path}")


def _only_imports(module: Namespace, name: str, frame: Frame) -> bool:
    source = frame.world.context.project.source(module.path)
    first = source.module.scopes[0].flow.get(name, (None,))[0] if source else None
    return isinstance(first, ir.Set) and isinstance(first.value, ir.Import) and first.value.module == module.library


def _export(path: str, key: str, frame: Frame) -> Lazy | None:
    project = frame.world.context.project
    source = project.source(path) if path in project.files else None
    if source is None or key not in source.module.scopes[0].flow:
        return None
    return flow.variable(key, flow.END, frame.world.frame(source, source.module.scopes[0]))


def _defined(path: str, name: str, frame: Frame, seen: set[str]) -> Lazy | None:
    seen.add(path)
    found = _export(path, name if path.endswith(".py") else f"{ir.EXPORTS}.{name}", frame)
    project = frame.world.context.project
    source = project.source(path) if found is None and path in project.files else None
    return _starred(source, name, frame, seen) if source else found


def _starred(source: Source, name: str, frame: Frame, seen: set[str]) -> Lazy | None:
    """Look through `import *` and `export *`, parsing only the modules that can hold the name."""
    context = frame.world.context
    library = None
    for specifier in reversed(source.module.stars):
        path = context.imports.resolve(source.path, specifier)
        if path is None:
            candidate = _library(specifier, source)
            library = library or (candidate if context.imports.libraries.fullmatch(candidate.package) else None)
        elif path not in seen and len(seen) < _MAX_BARRELS:
            content = context.project.content(path) or b""
            could_hold = name.encode() in content or b"import *" in content or b"export *" in content
            if could_hold and (found := _defined(path, name, frame, seen)):
                return found
    if library is None:
        return None
    value = Foreign(library.package, f"{library.path}.{name}")
    return Lazy(lambda: value, name, frame.where(frame.scope))


def unbound(name: ir.Name, frame: Frame) -> Value:
    """A name that no scope binds: it came with `import *`, or the language provides it."""
    source, where = frame.source, frame.where(name)
    unknown = evaluate.opaque(name, frame)
    here = f"{files.ROOT}/{source.path}"
    match name.id:
        case "__file__" | "__filename":
            return made_up(here, where)
        case "__dirname":
            return made_up(here.rpartition("/")[0], where)
        case "import.meta":
            return files.import_meta(here, where)
        case "super":
            parent = classes.parent_of(frame, unknown)
            return Native(lambda *_: parent) if source.python else parent
    if name.id not in (vars(builtins) if source.python else _SCRIPT_GLOBALS):
        found = _starred(source, name.id, frame, {source.path}) if source.python else None
        return found.get() if found else unknown
    package = "builtins" if source.python else "globalThis"
    return Foreign(package, f"{package}.{name.id}")
