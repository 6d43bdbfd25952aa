"""Lowers TypeScript and JavaScript statements."""

from tree_sitter import Node

from scanner.syntax import builder, ir
from scanner.syntax.builder import Builder, children
from scanner.syntax.typescript_expressions import EXPRESSIONS, bind, class_, function, key_text, note_type


def lower(source: bytes, root: Node) -> ir.Module:
    b = Builder(source, EXPRESSIONS, STATEMENTS)
    with b.new_scope("module", "", root):
        builder.block(b, root)
    return b.module


def _import(b: Builder, node: Node) -> None:
    module = key_text(b, node.child_by_field_name("source"))
    for clause in children(node):
        if clause.type == "import_require_clause":
            b.imports(b.text(clause.child(0)), key_text(b, clause.child_by_field_name("source")), None, node)
        for child in children(clause) if clause.type == "import_clause" else ():
            if child.type == "identifier":
                b.imports(b.text(child), module, "default", node)
            elif child.type == "namespace_import":
                b.imports(b.text(child.children[-1]), module, None, node)
            else:
                for local, name in _specifiers(b, child):
                    b.imports(local, module, name, node)


def _specifiers(b: Builder, clause: Node) -> list[tuple[str, str]]:
    """Each `name as alias`, as (alias, name)."""
    pairs = [(each.child_by_field_name("alias"), each.child_by_field_name("name")) for each in children(clause)]
    return [(key_text(b, alias or name), key_text(b, name)) for alias, name in pairs]


def _export(b: Builder, node: Node) -> None:
    start, end = node.start_byte, node.end_byte
    module = key_text(b, node.child_by_field_name("source"))
    is_default = any(child.type == "default" for child in node.children)

    def export(name: str, value: ir.Expr) -> None:
        b.write(f"{ir.EXPORTS}.{name}", ir.Set(start, end, value))

    def final_value(name: str) -> ir.Expr:
        return ir.Name(len(b.source), len(b.source), name)

    if declaration := node.child_by_field_name("declaration"):
        outer, b.declared[-1] = b.declared[-1], set()
        b.statement(declaration)
        for name in sorted(b.declared[-1]):
            export("default" if is_default else name, final_value(name))
        outer.update(b.declared[-1])
        b.declared[-1] = outer
    elif value := node.child_by_field_name("value"):
        export("default", b.expr(value))
    elif clause := next((child for child in node.named_children if child.type == "export_clause"), None):
        for alias, name in _specifiers(b, clause):
            export(alias, ir.Import(start, end, module, name) if module else final_value(name))
    elif namespace := next((child for child in node.named_children if child.type == "namespace_export"), None):
        export(b.text(namespace.children[-1]), ir.Import(start, end, module, None))
    elif module:
        b.module.stars.append(module)


def _variable(b: Builder, node: Node) -> None:
    pattern = node.child_by_field_name("name")
    name = b.text(pattern) if pattern and pattern.type == "identifier" else ""
    note_type(b, name, node.child_by_field_name("type"))
    bind(b, pattern, b.named(name, node.child_by_field_name("value")), node.end_byte, declare=True)


def _var_statement(b: Builder, node: Node) -> None:
    """Unlike `let` and `const`, a `var` outlives its block."""
    blocks, b.declared = b.declared, b.declared[:1]
    builder.block(b, node)
    b.declared = blocks


def _declare(b: Builder, node: Node, value: ir.Expr) -> None:
    """Declarations are hoisted, so they take effect from the start."""
    name = b.text(node.child_by_field_name("name"))
    b.declared[-1].add(name)
    b.write(name, ir.Set(0, 0, value))


def _object_type(b: Builder, node: Node) -> None:
    body = node.child_by_field_name("body") or node.child_by_field_name("value")
    # A type often shares its name with the value that it describes.
    if (
        body
        and body.type in ("interface_body", "object_type")
        and b.text(node.child_by_field_name("name")) not in b.flow
    ):
        _declare(b, node, class_(b, node, body))


def _enum(b: Builder, node: Node) -> None:
    entries: list[tuple[ir.Expr | None, ir.Expr]] = []
    for position, member in enumerate(children(node.child_by_field_name("body"))):
        start, end = member.start_byte, member.end_byte
        value = member.child_by_field_name("value")
        key = ir.Const(start, end, key_text(b, member.child_by_field_name("name") or member))
        entries.append((key, b.expr(value) if value else ir.Const(start, end, position)))
    _declare(b, node, ir.DictOf(node.start_byte, node.end_byte, tuple(entries)))


def _if(b: Builder, node: Node) -> None:
    test = b.field(node, "condition")
    then, otherwise = node.child_by_field_name("consequence"), node.child_by_field_name("alternative")
    if then:
        span = then.start_byte, then.end_byte, node.end_byte
        b.fork(test, span, lambda: b.statement(then), lambda: b.statement(otherwise))


def _switch(b: Builder, node: Node) -> None:
    subject = b.field(node, "value")

    def run(clause: Node) -> None:
        for statement in clause.children_by_field_name("body"):
            b.statement(statement)

    def cases(clauses: list[Node]) -> None:
        # Labels with no statements of their own fall through to the next.
        last = next((i for i, clause in enumerate(clauses) if clause.child_by_field_name("body")), None)
        if last is None:
            return
        clause, rest = clauses[last], clauses[last + 1 :]
        start, end = clause.start_byte, clause.end_byte
        labels = [each.child_by_field_name("value") for each in clauses[: last + 1]]
        if not all(labels) and not rest:
            run(clause)
            return
        tests = tuple([ir.Op(start, end, "==", (subject, b.expr(label))) for label in labels])
        b.fork(ir.Op(start, end, "or", tests), (start, end, node.end_byte), lambda: run(clause), lambda: cases(rest))

    b.scoped(node, lambda: cases(children(node.child_by_field_name("body"))))


def _for_each(b: Builder, node: Node) -> None:
    over = b.field(node, "right")
    if b.text(node.child_by_field_name("operator")) == "in":
        over = ir.Op(over.start, over.end, "other", (over,))

    def body() -> None:
        item = ir.Op(node.start_byte, over.end, "each", (over,))
        bind(b, node.child_by_field_name("left"), item, over.end, declare=True)
        b.statement(node.child_by_field_name("body"))

    b.scoped(node, lambda: b.loop(node, over, body))


def _counted_loop(b: Builder, node: Node) -> None:
    def body() -> None:
        for child in children(node):
            if child != node.child_by_field_name("initializer"):
                b.statement(child)
                continue
            # The counter takes many values, so its first is not the one to use.
            for declarator in children(child):
                bind(
                    b,
                    declarator.child_by_field_name("name"),
                    builder.other(b, declarator),
                    child.end_byte,
                    declare=True,
                )

    b.scoped(node, lambda: b.loop(node, None, body))


def _try(b: Builder, node: Node) -> None:
    body, handler = node.child_by_field_name("body"), node.child_by_field_name("handler")
    if handler:
        span = node.start_byte, handler.start_byte, handler.end_byte
        b.fork(None, span, lambda: b.statement(body), lambda: b.statement(handler.child_by_field_name("body")))
    else:
        b.statement(body)
    b.statement(node.child_by_field_name("finalizer"))


STATEMENTS: builder.Statements = {
    "import_statement": _import,
    "export_statement": _export,
    "variable_declarator": _variable,
    "variable_declaration": _var_statement,
    "enum_declaration": _enum,
    "statement_block": lambda b, node: b.scoped(node, lambda: builder.block(b, node)),
    "if_statement": _if,
    "switch_statement": _switch,
    "for_in_statement": _for_each,
    "try_statement": _try,
    "return_statement": builder.return_statement,
    "throw_statement": builder.raise_statement,
    **dict.fromkeys(["for_statement", "while_statement", "do_statement"], _counted_loop),
    **dict.fromkeys(["interface_declaration", "type_alias_declaration"], _object_type),
    **dict.fromkeys(
        ["function_declaration", "generator_function_declaration"], lambda b, node: _declare(b, node, function(b, node))
    ),
    **dict.fromkeys(
        ["class_declaration", "abstract_class_declaration"], lambda b, node: _declare(b, node, class_(b, node))
    ),
    **dict.fromkeys(["comment", "ambient_declaration", "function_signature", "hash_bang_line"], builder.ignore),
    **dict.fromkeys(
        ["expression_statement", "lexical_declaration", "else_clause", "finally_clause", "labeled_statement", "ERROR"],
        builder.block,
    ),
}
