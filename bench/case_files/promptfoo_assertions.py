"""promptfoo's assertions as our expectations, or the reason that one cannot be."""

import re
from dataclasses import replace

from bench.case_fields import KINDS, Unimported, read_expectation
from bench.case_files.documents import structured
from bench.cases import JUDGE, Expectation
from bench.yaml_nodes import Node, read_yaml
from scanner.errors import InputError

Assertion = dict[str, Node]  # always has `type`

_RENAMED = {
    "llm-rubric": JUDGE,
    "model-graded-closedqa": JUDGE,
    "latency": "max_latency_ms",
    "cost": "max_cost_usd",
}
_CODE = ("javascript", "python", "ruby", "webhook")
# In a cell, a word that is not a type starts the text to be equalled, so the types that we cannot make are listed too.
_IN_CELLS = re.compile(
    r"""(?P<type>(not-)?(
        i?contains(-any|-all|-json|-html|-sql|-xml)? | equals | regex | starts-with | is-[a-z]+ | is-valid-[a-z-]+
        | llm-rubric | search-rubric | model-graded-[a-z]+ | factuality | g-eval | answer-relevance | classifier
        | context-(faithfulness|recall|relevance) | conversation-relevance | moderation | guardrails | pi
        | similar(:(cosine|dot|euclidean))? | levenshtein | rouge-[nls] | bleu | gleu | meteor | perplexity(-score)?
        | latency | cost | finish-reason | word-count | tool-call-f1 | trace-[a-z-]+ | trajectory:[a-z-]+ | skill-used
        | select-best | max-score | javascript | python | ruby | webhook | fn | eval | grade
    ))(\((?P<threshold>[\d.]+)\))?\s*(:(?P<value>.*))?""",
    re.VERBOSE | re.DOTALL,
)
_OLD_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_SCRIPT = re.compile(r"(file://.*\.(py|[cm]?[jt]s|rb)(:[\w.]+)?|package:.*)")


def is_script(text: str) -> bool:
    return bool(_SCRIPT.fullmatch(text))


def assertion_in_cell(cell: Node) -> Assertion:
    """Reads `[not-]type[(threshold)][:value]`."""
    text = cell.text("an assertion").strip()
    if is_script(text):
        return {"type": replace(cell, value="python" if ".py" in text else "javascript")}
    if not (match := _IN_CELLS.fullmatch(text)):
        return {"type": replace(cell, value="equals"), "value": replace(cell, value=text, plain=False)}
    kind, value = _OLD_NAMES.get(match["type"], match["type"]), (match["value"] or "").strip()
    parts = {"type": kind, "value": value, "threshold": match["threshold"] or value}
    return {name: replace(cell, value=part) for name, part in parts.items() if part}


def convert(assertion: Assertion) -> Expectation | Unimported:
    """Its value has been read from its file, and its variables filled in."""
    name = assertion["type"].text("`type`").strip().lower()
    try:
        return _converted(name, assertion)
    except (ValueError, InputError) as error:
        reason = re.sub(r"^.*?:\d+: ", "", str(error), count=1) if isinstance(error, InputError) else str(error)
        return Unimported(name[:80], reason.rstrip("."), assertion["type"].file, assertion["type"].line)


def _converted(name: str, assertion: Assertion) -> Expectation:
    kind, value = _RENAMED.get(name, name.replace("-", "_")), assertion.get("value")
    if name.removeprefix("not-") in _CODE or (value and is_script(value.serialised())):
        raise ValueError("Pullbench runs no code from a test")
    if kind not in KINDS:
        raise ValueError("Pullbench has no such check")
    if "transform" in assertion:
        raise ValueError("it checks the answer after a `transform`, which is code")
    if value and re.search(r"\{\{|\{%|^file://", value.serialised()):
        raise ValueError("its value needs a file, or a template beyond the test's own {{variables}}")
    if name in ("latency", "cost"):
        value = assertion.get("threshold")
    elif kind.endswith("_json") and (value is None or value.blank):
        return Expectation(kind, True)
    if value is None:
        raise ValueError("it has no value")
    if kind == "is_json":
        schema = structured(value)
        if isinstance(schema.value, str):
            schema = read_yaml(schema.file, schema.value.encode())
        return read_expectation("json_schema", schema)
    if kind.endswith("_json"):
        raise ValueError("only `is-json` can take a schema")
    if kind == "equals" and not isinstance(value.value, str):
        return Expectation("json_path", ("$", [value.json()]))
    if kind.endswith(("_any", "_all")) and isinstance(value.value, str):
        value = replace(value, value=[replace(value, value=part.strip()) for part in value.value.split(",")])
    return read_expectation(kind, value)
