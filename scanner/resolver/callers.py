"""Gives a function its arguments when we start from inside it, by finding who calls it."""

from msgspec.structs import replace

from scanner.project import Source
from scanner.resolver import calls, classes, conditions, evaluate, guards, objects, references
from scanner.resolver.values import Abandoned, Class, Function, Instance, Lazy, Opaque, Record, Value, is_none, truth
from scanner.resolver.world import Binding, Frame, Sample
from scanner.syntax import ir


def parameter(param: ir.Param, frame: Frame) -> Value:
    assert frame.outer
    given = _binding(frame).params.get(param.name)
    unknown = Opaque(param.name if not param.name.startswith("<") else "", frame.where(frame.scope))
    if given:
        value = given.get()
        if param.default and is_none(value) and not frame.source.python:
            return evaluate.evaluate(param.default, frame.outer)
    elif param.kind == "**":
        return Record({}, unknown)
    elif param.default:
        default = evaluate.lazy(param.default, frame.outer)
        is_empty = truth(default.get(), python=True) is False
        value = conditions.defaulted(replace(unknown, usually_empty=is_empty), default, param.name, frame)
    else:
        value = unknown
    if isinstance(value, Opaque) and param.name in frame.scope.types:
        return objects.typed(frame.scope.types[param.name], frame.outer, value)
    return value


def receiver(frame: Frame) -> Value:
    """`self`: the object that a caller used, or else one that some code constructs."""
    known = _binding(frame).receiver
    if known is not None and not isinstance(known, Instance):
        return known
    body = frame if frame.scope.kind == "class" else frame.outer
    if not body or body.scope.kind != "class" or not body.outer:
        return known or Opaque("", frame.where(frame.scope))
    cls = Class(body.scope, body.outer)
    if isinstance(known, Instance) and any(each.scope is cls.scope for each in classes.own_lineage(known.of)):
        if known.args is not None:
            return known
        cls = known.of
    if frame.scope.role == "class":
        return cls
    return _some_instance(cls, frame) if frame.world.exploring else Instance(cls, None, "")


def _some_instance(cls: Class, frame: Frame) -> Value:
    """Each construction of the class or a subclass is a way to go, as is a subclass that nothing constructs."""
    world = frame.world
    options: list[references.Caller | tuple[Source, ir.Scope]] = []
    family = [(cls.outer.source, cls.scope), *references.subclasses(cls.outer.source, cls.scope, world.context)]
    for source, scope in family:
        constructions = references.callers_of(source, scope, world)
        options += constructions or ([(source, scope)] if scope is not cls.scope or len(family) == 1 else [])
    labels = tuple(each.label if isinstance(each, references.Caller) else f"as {each[1].name}" for each in options)
    files = [each[0].path for each in options]
    chosen = options[world.choose((cls.outer.source.path, cls.scope.start, "instance"), labels, *files, is_caller=True)]
    if not isinstance(chosen, references.Caller):
        outer = world.frame(*chosen).outer
        return Instance(Class(chosen[1], outer) if outer else cls, None, "")
    outside = chosen.frame(world)
    guards.assume(chosen.site, outside)
    built = calls.callee_of(chosen.site, outside)
    return Instance(built if isinstance(built, Class) else cls, calls.arguments(chosen.site, outside), "")


def _binding(frame: Frame) -> Binding:
    if frame.binding is None:
        frame.binding = Binding({}, None)  # what a chain of callers that leads back here sees
        try:
            frame.binding = _from_a_caller(frame) or frame.binding
        except Abandoned:
            frame.binding = None
            raise
    return frame.binding


def _from_a_caller(frame: Frame) -> Binding | None:
    scope, world = frame.scope, frame.world
    if scope.kind != "function" or not frame.outer or not world.exploring:
        return None
    if scope.name in classes.CONSTRUCTORS:
        instance = receiver(frame)
        building = classes.constructor_frame(instance, scope, frame) if isinstance(instance, Instance) else None
        return (building and building.binding) or Binding({}, instance)
    found = references.callers_of(frame.source, scope, world)
    if not found:
        return None
    labels, files = tuple(each.label for each in found), [each.source.path for each in found]
    caller = found[world.choose((frame.source.path, scope.start, "caller"), labels, *files, is_caller=True)]
    outside = caller.frame(world)
    guards.assume(caller.site, outside)
    callee = calls.callee_of(caller.site, outside) if scope.receiver else None
    params = calls.bind(scope, calls.arguments(caller.site, outside), frame.outer)
    if outside.scope.kind == "module" or outside.scope.name == "main":
        params = {name: _as_example(name, given, frame) for name, given in params.items()}
    return Binding(params, callee.receiver if isinstance(callee, Function) else None)


def _as_example(name: str, given: Lazy, frame: Frame) -> Lazy:
    """What a script passes is often only an example of what users will."""

    def noted() -> Value:
        conditions.note_sample(given.get(), Sample(name, is_fallback=False), frame)
        return given.get()

    return Lazy(noted, given.name, given.where)
