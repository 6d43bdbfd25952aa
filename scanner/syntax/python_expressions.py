"""Lowers Python expressions, and the patterns and parameters that bind names."""

from tree_sitter import Node

from scanner.syntax import builder, ir
from scanner.syntax.builder import Builder, children

_PATTERNS = {"pattern_list", "tuple_pattern", "list_pattern", "tuple", "list"}
_COMPARISONS = {"is": "==", "is not": "!="}


def bind(b: Builder, target: Node | None, value: ir.Expr, end: int) -> None:
    if target is None:
        return
    if target.type not in _PATTERNS:
        b.assign(b.expr(target), value, end)
    elif b.depth <= builder.MAX_DEPTH:
        b.depth += 1
        for position, slot in enumerate(children(target)):
            bind(b, slot, builder.element(value, position, slot), end)
        b.depth -= 1


def parameters(b: Builder, node: Node | None) -> None:
    kind = ""
    for child in children(node):
        holder = child.child_by_field_name("name") or (child.child(0) if child.type == "typed_parameter" else child)
        written = b.text(holder)
        name = written.lstrip("* ")
        if name.isidentifier():
            default = child.child_by_field_name("value")
            stars = "*" * written.count("*")
            b.scope.params.append(ir.Param(name, stars or kind, default and b.expr(default)))
            if annotation := child.child_by_field_name("type"):
                b.scope.types[name] = b.expr(annotation)
        if written.startswith("*"):
            kind = "keyword"


def _assignment(b: Builder, node: Node) -> ir.Expr:
    left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
    if annotation := node.child_by_field_name("type"):
        b.scope.types[b.text(left)] = b.expr(annotation)
    value = b.named(b.text(left).rpartition(".")[2], right)
    if right:
        bind(b, left, value, node.end_byte)
    return value


def _augmented_assignment(b: Builder, node: Node) -> ir.Expr:
    target = b.field(node, "left")
    operator = b.text(node.child_by_field_name("operator"))[:-1]
    value = ir.Op(node.start_byte, node.end_byte, operator, (target, b.field(node, "right")))
    b.assign(target, value, node.end_byte)
    return value


def _walrus(b: Builder, node: Node) -> ir.Expr:
    value = b.field(node, "value")
    b.assign(b.field(node, "name"), value, node.end_byte)
    return value


def _string(b: Builder, node: Node) -> ir.Expr:
    opening, *pieces = node.children
    quote = b.text(opening)
    position, end = opening.end_byte, pieces[-1].start_byte if pieces else opening.end_byte
    parts: list[ir.Expr] = []
    for piece in pieces:
        if piece.type == "interpolation":
            value = b.field(piece, "expression")
            if piece.child_count > 3:  # a conversion or a format spec changes the text
                value = ir.Op(piece.start_byte, piece.end_byte, "other", (value,))
            parts += ir.Chars(position, piece.start_byte, quote), value
            position = piece.end_byte
    last = ir.Chars(position, max(position, end), quote)
    return ir.Concat(node.start_byte, node.end_byte, (*parts, last)) if parts else last


def _adjacent_strings(b: Builder, node: Node) -> ir.Expr:
    return ir.Concat(node.start_byte, node.end_byte, tuple([b.expr(child) for child in children(node)]))


def _attribute(b: Builder, node: Node) -> ir.Expr:
    name = b.text(node.child_by_field_name("attribute"))
    return ir.Attr(node.start_byte, node.end_byte, b.field(node, "object"), name)


def _subscript(b: Builder, node: Node) -> ir.Expr:
    of = b.field(node, "value")
    keys = node.children_by_field_name("subscript")
    if len(keys) == 1 and keys[0].type == "slice":
        bounds: list[Node | None] = [None]
        for child in keys[0].children:
            if child.type == ":":
                bounds.append(None)
            else:
                bounds[-1] = child
        return ir.Op(node.start_byte, node.end_byte, "slice", (of, *[b.expr(bound) for bound in bounds]))
    return _index(b, node, of, keys)


def _generic_type(b: Builder, node: Node) -> ir.Expr:
    return _index(b, node, b.expr(node.child(0)), children(node.children[-1]))


def _index(b: Builder, node: Node, of: ir.Expr, keys: list[Node]) -> ir.Expr:
    lowered = tuple([b.expr(key) for key in keys])
    key = lowered[0] if len(lowered) == 1 else ir.ListOf(node.start_byte, node.end_byte, lowered)
    return ir.Index(node.start_byte, node.end_byte, of, key)


def _call(b: Builder, node: Node) -> ir.Expr:
    callee = b.field(node, "function")
    given = node.child_by_field_name("arguments")
    args: list[ir.Expr] = []
    kwargs: list[tuple[str | None, ir.Expr]] = []
    for child in [given] if given and given.type == "generator_expression" else children(given):
        if child.type == "keyword_argument":
            kwargs.append((b.text(child.child_by_field_name("name")), b.field(child, "value")))
        elif child.type == "dictionary_splat":
            kwargs.append((None, builder.inner(b, child)))
        else:
            args.append(b.expr(child))
    return b.call(node, callee, tuple(args), tuple(kwargs))


def _dictionary(b: Builder, node: Node) -> ir.Expr:
    entries = [
        (b.field(child, "key"), b.field(child, "value")) if child.type == "pair" else (None, builder.inner(b, child))
        for child in children(node)
    ]
    return ir.DictOf(node.start_byte, node.end_byte, tuple(entries))


def _comprehension(b: Builder, node: Node) -> ir.Expr:
    """`[f(x) for x in xs if p(x)]` maps a function over `xs` that returns nothing for the items to drop."""
    body, *clauses = children(node)
    if not clauses or any(clause.type != "if_clause" for clause in clauses[1:]):
        return builder.other(b, node)
    start, end = node.start_byte, node.end_byte
    over = b.field(clauses[0], "right")
    with b.new_scope("function", "", node) as function:
        b.scope.params.append(ir.Param("<item>"))
        bind(b, clauses[0].child_by_field_name("left"), ir.Name(start, start, "<item>"), start)
        tests = tuple([builder.inner(b, clause) for clause in clauses[1:]])
        test = ir.Op(start, end, "and", tests) if tests else ir.Const(start, start, True)
        b.fork(test, (start, end, end), lambda: b.returns(b.expr(body)), lambda: None)
    mapped = ir.Op(start, end, "map", (over, function))
    return ir.Op(start, end, "dict", (mapped,)) if body.type == "pair" else mapped


def _lambda(b: Builder, node: Node) -> ir.Expr:
    with b.new_scope("function", b.target, node) as function:
        parameters(b, node.child_by_field_name("parameters"))
        b.returns(b.field(node, "body"))
    return function


def _conditional(b: Builder, node: Node) -> ir.Expr:
    parts = [b.expr(child) for child in children(node)]
    if len(parts) != 3:
        return ir.Op(node.start_byte, node.end_byte, "other", tuple(parts))
    return ir.Cond(node.start_byte, node.end_byte, parts[1], parts[0], parts[2])


def _comparison(b: Builder, node: Node) -> ir.Expr:
    operands = tuple([b.expr(child) for child in children(node)])
    operator = " ".join(b.text(node.child_by_field_name("operators")).split()) if len(operands) == 2 else "other"
    return ir.Op(node.start_byte, node.end_byte, _COMPARISONS.get(operator, operator), operands)


def _unary(b: Builder, node: Node) -> ir.Expr:
    return ir.Op(node.start_byte, node.end_byte, b.text(node.child(0)), (b.field(node, "argument"),))


def _union_type(b: Builder, node: Node) -> ir.Expr:
    return ir.Op(node.start_byte, node.end_byte, "|", tuple([b.expr(child) for child in children(node)]))


EXPRESSIONS: builder.Expressions = {
    "identifier": builder.name,
    "string": _string,
    "concatenated_string": _adjacent_strings,
    "attribute": _attribute,
    "subscript": _subscript,
    "generic_type": _generic_type,
    "union_type": _union_type,
    "call": _call,
    "dictionary": _dictionary,
    "lambda": _lambda,
    "conditional_expression": _conditional,
    "comparison_operator": _comparison,
    "assignment": _assignment,
    "augmented_assignment": _augmented_assignment,
    "named_expression": _walrus,
    "list_splat": builder.spread,
    "true": builder.constant(True),
    "false": builder.constant(False),
    "none": builder.constant(None),
    **dict.fromkeys(["integer", "float"], builder.number),
    **dict.fromkeys(["not_operator", "unary_operator"], _unary),
    **dict.fromkeys(["binary_operator", "boolean_operator"], lambda b, node: builder.binary(b, node, {})),
    **dict.fromkeys(["list", "tuple", "set", "expression_list", "pair"], builder.list_of),
    **dict.fromkeys(["parenthesized_expression", "await", "type", "list_splat_pattern"], builder.inner),
    **dict.fromkeys(
        ["list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression"], _comprehension
    ),
}
