"""Finds the code elsewhere that may refer to a definition, parsing as few files as it can."""

from collections.abc import Iterator

from scanner.project import Source, stem_of
from scanner.resolver import evaluate
from scanner.resolver.values import Class
from scanner.resolver.world import Context, World
from scanner.syntax import ir

_FEW = 4  # so few files with the name are parsed without asking how they could reach the definition
_IMPORT_HOPS = 3


def symbol(source: Source, site: ir.CallSite, *, with_target: bool = False) -> str:
    """The classes and functions around a call and, if asked, the variable that it is assigned to."""
    names = [site.target] if with_target else []
    index: int | None = site.scope
    while index is not None:
        scope = source.module.scopes[index]
        names.append(scope.name)
        index = scope.parent
    telling = (
        name for name in names if name.replace("$", "_").isidentifier() and name not in ("__init__", "constructor")
    )
    return ".".join(reversed(dict.fromkeys(telling)))


def users(source: Source, word: str, context: Context) -> Iterator[Source]:
    """The file itself, then the others that mention the word and could have got it from there."""
    yield source
    project = context.project
    paths = [path for path in project.mentioning(word) if path != source.path and path.endswith(".py") == source.python]
    if len(paths) > _FEW:
        paths = [path for path in paths if source.path in imported_within(path, _IMPORT_HOPS, context)]
    project.parse(paths)
    yield from filter(None, map(project.source, paths))


def imported_within(path: str, hops: int, context: Context) -> set[str]:
    found, frontier = {path}, {path}
    for _ in range(hops):
        frontier = {target for each in frontier for target in context.imports.targets(each)} - found
        found |= frontier
    return found


def calls_named(source: Source, scope: ir.Scope, context: Context) -> list[tuple[Source, ir.CallSite]]:
    parent = source.module.scopes[scope.parent or 0]
    if parent.kind == "function" and not scope.receiver and not _escapes(source, scope, parent):
        sources: list[Source] = [source]
    else:
        sources = list(users(source, scope.name, context)) if scope.name else []
    found = [(each, site) for each in sources for site in each.calls_by_name.get(scope.name, ())]
    if _is_default_export(source, scope):
        importers = users(source, stem_of(source.path.removesuffix("/index.ts").removesuffix("/index.js")), context)
        found += [(each, site) for each in importers for site in each.calls_by_name.get("default", ())]
    return list({id(site): (each, site) for each, site in found}.values())


def _escapes(source: Source, scope: ir.Scope, parent: ir.Scope) -> bool:
    """Whether an inner function is handed out under its name, as hooks and factories do."""
    returns = [source.text(step.start, step.end) for step in parent.flow.get(ir.RETURN, ())]
    return not source.python and any(scope.name in returned for returned in returns)


def _is_default_export(source: Source, scope: ir.Scope) -> bool:
    steps = source.module.scopes[0].flow.get(f"{ir.EXPORTS}.default", ())
    exported = steps[-1].value if steps and isinstance(steps[-1], ir.Set) else None
    return exported is not None and (exported.start == scope.start or getattr(exported, "id", None) == scope.name)


def is_call_on_self(source: Source, site: ir.CallSite, method: ir.Scope) -> bool:
    owner = source.module.scopes[method.parent or 0]
    on_self = isinstance(site.callee, ir.Attr) and getattr(site.callee.of, "id", None) in ("self", "this", "cls")
    return on_self and owner.start <= site.at < owner.end


def subclasses(source: Source, cls: ir.Scope, context: Context) -> list[tuple[Source, ir.Scope]]:
    key = "subclasses", source.path, id(cls)
    if key not in context.memo:
        context.memo[key] = []
        direct = [
            (other, scope)
            for other in users(source, cls.name, context)
            for scope in other.module.scopes
            if scope.bases and scope is not cls and _extends(other, scope, cls, context)
        ]
        context.memo[key] = direct + [each for other, scope in direct for each in subclasses(other, scope, context)]
    found: list[tuple[Source, ir.Scope]] = context.memo[key]
    return found[:100]


def _extends(source: Source, scope: ir.Scope, cls: ir.Scope, context: Context) -> bool:
    outer = World(context).frame(source, source.module.scopes[scope.parent or 0])
    named = [base for base in scope.bases if cls.name in source.text(base.start, base.end)]
    return any(isinstance(base := evaluate.evaluate(each, outer), Class) and base.scope is cls for each in named)
