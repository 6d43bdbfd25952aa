"""Reads one call: whether it is a component and, in every world, what it sends."""

from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from scanner.inventory import Component, Notice, Variant
from scanner.project import Source
from scanner.prompts import Unknown
from scanner.reading import digests, links, variants
from scanner.reading.distinct import distinct, request_key
from scanner.reading.draft import Draft
from scanner.reading.filling import fill
from scanner.reading.shapes import UNTRACED, Catalog, Framework, Site
from scanner.resolver import calls, classes, evaluate, flow, guards, references
from scanner.resolver.search import Search
from scanner.resolver.values import Class, Foreign, Function, Instance, Spot
from scanner.resolver.world import Context, Frame, World
from scanner.syntax import ir


class Found(Struct, frozen=True):
    """A component before it has an id, and so before its links can be given as ids."""

    component: Component
    at: int
    links: tuple[Spot, ...]


class _Reading(Struct):
    framework: Framework
    site: Site
    draft: Draft
    variant: Variant | None
    ways: list[str]
    links: set[Spot]
    reachable: bool
    traced: bool

    @property
    def merit(self) -> tuple[bool, bool, bool]:
        return self.reachable, self.traced, "model" not in self.draft.unknown


def read_site(source: Source, site: ir.CallSite, context: Context, catalog: Catalog) -> Found | None:
    first = None if _is_plainly_other(source, site, context, catalog) else _footing(source, site, context, catalog)
    if first is None:
        return None
    search = Search(context, first.draft.frame.world)
    readings, seen = [first], {_outcome(first)}
    for world in search:
        reading = _read_in(world, source, site, catalog)
        # A call that the defaults rule out still counts, but only if they rule it out for every caller.
        if reading and reading.reachable >= first.reachable:
            readings.append(reading)
            world.fruitless = _outcome(reading) in seen
            seen.add(_outcome(reading))
        else:
            world.fruitless = True
    # An agent with no instructions stays that, whatever one of its runs says to it.
    by_merit = first.site.kind == "call" or any(role == "system" for role, _ in first.draft.messages)
    found = distinct([(each.variant, each.ways) for each in readings if each.variant], by_merit=by_merit)
    component = Component(
        id="",
        kind=first.site.kind,
        framework=first.framework.name,
        file=source.path,
        line=source.line(site.at),
        name=first.draft.name if len({each.draft.name for each in readings}) == 1 else None,
        symbol=references.symbol(source, site, with_target=first.site.kind != "call"),
        variants=tuple(_with_unexplored(variant, search, first.draft) for variant in found),
    )
    return Found(component, site.at, tuple(sorted({spot for reading in readings for spot in reading.links})))


def _is_plainly_other(source: Source, site: ir.CallSite, context: Context, catalog: Catalog) -> bool:
    """Most look-alikes show what they are at once, with no branch taken and no caller looked for."""
    world = World(context, exploring=False)
    frame = world.frame(source, source.module.scopes[site.scope])
    callee, foreign = calls.callee_of(site, frame), _callee(site, frame)
    is_other = not catalog.owning(foreign.package) if foreign else isinstance(callee, Function | Class)
    return is_other and not world.choices and not world.settled_tests


def _outcome(reading: _Reading) -> object:
    return reading.variant and request_key(reading.variant), frozenset(reading.links)


def _footing(source: Source, site: ir.CallSite, context: Context, catalog: Catalog) -> _Reading | None:
    """The reading to vary from: the first in which the callee is a framework's and the model is known."""
    best: _Reading | None = None
    for doubting in (False, True):
        start = World(context, doubting=doubting, excluded=set(best.draft.frame.world.excluded) if best else set())
        for world in chain([start], Search(context, start, setup_only=True)):
            reading = _read_in(world, source, site, catalog)
            world.fruitless = best is not None
            best = reading if reading and (best is None or reading.merit > best.merit) else best
            if best and all(best.merit):
                return best
        # The client may be built, or the call reached, only where a setting differs from its default.
        if (best and best.reachable and best.traced) or not start.settled_tests:
            break
    return best


def _read_in(world: World, source: Source, site: ir.CallSite, catalog: Catalog) -> _Reading | None:
    frame = world.frame(source, source.module.scopes[site.scope])
    guards.assume(site, frame)
    with world.setup():
        callee = _callee(site, frame)
    matched = catalog.site(replace(callee, path=f"{callee.path}()")) if callee else None
    if callee is None or matched is None:
        return None
    call = calls.called(callee, calls.arguments(site, frame))
    framework, shape = matched
    draft = Draft(frame, catalog, call.calls[-1][1].where, site.target)
    if not fill(draft, call if shape.kind == "call" else _as_amended(call, site, frame), shape):
        return None
    variant = None if shape.kind == "workflow" and not draft.messages else variants.freeze(draft)
    ways, spots = variants.ways_taken(draft), links.linked_spots(draft)
    return _Reading(framework, shape, draft, variant, ways, spots, not world.ruled_out, call.calls[0][0] != UNTRACED)


def _callee(site: ir.CallSite, frame: Frame) -> Foreign | None:
    callee = calls.callee_of(site, frame)
    if isinstance(callee, Function) and isinstance(callee.receiver, Instance) and not _is_on_self(site, frame):
        # A subclass of a library's model that overrides `invoke` is still that model.
        base = classes.as_library_object(callee.receiver, frame)
        return Foreign(base.package, f"{base.path}.{site.name}", base.calls) if base else None
    if not isinstance(callee, Foreign):
        return None
    return replace(callee, path=callee.path.removesuffix(".__init__"))  # a subclass's call of super().__init__


def _is_on_self(site: ir.CallSite, frame: Frame) -> bool:
    return isinstance(site.callee, ir.Attr) and evaluate.name_of(site.callee.of, frame) in ("", "super")


def _as_amended(call: Foreign, site: ir.CallSite, frame: Frame) -> Foreign:
    """With what the rest of its scope does to it, as in `agent.handoffs.append(other)`."""
    steps = frame.scope.flow.get(site.target, ())
    final = flow.variable(site.target, flow.END, frame) if any(isinstance(step, ir.Change) for step in steps) else None
    value = final.get() if final else None
    is_same = isinstance(value, Foreign) and value.calls and value.calls[-1][1].where == call.calls[-1][1].where
    return value if is_same and isinstance(value, Foreign) else call


def _with_unexplored(variant: Variant, search: Search, draft: Draft) -> Variant:
    """A change in a file where some way was left unexplored must not go unnoticed."""
    if not search.unexplored_files:
        return variant
    place, imports = draft.where.place, search.context.imports
    imported = (target for path in search.unexplored_files for target in imports.targets(path))
    files = search.unexplored_files | {path for path in imported if "prompt" in path.lower()}
    reason = "there are more callers and branches than a scan follows"
    unknown = Unknown(reason, place.file, place.line, digests.of_files(files, draft))
    notice = Notice("too_many_variants", f"Some variants may be missing: {reason}.", place.file, place.line)
    limitations = (*variant.limitations, notice) if search.missed_wording else variant.limitations
    return replace(variant, unknowns=variant.unknowns | {"variants": unknown}, limitations=limitations)
