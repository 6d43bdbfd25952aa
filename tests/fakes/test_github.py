"""The App's tests mean little unless the fake refuses what GitHub refuses."""

import base64
import json
import subprocess
import time
import urllib.error
import urllib.request

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fakes.github import APP_ID, FakeGitHub, private_key
from tests.fakes.github_rules import DESCRIPTION, response_faults
from tests.optional import require

NOTE = {"path": "a", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "m"}
OUTPUT = {"title": "t", "summary": "s"}


def call(github, path, credential, body=None, version="2022-11-28"):
    headers = {"Authorization": f"Bearer {credential}", "X-GitHub-Api-Version": version}
    request = urllib.request.Request(f"{github.url}/api/v3{path}", body and json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def mint(github, repo, key=None, **claims):
    claims = {"iss": str(APP_ID), "iat": int(time.time()) - 60, "exp": int(time.time()) + 540} | claims
    path = f"/app/installations/{github.installation_id}/access_tokens"
    return call(github, path, jwt.encode(claims, key or private_key(), "RS256"), {"repository_ids": [repo.id]})


def assert_refused(github, answer, status, cause):
    assert answer[0] == status
    assert cause in github.violations.pop()


@pytest.fixture
def repo(github):
    return github.add_repository("acme/shop", {"a": "text"})


@pytest.fixture
def token(github, repo):
    return mint(github, repo)[1]["token"]


@pytest.fixture
def create_run(github, repo, token):
    run = {"name": "n", "head_sha": repo.tip("main")}
    return lambda fields: call(github, "/repos/acme/shop/check-runs", token, run | fields)


def test_a_violation_fails_the_test_even_if_the_client_ignores_it(tmp_path):
    with pytest.raises(AssertionError, match="Bad credentials"), FakeGitHub(tmp_path / "other") as github:
        call(github, "/installation/repositories", "made up")


def test_the_apps_jwt_is_verified(github, repo):
    assert_refused(github, mint(github, repo, key=rsa.generate_private_key(65537, 2048)), 401, "Signature")
    assert_refused(github, mint(github, repo, iss="1"), 401, "issuer")
    assert_refused(github, mint(github, repo, exp=int(time.time()) + 3600), 401, "ten minutes")
    assert_refused(github, mint(github, repo, exp=int(time.time()) - 1), 401, "expired")


def test_a_token_has_a_scope_permissions_and_an_end(github, repo, token):
    github.add_repository("acme/other", {"a": "text"})
    assert_refused(github, call(github, "/repos/acme/other/pulls", token), 404, "Not Found")
    assert_refused(github, call(github, "/repos/acme/shop/pulls", token, version=""), 400, "version")
    github.tokens[token]["permissions"]["contents"] = "read"
    assert_refused(github, call(github, "/repos/acme/shop/git/blobs", token, {"content": ""}), 403, "not accessible")
    github.tokens[token]["expires"] = 0
    assert_refused(github, call(github, "/repos/acme/shop/pulls", token), 401, "Bad credentials")


def test_git_needs_a_token(github, repo, token):
    def list_refs(password):
        credentials = base64.b64encode(f"x-access-token:{password}".encode()).decode()
        options = ["-c", f"http.extraHeader=Authorization: Basic {credentials}", "-c", "credential.helper="]
        command = ["env", "GIT_TERMINAL_PROMPT=0", "git", *options, "ls-remote", f"{github.url}/acme/shop.git"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    assert repo.tip("main") in list_refs(token)
    assert list_refs("made up") == ""
    assert "Bad credentials" in github.violations.pop()


def test_a_check_run_at_the_limits_is_taken(create_run):
    output = {"title": "t", "summary": "x" * 65535, "annotations": [NOTE | {"title": "x" * 255}] * 50}
    assert create_run({"status": "completed", "conclusion": "success", "output": output})[0] == 201


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"output": OUTPUT | {"annotations": [NOTE] * 51}}, "annotations"),
        ({"output": OUTPUT | {"summary": "é" * 40000}}, "65535 bytes"),
        ({"output": {"summary": "s"}}, "output"),
        ({"output": OUTPUT | {"annotations": [NOTE | {"start_line": 0}]}}, "lines"),
        ({"output": OUTPUT | {"annotations": [NOTE | {"title": "x" * 256}]}}, "255"),
        ({"output": OUTPUT | {"annotations": [NOTE | {"message": "é" * 40000}]}}, "64 KB"),
        ({"output": OUTPUT | {"annotations": [NOTE | {"end_line": 2, "start_column": 1}]}}, "columns"),
        ({"actions": [{"label": "l", "identifier": "i", "description": "d"}] * 4}, "actions"),
        ({"status": "completed", "conclusion": "stale"}, "conclusion"),
        ({"status": "completed"}, ""),
        ({"head_sha": "f" * 40}, "No commit"),
    ],
)
def test_a_check_run_past_a_limit_is_refused(github, repo, create_run, fields, cause):
    assert_refused(github, create_run({"status": "in_progress"} | fields), 422, cause)
    assert repo.check_runs == []


def test_harmful_or_doubled_writes_are_refused(github, repo, token):
    assert_refused(github, call(github, "/repos/acme/shop/git/trees", token, {"tree": []}), 422, "base_tree")
    repo.push("topic", {"a": "other"})
    pull = {"title": "t", "head": "topic", "base": "main"}
    assert_refused(github, call(github, "/repos/acme/shop/pulls", token, pull | {"body": "x" * 65537}), 422, "body")
    assert call(github, "/repos/acme/shop/pulls", token, pull)[0] == 201
    assert_refused(github, call(github, "/repos/acme/shop/pulls", token, pull), 422, "already exists")


def test_traffic_is_held_to_githubs_openapi_description(github, token, create_run):
    require(DESCRIPTION.exists(), "GitHub's OpenAPI description is not installed; `python3 run test` does it with npm")
    assert_refused(github, create_run({"status": "queued", "external_id": 7}), 422, "external_id fails type")
    assert_refused(github, create_run({"status": "queued", "extrenal_id": "7"}), 422, "unknown key extrenal_id")
    assert_refused(github, call(github, "/repos/acme/shop/pulls?branch=a", token), 422, "unknown query parameter")
    invented = response_faults("GET", "/repos/{owner}/{repo}/pulls/{pull_number}", 200, {"head": {"is_fork": True}})
    assert list(invented) == ["OpenAPI: unknown key is_fork"]
