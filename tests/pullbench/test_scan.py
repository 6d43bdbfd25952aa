"""What `pullbench scan` prints and writes."""

import json
import re
from importlib.resources import files

import pytest
from jsonschema import Draft7Validator
from referencing import Registry, Resource

from tests import flights
from tests.flights import pullbench
from tests.repos import write

DESK = """\
import os

from agents import Agent, function_tool


@function_tool
def lookup(order: str):
    "Finds an order by its number."


returns = Agent(name="Returns", instructions="Take shoes back.", model="gpt-4.1", tools=[lookup])
billing = Agent(name="Billing", instructions=f"Explain invoices to {os.getlogin()}.", model=os.environ["MODEL"])
triage = Agent(name="Triage", instructions="Route the customer.", model="gpt-4.1", handoffs=[returns, billing])
"""
TREE = """\
1 AI system; 2 of 3 prompts can be benched
Read from the source: no code was run, and no model was called.

Triage  SYSTEM_ID
└── Triage  desk.py:13
    kind       openai-agents agent
    prompt     desk.py:13
               “Route the customer.”
    model      gpt-4.1 (openai)
    hands to   Returns, Billing
    ├── Returns  desk.py:11
    │   kind       openai-agents agent
    │   prompt     desk.py:11
    │              “Take shoes back.”
    │   model      gpt-4.1 (openai)
    │   tools      lookup
    └── Billing  desk.py:12
        kind       openai-agents agent
        prompt     desk.py:12
                   “Explain invoices to {os.getlogin}.”
        model      not known
        variables  os.getlogin
        problem    The model is not known: it comes from the environment variable MODEL, which has no default.
                   desk.py:12

Prompts with no cases
  Triage (desk.py:13), Returns (desk.py:11), Billing (desk.py:12)
    A bench will generate some. `pullbench suite` saves them for editing.

Untested tools
  Triage (desk.py:13)
    No case has `calls_tool` or `never_calls_tool` for transfer_to_returns, transfer_to_billing.
  Returns (desk.py:11)
    No case has `calls_tool` or `never_calls_tool` for lookup.

To supply what the code leaves open, save these and fill them in:

# .pullbench/billing.yaml
system: desk.py
component: Billing
model:  # the one that it runs on, such as gpt-4o-mini
provider:  # such as openai

Next: run `pullbench bench`, or edit a prompt and run `pullbench check --base main`.
"""


@pytest.fixture
def repo(tmp_path):
    write(tmp_path / "shop", {"desk.py": DESK})
    return tmp_path / "shop"


def lines(done):
    return [line.rstrip() for line in done.stdout.splitlines()]


def test_the_tree(repo):
    (system,) = json.loads(pullbench(repo, "scan", "--json").stdout)["systems"]
    # The models to try come from a list that changes with its library.
    shown = re.sub(r"(?s)Lower-priced models .*?\n\n", "", pullbench(repo, "scan").stdout)
    assert shown == TREE.replace("SYSTEM_ID", system["id"])


def test_yaml_is_not_wrapped_in_a_narrow_terminal_and_is_in_the_json(repo):
    (system,) = json.loads(pullbench(repo, "scan", "--json").stdout)["systems"]
    (suggestion,) = filter(None, (component["suggestion"] for component in system["components"]))
    assert f"# {suggestion['path']}\n{suggestion['yaml']}" in pullbench(repo, "scan", COLUMNS="30").stdout

    write(repo, {suggestion["path"]: suggestion["yaml"].replace("model:", "model: gpt-4o")})
    assert "3 of 3 prompts can be benched" in pullbench(repo, "scan").stdout


def test_what_is_gone_or_ignored_is_listed(repo, tmp_path):
    write(repo, flights.BASE_FILES)
    (tmp_path / "before.json").write_text(pullbench(repo, "scan", "--json").stdout)
    write(repo, {"desk.py": None, ".pullbench/search.yaml": "system: search.py\nignore: true"})
    shown = lines(pullbench(repo, "scan", "--previous", tmp_path / "before.json"))
    assert "Ignored:  destination  search.py:8" in shown
    assert [line for line in shown if line.startswith("Not seen:  Triage") and line.endswith("desk.py")]


def test_a_wrong_library_is_an_error_below_the_tree_that_helps_to_mend_it(repo):
    write(repo, {".pullbench/a.yaml": "system: Triag\n"})
    done = pullbench(repo, "scan")
    assert done.returncode == 2 and "Returns" in done.stdout
    assert done.stderr.startswith("pullbench: .pullbench/a.yaml:1: no system matches 'Triag'. Did you mean 'Triage'?")
    assert pullbench(repo, "scan", "--json").stdout == ""


def test_a_library_loads_no_model_client_and_no_price_list(repo):
    write(repo, {**flights.BASE_FILES, ".pullbench/a.yaml": "system: desk.py\nmodel: gpt-4o"})
    done = pullbench(repo, "scan", PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "yaml" in loaded
    assert not loaded & {"openai", "pydantic", "genai_prices"}


def test_the_operator_sets_the_limits(repo):
    write(repo, {"desk.py": DESK + "#" * 2_000_000})
    assert "No AI systems found" in pullbench(repo, "scan").stdout
    assert "Triage" in pullbench(repo, "scan", PULLBENCH_MAX_FILE_BYTES="3000000").stdout


def official_validator():
    folder = files("cyclonedx.schema._res")
    names = ("bom-1.6.SNAPSHOT.schema.json", "spdx.SNAPSHOT.schema.json", "jsf-0.82.SNAPSHOT.schema.json")
    schemas = {f"http://cyclonedx.org/schema/{name}": json.loads((folder / name).read_bytes()) for name in names}
    registry = Registry().with_resources((url, Resource.from_contents(schema)) for url, schema in schemas.items())
    return Draft7Validator(next(iter(schemas.values())), registry=registry)


def test_the_bom_is_valid_and_holds_no_prompt(repo, tmp_path):
    write(repo, {".pullbench/a.yaml": "system: desk.py\ncomponent: Billing\nignore: true"})
    printed = pullbench(repo, "scan", "--cyclonedx", "-").stdout
    assert "Triage" in pullbench(repo, "scan", "--cyclonedx", tmp_path / "bom.json").stdout
    assert (tmp_path / "bom.json").read_text() == printed
    assert not [words for words in ("Take shoes", "Route the", "Finds an order", "Billing") if words in printed]

    bom, validator = json.loads(printed), official_validator()
    validator.validate(bom)
    assert not validator.is_valid(bom | {"components": [{"type": "prompt", "name": "x"}]})

    parts = [each for top in bom["components"] for each in (top, *top.get("components", ()))]
    names = {each["bom-ref"]: each["name"] for each in (*parts, bom["metadata"]["component"])}
    needs = {each["ref"]: sorted(names[ref] for ref in each["dependsOn"]) for each in bom["dependencies"]}
    assert needs.keys() == names.keys() and len(names) == len(parts) + 1
    assert {names[ref]: each for ref, each in needs.items() if ref.startswith("component:")} == {
        "Triage": ["Returns", "gpt-4.1", "openai-agents"],
        "Returns": ["gpt-4.1", "lookup", "openai-agents"],
    }
    (model,) = (each for each in parts if each["type"] == "machine-learning-model")
    assert model["evidence"]["occurrences"] == [{"location": "desk.py", "line": line} for line in (13, 11)]


@pytest.mark.parametrize("arguments", [("--cyclonedx", "-", "--json"), ("--cyclonedx", "nowhere/bom.json")])
def test_a_bom_with_nowhere_to_go_is_a_usage_error(repo, arguments):
    done = pullbench(repo, "scan", *arguments)
    assert done.returncode == 2 and "--cyclonedx" in done.stderr
