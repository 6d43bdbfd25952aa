"""Lowers Python statements."""

from functools import partial

from tree_sitter import Node

from scanner.syntax import builder, ir
from scanner.syntax.builder import Builder, children
from scanner.syntax.python_expressions import EXPRESSIONS, bind, parameters

_ROLES = {"property": "property", "cached_property": "property", "classmethod": "class", "staticmethod": "static"}


def lower(source: bytes, root: Node) -> ir.Module:
    b = Builder(source, EXPRESSIONS, STATEMENTS)
    with b.new_scope("module", "", root):
        builder.block(b, root)
    return b.module


def _import(b: Builder, node: Node) -> None:
    for child in node.children_by_field_name("name"):
        if alias := child.child_by_field_name("alias"):
            b.imports(b.text(alias), b.text(child.child_by_field_name("name")), None, node)
        else:
            package = b.text(child).partition(".")[0]
            b.imports(package, package, None, node)


def _import_from(b: Builder, node: Node) -> None:
    module = b.text(node.child_by_field_name("module_name"))
    if any(child.type == "wildcard_import" for child in node.named_children):
        b.module.stars.append(module)
    for child in node.children_by_field_name("name"):
        name = b.text(child.child_by_field_name("name") or child)
        b.imports(b.text(child.child_by_field_name("alias")) or name, module, name, node)


def _decorated(b: Builder, node: Node) -> None:
    decorators = [child for child in node.named_children if child.type == "decorator"]
    if definition := node.child_by_field_name("definition"):
        _definition(b, definition, decorators)


def _definition(b: Builder, node: Node, decorator_nodes: list[Node] | None = None) -> None:
    name = b.text(node.child_by_field_name("name"))
    decorators = tuple([builder.inner(b, decorator) for decorator in decorator_nodes or ()])
    bases = children(node.child_by_field_name("superclasses"))
    lowered_bases = tuple([b.expr(base) for base in bases if base.type != "keyword_argument"])
    in_class = b.scope.kind == "class"
    body = node.child_by_field_name("body")
    with b.new_scope("class" if node.type == "class_definition" else "function", name, node) as define:
        scope = b.scope
        scope.bases, scope.decorators, scope.doc = lowered_bases, decorators, _docstring(b, body)
        parameters(b, node.child_by_field_name("parameters"))
        if in_class and scope.kind == "function":
            _make_method(
                scope, [b.text(decorator).lstrip("@").rpartition(".")[2] for decorator in decorator_nodes or ()]
            )
        if returned := node.child_by_field_name("return_type"):
            scope.types[ir.RETURN] = b.expr(returned)
        b.statement(body)
    if scope.role != "setter":
        b.write(name, ir.Set(node.start_byte, node.end_byte, define))
    # `@agent.tool` hands the function to the agent just as `agent.tool(function)` would.
    for decorator in decorators:
        applied = b.module.calls[decorator.site].callee if isinstance(decorator, ir.Call) else decorator
        if isinstance(applied, ir.Attr):
            b.call(node, applied, (define,))


def _make_method(scope: ir.Scope, decorators: list[str]) -> None:
    scope.role = "setter" if "setter" in decorators else next((_ROLES[d] for d in decorators if d in _ROLES), "")
    if scope.role != "static" and scope.params and not scope.params[0].kind:
        scope.receiver = scope.params.pop(0).name


def _docstring(b: Builder, body: Node | None) -> ir.Expr | None:
    first = body and body.named_child_count and body.named_child(0)
    string = first.named_child(0) if first and first.type == "expression_statement" else None
    return b.expr(string) if string and string.type == "string" else None


def _block(b: Builder, node: Node) -> None:
    for child in node.named_children:
        if b.exit:  # unreachable, so what it assigns counts for nothing
            b.nested(partial(b.statement, child), b.guard)
        else:
            b.statement(child)


def _if(b: Builder, node: Node) -> None:
    _branches(b, [node, *node.children_by_field_name("alternative")], node.end_byte)


def _branches(b: Builder, clauses: list[Node], end: int) -> None:
    if not clauses:
        return
    body = clauses[0].child_by_field_name("consequence")
    if body is None:
        b.statement(clauses[0].child_by_field_name("body"))
        return
    test = b.field(clauses[0], "condition")
    span = body.start_byte, body.end_byte, end
    b.fork(test, span, lambda: b.statement(body), lambda: _branches(b, clauses[1:], end))


def _match(b: Builder, node: Node) -> None:
    subject = b.field(node, "subject")

    def cases(clauses: list[Node]) -> None:
        body = clauses[0].child_by_field_name("consequence") if clauses else None
        if body is None:
            return
        pattern = children(clauses[0])[0]
        if b.text(pattern) == "_":
            b.statement(body)
            return
        choices = children(pattern)
        if choices and choices[0].type == "union_pattern":
            choices = children(choices[0])
        start, end = pattern.start_byte, pattern.end_byte
        tests = tuple([ir.Op(start, end, "==", (subject, _pattern_value(b, choice))) for choice in choices])
        span = body.start_byte, body.end_byte, node.end_byte
        b.fork(ir.Op(start, end, "or", tests), span, lambda: b.statement(body), lambda: cases(clauses[1:]))

    cases(children(node.child_by_field_name("body")))


def _pattern_value(b: Builder, node: Node) -> ir.Expr:
    if node.type != "dotted_name":
        return b.expr(node)
    first, *rest = children(node)[: builder.MAX_DEPTH]
    value = b.expr(first)
    for part in rest:
        value = ir.Attr(node.start_byte, part.end_byte, value, b.text(part))
    return value


def _for(b: Builder, node: Node) -> None:
    over = b.field(node, "right")

    def body() -> None:
        bind(b, node.child_by_field_name("left"), ir.Op(node.start_byte, over.end, "each", (over,)), over.end)
        b.statement(node.child_by_field_name("body"))

    b.loop(node, over, body)
    b.statement(node.child_by_field_name("alternative"))


def _while(b: Builder, node: Node) -> None:
    b.loop(node, None, lambda: builder.block(b, node))


def _try(b: Builder, node: Node) -> None:
    clauses = children(node)
    handlers = [clause for clause in clauses if clause.type == "except_clause"]
    if handlers:
        span = node.start_byte, handlers[0].start_byte, handlers[-1].end_byte
        b.fork(None, span, lambda: b.statement(clauses[0]), lambda: [builder.other(b, each) for each in handlers])
    for clause in clauses[1 if handlers else 0 :]:
        if clause.type != "except_clause":
            b.statement(clause)


def _with_item(b: Builder, node: Node) -> None:
    value = node.child_by_field_name("value")
    alias = value and value.child_by_field_name("alias")
    if value and alias and children(alias):
        bind(b, children(alias)[0], b.named(b.text(alias), children(value)[0]), node.end_byte)
    else:
        b.expr(value)


def _global(b: Builder, node: Node) -> None:
    b.scope.shared.extend(b.text(child) for child in children(node))


STATEMENTS: builder.Statements = {
    "import_statement": _import,
    "import_from_statement": _import_from,
    "decorated_definition": _decorated,
    "function_definition": _definition,
    "class_definition": _definition,
    "block": _block,
    "if_statement": _if,
    "match_statement": _match,
    "for_statement": _for,
    "while_statement": _while,
    "try_statement": _try,
    "with_item": _with_item,
    "global_statement": _global,
    "nonlocal_statement": _global,
    "return_statement": builder.return_statement,
    "raise_statement": builder.raise_statement,
    **dict.fromkeys(["comment", "pass_statement", "future_import_statement"], builder.ignore),
    **dict.fromkeys(
        ["expression_statement", "with_statement", "with_clause", "else_clause", "finally_clause", "ERROR"],
        builder.block,
    ),
}
