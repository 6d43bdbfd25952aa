"""The repository's own classes: inheritance, constructors, fields with defaults, and properties."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from scanner.resolver import calls, changes, conditions, evaluate, flow, objects
from scanner.resolver.values import (
    Args,
    Class,
    Const,
    Foreign,
    Function,
    Instance,
    Items,
    Lazy,
    Native,
    Opaque,
    Record,
    Value,
    ready,
    truth,
)
from scanner.resolver.world import Binding, Frame
from scanner.syntax import ir

CONSTRUCTORS = ("__init__", "constructor")
_MAX_ANCESTORS = 20


def lineage(cls: Class) -> list[Class | Foreign]:
    """The class and its ancestors, nearest first."""
    found: list[Class | Foreign] = [cls]
    for each in found:
        if isinstance(each, Class) and len(found) < _MAX_ANCESTORS:
            bases = [evaluate.evaluate(base, each.outer) for base in each.scope.bases]
            found += [base for base in bases if isinstance(base, Class | Foreign)]
    return found


def own_lineage(cls: Class) -> list[Class]:
    return [each for each in lineage(cls) if isinstance(each, Class)]


def derives_from(cls: Class, *names: str) -> bool:
    return any(isinstance(each, Foreign) and each.name in names for each in lineage(cls))


def is_enum(cls: Class) -> bool:
    return derives_from(cls, "Enum", "StrEnum", "IntEnum")


def construct(cls: Class, args: Args) -> Value:
    if derives_from(cls, "TypedDict"):
        return Record(args.named, args.rest)
    return args.value(0) if is_enum(cls) else Instance(cls, args, cls.scope.name)


def member(cls: Class, name: str, receiver: Value | None) -> Lazy | None:
    """What the class's own body gives the name."""
    key = name if cls.outer.source.python else f"this.{name}"
    if key not in cls.scope.flow:
        return None
    outer = cls.outer
    body = Frame(outer.world, outer.source, cls.scope, outer, Binding({}, receiver))
    return flow.read(cls.scope.flow[key], flow.END, flow.END, body, key, None)


def methods_of(cls: Class, receiver: Value, wanted: Callable[[ir.Scope], object]) -> Iterator[Function]:
    outer = cls.outer
    body = Frame(outer.world, outer.source, cls.scope, outer, Binding({}, receiver))
    return (Function(scope, body, receiver) for scope in outer.source.functions_in(cls.scope) if wanted(scope))


def attribute(owner: Instance | Class, name: str, unknown: Opaque, frame: Frame) -> Value:
    if isinstance(owner, Class) and name in ("model_json_schema", "schema"):
        return replace(unknown, inputs=(ready(owner, unknown.where),))
    if isinstance(owner, Class):
        found = _inherited(own_lineage(owner), name, owner, frame) or _set_by_method(owner, name, frame) or unknown
        return _grown(found, [owner], name, unknown, owner) if isinstance(found, Items) else found
    if name in owner.assigned:
        return owner.assigned[name].get()
    if name not in owner.memo:
        owner.memo[name] = Lazy(lambda: _instance_attribute(owner, name, unknown, frame), name, unknown.where)
    remembered: Value = owner.memo[name].get()
    return remembered


def _instance_attribute(instance: Instance, name: str, unknown: Opaque, frame: Frame) -> Value:
    if supplied := _from_decorator(instance, name, unknown, frame):
        return supplied
    ancestors = own_lineage(instance.of)
    value = _initial(instance, ancestors, name, unknown, frame)
    if value is None or (isinstance(value, Opaque) and value.usually_empty) or truth(value, python=True) is False:
        value = _set_by_method(instance, name, frame) or value
    if isinstance(value, Items) and _is_changed(ancestors, name):
        return _grown(value, ancestors, name, unknown, instance)
    if value is not None and not isinstance(value, Opaque) and truth(value, python=True) is not False:
        return value
    for cls in ancestors:
        if name in cls.scope.types and (value is None or isinstance(value, Opaque | Const)):
            described = objects.typed(cls.scope.types[name], cls.outer, value if isinstance(value, Opaque) else unknown)
            return described if value is None or not isinstance(described, Opaque) else value
    if value is not None:
        # An empty value that other code fills is run-time state. An empty table is usually a cache, about to miss.
        is_state = not isinstance(value, Record) and _is_changed(ancestors, name)
        return replace(unknown, usually_empty=True) if is_state else value
    return _from_library_base(instance, name, unknown, frame)


def _from_decorator(instance: Instance, name: str, unknown: Opaque, frame: Frame) -> Value | None:
    """A framework's class decorator may supply attributes. It is asked as if for `decorator().name(instance)`."""
    args = Args(unknown.where, (ready(instance, unknown.where),))
    for expr in instance.of.scope.decorators:
        decorator = evaluate.evaluate(expr, instance.of.outer)
        if isinstance(decorator, Foreign):
            asked = Foreign(decorator.package, f"{decorator.path}().{name}()", ((name, args),))
            if supplied := frame.world.context.compute(asked, frame):
                return supplied
    return None


def _initial(instance: Instance, ancestors: list[Class], name: str, unknown: Opaque, frame: Frame) -> Value | None:
    """The attribute once the object has been built."""
    declared = Lazy(lambda: _declared(instance, ancestors, name, unknown, frame) or unknown, name, unknown.where)
    current: Lazy | None = None
    for building in reversed(_constructor_frames(instance, ancestors, frame)):
        key = f"{building.scope.receiver}.{name}"
        if key in building.scope.flow:
            current = flow.read(building.scope.flow[key], flow.END, flow.END, building, key, current or declared)
        current = _after_helpers(building, instance, name, current)
    if current is None:
        return _declared(instance, ancestors, name, unknown, frame)
    return None if current.get() is unknown else current.get()


def _after_helpers(building: Frame, instance: Instance, name: str, current: Lazy | None) -> Lazy | None:
    """A constructor may leave it to methods of its own to add to an attribute."""
    key = f"{building.scope.receiver}.{name}"
    for method in methods_of(instance.of, instance, lambda each: each is not building.scope and key in each.flow):
        for site in building.source.calls_by_name.get(method.scope.name, ()) if current else ():
            if building.scope_at(site.scope) is building.scope:
                inner = calls.enter(method, calls.arguments(site, building), building)
                current = flow.read(method.scope.flow[key], flow.END, flow.END, inner, key, current)
    return current


def _declared(instance: Instance, ancestors: list[Class], name: str, unknown: Opaque, frame: Frame) -> Value | None:
    """A class attribute, or a field of a dataclass or a Pydantic model."""
    args = instance.args
    fields = (
        [field for cls in reversed(ancestors) for field in cls.scope.types] if instance.of.outer.source.python else []
    )
    has_constructor = any(_constructor(cls, instance) for cls in ancestors)
    if args and name in fields and not has_constructor and (given := args.get(fields.index(name), name)):
        return given.get()
    default = _inherited(ancestors, name, instance, frame)
    if default is None or name not in fields:
        return default
    default = field_default(default, frame)
    if derives_from(instance.of, "BaseSettings"):
        variable = objects.environment_variable(name.upper(), unknown)
        return conditions.defaulted(variable, ready(default, unknown.where), name, frame) if default else variable
    if default is None or has_constructor or (args and not args.rest):
        return default
    return conditions.defaulted(replace(unknown, usually_empty=True), ready(default, unknown.where), name, frame)


def field_default(value: Value, frame: Frame) -> Value | None:
    """Look inside dataclasses.field(...) and pydantic.Field(...)."""
    if not isinstance(value, Foreign) or value.name not in ("field", "Field", "PrivateAttr") or not value.args:
        return value
    if factory := value.args.named.get("default_factory"):
        return calls.apply(factory.get(), Args(factory.where), frame)
    given = value.args.get(0, "default")
    return given.get() if given and given.where.code != "..." else None


def _inherited(ancestors: list[Class], name: str, receiver: Instance | Class, frame: Frame) -> Value | None:
    found = next(filter(None, (member(cls, name, receiver) for cls in ancestors)), None)
    value = found.get() if found else None
    if not isinstance(value, Function) or not value.scope.receiver:
        return value
    owner = receiver.of if isinstance(receiver, Instance) and value.scope.role == "class" else receiver
    method = replace(value, receiver=owner)
    return calls.apply(method, Args(frame.where(value.scope)), frame) if value.scope.role == "property" else method


def _constructor(cls: Class, instance: Instance) -> Function | None:
    found = member(cls, CONSTRUCTORS[not cls.outer.source.python], instance)
    function = found.get() if found else None
    return replace(function, receiver=instance) if isinstance(function, Function) else None


def _constructor_frames(instance: Instance, ancestors: list[Class], frame: Frame) -> list[Frame]:
    """Each constructor's frame, the subclass's first, with what it passes on to the next."""
    if CONSTRUCTORS not in instance.memo:
        frames: list[Frame] = []
        for cls in ancestors:
            if constructor := _constructor(cls, instance):
                frames.append(calls.enter(constructor, _passed_up(frames[-1]) if frames else instance.args, frame))
        hooks = [m for cls in ancestors for m in methods_of(cls, instance, lambda each: each.name == "__post_init__")]
        instance.memo[CONSTRUCTORS] = [calls.enter(hook, None, frame) for hook in hooks] + frames
    found: list[Frame] = instance.memo[CONSTRUCTORS]
    return found


def constructor_frame(instance: Instance, constructor: ir.Scope, frame: Frame) -> Frame | None:
    frames = _constructor_frames(instance, own_lineage(instance.of), frame)
    return next((each for each in frames if each.scope is constructor), None)


def _passed_up(building: Frame) -> Args | None:
    scope, by_name = building.scope, building.source.calls_by_name
    sites = [*by_name.get("__init__", ()), *by_name.get("super", ())]
    site = next((site for site in sites if building.scope_at(site.scope) is scope), None)
    return site and calls.arguments(site, building)


def _set_by_method(owner: Instance | Class, name: str, frame: Frame) -> Value | None:
    """An attribute that some set-up method assigns."""
    for cls in own_lineage(owner.of if isinstance(owner, Instance) else owner):
        for method in methods_of(cls, owner, lambda each: f"{each.receiver}.{name}" in each.flow):
            steps = method.scope.flow.get(f"{method.scope.receiver}.{name}")
            if steps and method.scope.name not in CONSTRUCTORS:
                inner = calls.enter(method, None, frame)
                inner.binding = None if method.scope.params else inner.binding
                inner.memo[method.scope.receiver] = ready(owner, inner.where(method.scope))
                found = flow.last_assigned(steps, inner)
                if found and truth(found.get(), python=True) is not False:
                    return found.get()
    return None


def _grown(known: Items, ancestors: list[Class], name: str, unknown: Opaque, owner: Value) -> Items:
    def changes_it(method: ir.Scope) -> bool:
        return f"{method.receiver}.{name}" in method.flow and method.name not in CONSTRUCTORS

    methods = [method for cls in ancestors for method in methods_of(cls, owner, changes_it)]
    writers = [(calls.enter(m, None, m.outer), m.scope.flow[f"{m.scope.receiver}.{name}"]) for m in methods]
    return changes.grown(known, unknown, writers) if writers else known


def _is_changed(ancestors: list[Class], name: str) -> bool:
    methods = (method for cls in ancestors for method in cls.outer.source.functions_in(cls.scope))
    flows = (each.flow.get(f"{each.receiver}.{name}", ()) for each in methods if each.name not in CONSTRUCTORS)
    return any(ir.assignments(steps) or ir.changes(steps) for steps in flows)


def as_library_object(instance: Instance, frame: Frame) -> Foreign | None:
    """An instance of a subclass of a framework's class, as if that class had been called directly."""
    libraries = frame.world.context.imports.libraries
    base = next((b for b in lineage(instance.of) if isinstance(b, Foreign) and libraries.fullmatch(b.package)), None)
    if base is None:
        return None
    frames = _constructor_frames(instance, own_lineage(instance.of), frame)
    args = _passed_up(frames[-1]) if frames else instance.args
    where = instance.of.outer.where(instance.of.scope)
    return Foreign(
        base.package, f"{base.path}()", ((base.name, args or Args(where, rest=Opaque(instance.name, where))),)
    )


def _from_library_base(instance: Instance, name: str, unknown: Opaque, frame: Frame) -> Value:
    if name in ("model_dump", "dict", "model_copy"):
        fields = [field for cls in own_lineage(instance.of) for field in cls.scope.types]

        def field_value(field: str) -> Lazy:
            return Lazy(lambda: attribute(instance, field, replace(unknown, name=field), frame), field, unknown.where)

        return Native(lambda *_: instance if name == "model_copy" else Record({f: field_value(f) for f in fields}))
    base = as_library_object(instance, frame)
    return objects.attribute(base, name, unknown, frame) if base else unknown


def parent_of(frame: Frame, unknown: Opaque) -> Value:
    """`super()`: the attributes of the enclosing class's ancestors, bound to the current object."""
    method: Frame | None = frame
    while method and not (method.outer and method.outer.scope.kind == "class"):
        method = method.outer
    body = method and method.outer
    if not method or not body or not body.outer:
        return unknown
    found = flow.variable(method.scope.receiver, flow.END, method)
    receiver = found.get() if found else None
    ancestors = lineage(Class(body.scope, body.outer))[1:]
    own = [cls for cls in ancestors if isinstance(cls, Class)]
    if not own or not isinstance(receiver, Instance | Class):
        return next((base for base in ancestors if isinstance(base, Foreign)), unknown)

    def inherited(name: str) -> Lazy:
        return Lazy(lambda: _inherited(own, name, receiver, frame) or unknown, name, unknown.where)

    names = [key.removeprefix("this.") for cls in own for key in cls.scope.flow]
    return Record({name: inherited(name) for name in names}, unknown)
