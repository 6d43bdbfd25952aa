"""Collects a `Module` while a language's lowering walks the syntax tree."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from tree_sitter import Node

from scanner.syntax import ir

MAX_DEPTH = 100  # deeper nesting is lowered as "other", which keeps every later walk shallow
RECEIVERS = ("self", "this")
MUTATORS = frozenset({"append", "extend", "insert", "update", "setdefault", "push", "unshift", "add", "set"})
# `pool.submit(f, x)` is a call of `f(x)`. The number is where the function stands.
_RUNS_AN_ARGUMENT = {"to_thread": 0, "run_in_threadpool": 0, "submit": 0, "add_task": 0, "run_in_executor": 1}
_ONLY_LOOK = frozenset({"print", "log", "debug", "info", "warn", "warning", "error", "write", "json", "send"})

Flow = dict[str, list[ir.Step]]
Expressions = Mapping[str, Callable[["Builder", Node], ir.Expr]]
Statements = Mapping[str, Callable[["Builder", Node], None]]


class Builder:
    """Holds the place that the walk has reached. A language supplies one handler for each type of node."""

    def __init__(self, source: bytes, expressions: Expressions, statements: Statements) -> None:
        self.source = source
        self.expressions = expressions
        self.statements = statements
        self.module = ir.Module([], [], [], [], {})
        self.scope_index = -1
        self.flow: Flow = {}
        self.declared: list[set[str]] = []  # for each open block of this scope, the names that live only there
        self.guard: int | None = None
        self.exit = ""
        self.target = ""
        self.depth = 0

    @property
    def scope(self) -> ir.Scope:
        return self.module.scopes[self.scope_index]

    def text(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode() if node else ""

    def expr(self, node: Node | None) -> ir.Expr:
        if node is None:
            return ir.Const(0, 0, None)
        if self.depth > MAX_DEPTH:
            return ir.Op(node.start_byte, node.end_byte, "other", ())
        self.depth += 1
        lowered = self.expressions.get(node.type, other)(self, node)
        self.depth -= 1
        return lowered

    def field(self, node: Node, name: str) -> ir.Expr:
        return self.expr(node.child_by_field_name(name))

    def named(self, target: str, node: Node | None) -> ir.Expr:
        """Lower a value, noting the variable or key that it goes to."""
        outer, self.target = self.target, target or self.target
        lowered = self.expr(node)
        self.target = outer
        return lowered

    def statement(self, node: Node | None) -> None:
        if node is None or self.depth > MAX_DEPTH:
            return
        handler = self.statements.get(node.type)
        if handler is None:
            if isinstance(lowered := self.expr(node), ir.Call):
                self._note_passed(lowered)
            return
        self.depth += 1
        handler(self, node)
        self.depth -= 1

    def _note_passed(self, call: ir.Call) -> None:
        """A call whose result is dropped may be there to change what it is given."""
        site = self.module.calls[call.site]
        if site.name in _ONLY_LOOK or (site.name in MUTATORS and isinstance(site.callee, ir.Attr)):
            return
        for position, arg in enumerate(site.args[:4]):
            name, path = _root_and_path(arg)
            if name and not path:
                given = call, ir.Const(call.start, call.end, position)
                self.write(name, ir.Change(call.start, call.end, (), ir.PASSED, given))

    def write(self, name: str, step: ir.Step) -> None:
        self.flow.setdefault(name, []).append(step)

    def assign(self, target: ir.Expr, value: ir.Expr, end: int) -> None:
        name, path = _root_and_path(target)
        if name and path:
            self.write(name, ir.Change(target.start, end, path, "=", (value,)))
        elif name:
            self.write(name, ir.Set(target.start, end, value))

    def returns(self, value: ir.Expr) -> None:
        self.write(ir.RETURN, ir.Set(value.start, value.end, value))
        self.exit = "return"

    def imports(self, local: str, module: str, name: str | None, node: Node) -> None:
        self.write(
            local, ir.Set(node.start_byte, node.start_byte, ir.Import(node.start_byte, node.end_byte, module, name))
        )
        if name and name != local:
            self.module.aliases[local] = name

    def call(
        self,
        node: Node,
        callee: ir.Expr,
        args: tuple[ir.Expr, ...],
        kwargs: tuple[tuple[str | None, ir.Expr], ...] = (),
    ) -> ir.Call:
        position = _RUNS_AN_ARGUMENT.get(_last_name(callee), len(args))
        if position < len(args) and _last_name(args[position]):
            callee, args = args[position], args[position + 1 :]
        if _last_name(callee) == "partial" and args and isinstance(args[0], ir.Attr):
            later = None, ir.Op(node.start_byte, node.end_byte, "other", ())  # the arguments that are still to come
            self.call(node, args[0], args[1:], (*kwargs, later))
        head = callee.of if isinstance(callee, ir.Index) else callee  # Agent[Context](...)
        name = _last_name(head)
        at = head.end - 1 if name else head.start
        calls = self.module.calls
        calls.append(ir.CallSite(name, at, callee, args, kwargs, self.scope_index, self.guard, self.target))
        if name in MUTATORS and isinstance(callee, ir.Attr):
            root, path = _root_and_path(callee.of)
            if root:
                given = args or (
                    ir.DictOf(at, at, tuple(((key and ir.Const(at, at, key)) or None, v) for key, v in kwargs)),
                )
                self.write(root, ir.Change(node.start_byte, node.end_byte, path, name, given))
        return ir.Call(node.start_byte, node.end_byte, len(calls) - 1)

    @contextmanager
    def new_scope(self, kind: str, name: str, node: Node) -> Iterator[ir.Define]:
        outer = self.scope_index, self.flow, self.declared, self.guard, self.exit, self.target
        parent = self.scope_index if self.module.scopes else None
        self.scope_index = len(self.module.scopes)
        self.module.scopes.append(ir.Scope(kind, name, node.start_byte, node.end_byte, parent))
        self.flow, self.declared, self.guard, self.exit, self.target = {}, [set()], None, "", ""
        yield ir.Define(node.start_byte, node.end_byte, self.scope_index)
        self.scope.flow = {name: tuple(steps) for name, steps in self.flow.items()}
        self.scope_index, self.flow, self.declared, self.guard, self.exit, self.target = outer

    def nested(self, body: Callable[[], object], guard: int | None) -> tuple[Flow, str]:
        """Lower `body` on its own, and return what it writes and how it exits."""
        outer = self.flow, self.guard, self.exit
        self.flow, self.guard, self.exit = {}, guard, ""
        self.depth += 1
        if self.depth <= MAX_DEPTH:
            body()
        self.depth -= 1
        inner = self.flow, self.exit
        self.flow, self.guard, self.exit = outer
        return inner

    def fork(
        self,
        test: ir.Expr | None,
        span: tuple[int, int, int],
        then: Callable[[], object],
        otherwise: Callable[[], object],
    ) -> None:
        """`span` is where the first arm starts, where the second starts, and where that ends."""
        start, middle, end = span
        guards = self.module.guards
        yes = no = self.guard
        if test is not None:
            guards += ir.Guard(test, True, self.guard), ir.Guard(test, False, self.guard)
            yes, no = len(guards) - 2, len(guards) - 1
        first, first_exit = self.nested(then, yes)
        second, second_exit = self.nested(otherwise, no)
        for name in first | second:
            arms = (
                ir.Block(start, middle, tuple(first.get(name, ())), first_exit),
                ir.Block(middle, end, tuple(second.get(name, ())), second_exit),
            )
            self.write(name, ir.Fork(start, end, None if test is None else yes, *arms))
        if first_exit and second_exit:
            self.exit = first_exit if first_exit == second_exit else "return"
        elif first_exit or second_exit:
            self.guard = no if first_exit else yes

    def scoped(self, node: Node, body: Callable[[], object]) -> None:
        """Keep what `let` and `const` declare inside the block, and let the other writes through."""
        outer, self.flow = self.flow, {}
        self.declared.append(set())
        body()
        local, written, self.flow = self.declared.pop(), self.flow, outer
        for name, steps in written.items():
            for step in [ir.Block(node.start_byte, node.end_byte, tuple(steps))] if name in local else steps:
                self.write(name, step)

    def loop(self, node: Node, over: ir.Expr | None, body: Callable[[], object]) -> None:
        for name, steps in self.nested(body, self.guard)[0].items():
            self.write(name, ir.Loop(node.start_byte, node.end_byte, over, tuple(steps)))


def _last_name(expr: ir.Expr) -> str:
    return expr.id if isinstance(expr, ir.Name) else expr.name if isinstance(expr, ir.Attr) else ""


def _root_and_path(target: ir.Expr) -> tuple[str, tuple[ir.Expr, ...]]:
    """Split `a.b[c]` into the variable and the keys below it. `self.x` counts as a variable of its own."""
    match target:
        case ir.Name():
            return target.id, ()
        case ir.Attr(of=ir.Name(id="module"), name="exports"):
            return ir.EXPORTS, ()
        case ir.Attr():
            root, path = _root_and_path(target.of)
            if not path and root in (*RECEIVERS, ir.EXPORTS):
                return f"{root}.{target.name}", ()
            return root, (*path, ir.Const(target.start, target.end, target.name))
        case ir.Index():
            root, path = _root_and_path(target.of)
            return root, (*path, target.key)
    return "", ()


def children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra or child.is_error] if node else []


def other(b: Builder, node: Node) -> ir.Expr:
    """Syntax that we do not evaluate. It is still walked, because calls may hide in it."""
    operands = []
    for child in node.named_children:
        if child.type in b.statements:
            b.statement(child)
        else:
            operands.append(b.expr(child))
    return ir.Op(node.start_byte, node.end_byte, "other", tuple(operands))


def inner(b: Builder, node: Node) -> ir.Expr:
    """Parentheses, `await` and casts leave the value as it is."""
    found = children(node)
    return b.expr(found[0]) if found else other(b, node)


def name(b: Builder, node: Node) -> ir.Expr:
    start, end = node.start_byte, node.end_byte
    return ir.Name(start, end, b.source[start:end].decode())


def constant(value: bool | None) -> Callable[[Builder, Node], ir.Expr]:
    return lambda _, node: ir.Const(node.start_byte, node.end_byte, value)


def number(b: Builder, node: Node) -> ir.Expr:
    digits = b.text(node).replace("_", "")
    try:
        value = int(digits) if digits.isdecimal() and len(digits) < 18 else float(digits)
    except ValueError:
        return other(b, node)
    return ir.Const(node.start_byte, node.end_byte, value)


def spread(b: Builder, node: Node) -> ir.Expr:
    return ir.Spread(node.start_byte, node.end_byte, inner(b, node))


def list_of(b: Builder, node: Node) -> ir.Expr:
    return ir.ListOf(node.start_byte, node.end_byte, tuple([b.expr(child) for child in children(node)]))


def binary(b: Builder, node: Node, spellings: Mapping[str, str]) -> ir.Expr:
    """A long chain such as `a + b + c` nests to the left; unroll it without recursing."""
    operator = b.text(node.child_by_field_name("operator"))
    rights = []
    left: Node | None = node
    while left and left.type == node.type and b.text(left.child_by_field_name("operator")) == operator:
        rights.append(left.child_by_field_name("right"))
        left = left.child_by_field_name("left")
    operands = tuple([b.expr(operand) for operand in (left, *reversed(rights))])
    return ir.Op(node.start_byte, node.end_byte, spellings.get(operator, operator), operands)


def element(of: ir.Expr, key: int | str, node: Node) -> ir.Expr:
    """What one slot of a destructuring pattern receives."""
    return ir.Index(node.start_byte, node.end_byte, of, ir.Const(node.start_byte, node.end_byte, key))


def block(b: Builder, node: Node) -> None:
    for child in node.named_children:
        b.statement(child)


def ignore(b: Builder, node: Node) -> None:
    pass


def return_statement(b: Builder, node: Node) -> None:
    b.returns(inner(b, node) if children(node) else ir.Const(node.start_byte, node.end_byte, None))


def raise_statement(b: Builder, node: Node) -> None:
    other(b, node)
    b.exit = "raise"
