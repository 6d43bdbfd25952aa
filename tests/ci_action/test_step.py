import pytest

from ci_action.commands import command
from tests import flights
from tests.repos import commit, git, write
from tests.runner import ACTION, pull_request, run_action, shallow_checkout


@pytest.fixture
def origin(tmp_path):
    return tmp_path / "origin"


def checkout(origin):
    return shallow_checkout(origin.as_uri(), "change", origin.parent / "job/workspace")


def test_a_regression_fails_the_step_with_a_summary_annotations_and_outputs(origin, model_server):
    model_server.answer = lambda request: flights.answer(request).replace("It is", "It is\n::error::a\n##[error]b\n")
    base, head = flights.repository(origin)
    workspace = checkout(origin)
    write(workspace, {"typer.py": "raise SystemExit(9)", "sitecustomize.py": "import os; os._exit(9)"})
    step = run_action(workspace, pull_request(base, head), PYTHONPATH=str(workspace), **model_server.environ)
    assert (step.code, step.outputs["verdict"]) == (1, "regressed")
    assert step.outputs.keys() == ACTION["outputs"].keys()
    assert (step.report["base"], step.report["head"]) == (base, head)
    assert "France" in step.summary
    assert step.commands and all(line.startswith("::error file=prompts.py,line=") for line in step.commands)


def test_without_a_key_the_step_fails_as_incomplete(origin):
    event = pull_request(*flights.repository(origin))
    step = run_action(checkout(origin), event)
    assert (step.code, step.outputs["verdict"]) == (3, "incomplete")
    assert "OPENAI_API_KEY" in step.summary


def test_a_merge_group_without_a_prompt_change_passes(origin):
    base, head = flights.repository(origin, flights.BASE_PROMPT)
    event = {"merge_group": {"base_ref": "refs/heads/main", "base_sha": base, "head_sha": head}}
    step = run_action(checkout(origin), event, name="merge_group")
    assert (step.code, step.outputs["verdict"], step.commands) == (0, "unchanged", [])


def test_settings_come_from_the_target_as_it_is_now(origin, model_server):
    event = pull_request(*flights.repository(origin))
    git(origin, "switch", "--quiet", "main")
    commit(origin, {".pullbench/config.yaml": "max_calls: 1\n"})
    step = run_action(checkout(origin), event, **model_server.environ)
    assert (step.outputs["verdict"], len(model_server.requests)) == ("incomplete", 1)


@pytest.mark.parametrize(("name", "cure"), [("push", "on: pull_request"), ("pull_request", "actions/checkout")])
def test_a_workflow_that_is_set_up_wrongly_is_told_how_to_mend_it(tmp_path, name, cure):
    (tmp_path / "empty").mkdir()
    step = run_action(tmp_path / "empty", pull_request("a" * 40, "b" * 40), name=name)
    assert (step.code, step.outputs) == (2, {})
    assert cure in step.commands[0] and cure in step.summary


def test_a_command_is_one_line_whatever_it_quotes():
    assert command("error", "5%\r\n::x", file="a,b:c") == "::error file=a%2Cb%3Ac::5%25%0D%0A::x"


def test_no_expression_is_pasted_into_a_script():
    assert [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")] == []


def test_the_steps_environment_sets_the_scan_limits(origin):
    event = pull_request(*flights.repository(origin))
    step = run_action(checkout(origin), event, PULLBENCH_MAX_FILES="1")
    assert (step.code, [gap["file"] for gap in step.report["gaps"]]) == (3, ["search.py"])
