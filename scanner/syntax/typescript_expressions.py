"""Lowers TypeScript and JavaScript expressions, functions, classes and binding patterns."""

from collections.abc import Callable

from tree_sitter import Node

from scanner.syntax import builder, ir
from scanner.syntax.builder import Builder, children

_OPERATORS = {"===": "==", "!==": "!=", "&&": "and", "||": "or", "!": "not"}
_NAMED_TYPES = {"type_identifier", "nested_type_identifier", "generic_type", "union_type"}
_MEMBERS = {"method_definition", "public_field_definition", "property_signature"}


def bind(b: Builder, pattern: Node | None, value: ir.Expr, end: int, *, declare: bool) -> None:
    if pattern is None or b.depth > builder.MAX_DEPTH:
        return
    b.depth += 1
    match pattern.type:
        case "object_pattern":
            for slot in children(pattern):
                key = slot.child_by_field_name("key") or slot.child_by_field_name("left") or slot
                found = value if slot.type == "rest_pattern" else builder.element(value, key_text(b, key), slot)
                bind(b, slot.child_by_field_name("value") or slot, found, end, declare=declare)
        case "array_pattern":
            position = 0
            for slot in pattern.children:
                position += slot.type == ","
                if slot.is_named and not slot.is_extra:
                    bind(b, slot, builder.element(value, position, slot), end, declare=declare)
        case "assignment_pattern" | "object_assignment_pattern":
            defaulted = ir.Op(pattern.start_byte, pattern.end_byte, "??", (value, b.field(pattern, "right")))
            bind(b, pattern.child_by_field_name("left"), defaulted, end, declare=declare)
        case "rest_pattern":
            bind(b, pattern.named_child(0), value, end, declare=declare)
        case _:
            target = b.expr(pattern)
            if isinstance(target, ir.Name) and declare:
                b.declared[-1].add(target.id)
            elif isinstance(target, ir.Name) and not any(target.id in names for names in b.declared):
                b.scope.shared.append(target.id)
            b.assign(target, value, end)
    b.depth -= 1


def key_text(b: Builder, node: Node | None) -> str:
    return b.text(node).strip("'\"")


def note_type(b: Builder, name: str, annotation: Node | None) -> None:
    """Keep an annotation that names a type, which may be all that tells us what a value is."""
    written = annotation and annotation.named_child(0) if annotation and annotation.named_child_count else None
    if written and written.type in _NAMED_TYPES:
        b.scope.types[name] = b.expr(written)


def function(b: Builder, node: Node, name: str = "") -> ir.Expr:
    is_method = node.type == "method_definition"
    with b.new_scope("function", name or b.text(node.child_by_field_name("name")) or b.target, node) as define:
        if is_method:
            modifiers = {child.type for child in node.children}
            b.scope.receiver = "this"
            b.scope.role = "property" if "get" in modifiers else "class" if "static" in modifiers else ""
        single = node.child_by_field_name("parameter")
        for parameter in [single] if single else children(node.child_by_field_name("parameters")):
            _parameter(b, parameter)
        note_type(b, ir.RETURN, node.child_by_field_name("return_type"))
        body = node.child_by_field_name("body")
        if body and body.type == "statement_block":
            builder.block(b, body)
        else:
            b.returns(b.expr(body))
    return define


def _parameter(b: Builder, node: Node) -> None:
    pattern = node.child_by_field_name("pattern") or node
    default = node.child_by_field_name("value")
    is_plain = pattern.type in ("identifier", "rest_pattern")
    name = b.text(pattern).lstrip(".") if is_plain else f"<{len(b.scope.params)}>"
    b.scope.params.append(ir.Param(name, "*" if pattern.type == "rest_pattern" else "", default and b.expr(default)))
    b.declared[0].add(name)
    note_type(b, name, node.child_by_field_name("type"))
    start, end = node.start_byte, node.end_byte
    if not is_plain:
        bind(b, pattern, ir.Name(start, end, name), start, declare=True)
    elif b.scope.name == "constructor" and {"accessibility_modifier", "readonly"} & {c.type for c in node.children}:
        b.write(f"this.{name}", ir.Set(start, end, ir.Name(start, end, name)))


def class_(b: Builder, node: Node, body: Node | None = None) -> ir.Expr:
    """Also lowers an interface or an object type, as a class whose fields have only annotations."""
    heritage = [clause for child in node.named_children if child.type == "class_heritage" for clause in children(child)]
    bases = tuple([b.field(clause, "value") for clause in heritage if clause.type == "extends_clause"])
    body = body or node.child_by_field_name("body")
    with b.new_scope("class", b.text(node.child_by_field_name("name")) or b.target, node) as define:
        b.scope.bases, b.scope.receiver = bases, "this"
        b.scope.role = "" if body and body.type == "class_body" else "interface"
        for member in children(body):
            if member.type not in _MEMBERS or any(child.type == "set" for child in member.children):
                continue
            name = key_text(b, member.child_by_field_name("name"))
            note_type(b, name, member.child_by_field_name("type"))
            value = member if member.type == "method_definition" else member.child_by_field_name("value")
            if value:
                b.write(f"this.{name}", ir.Set(member.start_byte, member.end_byte, b.named(name, value)))
    return define


def _assignment(b: Builder, node: Node) -> ir.Expr:
    left = node.child_by_field_name("left")
    value = b.named(b.text(left).rpartition(".")[2], node.child_by_field_name("right"))
    if operator := b.text(node.child_by_field_name("operator"))[:-1]:
        value = ir.Op(node.start_byte, node.end_byte, _OPERATORS.get(operator, operator), (b.expr(left), value))
    bind(b, left, value, node.end_byte, declare=False)
    return value


def _string(b: Builder, node: Node) -> ir.Expr:
    start, end = node.start_byte, node.end_byte
    return ir.Chars(start + 1, max(start + 1, end - 1), b.source[start : start + 1].decode(errors="replace"))


def _template(b: Builder, node: Node, quote: str = "`") -> ir.Expr:
    parts: list[ir.Expr] = []
    position = node.start_byte + 1
    for piece in node.named_children:
        if piece.type == "template_substitution":
            parts += ir.Chars(position, piece.start_byte, quote), builder.inner(b, piece)
            position = piece.end_byte
    last = ir.Chars(position, max(position, node.end_byte - 1), quote)
    return ir.Concat(node.start_byte, node.end_byte, (*parts, last)) if parts else last


def _member(of: str, name: str) -> Callable[[Builder, Node], ir.Expr]:
    return lambda b, node: ir.Attr(
        node.start_byte, node.end_byte, b.field(node, of), b.text(node.child_by_field_name(name))
    )


def _subscript(b: Builder, node: Node) -> ir.Expr:
    return ir.Index(node.start_byte, node.end_byte, b.field(node, "object"), b.field(node, "index"))


def _generic_type(b: Builder, node: Node) -> ir.Expr:
    arguments = children(node.child_by_field_name("type_arguments"))
    return ir.Index(node.start_byte, node.end_byte, b.field(node, "name"), b.expr(arguments[0] if arguments else None))


def _union_type(b: Builder, node: Node) -> ir.Expr:
    return ir.Op(node.start_byte, node.end_byte, "|", tuple([b.expr(child) for child in children(node)]))


def _call(b: Builder, node: Node) -> ir.Expr:
    callee_node = node.child_by_field_name("function") or node.child_by_field_name("constructor")
    given = node.child_by_field_name("arguments")
    if given and given.type == "template_string":
        if b.text(callee_node) == "String.raw":
            return _template(b, given, "r`")
        return b.call(node, b.expr(callee_node), (b.expr(given),))
    arguments = children(given)
    takes_callback = len(arguments) == 1 and arguments[0].type in ("arrow_function", "function_expression")
    if callee_node and takes_callback and b.text(callee_node.child_by_field_name("property")) == "forEach":
        return _for_each(b, node, b.field(callee_node, "object"), arguments[0])
    if len(arguments) == 1 and arguments[0].type == "string" and b.text(callee_node) in ("require", "import"):
        return ir.Import(node.start_byte, node.end_byte, key_text(b, arguments[0]), None)
    return b.call(node, b.expr(callee_node), tuple([b.expr(argument) for argument in arguments]))


def _for_each(b: Builder, node: Node, over: ir.Expr, callback: Node) -> ir.Expr:
    """`items.forEach(item => ...)` is a loop, and what its body writes must be seen as a loop's is."""
    single = callback.child_by_field_name("parameter")
    parameters = [single] if single else children(callback.child_by_field_name("parameters"))

    def body() -> None:
        for position, parameter in enumerate(parameters):
            given = ir.Op(node.start_byte, over.end, "other" if position else "each", () if position else (over,))
            bind(b, parameter.child_by_field_name("pattern") or parameter, given, over.end, declare=True)
        b.statement(callback.child_by_field_name("body"))
        b.flow.pop(ir.RETURN, None)

    b.scoped(node, lambda: b.loop(node, over, body))
    return ir.Const(node.start_byte, node.end_byte, None)


def _object(b: Builder, node: Node) -> ir.Expr:
    entries: list[tuple[ir.Expr | None, ir.Expr]] = []
    for child in children(node):
        if child.type == "spread_element":
            entries.append((None, builder.inner(b, child)))
            continue
        key = child.child_by_field_name("key") or child.child_by_field_name("name") or child
        if key.type == "computed_property_name":
            entries.append((builder.inner(b, key), b.expr(child.child_by_field_name("value") or child)))
        else:
            name = key_text(b, key)
            value = b.named(name, child.child_by_field_name("value") or child)
            entries.append((ir.Const(key.start_byte, key.end_byte, name), value))
    return ir.DictOf(node.start_byte, node.end_byte, tuple(entries))


def _ternary(b: Builder, node: Node) -> ir.Expr:
    parts = b.field(node, "condition"), b.field(node, "consequence"), b.field(node, "alternative")
    return ir.Cond(node.start_byte, node.end_byte, *parts)


def _unary(b: Builder, node: Node) -> ir.Expr:
    operator = b.text(node.child_by_field_name("operator"))
    return ir.Op(node.start_byte, node.end_byte, _OPERATORS.get(operator, operator), (b.field(node, "argument"),))


def _last(b: Builder, node: Node) -> ir.Expr:
    return [b.expr(None), *map(b.expr, children(node))][-1]


def _markup(b: Builder, node: Node) -> ir.Expr:
    """JSX is no value to us, but its embedded expressions may hold calls."""
    pending = [node]
    while pending:
        current = pending.pop()
        if current.type == "jsx_expression":
            builder.inner(b, current)
        else:
            pending += reversed(current.named_children)
    return ir.Op(node.start_byte, node.end_byte, "other", ())


EXPRESSIONS: builder.Expressions = {
    "string": _string,
    "template_string": _template,
    "member_expression": _member("object", "property"),
    "nested_type_identifier": _member("module", "name"),
    "subscript_expression": _subscript,
    "generic_type": _generic_type,
    "union_type": _union_type,
    "object": _object,
    "array": builder.list_of,
    "spread_element": builder.spread,
    "ternary_expression": _ternary,
    "unary_expression": _unary,
    "binary_expression": lambda b, node: builder.binary(b, node, _OPERATORS),
    "regex": lambda b, node: ir.Op(node.start_byte, node.end_byte, "regex", ()),
    "class": class_,
    "number": builder.number,
    "true": builder.constant(True),
    "false": builder.constant(False),
    **dict.fromkeys(["null", "undefined"], builder.constant(None)),
    **dict.fromkeys(["call_expression", "new_expression"], _call),
    **dict.fromkeys(["assignment_expression", "augmented_assignment_expression"], _assignment),
    **dict.fromkeys(["sequence_expression", "type_assertion"], _last),
    **dict.fromkeys(["jsx_element", "jsx_self_closing_element"], _markup),
    **dict.fromkeys(["arrow_function", "function_expression", "generator_function", "method_definition"], function),
    **dict.fromkeys(
        [
            "parenthesized_expression",
            "await_expression",
            "as_expression",
            "satisfies_expression",
            "non_null_expression",
        ],
        builder.inner,
    ),
    **dict.fromkeys(
        [
            "identifier",
            "type_identifier",
            "this",
            "super",
            "meta_property",
            "shorthand_property_identifier",
            "shorthand_property_identifier_pattern",
        ],
        builder.name,
    ),
}
