"""What the library supplies to a scan, and how it regroups systems."""

import msgspec
import pytest
import yaml

from bench.requests import build_request
from pipeline.inventory import take_survey
from pipeline.needs import remedies
from scanner.inventory import Inventory
from scanner.prompts import display
from scanner.snapshot import Limits
from scanner.trees import FolderTree
from tests.repos import write
from tests.variants import case

FILE = ".pullbench/app.yaml"
SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}}


def call(model='"gpt-4o-mini"', prompt='"Be brief."', more="", create="OpenAI().chat.completions.create"):
    return f"""\
import os

import litellm
import vendor
from openai import OpenAI


def answer(question, tone):
    messages = [{{"role": "system", "content": {prompt}}}, {{"role": "user", "content": question}}]
    return {create}(model={model}, messages=messages, {more})
"""


def agent(arguments):
    return f"""\
import vendor
from agents import Agent, WebSearchTool, function_tool


@function_tool
def lookup(order: str):
    "Finds an order."


helper = Agent(name="Help: #1", instructions="Be brief.", model="gpt-4o-mini", {arguments})
other = Agent(name="Other", instructions="Be kind.", model="gpt-4o-mini")
"""


OPEN = {
    "model": call(model='os.environ["MODEL"]'),
    "model and provider": call(model='os.environ["MODEL"]', create="litellm.completion"),
    "provider": call(model='"house-blend"', create="litellm.completion"),
    "whole prompt": call(prompt='vendor.fetch("refunds")'),
    "two parts": call(prompt='vendor.fetch("a") + vendor.fetch("b")'),
    "list of tools": call(more="tools=vendor.tools()"),
    "one tool": agent("tools=[lookup, WebSearchTool()]"),
    "tools of a server": agent("tools=[lookup], mcp_servers=[vendor.server()]"),
    "schema": agent("output_type=vendor.Answer"),
    "everything": call('os.environ["MODEL"]', 'vendor.fetch("refunds")', "tools=vendor.tools()"),
}


def survey(folder, files, previous=None):
    write(folder, files)
    return take_survey(FolderTree(folder), Limits(), previous=previous, for_bench=True)


def supplied(folder, source, lines):
    found = survey(folder, {"app.py": source, FILE: f"system: app.py\n{lines}"})
    assert found.problems == []
    return found.inventory().systems[0].components[0].variants[0]


def filled_in(value, key=""):
    if isinstance(value, dict):
        return {name: filled_in(each, name) for name, each in value.items()}
    real = {"model": "gpt-4.1", "provider": "openai", "parameters": SCHEMA, "output_schema": SCHEMA}
    return real.get(key, "Real text.") if value is None else value


@pytest.mark.parametrize("source", OPEN.values(), ids=OPEN)
def test_the_offered_yaml_makes_a_prompt_eligible_once_it_is_filled_in(tmp_path, source):
    before = survey(tmp_path, {"app.py": source}).inventory()
    (remedy,) = remedies(before, ()).values()

    blank = survey(tmp_path, {remedy.path: remedy.yaml})
    assert all("is empty" in problem for problem in blank.problems) and remedies(blank.inventory(), ())

    after = survey(tmp_path, {remedy.path: yaml.safe_dump(filled_in(yaml.safe_load(remedy.yaml)))})
    assert (after.problems, remedies(after.inventory(), ())) == ([], {})
    variant = after.inventory().systems[0].components[0].variants[0]
    assert build_request(variant, case()).body["messages"][-1] == {"role": "user", "content": "Hello"}
    assert {notice.file for notice in variant.limitations if notice.code == "supplied"} == {remedy.path}


def test_a_prompt_stays_ineligible_until_every_gap_is_filled(tmp_path):
    variant = supplied(tmp_path, OPEN["everything"], "model: gpt-4.1\ntools: omit")
    assert not variant.eligible
    assert [notice.code for notice in variant.limitations if notice.code != "supplied"] == ["unresolved_prompt"]


@pytest.mark.parametrize(
    ("source", "lines", "expected"),
    [
        ("model and provider", "model: gpt-4.1", ("openai", "gpt-4.1", True)),
        ("model and provider", "model: anthropic/claude-x", ("anthropic", "claude-x", True)),
        ("model and provider", "model: house-blend", (None, "house-blend", False)),
        ("model and provider", "model: openai/gpt-oss\nprovider: groq", ("groq", "openai/gpt-oss", True)),
        ("model", "model: openai:gpt-4.1\nprovider: OpenAI", ("openai", "gpt-4.1", True)),
        ("model", "model: ft:gpt-4.1:acme::1", ("openai", "ft:gpt-4.1:acme::1", True)),
    ],
)
def test_a_model_is_read_as_the_code_would_have_it(tmp_path, source, lines, expected):
    variant = supplied(tmp_path, OPEN[source], lines)
    assert (variant.provider, variant.model, variant.eligible) == expected


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        ("tools: omit", ["lookup"]),
        ("tools: {WebSearchTool: omit}", ["lookup"]),
        ("tools: {WebSearchTool: {name: search, parameters: {type: object}}}", ["lookup", "search"]),
    ],
)
def test_the_tools_that_were_read_stay(tmp_path, lines, names):
    variant = supplied(tmp_path, OPEN["one tool"], lines)
    assert [tool["function"]["name"] for tool in build_request(variant, case()).body["tools"]] == names


def test_supplied_text_is_sent_as_typed_and_is_not_source(tmp_path):
    (name,) = yaml.safe_load(
        remedies(survey(tmp_path, {"app.py": OPEN["whole prompt"]}).inventory(), ()).popitem()[1].yaml
    )["vars"]
    parts = supplied(tmp_path, OPEN["whole prompt"], f"vars:\n  {name}: 'Say {{no}}.'").messages[0].parts
    assert (display(parts), [(part.file, part.line, part.quote) for part in parts]) == ("Say {no}.", [(FILE, 3, "")])


def test_a_file_for_one_component_outranks_one_for_all(tmp_path):
    source = agent("").replace(', model="gpt-4o-mini"', ", model=vendor.model()")
    one = "system: app.py\ncomponent: Other\nmodel: gpt-4o"
    found = survey(tmp_path, {"app.py": source, FILE: "system: app.py\nmodel: gpt-4.1", ".pullbench/a.yaml": one})
    assert [each.variants[0].model for _, each in found.inventory().components()] == ["gpt-4.1", "gpt-4o"]


@pytest.mark.parametrize(
    ("source", "lines", "problem"),
    [
        (call(), "model: gpt-4.1", ":2: the code states the model, gpt-4o-mini, at app.py:10"),
        (call(), "provider: groq", ":2: the code states the provider, openai"),
        (call(), "vars: {tone: dry}", ":2: the code leaves no variable tone open"),
        (call(), "output_schema: {type: object}", ":2: the code leaves no output_schema open"),
        (agent("tools=[lookup]"), "tools: {lookup: omit}", ":2: the code leaves no tool lookup open"),
        (agent("tools=[lookup]"), "tools: omit", ":2: the code leaves no tools open"),
        (OPEN["model"], "base_url: http://127.0.0.1:9", ":2: remove `base_url`: a repository cannot choose"),
        (OPEN["model"], "model: http://127.0.0.1:9/gpt", ":2: `model` must be a model's name"),
        (OPEN["provider"], "provider: 127.0.0.1", ":2: `provider` must be one of"),
        (OPEN["schema"], "output_schema: {required: 5}", ":2: this is not a valid JSON Schema"),
        (OPEN["list of tools"], "tools: [search]", ":2: `tools` must be `omit`, or"),
        (OPEN["list of tools"], "tools: {a: {description: b}}", ":2: this tool has no `parameters`"),
        (call(), "ignore: maybe", ":2: `ignore` must be true or false"),
        (call(), "merge: nobody", ":2: no system matches 'nobody'"),
        (agent(""), "name: Both", ":2: `name` is for one system"),
    ],
)
def test_what_is_wrong_is_named_and_changes_nothing(tmp_path, source, lines, problem):
    found = survey(tmp_path, {"app.py": source, FILE: f"system: app.py\n{lines}"})
    assert [each[: len(FILE + problem)] for each in found.problems] == [FILE + problem]
    assert found.inventory().systems == found.scanned.systems


def test_two_files_cannot_disagree(tmp_path):
    files = {FILE: "system: app.py\nmodel: gpt-4.1", ".pullbench/b.yaml": "system: app.py\nmodel: gpt-4o"}
    (problem,) = survey(tmp_path, {"app.py": OPEN["model"], **files}).problems
    assert problem.startswith(f".pullbench/b.yaml:2: {FILE}:2 gives the model another value")


def test_a_supplied_provider_does_not_lift_the_codes_own_endpoint(tmp_path):
    source = OPEN["model"].replace("OpenAI()", 'OpenAI(base_url="http://127.0.0.1:9")')
    assert supplied(tmp_path, source, "model: gpt-4.1\nprovider: openai").endpoint == "http://127.0.0.1:9"


DESK = """\
from agents import Agent

billing = Agent(name="Billing", instructions="Explain each invoice line by line.")
returns = Agent(name="Returns", instructions="Take shoes back within thirty days.")
triage = Agent(name="Triage", instructions="Route the customer.", handoffs=[billing, returns])
"""
PROJECT = {"desk.py": DESK, "app.py": call()}
REGROUPINGS = {
    "name": (
        "system: Triage\nname: Front desk",
        {"Answer": ["answer"], "Front desk": ["Billing", "Returns", "Triage"]},
    ),
    "merge": ("system: app.py\nmerge: [Triage]\nname: All", {"All": ["Billing", "Returns", "Triage", "answer"]}),
    "split": (
        "system: Triage\ncomponent: Billing\nsplit: true\nname: Money",
        {"Answer": ["answer"], "Triage": ["Returns", "Triage"], "Money": ["Billing"]},
    ),
    "ignore a system": ("system: desk.py\nignore: true", {"Answer": ["answer"]}),
    "ignore a component": (
        "system: desk.py\ncomponent: Triage\nignore: yes",
        {"Answer": ["answer"], "Triage": ["Billing", "Returns"]},
    ),
}


def ids(inventory):
    return {system.id: sorted(component.id for component in system.components) for system in inventory.systems}


@pytest.mark.parametrize(("lines", "expected"), REGROUPINGS.values(), ids=REGROUPINGS)
def test_systems_are_regrouped_and_keep_their_ids_through_it(tmp_path, lines, expected):
    survey(tmp_path, {"old_desk.py": DESK, "old_app.py": call()}, None)
    oldest = survey(tmp_path, {}).inventory()  # so that the ids are carried ones, which a fresh scan would not give
    plain = survey(tmp_path, {"old_desk.py": None, "old_app.py": None, **PROJECT}, oldest).inventory()
    found = survey(tmp_path, {FILE: lines}, plain)
    first = found.inventory()
    assert found.problems == []
    assert {system.name: sorted(each.title for each in system.components) for system in first.systems} == expected

    stored = msgspec.json.decode(msgspec.json.encode(first), type=Inventory)
    edited = survey(tmp_path, {"desk.py": f"\n\n{DESK.replace('Route', 'Guide')}"}, stored).inventory()
    assert (ids(edited), edited.unseen) == (ids(first), ())
    assert not any(system.hints for system in edited.systems)
    assert ids(survey(tmp_path, {FILE: None}, edited).inventory()) == ids(plain)


def test_another_file_can_use_the_new_name_or_the_old(tmp_path):
    files = {FILE: REGROUPINGS["merge"][0], ".pullbench/a.yaml": "system: all", ".pullbench/b.yaml": "system: Triage"}
    found = survey(tmp_path, PROJECT | files)
    paths = [file.path for each in found.files.values() for file in each]
    assert (found.problems, paths.count(".pullbench/a.yaml"), paths.count(".pullbench/b.yaml")) == ([], 4, 3)


def test_tests_are_scanned_only_if_the_settings_say_so(tmp_path):
    assert survey(tmp_path, {"tests/test_app.py": call()}).systems == ()
    assert len(survey(tmp_path, {".pullbench/config.yaml": "tests: true"}).systems) == 1
