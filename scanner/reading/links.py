"""Finds the components that an agent or workflow is joined to, as the places of the calls that may be them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from scanner.imports import ancestors
from scanner.project import Source
from scanner.reading.draft import Draft
from scanner.resolver import calls, classes, references
from scanner.resolver.values import Args, Foreign, Function, Instance, Items, Lazy, Native, Record, Spot, Value
from scanner.resolver.world import Frame
from scanner.syntax import ir

_MAX_DEPTH = 14
_MAX_CALL_DEPTH = 4
_ENTRY_METHODS = ("__call__", "_run", "_arun", "run", "execute")


def later_calls(draft: Draft, methods: str, *, elsewhere: bool = False) -> Iterator[tuple[str, Args]]:
    """Calls of these methods on the component being read: in its file and, if asked, in those that import it."""
    world, origin = draft.frame.world, draft.where
    is_shared = elsewhere and draft.variable and draft.frame.scope.kind == "module"
    sources = references.users(origin.source, draft.variable, world.context) if is_shared else [origin.source]
    for source in sources:
        sites = [site for name in methods.split() for site in source.calls_by_name.get(name, ())]
        for site in sorted(sites, key=lambda site: site.at):
            frame = _frame_of(source, site, draft.frame)
            callee = calls.callee_of(site, frame)
            if isinstance(callee, Foreign) and any(args.where == origin for _, args in callee.calls):
                yield site.name, calls.arguments(site, frame)


def calls_nearby(frame: Frame, name: str, most_files: int) -> Iterator[tuple[str, Foreign]]:
    """A library's calls of that name in the nearest files that have any, each with its symbol."""
    context, here = frame.world.context, frame.source.path
    paths = sorted(
        context.project.mentioning(name, like=frame.source),
        key=lambda path: (-_shared_folders(path, here), path != here),
    )
    for source in filter(None, map(context.project.source, paths[:most_files])):
        for site in source.calls_by_name.get(name, ()):
            inner = _frame_of(source, site, frame)
            callee = calls.callee_of(site, inner)
            if isinstance(callee, Foreign) and context.imports.libraries.match(callee.package):
                yield (
                    references.symbol(source, site, with_target=True),
                    calls.called(callee, calls.arguments(site, inner)),
                )


def _frame_of(source: Source, site: ir.CallSite, near: Frame) -> Frame:
    scope = source.module.scopes[site.scope]
    return near if scope is near.scope else near.world.frame(source, scope)


def linked_spots(draft: Draft) -> set[Spot]:
    for member in draft.members:
        member.get()  # which members there are may depend on a branch, so this much is explored
    search = _Search(draft)
    with draft.frame.world.first_way_only():
        search.values(draft.members, 0, 0)
    return search.found


@dataclass
class _Search:
    draft: Draft
    found: set[Spot] = field(default_factory=set)
    seen: set[int] = field(default_factory=set)

    def values(self, given: Iterable[Lazy], depth: int, call_depth: int) -> None:
        for each in given:
            if depth < _MAX_DEPTH and self.draft.frame.world.spend():
                self.value(each.get(), depth + 1, call_depth)

    def value(self, value: Value, depth: int, call_depth: int) -> None:
        match value:
            case Items():
                self.values(value.items, depth, call_depth)
            case Record():
                self.values(value.entries.values(), depth, call_depth)
            case Native(subject=Lazy() as subject):
                self.values([subject], depth, call_depth)
            case Function() if call_depth < _MAX_CALL_DEPTH and id(value.scope) not in self.seen:
                self.seen.add(id(value.scope))
                self.function(value, depth, call_depth + 1)
            case Instance():
                for method in classes.methods_of(value.of, value, lambda each: each.name in _ENTRY_METHODS):
                    self.value(method, depth, call_depth)
                if built := classes.as_library_object(value, self.draft.frame):
                    self.value(built, depth, call_depth)
            case Foreign() if self.draft.catalog.libraries.match(value.package):
                self.found |= {(args.where.source.path, args.where.start) for _, args in value.calls}
                # A component has links of its own. Anything else, such as a hand-off or a step, may wrap one.
                if not any(name in self.draft.catalog.site_names for name, _ in value.calls[:1]):
                    for _, args in value.calls:
                        self.values([*args.positional, *args.named.values()], depth, call_depth)

    def function(self, function: Function, depth: int, call_depth: int) -> None:
        """Whatever a node, step or tool calls belongs with it."""
        frames = {id(function.scope): calls.enter(function, None, self.draft.frame)}
        source, scope = function.outer.source, function.scope

        def frame_for(index: int) -> Frame:
            inner = source.module.scopes[index]
            if id(inner) not in frames:
                frames[id(inner)] = calls.enter(Function(inner, frame_for(inner.parent or 0)), None, self.draft.frame)
            return frames[id(inner)]

        for site in source.calls_within(scope):
            self.found.add((source.path, site.at))
            frame = frame_for(site.scope)
            callee = calls.callee_of(site, frame)
            if isinstance(callee, Function):
                self.value(callee, depth, call_depth)
            elif isinstance(callee, Foreign) and self.draft.catalog.libraries.match(callee.package):
                # What is run or fetched: `agent.run()`, `Runner.run(agent)`, `mastra.getAgent("key")`.
                args = calls.arguments(site, frame)
                for used in (calls.apply(callee, args, frame), args.value(0) if "run" in site.name else None):
                    if isinstance(used, Foreign):
                        self.found |= {(each.where.source.path, each.where.start) for _, each in used.calls}
                        if used.calls and "Tool" in used.calls[0][0]:  # an agent wrapped as a tool and run by hand
                            self.value(replace(used, calls=used.calls[:1]), depth, call_depth)


def _shared_folders(path: str, other: str) -> int:
    return len(set(ancestors(path)) & set(ancestors(other)))
