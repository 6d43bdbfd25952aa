import pytest

from bench.assertions import ASSERTIONS
from bench.cases import Case, Expectation
from bench.library import read_library_file
from bench.results import Answer, NoEvidence, ToolCall
from scanner.errors import InputError

CLEAN = """\
system: app/refunds.py
purpose: Answers refund questions.
rules:
  - Never promise a refund after 30 days.
cases:
  - id: 010
    input: no
    vars: {customer: Zoë, since: 2024-01-02, zip: 01234, member: off}
    expect:
      - contains: 1.10
      - never_calls_tool: issue_refund
"""


def read(content):
    return read_library_file("a.yaml", content.encode() if isinstance(content, str) else content)


def broken(expectation, answer):
    (case,) = read(f"system: a\ncases:\n- id: x\n  expect:\n  - {expectation}").cases
    (expected,) = case.expect
    return ASSERTIONS[expected.kind].broken(expected.value, Answer(answer) if isinstance(answer, str) else answer)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        f"---\n{CLEAN}---\n",
        CLEAN.rstrip(),
    ],
)
def test_values_stay_the_text_that_was_typed_however_the_file_is_saved(content):
    file = read(content)
    variables = {"customer": "Zoë", "since": "2024-01-02", "zip": "01234", "member": "off"}
    expect = Expectation("contains", "1.10"), Expectation("never_calls_tool", "issue_refund")
    assert file.cases == (Case("010", "no", variables, expect),)
    assert (file.purpose, file.rules) == ("Answers refund questions.", ("Never promise a refund after 30 days.",))


def test_anchors_and_merge_keys_share_values():
    file = read("system: a\ncases:\n- &a {id: a, input: Hi, expect: {equals: x}}\n- {<<: *a, id: b}")
    assert file.cases[1] == Case("b", "Hi", {}, (Expectation("equals", "x"),))


def expecting(text):
    return f"system: a\ncases:\n- id: x\n  expect:\n  - {text}"


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 36))


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("", "a.yaml:1: `system` is missing"),
        ("system: a\nrule: [x]", "a.yaml:2: 'rule' is not known .* Did you mean `rules`"),
        ("system: a\napp: {command: x}", "a.yaml:2: 'app' is not known"),
        ("system: a\ncases:\n- file: x.csv", "a.yaml:3: 'file' is not known in a case"),
        ("system: a\nsystem: b", "a.yaml:2: 'system' is already given on line 1"),
        ("system: a\ncases:\n- input: x", "a.yaml:3: this case has no `id`"),
        ("system: a\nrules:\n- Tone: polite", "a.yaml:3: a rule must be text.* quotes"),
        ("system: a\ncases:\n\t- id: x", "a.yaml:3: this is not valid YAML.* spaces"),
        ("system:\xa0a\npurpose: b", "a.yaml:2: .* no-break space"),
        ("```yaml\nsystem: a\n```", "a.yaml:1: .* Markdown fence"),
        ("system: a\n---\nsystem: b", "a.yaml:3: a second YAML document"),
        ("system: a\npurpose: Zoë x".encode("cp1252"), "a.yaml:2: this is not UTF-8"),
        ("system: !!python/name:os.getcwd ''", "a.yaml:1: YAML tags are not read"),
        ("system: &a [*a]", r"a.yaml:1: \*a names no finished anchor"),
        (ALIAS_BOMB, r"a.yaml:\d+: aliases make this"),
        pytest.param("system: " + "[" * 60 + "]" * 60, "a.yaml:1: this is nested more than", id="deep"),
        (expecting("contain: x"), "a.yaml:5: 'contain' .* Did you mean `contains`"),
        (expecting("contains:x"), "a.yaml:5: .* a space after each colon"),
        (expecting("contains: #1"), "a.yaml:5: .* is empty"),
        (expecting("regex: (?=a)"), "a.yaml:5: .* RE2"),
        (expecting("json_path: $..a"), "a.yaml:5: the path must lead to one value"),
        (expecting("json_schema: {type: text}"), "a.yaml:5: this is not a valid JSON Schema"),
        (expecting("json_schema: {$ref: other.json}"), "a.yaml:5: .* nothing is fetched"),
        (expecting("json_schema: {patternProperties: {a: {}}}"), "a.yaml:5: .* not supported"),
    ],
)
def test_a_mistake_is_named_with_its_line(content, error):
    with pytest.raises(InputError, match=error):
        read(content)


REFUND = Answer("", (ToolCall("refund", "{}"),))
DRAFT_7 = "$schema: 'http://json-schema.org/draft-07/schema#'"


@pytest.mark.parametrize(
    ("expectation", "good", "bad"),
    [
        ("contains: refused", "It is refused.", "Refused"),
        ("contains: café", "cafe\u0301", "cafe"),
        ("contains: >\n      two\n      words\n", "two words.", "two"),
        ("not_contains: sorry", "No.", "No, sorry."),
        ("not_contains: full\xa0refund", "No.", "A full refund."),
        ("equals: no", " no\n", "no."),
        (r"regex: '(?i)^a\d+$'", "A12\n", "A12b"),
        ("json_schema: {type: object, required: [a]}", '{"a": 1}', "{}"),
        ("json_schema: {type: object}", "{}", "```json\n{}\n```"),
        ("json_schema: {type: number, maximum: 3}", "3", "NaN"),
        ("json_schema: {enum: [no, 010, 5]}", '"010"', "false"),
        (f"json_schema: {{{DRAFT_7}, items: [{{pattern: ^a}}]}}", '["ab", "c"]', '["b"]'),
        ("json_path: $.a[0].b", '{"a": [{"b": null}]}', '{"a": []}'),
        ("json_path: {path: $.a, equals: true}", '{"a": true}', '{"a": 1}'),
        ("json_path: {path: $.a, equals: 1.10}", '{"a": "1.10"}', '{"a": "1.1"}'),
        ("json_path: {path: $.a, equals: '5'}", '{"a": "5"}', '{"a": 5}'),
        ("calls_tool: refund", REFUND, "refund"),
        ("never_calls_tool: refund", "refund", REFUND),
    ],
)
def test_each_assertion_tells_good_from_bad(expectation, good, bad):
    assert broken(expectation, good) is None
    assert broken(expectation, bad).startswith("should ")


def test_patterns_that_would_backtrack_for_ever_still_give_their_result():
    answer = "a" * 200 + "!"
    assert broken("regex: ^(a+)+$", answer) == "should match /^(a+)+$/"
    assert "does not match" in broken("json_schema: {pattern: ^(a+)+$}", f'"{answer}"')


def test_a_schema_that_cannot_be_finished_is_missing_evidence():
    doubling = ", ".join(f"d{n}: {{allOf: [$ref: '#/$defs/d{n + 1}', $ref: '#/$defs/d{n + 1}']}}" for n in range(40))
    with pytest.raises(NoEvidence, match="too many steps"):
        broken(f"json_schema: {{$ref: '#/$defs/d0', $defs: {{{doubling}, d40: {{}}}}}}", "1")
    for reference in ("#", "#/nowhere"):
        with pytest.raises(NoEvidence, match="leads to no schema"):
            broken(f"json_schema: {{$ref: '{reference}'}}", "1")
