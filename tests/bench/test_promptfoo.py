import json

import pytest

from bench.assertions import ASSERTIONS
from bench.results import Answer, NoEvidence
from scanner.errors import InputError
from tests.libraries import imported

CONFIG = """\
prompts: [file://missing.txt]
providers: [openai:gpt-4o-mini]
assertionTemplates:
  polite: {type: llm-rubric, value: 'Thanks {{ customer }}.'}
defaultTest:
  vars: {customer: Ada}
  assert:
    - {type: not-icontains, value: as an AI}
tests:
  - description: Late refund
    vars: {question: file://texts/late.txt}
    assert:
      - $ref: '#/assertionTemplates/polite'
      - type: assert-set
        assert: [{type: contains-any, value: [no, 010]}]
  - file://more/*.yaml
  - file://rows.csv
"""
FILES = {
    "../eval/config.yaml": CONFIG,
    "../eval/texts/late.txt": "I want {money} back.\n",
    "../eval/schema.json": '{"type": "object"}',
    "../eval/more/a.yaml": """\
- vars: {question: [One, Two], customer: Bo}
  options: {disableDefaultAsserts: true}
  assert: [{type: is-json, value: 'file://schema.json'}]
""",
    "../eval/rows.csv": 'question,__expected1,__expected2,__description\nno,Note: 010,"not-contains-all: a, b",Row\n',
}


def summary(case):
    return case.vars, [(each.kind, each.value) for each in case.expect]


def test_a_config_with_defaults_references_and_files(tmp_path):
    file = imported(tmp_path, "../eval/config.yaml", FILES)
    default, schema = ("not_icontains", "as an AI"), ("json_schema", {"type": "object"})
    assert [summary(case) for case in file.cases] == [
        (
            {"customer": "Ada", "question": "I want {money} back."},
            [default, ("judge", "Thanks Ada."), ("contains_any", ["no", "010"])],
        ),
        ({"customer": "Bo", "question": "One"}, [schema]),
        ({"customer": "Bo", "question": "Two"}, [schema]),
        ({"customer": "Ada", "question": "no"}, [default, ("equals", "Note: 010"), ("not_contains_all", ["a", "b"])]),
    ]
    places = [(case.id.partition("~")[0], case.file, case.line) for case in file.cases]
    assert (places[0], places[3]) == (("late-refund", "eval/config.yaml", 10), ("row", "eval/rows.csv", 2))
    assert file.notes == ()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Title\nid;__Expected;__expected2\n7;starts-with:Yes;latency(900)\n"),
        ("a.yaml.yml", "- vars: {id: 7}\n  assert: [{type: starts-with, value: Yes}, {type: latency, threshold: 900}]"),
        (
            "a.jsonl",
            '{"vars": {"id": 7}, "assert": [{"type": "starts-with", "value": "Yes"}, '
            '{"type": "latency", "threshold": 900}]}',
        ),
    ],
)
def test_each_format_gives_the_same_test(tmp_path, name, content):
    (case,) = imported(tmp_path, name, {name: content}).cases
    assert summary(case) == ({"id": "7"}, [("starts_with", "Yes"), ("max_latency_ms", 900)])


def test_scenarios_run_each_test_with_each_config(tmp_path):
    config = {
        "scenarios": [{"config": [{"vars": {"to": each}} for each in "ab"], "tests": [{"vars": {"q": "{{to}}?"}}]}]
    }
    cases = imported(tmp_path, "t.json", {"t.json": json.dumps(config)}).cases
    assert [case.vars["q"] for case in cases] == ["a?", "b?"]


@pytest.mark.parametrize(
    ("assertion", "kind", "reason"),
    [
        ("{type: javascript, value: output.length > 3}", "javascript", "runs no code"),
        ("{type: contains, value: 'file://make.py:value'}", "contains", "runs no code"),
        ("{type: similar, value: Hi}", "similar", "no such check"),
        ("{type: not-llm-rubric, value: Rude}", "not-llm-rubric", "no such check"),
        ("{type: not-contains, value: '{{ q | upper }}'}", "not-contains", "template"),
        ("{type: not-contains, value: x, transform: output.a}", "not-contains", "transform"),
        ("{type: regex, value: '(?<=a)b'}", "regex", "RE2"),
        ("{type: contains, value: ''}", "contains", "is empty"),
        ("{type: contains-json, value: {type: object}}", "contains-json", "schema"),
        ("{type: assert-set, threshold: 0.5, assert: []}", "assert-set", "no such check"),
    ],
)
def test_what_cannot_be_imported_is_named_and_no_answer_passes_it(tmp_path, assertion, kind, reason):
    files = {"t.yml": f"- vars: {{q: Hi}}\n  assert:\n    - {assertion}\n"}
    file = imported(tmp_path, "t.yml", files)
    (note,), ((expected,),) = file.notes, [case.expect for case in file.cases]
    assert f"`{kind}` at .pullbench/t.yml:3" in note and reason in note
    with pytest.raises(NoEvidence, match=kind):
        ASSERTIONS[expected.kind].broken(expected.value, Answer("Hi"))
    skipped = imported(tmp_path, "t.yml", files, f"skip: [{kind}]")
    assert skipped.cases == () and f"`{kind}`" in skipped.notes[0]


def test_a_cell_of_an_unknown_kind_is_not_mistaken_for_text_to_equal(tmp_path):
    rows = "q,__expected\na,similar(0.8):Hi\nb,fn:true\nc,file://x.py\nd,javascript:1\n"
    notes = imported(tmp_path, "t.csv", {"t.csv": rows}).notes
    places = [
        "`similar` at .pullbench/t.csv:2",
        "`javascript` at .pullbench/t.csv:3, 5",
        "`python` at .pullbench/t.csv:4",
    ]
    assert [note.partition(" (")[0].removeprefix("Not imported: ") for note in notes] == places


DOUBLING = "".join(
    f"a{n}: [$ref: '#/a{n + 1}', $ref: '#/a{n + 1}', $ref: '#/a{n + 1}', $ref: '#/a{n + 1}']\n" for n in range(15)
)


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("tests: file://make.py", "t.yml:1: .* is code"),
        ("tests: https://example.com/sheet", "t.yml:1: .* not in the repository"),
        ("tests: file://t.yml", "in a circle"),
        ("a: {$ref: '#/a'}\ntests: [$ref: '#/a']", "in a circle"),
        ("tests:\n- assert: [$ref: '#/nowhere']", "t.yml:2: .* leads nowhere"),
        ("tests:\n- vars: {q: 'file://../../secret.txt'}", "t.yml:2: .* outside the project"),
        ("tests:\n- asserts: []", "t.yml:2: 'asserts' .* Did you mean `assert`"),
        ("tests:\n- vars: {" + ", ".join(f"v{n}: [a, b]" for n in range(30)) + "}", "more than 10,000 cases"),
        (f"{DOUBLING}a15: []\ntests: [$ref: '#/a0']", "more than 40 MB"),
    ],
    ids=range(9),
)
def test_a_config_that_cannot_be_followed_is_refused(tmp_path, content, error):
    with pytest.raises(InputError, match=error):
        imported(tmp_path, "t.yml", {"t.yml": content})
