"""Evaluates calls: of the repository's functions and classes, of what we can compute, and of everything else."""

from msgspec.structs import replace

from scanner.resolver import classes, conditions, evaluate, flow, objects, operators
from scanner.resolver.values import (
    Args,
    Class,
    Const,
    Foreign,
    Function,
    Instance,
    Items,
    Lazy,
    Many,
    Native,
    Opaque,
    Record,
    Text,
    Value,
    Where,
    ready,
    static,
)
from scanner.resolver.world import Binding, Frame
from scanner.syntax import ir

_MAX_RECURSION = 3
_MAX_CHAIN = 200
_PROSE = 80  # text this long is the repository's own wording, which no case could stand in for


def evaluate_call(expr: ir.Call, frame: Frame) -> Value:
    site = frame.source.module.calls[expr.site]
    callee = callee_of(site, frame)
    args = arguments(site, frame)
    if site.name in ("map", "flatMap") and isinstance(site.callee, ir.Attr) and _is_run_time(callee, frame):
        return operators.mapped(evaluate.lazy(site.callee.of, frame), args.value(0), frame)
    if isinstance(callee, Opaque):
        given = Opaque(evaluate.name_of(expr, frame), frame.where(expr), callee.reason, callee.inputs)
        if default := _default_of_get(site, args):
            return conditions.defaulted(given, default, given.name, frame)
        # Trimming an unset variable leaves it unset.
        return callee if callee.variable else replace(given, is_result=True, arguments=(*callee.arguments, *_all(args)))
    result = apply(callee, args, frame)
    if isinstance(result, Text) and isinstance(callee, Function) and not (callee.undecorated or callee.scope.receiver):
        result = _decorated(callee, args, frame) or result
    if isinstance(result, Foreign) and result.args is args and (default := _default_of_get(site, args)):
        # Some library's settings object. Its defaults are configuration, as an environment variable's are.
        setting = objects.environment_variable(static(args.value(0)) or "setting", evaluate.opaque(expr, frame))
        return conditions.defaulted(setting, default, setting.name, frame)
    if isinstance(result, Opaque) and isinstance(callee, Function) and site.args:
        return replace(result, name=frame.where(expr).code[:80])  # two calls of one helper give two values
    if result is not None:
        return result
    if isinstance(callee, Native):
        subject = callee.subject
        is_prompt = subject and len(static(subject.get()) or "") > _PROSE
        reason = f"{site.name}() cannot be worked out here" if is_prompt else ""
        return evaluate.opaque(expr, frame, reason, [subject, *_all(args)] if subject else _all(args))
    return evaluate.opaque(expr, frame)


def _decorated(function: Function, args: Args, frame: Frame) -> Text | None:
    """The text that a function gives through the repository's own decorators, if they can be followed."""
    wrapped: Value | None = replace(function, undecorated=True)
    decorators = [evaluate.evaluate(each, function.outer) for each in reversed(function.scope.decorators)]
    own = [each for each in decorators if isinstance(each, Function)]
    for decorator in own:
        wrapped = apply(decorator, Args(args.where, (ready(wrapped, args.where),)), frame) if wrapped else None
    result = apply(wrapped, args, frame) if own and wrapped else None
    return result if isinstance(result, Text) else None


def _is_run_time(callee: Value, frame: Frame) -> bool:
    if isinstance(callee, Foreign):
        return bool(callee.calls) and not frame.world.context.imports.libraries.match(callee.package)
    return isinstance(callee, Opaque) and not callee.reason


def _default_of_get(site: ir.CallSite, args: Args) -> Lazy | None:
    if site.name not in ("get", "pop", "getenv", "str") or not args.positional:
        return None
    is_pair = len(args.positional) == 2 and (args.where.source.python or not isinstance(args.value(1), Record))
    return args.named.get("default") or args.named.get("fallback") or (args.positional[1] if is_pair else None)


def _all(args: Args) -> tuple[Lazy, ...]:
    return (*args.positional, *args.named.values())


def callee_of(site: ir.CallSite, frame: Frame) -> Value:
    if isinstance(site.callee, ir.Attr):
        return objects.read_attribute(site.callee, frame, calling=True)
    return evaluate.evaluate(site.callee, frame)


def arguments(site: ir.CallSite, frame: Frame) -> Args:
    where = Where(frame.source, site.at, site.at)
    named: dict[str, Lazy] = {}
    rest = None
    for name, expr in site.kwargs:
        if name:
            named[name] = evaluate.lazy(expr, frame)
        else:
            more = objects.as_record(evaluate.lazy(expr, frame))
            named |= more.entries
            rest = more.rest or rest
    positional = evaluate.spread(site.args, frame)
    many = next((index for index, arg in enumerate(positional) if isinstance(arg, Many)), None)
    if many is not None:
        rest = rest or Opaque(positional[many].name, where)
    return Args(where, positional[:many], named, rest)


def apply(callee: Value, args: Args, frame: Frame) -> Value | None:
    """None if the call returns nothing, or nothing that we can tell."""
    match callee:
        case Function():
            return _call_function(callee, args, frame)
        case Class():
            return classes.construct(callee, args)
        case Native():
            return callee.call(args, frame)
        case Instance():
            method = objects.attribute(callee, "__call__", Opaque(callee.name, args.where), frame)
            return apply(method, args, frame) if isinstance(method, Function) else None
        case Foreign() if len(callee.calls) < _MAX_CHAIN:
            call = called(callee, args)
            return frame.world.context.compute(call, frame) or call
    return None


def called(callee: Foreign, args: Args) -> Foreign:
    return Foreign(callee.package, f"{callee.path}()", (*callee.calls, (callee.name, args)), callee.assigned)


def _call_function(function: Function, args: Args, frame: Frame) -> Value | None:
    scope = function.scope
    if frame.stack.count(id(scope)) >= _MAX_RECURSION:
        return Opaque(scope.name, args.where)
    inner = enter(function, args, frame)
    value = flow.result(inner)
    if ir.RETURN in scope.types and (value is None or isinstance(value, Opaque)):
        return objects.typed(scope.types[ir.RETURN], function.outer, value or Opaque(scope.name, args.where))
    return value


def enter(function: Function, args: Args | None, frame: Frame) -> Frame:
    """A frame for one call. Without `args`, every parameter is left to run time."""
    outer = function.outer
    binding = Binding(bind(function.scope, args, outer) if args else {}, function.receiver)
    return Frame(outer.world, outer.source, function.scope, outer, binding, (*frame.stack, id(function.scope)))


def bind(scope: ir.Scope, args: Args, outer: Frame) -> dict[str, Lazy]:
    """Match arguments to parameters. One that may be among run-time arguments is left out."""
    where = args.where
    positional, named = list(args.positional), dict(args.named)
    bound: dict[str, Lazy] = {}
    for param in scope.params:
        if param.kind == "*":
            bound[param.name], positional = ready(Items(tuple(positional)), where), []
        elif param.kind == "**":
            bound[param.name] = ready(Record(named, args.rest), where)
        elif positional and not param.kind:
            bound[param.name] = positional.pop(0)
        elif param.name in named:
            bound[param.name] = named.pop(param.name)
        elif args.rest:
            continue
        elif param.default:
            bound[param.name] = evaluate.lazy(param.default, outer)
        elif not outer.source.python:
            bound[param.name] = ready(Const(None, where), where)
    return bound
