"""promptfoo's tests as cases. Its prompts and providers are passed over: the code says what is sent."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bench.case_fields import Entry, Unimported
from bench.case_files.documents import is_document, is_table, read_document, read_table
from bench.case_files.names import derived_id
from bench.case_files.promptfoo_assertions import Assertion, assertion_in_cell, convert, is_script
from bench.case_files.source import CELL_BYTES, Source
from bench.case_files.tables import Record
from bench.cases import Case, Expectation
from bench.yaml_nodes import Node

Test = dict[str, Node]

_MAX_DEPTH = 20  # of references that lead to references
_TEST_KEYS = (
    *("description", "vars", "assert", "options", "metadata", "threshold"),
    *("provider", "providers", "prompts", "providerOutput", "assertScoringFunction"),
)
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


class Importer:
    def __init__(self, source: Source, config: str) -> None:
        self._source, self._config = source, config
        self._documents: dict[str, Node] = {}

    def document(self, root: Node) -> Iterator[Entry]:
        """A whole config, or a list of tests."""
        self._documents[root.file] = root
        config = root.fields("a config") if isinstance(root.value, dict) else {}
        if not config.keys() & {"tests", "scenarios", "defaultTest"}:
            config = {"tests": root}
        defaults = [test for _, test in self._tests(config.get("defaultTest"))]
        for place, test in self._tests(config.get("tests")):
            yield from self._entries(place, [*defaults, test])
        for scenario in self._flattened(config.get("scenarios")):
            fields = scenario.fields("a scenario")
            for _, shared in list(self._tests(fields.get("config"))) or [(scenario, {})]:
                for place, test in list(self._tests(fields.get("tests"))) or [(scenario, {})]:
                    yield from self._entries(place, [*defaults, shared, test])

    def table(self, records: Iterable[Record]) -> Iterator[Entry]:
        for record in records:
            yield from self._entries(record.place, [_row_test(record)])

    def _tests(self, node: Node | None) -> Iterator[tuple[Node, Test]]:
        for item in self._flattened(node):
            if not isinstance(item.value, str):
                yield item, item.fields("a promptfoo test", _TEST_KEYS)
                continue
            name, _, sheet = item.value.partition("#")
            for path in self._locate(name, item):
                if not is_table(path):
                    raise item.error(
                        f"{path} is no file of tests, and no code is run. Export the tests as YAML or CSV."
                    )
                rows = read_table(path, replace(item, value=sheet) if sheet else None, self._source)
                yield from ((record.place, _row_test(record)) for record in rows)

    def _flattened(self, node: Node | None, depth: int = 0) -> Iterator[Node]:
        """The items of a list, with each `$ref` and each YAML or JSON file replaced by those that it holds."""
        if node and depth > _MAX_DEPTH:
            raise node.error("these references lead in a circle, or too deep. Write the value out.")
        for item in node.items() if node else ():
            self._source.charge(CELL_BYTES + item.size, item.file)
            if isinstance(item.value, str) and is_document(item.value):
                for path in self._locate(item.value, item):
                    root = self._load(path)
                    wrapped = isinstance(root.value, dict) and root.fields("tests").get("tests")
                    yield from self._flattened(wrapped or root, depth + 1)
            elif (target := self._referred(item)) is not item or isinstance(item.value, list):
                yield from self._flattened(target, depth + 1)
            else:
                yield item

    def _referred(self, node: Node, depth: int = 0) -> Node:
        """Keys beside a `$ref` win over those that it leads to."""
        if not (isinstance(node.value, dict) and "$ref" in node.value):
            return node
        if depth > _MAX_DEPTH:
            raise node.error("this `$ref` leads in a circle. Write the value out.")
        reference = node.value["$ref"][1].text("`$ref`")
        name, _, pointer = reference.partition("#")
        target = self._load(self._locate(name, node)[0] if name else node.file)
        for step in filter(None, pointer.split("/")):
            children = target.value
            if isinstance(children, dict) and (key := step.replace("~1", "/").replace("~0", "~")) in children:
                target = children[key][1]
            elif isinstance(children, list) and re.fullmatch("[0-9]{1,9}", step) and int(step) < len(children):
                target = children[int(step)]
            else:
                raise node.error(f"the `$ref` {reference[:200]!r} leads nowhere. Check its spelling.")
        self._source.charge(CELL_BYTES + target.size, node.file)
        target = self._referred(target, depth + 1)
        beside = {key: pair for key, pair in node.value.items() if key != "$ref"}
        return replace(target, value=target.value | beside) if isinstance(target.value, dict) else target

    def _locate(self, name: str, node: Node) -> list[str]:
        if is_script(f"file://{name.removeprefix('file://')}"):
            raise node.error(f"{name[:200]} is code, which is not run. Save what it makes to a file, and name that.")
        return self._source.locate(name, node, or_beside=self._config)

    def _load(self, path: str) -> Node:
        if path not in self._documents:
            self._documents[path] = read_document(path, self._source)
        return self._documents[path]

    def _values(self, node: Node) -> list[Node]:
        """The value itself, or the content of each file that it names."""
        node = self._referred(node)
        if not (isinstance(node.value, str) and node.value.startswith("file://")):
            return [node]
        return [
            self._load(path) if is_document(path) else replace(node, value=_tidied(self._source.text(path)))
            for path in self._locate(node.value, node)
        ]

    def _entries(self, place: Node, layers: list[Test]) -> Iterator[Entry]:
        """`layers` are the defaults, and last the test itself. A list of values makes one case for each."""
        options, variables = self._merged(layers, "options"), self._merged(layers, "vars")
        own = layers[-1:] if _is_set(options, "disableDefaultAsserts") else layers
        assertions = [each for layer in own for each in self._assertions(layer.get("assert"))]
        if transform := options.get("transform") or options.get("postprocess"):
            assertions = [each | {"transform": transform} for each in assertions]
        # These change what is sent or graded, so that the test would not be the same without them.
        changes = {name: options.get(name) or layers[-1].get(name) for name in ("prefix", "suffix", "providerOutput")}
        assertions += [{"type": replace(node, value=name)} for name, node in changes.items() if node]
        choices = [
            self._choices(node, expand=not _is_set(options, "disableVarExpansion")) for node in variables.values()
        ]
        description = layers[-1]["description"].serialised() if "description" in layers[-1] else ""
        for chosen in itertools.product(*choices):
            self._source.count_case(place)
            given = dict(zip(variables, chosen, strict=True))
            values = {name: self._filled(text, given) for name, text in given.items()}
            checks = [convert(self._with_value(each, values)) for each in assertions]
            expect = tuple(check for check in checks if isinstance(check, Expectation))
            case = Case("", None, values, expect, place.file, place.line)
            unimported = tuple(check for check in checks if isinstance(check, Unimported))
            yield Entry(replace(case, id=derived_id(case, description)), unimported=unimported)

    def _merged(self, layers: list[Test], key: str) -> dict[str, Node]:
        mappings = (each for layer in layers for each in self._flattened(layer.get(key)))
        return {name: value for each in mappings for name, value in each.fields(f"`{key}`").items()}

    def _choices(self, node: Node, *, expand: bool) -> list[str]:
        node = self._referred(node)
        texts = expand and isinstance(node.value, list) and all(isinstance(i.value, str) for i in node.value)
        return [value.serialised() for item in (texts and node.items()) or [node] for value in self._values(item)]

    def _assertions(self, node: Node | None, depth: int = 0) -> Iterator[Assertion]:
        for item in self._flattened(node, depth):
            assertion = item.fields("an assertion")
            if "type" not in assertion:
                raise item.error("this assertion has no `type`. Add one, such as `type: contains`.")
            if "weight" in assertion and assertion["weight"].json() == 0:
                continue  # promptfoo lets it pass whatever happens
            if assertion["type"].value == "assert-set" and not assertion.keys() & {"threshold", "transform"}:
                yield from self._assertions(assertion.get("assert"), depth + 1)
            else:
                yield assertion

    def _with_value(self, assertion: Assertion, values: dict[str, str]) -> Assertion:
        self._source.charge(CELL_BYTES, self._config)
        if "value" not in assertion or is_script(assertion["value"].serialised()):
            return assertion
        value, *others = self._values(assertion["value"])
        return assertion if others else assertion | {"value": self._rendered(value, values)}

    def _rendered(self, node: Node, values: dict[str, str]) -> Node:
        if isinstance(node.value, list):
            return replace(node, value=[self._rendered(self._values(item)[0], values) for item in node.value])
        if isinstance(node.value, str):
            return replace(node, value=self._filled(node.value, values))
        self._source.charge(node.size, node.file)
        return node

    def _filled(self, text: str, values: dict[str, str]) -> str:
        def value(match: re.Match[str]) -> str:
            self._source.charge(len(found := values.get(match[1], match[0])), self._config)
            return found

        self._source.charge(len(text), self._config)
        return _VARIABLE.sub(value, text)


def _tidied(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _is_set(options: dict[str, Node], name: str) -> bool:
    return name in options and options[name].flag(name)


def _row_test(record: Record) -> Test:
    """`__metadata`, `__metric`, `__threshold` and `__config` only label or score, and are passed over."""

    def mapping(fields: dict[str, Node]) -> Node:
        return replace(record.place, value={name: (node, node) for name, node in fields.items()})

    special = [(name.lower(), cell) for name, cell in record.cells if name.startswith("__") and not cell.blank]
    assertions = [mapping(assertion_in_cell(cell)) for name, cell in special if name.startswith("__expected")]
    named = {f"__{key.lower()}": key for key in ("description", "prefix", "suffix", "providerOutput")}
    for name, cell in record.cells:
        known = ("__expected", "__meta", "__metric", "__threshold", "__config", *named)
        if name.lower().startswith(("__", "_expected")) and not name.lower().startswith(known):
            raise cell.error(f"the column {name[:80]!r} is not one of promptfoo's. Did you mean `__expected`?")
    return {
        "vars": mapping({name: cell for name, cell in record.cells if not name.startswith("__")}),
        "assert": replace(record.place, value=assertions),
        **{named[name]: cell for name, cell in special if name in named},
    }
