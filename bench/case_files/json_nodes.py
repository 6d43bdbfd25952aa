"""JSON and JSON Lines as nodes, in which each object keeps its line and each number stays as it was typed."""

import json
import json.decoder
import json.scanner
import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from bench.yaml_nodes import Node, Unquoted
from scanner.errors import InputError

_MAX_DEPTH = 40
_MAX_VALUES = 500_000
_SPACE = re.compile(r"\s*")


def read_json(file: str, text: str, first_line: int = 1) -> list[Node]:
    """Every value in the text, one after another. A JSON file has one."""
    reader = _Reader(file, text, first_line)
    try:
        return list(reader.documents())
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file}:{reader.line_at(error.pos)}: this is not valid JSON: {error.msg.removesuffix(' at')}. JSON has "
            "straight double quotes, no comments and no comma before a closing bracket."
        ) from None
    except RecursionError:
        raise InputError(f"{file}:{first_line}: this is nested too deeply. Flatten it.") from None


class _Reader(json.JSONDecoder):
    def __init__(self, file: str, text: str, first_line: int) -> None:
        super().__init__(parse_float=self._number, parse_int=self._number, object_pairs_hook=list)
        self._file, self._text, self._first_line, self._values = file, text, first_line, 0
        self._breaks = array("I", (match.start() for match in re.finditer(r"\r\n?|\n", text)))
        # Only the scanner that is written in Python tells where an object starts.
        self.parse_object = self._object
        self.scan_once = json.scanner.py_make_scanner(self)  # type: ignore[attr-defined]

    def line_at(self, offset: int) -> int:
        return self._first_line + bisect_left(self._breaks, offset)

    def documents(self) -> Iterator[Node]:
        end = 0
        while (start := _SPACE.match(self._text, end).end()) < len(self._text):  # type: ignore[union-attr]
            value, end = self.raw_decode(self._text, start)
            yield self._node(value, self.line_at(start))

    def _object(self, place: tuple[str, int], *settings: Any) -> tuple[Node, int]:
        pairs, end = json.decoder.JSONObject(place, *settings)  # type: ignore[attr-defined]
        line = self.line_at(place[1] - 1)
        fields: dict[str, tuple[Node, Node]] = {}
        for name, value in pairs:
            if name in fields:
                raise InputError(f"{self._file}:{line}: this object has {name[:80]!r} twice. Keep one of the two.")
            fields[name] = self._node(name, line), self._node(value, line)
        return self._holding(fields, [node for pair in fields.values() for node in pair], line), end

    def _count(self) -> None:
        self._values += 1
        if self._values > _MAX_VALUES:
            raise InputError(f"{self._file} holds more than {_MAX_VALUES:,} values. Split it, or remove some cases.")

    def _number(self, text: str) -> Unquoted:
        self._count()  # now, and not once a list of millions has been built
        return Unquoted(text)

    def _node(self, value: Any, line: int) -> Node:
        if not isinstance(value, Unquoted):
            self._count()
        if isinstance(value, Node):
            return value
        if isinstance(value, list):
            items = [self._node(item, line) for item in value]
            return self._holding(items, items, line)
        if value is None or isinstance(value, float):  # the only floats are NaN and Infinity: pandas' empty cells
            return Node("", self._file, line, plain=True, null=True)
        text = json.dumps(value) if isinstance(value, bool) else str(value)
        if re.search("[\ud800-\udfff]", text):
            raise InputError(f"{self._file}:{line}: a \\u escape here is half of a character. Remove or complete it.")
        return Node(text, self._file, line, isinstance(value, bool | Unquoted), 1 + len(text))

    def _holding(self, value: Any, children: list[Node], line: int) -> Node:
        depth = 1 + max((child.depth for child in children), default=0)
        if depth > _MAX_DEPTH:
            raise InputError(f"{self._file}:{line}: this is nested more than {_MAX_DEPTH} levels deep. Flatten it.")
        return Node(value, self._file, line, False, 1 + sum(child.size for child in children), depth)
