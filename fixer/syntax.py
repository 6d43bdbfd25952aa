"""What an edit must know about a source file: where its literals are, and which bytes are code."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from scanner.encoding import as_utf8, encoding_of
from scanner.syntax.parsers import dialect_of

_GRAMMARS = {
    "python": tree_sitter_python.language,
    "typescript": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
}
_LITERALS = {"string", "template_string"}
_INTERPOLATIONS = {"interpolation", "template_substitution"}
_SUMS = {"binary_operator", "binary_expression"}
_JOINERS = {*_SUMS, "concatenated_string", "list", "tuple", "array", "parenthesized_expression"}
_FUNCTIONS = {
    "function_definition",
    "function_declaration",
    "function_expression",
    "arrow_function",
    "method_definition",
}
_NAMES = {"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}
_DEEPEST_FOR_LIBCST = 1000  # at 3,000 levels it takes the process down


class Token(NamedTuple):
    start: int
    kind: str
    text: bytes


class Source:
    """One file. Offsets count in its UTF-8 form, as the scanner's do."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        self.dialect = dialect_of(path) or ""
        self.is_python = self.dialect == "python"
        self.encoding = encoding_of(path, content)
        self.data = as_utf8(path, content)
        self.newline = b"\r\n" if self.data.count(b"\r\n") * 2 > self.data.count(b"\n") else b"\n"

    @cached_property
    def _root(self) -> Node:
        # Only a file that the scanner has parsed within its limits gets here.
        return Parser(Language(_GRAMMARS[self.dialect]())).parse(self.data).root_node

    @property
    def is_code(self) -> bool:
        return bool(self.dialect)

    def literal(self, offset: int) -> range:
        """The literal that holds this byte, with its quotes. A prompt file is all one literal."""
        node = self._literal(offset)
        return _span(node) if node else range(len(self.data))

    def expression(self, offset: int) -> range:
        """The concatenation or array that this byte's literal is part of."""
        node = self._literal(offset)
        while node and node.parent and node.parent.type in _JOINERS:
            node = node.parent
        return _span(node) if node else range(len(self.data))

    def interpolations(self, offset: int) -> list[range]:
        """Those of the literal that holds this byte."""
        node = self._literal(offset)
        return [_span(child) for child in node.children if child.type in _INTERPOLATIONS] if node else []

    def operand(self, offset: int, *, after: bool) -> range | None:
        """What `+` joins to this byte's literal, after it or before it."""
        node = self._literal(offset)
        while node and node.parent and node.parent.type in {*_SUMS, "concatenated_string"}:
            if found := node.next_named_sibling if after else node.prev_named_sibling:
                return _span(found.named_children[-1] if found.type in _SUMS else found)
            node = node.parent
        return None

    @cached_property
    def tokens(self) -> list[Token]:
        """Code and comments: everything but the text of literals and the `,` and `+` that join them."""
        return [
            Token(node.start_byte, node.type, self.data[node.start_byte : node.end_byte].rstrip())
            for node, _ in self._walk()
            if not node.child_count and node.end_byte > node.start_byte and node.type not in (",", "+")
        ]

    def tokens_in(self, span: range) -> list[Token]:
        return [token for token in self.tokens if token.start in span]

    def names_in_scope(self, span: range) -> set[bytes]:
        """The names used around `span`, leaving out the bodies and parameters of functions that it is not in."""
        hidden_until, names = 0, set()
        for node, _ in self._walk():
            if node.start_byte < hidden_until:
                continue
            if node.type in _FUNCTIONS and span.start not in _span(node):
                hidden_until = node.end_byte
                node = node.child_by_field_name("name") or node
            if node.type in _NAMES and node.start_byte not in span:
                names.add(self.data[node.start_byte : node.end_byte])
        return names

    @cached_property
    def faults(self) -> int:
        """A count to compare with the same file's before an edit, as the grammars also flag some valid code."""
        nodes = list(self._walk())
        count = sum(
            node.is_error or node.is_missing or (node.type in _LITERALS and node.has_error) for node, _ in nodes
        )
        if self.is_python and max(depth for _, depth in nodes) <= _DEEPEST_FOR_LIBCST:
            import libcst

            # tree-sitter forgives a line break or a lone brace in a string. Python does not.
            try:
                libcst.parse_module(self.data.decode().removeprefix("\ufeff"))
            except (libcst.ParserSyntaxError, libcst.CSTValidationError):
                count += 1
        return count

    def _literal(self, offset: int) -> Node | None:
        node = self._root.descendant_for_byte_range(offset, offset + 1) if self.is_code else None
        while node and not (node.is_named and node.type in _LITERALS):
            node = node.parent
        return node

    def _walk(self) -> Iterator[tuple[Node, int]]:
        """In source order, and without recursion, which a long concatenation would overflow."""
        stack = [(self._root, 0)] if self.is_code else []
        while stack:
            node, depth = stack.pop()
            yield node, depth
            children = node.children
            if node.is_named and node.type in _LITERALS:
                children = [child for child in children if child.type in _INTERPOLATIONS]
            stack += [(child, depth + 1) for child in reversed(children)]


def _span(node: Node) -> range:
    return range(node.start_byte, node.end_byte)
