"""Reads one call: whether it is a component and, in every world, what it sends."""

from dataclasses import replace as with_fields

from msgspec import Struct
from msgspec.structs import replace

from scanner.inventory import Component, Notice, Variant
from scanner.project import Source
from scanner.prompts import Unknown
from scanner.reading import digests, links, messages, models, schemas, settings, tools, variants
from scanner.reading.distinct import distinct, request_key
from scanner.reading.draft import Draft
from scanner.reading.select import select_all
from scanner.reading.shapes import Catalog, Framework, Site
from scanner.resolver import calls, conditions, flow, references
from scanner.resolver.values import Foreign, Opaque, ready, truth
from scanner.resolver.world import Context, Frame, World, Worlds
from scanner.syntax import ir

_WORLDS_TO_MATCH = 12
_MOST_WORLDS = 150


class Found(Struct, frozen=True):
    """A component before it has an id, and so before its links can be given as ids."""

    component: Component
    at: int
    links: tuple[links.Spot, ...]


class _Reading(Struct):
    framework: Framework
    site: Site
    draft: Draft
    variant: Variant | None
    ways: list[str]
    links: set[links.Spot]
    reachable: bool


def read_site(source: Source, site: ir.CallSite, context: Context, catalog: Catalog) -> Found | None:
    doubting = _how_it_matches(source, site, context, catalog)
    if doubting is None:
        return None
    worlds = Worlds(context, _MOST_WORLDS, doubting)
    readings = _read_all(worlds, source, site, catalog)
    # A call that the defaults rule out is still there, for whoever configures things otherwise.
    readings = [reading for reading in readings if reading.reachable] or readings
    if not readings:
        return None
    first = readings[0]
    found = distinct([(each.variant, each.ways) for each in readings if each.variant])
    if not worlds.complete:
        found = tuple(_with_unexplored(variant, first.draft) for variant in found)
    names = {reading.draft.name for reading in readings}
    component = Component(
        id="",
        kind=first.site.kind,
        framework=first.framework.name,
        file=source.path,
        line=source.line(site.at),
        name=first.draft.name if len(names) == 1 else None,
        symbol=references.symbol(source, site, with_target=first.site.kind != "call"),
        variants=found,
    )
    return Found(component, site.at, tuple(sorted({spot for reading in readings for spot in reading.links})))


def _read_all(worlds: Worlds, source: Source, site: ir.CallSite, catalog: Catalog) -> list[_Reading]:
    readings = []
    seen = set()
    for world in worlds:
        if reading := _read_in(world, source, site, catalog):
            readings.append(reading)
            outcome = reading.variant and request_key(reading.variant), frozenset(reading.links), reading.reachable
            world.fruitless = outcome in seen
            seen.add(outcome)
    return readings


def _how_it_matches(source: Source, site: ir.CallSite, context: Context, catalog: Catalog) -> bool | None:
    """False if the callee is a framework's; True if it is only where the defaults are doubted; None if it never is."""
    for doubting in (False, True):
        settled = 0
        for world in Worlds(context, _WORLDS_TO_MATCH, doubting):
            frame = world.frame(source, source.module.scopes[site.scope])
            if doubting:
                conditions.reachable(site, frame)
            if _matched(site, frame, catalog):
                return doubting
            settled += world.settled_tests
        if not settled:
            break
    return None


def _matched(site: ir.CallSite, frame: Frame, catalog: Catalog) -> Foreign | None:
    callee = calls.callee_of(site, frame)
    return (
        callee if isinstance(callee, Foreign) and catalog.site(with_fields(callee, path=f"{callee.path}()")) else None
    )


def _read_in(world: World, source: Source, site: ir.CallSite, catalog: Catalog) -> _Reading | None:
    frame = world.frame(source, source.module.scopes[site.scope])
    reachable = conditions.reachable(site, frame)
    callee = _matched(site, frame, catalog)
    if callee is None:
        return None
    call = calls.called(callee, calls.arguments(site, frame))
    framework, shape = catalog.site(call) or (None, None)
    assert framework and shape
    draft = Draft(frame, catalog, call.calls[-1][1].where, site.target)
    if shape.kind != "call":
        call = _as_amended(call, site, frame)
    if not _fill(draft, call, shape):
        return None
    variant = None if shape.kind == "workflow" and not draft.messages else variants.freeze(draft)
    return _Reading(framework, shape, draft, variant, variants.ways_taken(draft), links.linked_spots(draft), reachable)


def _as_amended(call: Foreign, site: ir.CallSite, frame: Frame) -> Foreign:
    """With what the rest of its scope does to it, as in `agent.handoffs.append(other)`."""
    steps = frame.scope.flow.get(site.target, ())
    final = flow.variable(site.target, flow.END, frame) if any(isinstance(step, ir.Change) for step in steps) else None
    value = final.get() if final else None
    is_same = isinstance(value, Foreign) and value.calls and value.calls[-1][1].where == call.calls[-1][1].where
    return value if is_same and isinstance(value, Foreign) else call


def _fill(draft: Draft, call: Foreign, shape: Site) -> bool:
    frame = draft.frame
    rest = call.calls[-1][1].options().rest
    if shape.sends and not draft.select(call, shape.sends) and not rest:
        return False
    draft.name = draft.text(call, shape.name)
    draft.members += select_all(call, shape.links, frame)
    for _, args in links.later_calls(draft, shape.joins):
        draft.members += [*args.positional, *args.named.values()]
    if shape.kind != "workflow" or shape.system:
        _fill_request(draft, call, shape, rest or _unreadable_options(call, shape))
    if shape.read and not shape.read(call, draft):
        return False
    is_led = shape.kind == "agent" or (shape.kind == "workflow" and draft.messages)  # as a team is by its own prompt
    if is_led and all(role not in ("conversation", "user") for role, _ in draft.messages):
        draft.messages.append(("conversation", ready(Opaque("input", draft.where), draft.where, "input")))
    return True


def _unreadable_options(call: Foreign, shape: Site) -> Opaque | None:
    """In JavaScript, the options object itself may be a run-time value."""
    args = call.calls[-1][1]
    first = args.value(0)
    takes_options = not args.where.source.python and "0" not in f"{shape.messages} {shape.text} {shape.model}".split()
    return first if takes_options and shape.model and isinstance(first, Opaque) else None


def _fill_request(draft: Draft, call: Foreign, shape: Site, rest: Opaque | None) -> None:
    hidden = rest and ready(rest, rest.where, rest.name)
    if model := draft.select(call, shape.model) or (shape.model and hidden):
        models.read_model(draft, model, shape.provider, routes=shape.routes)
    else:
        draft.provider, draft.default_model = shape.provider or None, shape.default_model or None
    models.read_endpoint(draft, draft.select(call, shape.endpoint))
    settings.read_settings(draft, call, shape.settings)
    if system := draft.select(call, shape.system) or (shape.system and shape.kind == "agent" and hidden):
        messages.read_system(draft, system)
    if earlier := draft.select(call, shape.history):
        messages.read_messages(draft, earlier)
    if listed := draft.select(call, shape.messages):
        messages.read_messages(draft, listed)
    elif written := draft.select(call, shape.text):
        messages.read_messages(draft, written, is_text=True)
    elif (shape.messages or shape.text) and hidden:
        messages.read_messages(draft, hidden)
    if (servers := draft.select(call, shape.servers)) and truth(servers.get(), python=True) is not False:
        draft.unknown["tools from its servers"] = servers
    if offered := draft.select(call, shape.tools):
        tools.read_tools(draft, offered)
    if output := draft.select(call, shape.schema):
        schemas.read_output(draft, output)


def _with_unexplored(variant: Variant, draft: Draft) -> Variant:
    place = draft.where.place
    reason = "there are more callers and branches than a scan follows"
    unknown = Unknown(reason, place.file, place.line, digests.of_files_read(draft))
    notice = Notice("too_many_variants", f"Some variants may be missing: {reason}.", place.file, place.line)
    return replace(
        variant, unknowns=variant.unknowns | {"variants": unknown}, limitations=(*variant.limitations, notice)
    )
