"""Follows a variable through the assignments, changes, branches and loops that come before a point."""

import sys
from collections.abc import Callable, Hashable, Sequence
from functools import partial

from msgspec.structs import replace

from scanner.resolver import callers, changes, conditions, evaluate, modules, objects, references
from scanner.resolver.values import (
    Const,
    Items,
    Lazy,
    Many,
    Opaque,
    Slot,
    Text,
    Value,
    is_none,
    ready,
    spot_of,
    static,
    truth,
    with_more,
)
from scanner.resolver.world import Frame, Iteration
from scanner.syntax import ir

END = sys.maxsize
MAX_ROUNDS = 100


def lookup(name: ir.Name, frame: Frame) -> Value:
    found = variable(name.id, name.start, frame)
    found = found or assigned_from_within(name.id, frame.world.frame(frame.source, frame.scope_at(0)))
    return found.get() if found else modules.unbound(name, frame)


def variable(name: str, at: int, frame: Frame, *, later: bool = False) -> Lazy | None:
    """`later` is for a function that reads the variable: it may run after everything else in the scope."""
    scope = frame.scope
    steps = scope.flow.get(name, ())
    start = _parameter(name, frame) or _from_outside(name, at, frame, later=later)
    if not steps:
        return start
    found = read(steps, at, END if later and scope.kind == "module" else at, frame, name, start)
    if found is None and later:
        found = read(steps, at, END, frame, name, None)
    if found is None:
        return None
    return Lazy(partial(_settled, name, found, frame, later), name, found.where)


def _parameter(name: str, frame: Frame) -> Lazy | None:
    scope = frame.scope
    if name not in frame.memo and (scope.params or scope.receiver):
        if name == scope.receiver:
            frame.memo[name] = Lazy(lambda: callers.receiver(frame), name, frame.where(scope))
        elif param := next((param for param in scope.params if param.name == name), None):
            frame.memo[name] = Lazy(lambda: callers.parameter(param, frame), name, frame.where(scope))
    return frame.memo.get(name)


def _from_outside(name: str, at: int, frame: Frame, *, later: bool) -> Lazy | None:
    runs_at_once = frame.scope.kind == "class" or [param.name for param in frame.scope.params] == ["<item>"]
    outer = frame.outer
    while outer and outer.scope.kind == "class" and name != "this":
        outer = outer.outer
    return variable(name, min(at, frame.scope.start), outer, later=later or not runs_at_once) if outer else None


def _settled(name: str, found: Lazy, frame: Frame, later: bool) -> Value:
    """A variable that is only a placeholder here may be assigned by an inner function, or described by its type."""
    value = found.get()
    if is_none(value) and (assigned := assigned_from_within(name, frame)):
        return assigned.get()
    if isinstance(value, Text) and name in frame.source.sharing and (assigned := assigned_from_within(name, frame)):
        is_replaced = frame.choose((frame.source.path, found.where.start, name), ("", f"once {name} is reassigned"))
        return assigned.get() if is_replaced else value
    if isinstance(value, Items) and (writers := _writers(name, frame, later)):
        return changes.grown(value, Opaque(name, found.where), writers)
    if (spot := spot_of(value)) and (sample := frame.world.samples.get(spot)) and not sample.name:
        frame.world.samples[spot] = sample._replace(name=name)  # a widget's value is called after its variable
    if isinstance(value, Opaque) and name in frame.scope.types:
        return objects.typed(frame.scope.types[name], frame, value)
    return value


def _writers(name: str, frame: Frame, later: bool) -> list[tuple[Frame, Sequence[ir.Step]]]:
    """The other code that changes a variable in place: inner functions, and modules that import it."""
    source, is_global = frame.source, frame.scope.kind == "module"
    inner = source.changers.get(name, ()) if later or not is_global else ()
    scopes = [(source, scope) for scope in inner if frame.scope.encloses(scope)]
    if is_global and len(name) > 2 and not frame.world.in_setup:
        others = references.changing(source, name, frame.world.context)
        scopes += [
            (other, scope) for other in others for scope in other.module.scopes if ir.changes(scope.flow.get(name, ()))
        ]
    return [(frame.world.frame(each, scope), scope.flow[name]) for each, scope in scopes]


def assigned_from_within(name: str, frame: Frame) -> Lazy | None:
    """What an inner function assigns to the variable, as through `global`."""
    for scope in frame.source.sharing.get(name, ()):
        if frame.scope.encloses(scope):
            inner = frame.world.frame(frame.source, scope)
            if assigned := last_assigned(scope.flow.get(name, ()), inner):
                return assigned
    return None


def last_assigned(steps: Sequence[ir.Step], frame: Frame) -> Lazy | None:
    """What a function that sets a placeholder up assigns to it, whatever "only once" test surrounds that."""
    options = [step.value for step in ir.assignments(steps) if not isinstance(step.value, ir.Const)]
    if not options:
        return None
    key = frame.source.path, options[0].start
    return evaluate.lazy(options[frame.choose(key, ("",) * len(options))], frame)


def read(steps: Sequence[ir.Step], at: int, until: int, frame: Frame, name: str, current: Lazy | None) -> Lazy | None:
    """The variable as seen from `at`, after the steps that end by `until`. Nothing is evaluated yet."""
    frame.world.spend(len(steps) // 8)
    for step in steps:
        inside = step.start <= at < step.end
        if isinstance(step, ir.Fork) and inside:
            arm = step.then if at < step.then.end else step.otherwise
            current = read(arm.steps, at, until, frame, name, current)
        elif isinstance(step, ir.Loop | ir.Block) and inside:
            iteration = frame.iterations.get(step.start)
            carried = iteration.carried if iteration and iteration.name == name else current
            if current and isinstance(step, ir.Loop) and not iteration and _writes_after(step, at):
                carried = evaluate.guarded(partial(_in_any_round, step, at, frame, name, current), name, step, frame)
            current = read(step.steps, at, until, frame, name, carried)
        elif step.end <= until and not isinstance(step, ir.Block):
            current = _after(step, frame, name, current)
    return current


def _after(step: ir.Set | ir.Change | ir.Fork | ir.Loop, frame: Frame, name: str, before: Lazy | None) -> Lazy | None:
    if id(step) not in frame.memo:
        compute: Callable[[], Value]
        match step:
            case ir.Set():
                frame.memo[id(step)] = evaluate.lazy(step.value, frame)
                return frame.memo[id(step)]
            case ir.Change() if before:
                compute = partial(changes.changed, before, step, frame)
            case ir.Fork() if before or ir.assignments([step]):
                compute = partial(_after_fork, step, frame, name, before)
            case ir.Loop() if before or ir.assignments([step]):
                compute = partial(_after_loop, step, frame, name, before)
            case _:
                return None
        frame.memo[id(step)] = evaluate.guarded(compute, name, step, frame)
    return frame.memo[id(step)]


def _after_fork(fork: ir.Fork, frame: Frame, name: str, before: Lazy | None) -> Value:
    then, otherwise = (
        None if arm.exit else read(arm.steps, END, END, frame, name, before) for arm in (fork.then, fork.otherwise)
    )
    if then is None or otherwise is None:
        only = then or otherwise or before
        return only.get() if only else Opaque(name, frame.where(fork))
    if fork.guard is None:
        return then.get()  # exception handlers are not the usual way
    test = frame.source.module.guards[fork.guard].test
    if before and otherwise is before and conditions.tests_absence(test, name, frame):
        return conditions.or_else(before, then, frame, null_only=not isinstance(test, ir.Op) or test.op != "not")
    return (then if conditions.decide(test, frame) else otherwise).get()


def _writes_after(loop: ir.Loop, at: int) -> bool:
    return any(each.end > at for each in (*ir.assignments(loop.steps), *ir.changes(loop.steps)))


def _in_any_round(loop: ir.Loop, at: int, frame: Frame, name: str, before: Lazy) -> Value:
    """A variable at the top of a loop that writes it further down."""
    first, unknown = before.get(), Opaque(name, frame.where(loop), usually_empty=True)
    if isinstance(first, Items):
        return changes.grown(first, unknown, [(frame, [step for step in ir.changes(loop.steps) if step.start > at])])
    if isinstance(first, Const) or static(first) == "":
        return unknown
    if isinstance(first, Text) and frame.choose((frame.source.path, loop.start, name), ("", "in a later round")):
        round_one = _in_round(loop, frame, Iteration(ready(unknown, unknown.where), name, before))
        return (read(loop.steps, END, END, round_one, name, before) or before).get()
    return first


def _rounds(loop: ir.Loop, frame: Frame) -> tuple[Lazy, ...] | None:
    """The items, if the source lists them all."""
    items = Items(evaluate.items_of(evaluate.lazy(loop.over, frame))) if loop.over else None
    return items.items if items and items.complete and len(items.items) <= MAX_ROUNDS else None


def _in_round(loop: ir.Loop, frame: Frame, iteration: Iteration) -> Frame:
    parameters: dict[Hashable, Lazy] = {key: value for key, value in frame.memo.items() if isinstance(key, str)}
    return replace(frame, iterations={**frame.iterations, loop.start: iteration}, memo=parameters)


def _after_loop(loop: ir.Loop, frame: Frame, name: str, before: Lazy | None) -> Value:
    where = frame.where(loop)
    unknown = Opaque(name, where)
    rounds = _rounds(loop, frame)
    if rounds is not None:
        for item in rounds:
            before = read(loop.steps, END, END, _in_round(loop, frame, Iteration(item, name, before)), name, before)
            if before:
                before.get()  # now, so that a long loop does not nest deeply
        return before.get() if before else unknown
    after = read(loop.steps, END, END, frame, name, before)
    first = before.get() if before else unknown
    # What any number of rounds adds to a text or a list is one run-time value.
    label = (evaluate.name_of(loop.over, frame) if loop.over else "") or name
    added = Opaque(label, where, inputs=(Lazy(lambda: _added(first, after), label, where),) if after else ())
    if isinstance(first, Items):
        return with_more(first, added) if _writes_after(loop, 0) else first
    if isinstance(first, Text) and any(_appends(step, name, frame) for step in ir.assignments(loop.steps)):
        return Text((*first.parts, Slot(label, added)))
    is_placeholder = before is not None and truth(first, python=True) is False and not is_none(first)
    return added if after is None or is_placeholder or isinstance(after.get(), Const) else after.get()


def _appends(step: ir.Set, name: str, frame: Frame) -> bool:
    return isinstance(step.value, ir.Op | ir.Concat) and name.rpartition(".")[2] in frame.where(step.value).code


def _added(first: Value, after: Lazy) -> Value:
    match first, after.get():
        case Text(parts=before), Text(parts=parts) if parts[: len(before)] == before:
            return Text(parts[len(before) :])
        case Items(items=earlier), Items(items=items):
            return Items(items[len(earlier) :])
    return after.get()


def each(expr: ir.Op, frame: Frame) -> Value:
    """The variable of a loop that we are inside. Each listed item is another way to go."""
    if iteration := frame.iterations.get(expr.start):
        return iteration.item.get()
    over = evaluate.lazy(expr.operands[0], frame)
    items = Items(evaluate.items_of(over))
    if len(items.items) == 1 and isinstance(many := items.items[0], Many) and many.each:
        return many.each.get()
    if not items.complete or not 0 < len(items.items) <= MAX_ROUNDS:
        return Opaque(over.name, frame.where(expr), inputs=(over,))
    labels = tuple(f"{over.name or 'item'} {number + 1}" for number in range(len(items.items)))
    return items.items[frame.choose((frame.source.path, expr.start), labels)].get()


def result(frame: Frame) -> Value | None:
    """What the frame's function returns, or None if it ends without returning."""
    return _first_return(frame.scope.flow.get(ir.RETURN, ()), frame)


def _first_return(steps: Sequence[ir.Step], frame: Frame) -> Value | None:
    for step in steps:
        value = None
        match step:
            case ir.Set():
                value = evaluate.evaluate(step.value, frame)
            case ir.Fork():
                value = _first_return(_arm_taken(step, frame).steps, frame)
            case ir.Loop():
                rounds = _rounds(step, frame)
                frames = [frame] if rounds is None else (_in_round(step, frame, Iteration(i, "", None)) for i in rounds)
                value = next(filter(None, (_first_return(step.steps, each) for each in frames)), None)
        if value is not None:
            return value
    return None


def _arm_taken(fork: ir.Fork, frame: Frame) -> ir.Block:
    if fork.guard is None or fork.otherwise.exit == "raise":
        return fork.then
    if fork.then.exit == "raise":
        return fork.otherwise
    return fork.then if conditions.decide(frame.source.module.guards[fork.guard].test, frame) else fork.otherwise
