"""Finds the code elsewhere that may refer to a definition, parsing as few files as it can."""

import re
from bisect import bisect
from typing import NamedTuple

from scanner.imports import stem_of_module
from scanner.project import Source, stem_of
from scanner.resolver import calls, classes, evaluate
from scanner.resolver.values import Class, Function, Instance, Opaque, is_none
from scanner.resolver.world import Context, Frame, World
from scanner.syntax import ir

_FEW = 4  # so few files with the name are parsed without asking how they could reach the definition
_FEW_FOR_A_METHOD = 15
_MOST_USERS = 400
_HOPS = 4
_HOPS_FOR_A_METHOD = 2
_INHERITED = rb"(?:\[.*\]|<.*>)?\s*+(?:\):|,.*\):|,?\n\)|\{|implements)"
_BARRELS = ("index", "__init__")
_CALLED = rb"\s*+(?:[(<\[]|as\b|,)"
_BYTES_A_STEP = 1_000
_DEAREST_SEARCH = 1_500
_STEPS_TO_VERIFY = 400


class Caller(NamedTuple):
    source: Source
    site: ir.CallSite

    def frame(self, world: World) -> Frame:
        return world.frame(self.source, self.source.module.scopes[self.site.scope])

    @property
    def label(self) -> str:
        return f"from {symbol(self.source, self.site) or self.source.path}"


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


def users(
    source: Source,
    word: str,
    context: Context,
    *,
    use: bytes = b"",
    of_method: bool = False,
    among: set[str] | None = None,
) -> list[Source]:
    """The file itself, then the others that have the word, with `use` after it, and could have got it from there."""
    project = context.project
    pattern = re.compile(re.escape(word.encode()) + (use or rb"\b"))
    paths = [path for path in project.mentioning(word, like=source) if path != source.path]
    paths = paths if among is None else [path for path in paths if path in among]
    if len(paths) > _MOST_USERS:  # a word that is everywhere: a monorepo's other packages mean something else by it
        middle = bisect(paths, source.path)
        start = max(0, min(middle - _MOST_USERS // 2, len(paths) - _MOST_USERS))
        paths = paths[start : start + _MOST_USERS]
    project.snapshot.load(paths)
    paths = [path for path in paths if pattern.search(project.content(path) or b"")]
    # A method's object can arrive by any route, so only a name that is in use all over needs the imports' word.
    if len(paths) > (_FEW_FOR_A_METHOD if of_method and len(_words(word)) > 1 else _FEW):
        holders = set(project.mentioning(word, like=source))
        paths = [path for path in paths if _imports_from(path, source.path, None if of_method else holders, context)]
    project.parse(paths)
    return [source, *filter(None, map(project.source, paths))]


def changing(source: Source, name: str, context: Context) -> list[Source]:
    """The other files that import a module's list and add to it."""
    key = "changing", source.path, name
    if key not in context.memo:
        importers = set(context.project.mentioning(stem_of_module(source.path), like=source)) - {source.path}
        others = users(source, name, context, use=rb"\.(append|push|extend|insert)\(", among=importers)[1:]
        context.memo[key] = [other for other in others if source.path in context.imports.targets(other.path)]
    found: list[Source] = context.memo[key]
    return found


def _imports_from(path: str, target: str, holders: set[str] | None, context: Context) -> bool:
    """`holders` are the files with the name in them. Only they and barrel files can pass a name on."""
    seen, frontier = {path}, {path}
    for _ in range(_HOPS_FOR_A_METHOD if holders is None else _HOPS):
        frontier = {found for each in frontier for found in context.imports.targets(each)} - seen
        if target in frontier:
            return True
        seen |= frontier
        frontier = {each for each in frontier if holders is None or each in holders or stem_of(each) in _BARRELS}
    return False


def callers_of(source: Source, scope: ir.Scope, world: World) -> list[Caller]:
    """The calls of a function or class. A call with the right name counts only if its callee can lead here."""
    context = world.context
    key = "callers", source.path, id(scope)
    if key not in context.memo and scope.name:
        # A passing test is not worth reading much of the project for.
        paths = context.project.mentioning(scope.name, like=source)
        size = sum(context.project.files[path].size for path in paths if path != source.path)
        world.spend(min(size // _BYTES_A_STEP, _DEAREST_SEARCH))
    if key not in context.memo:
        context.memo[key] = []
        candidates = [
            Caller(other, site)
            for other, site in _calls_named(source, scope, context)
            if not (other is source and scope.kind == "function" and scope.start <= site.at < scope.end)
        ]
        context.memo[key] = [each for each in candidates if _leads_to(each, scope, source, context)]
    found: list[Caller] = context.memo[key]
    return found


def _leads_to(caller: Caller, scope: ir.Scope, source: Source, context: Context) -> bool:
    owner = source.module.scopes[scope.parent or 0]
    if caller.source is source and owner.kind == "class" and _is_call_on_self(source, caller.site, scope):
        return True
    # Looking for the callers of callers here would soon take in the whole program.
    world = World(context, exploring=False, fuel=_STEPS_TO_VERIFY)
    frame = caller.frame(world)
    callee = calls.callee_of(caller.site, frame)
    if isinstance(callee, Function | Class) and callee.scope is scope:
        return True
    if owner.kind != "class" or not isinstance(caller.site.callee, ir.Attr):
        return False
    subject = evaluate.evaluate(caller.site.callee.of, frame)
    if isinstance(subject, Instance) and subject.of.scope.role != "interface":
        # An object known only by its base class may be of this subclass.
        ours = Class(owner, world.frame(source, source.module.scopes[owner.parent or 0]))
        return subject.args is None and any(each.scope is subject.of.scope for each in classes.own_lineage(ours))
    is_open = isinstance(subject, Opaque | Instance) or is_none(subject)
    return is_open and _could_be_meant(caller.site, scope, owner, evaluate.name_of(caller.site.callee.of, frame))


def _could_be_meant(site: ir.CallSite, method: ir.Scope, owner: ir.Scope, subject: str) -> bool:
    """For a receiver that was handed in from elsewhere: the arguments must fit, and the names must be telling."""
    names = {param.name for param in method.params}
    takes_more = any(param.kind.startswith("*") for param in method.params)
    fits = takes_more or (len(site.args) <= len(names) and all(key in names for key, _ in site.kwargs if key))
    return fits and (len(_words(method.name)) > 1 or bool(_words(subject.rpartition(".")[2]) & _words(owner.name)))


def _words(identifier: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", identifier)}


def _calls_named(source: Source, scope: ir.Scope, context: Context) -> list[tuple[Source, ir.CallSite]]:
    parent = source.module.scopes[scope.parent or 0]
    if parent.kind == "function" and not scope.receiver and not _escapes(source, scope, parent):
        sources: list[Source] = [source]
    else:
        sources = (
            users(source, scope.name, context, use=_CALLED, of_method=parent.kind == "class") if scope.name else []
        )
    found = [(each, site) for each in sources for site in each.calls_by_name.get(scope.name, ())]
    if _is_default_export(source, scope):
        importers = users(source, stem_of_module(source.path), context)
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


def _is_call_on_self(source: Source, site: ir.CallSite, method: ir.Scope) -> bool:
    owner = source.module.scopes[method.parent or 0]
    on_self = isinstance(site.callee, ir.Attr) and getattr(site.callee.of, "id", None) in ("self", "this", "cls")
    return on_self and owner.start <= site.at < owner.end


def subclasses(source: Source, cls: ir.Scope, context: Context) -> list[tuple[Source, ir.Scope]]:
    key = "subclasses", source.path, id(cls)
    if key not in context.memo:
        context.memo[key] = []
        direct = [
            (other, scope)
            for other in users(source, cls.name, context, use=_INHERITED)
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
