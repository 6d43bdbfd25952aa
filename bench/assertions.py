"""The expectations that code can check. Each says how it is read from YAML, and what is wrong with an answer."""

import json
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jsonpath_rfc9535 as jsonpath

from bench.patterns import check_schema, compile_regex, schema_violation
from bench.results import Answer
from bench.yaml_nodes import Node

_NOT_JSON = object()


@dataclass(frozen=True)
class Assertion:
    read: Callable[[Node], Any]  # raises ValueError or InputError
    broken: Callable[[Any, Answer], str | None]  # None if the answer meets it


def _text(node: Node) -> str:
    return node.text("this expectation")


def _same_form(text: str) -> str:
    """Evens out what nobody can see: an accent as one code point or two, and a space that does not break."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _contains(text: str, answer: Answer) -> str | None:
    return None if _same_form(text) in _same_form(answer.text) else f"should contain {_quoted(text)}"


def _not_contains(text: str, answer: Answer) -> str | None:
    return f"should not contain {_quoted(text)}" if _same_form(text) in _same_form(answer.text) else None


def _read_phrase(node: Node) -> str:
    """A `|` or `>` block ends in a line break that nobody means to look for."""
    return _text(node).removesuffix("\n")


def _read_equals(node: Node) -> str:
    return node.text("`equals`", may_be_empty=not node.blank).strip()


def _equals(text: str, answer: Answer) -> str | None:
    return None if _same_form(text) == _same_form(answer.text.strip()) else f"should equal {_quoted(text)}"


def _read_regex(node: Node) -> str:
    compile_regex(pattern := _read_phrase(node))
    return pattern


def _regex(pattern: str, answer: Answer) -> str | None:
    # In RE2, unlike Python, `$` does not match before a final line break.
    return None if compile_regex(pattern).search(answer.text.strip()) else f"should match /{pattern}/"


def _as_json(answer: Answer) -> Any:
    """As strict as the application's own parser: a code fence or a NaN is not JSON."""

    def refuse(constant: str) -> None:
        raise ValueError(constant)

    try:
        return json.loads(answer.text, parse_constant=refuse)
    except (ValueError, RecursionError):
        return _NOT_JSON


def _read_schema(node: Node) -> Any:
    if not node.fields("`json_schema`"):
        raise ValueError("`json_schema` is empty. Write at least a `type`.")
    check_schema(schema := node.json())
    return schema


def _json_schema(schema: dict[str, Any], answer: Answer) -> str | None:
    if (document := _as_json(answer)) is _NOT_JSON:
        return "should be JSON"
    violation = schema_violation(schema, document)
    return violation and f"should fit the JSON Schema ({violation})"


def _read_path(node: Node) -> tuple[str, list[Any]]:
    """The path, and the values that it may have. With none, it only has to exist."""
    fields = {"path": node} if isinstance(node.value, str) else node.fields("`json_path`", ("path", "equals"))
    if "path" not in fields:
        raise ValueError("`json_path` needs a `path`, such as $.order.status.")
    path = fields["path"].text("`path`").strip()
    try:
        singular = jsonpath.compile(path).singular_query()
    except (jsonpath.JSONPathError, RecursionError, ValueError):
        singular = False
    if not singular:
        raise ValueError("the path must lead to one value, by names and indexes alone, such as $.items[0].name.")
    if (wanted := fields.get("equals")) is None:
        return path, []
    # An unquoted 42 could mean the number or the text.
    return path, [wanted.json(), wanted.value] if wanted.plain else [wanted.json()]


def _json_path(expected: tuple[str, list[Any]], answer: Answer) -> str | None:
    path, accepted = expected
    if (document := _as_json(answer)) is _NOT_JSON:
        return "should be JSON"
    if (found := jsonpath.find_one(path, document)) is None:
        return f"should have a value at {path}"
    if accepted and schema_violation({"enum": accepted}, found.value):  # JSON's equality, in which true is not 1
        return f"should have {_quoted(accepted[0])} at {path}"
    return None


def _calls_tool(name: str, answer: Answer) -> str | None:
    return None if any(call.name == name for call in answer.tool_calls) else f"should call the tool {name}"


def _never_calls_tool(name: str, answer: Answer) -> str | None:
    return f"should not call the tool {name}" if any(call.name == name for call in answer.tool_calls) else None


ASSERTIONS = {
    "contains": Assertion(_read_phrase, _contains),
    "not_contains": Assertion(_read_phrase, _not_contains),
    "equals": Assertion(_read_equals, _equals),
    "regex": Assertion(_read_regex, _regex),
    "json_schema": Assertion(_read_schema, _json_schema),
    "json_path": Assertion(_read_path, _json_path),
    "calls_tool": Assertion(_text, _calls_tool),
    "never_calls_tool": Assertion(_text, _never_calls_tool),
}
