import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ci_action.event import Change
from ci_action.history import fetch_commits
from scanner.errors import InputError
from tests import flights
from tests.repos import commit, git
from tests.runner import shallow_checkout


def fetched(workspace, base, head, branch="main"):
    return fetch_commits(workspace, Change(f"refs/heads/{branch}", base, head), "https://github.example", "token")


def test_a_shallow_history_is_deepened_until_the_merge_base_is_the_true_one(tmp_path):
    origin = tmp_path / "origin"
    oldest = commit(origin, {"README.md": ""})
    git(origin, "branch", "old")
    fork, head = flights.repository(origin)
    # A long-lived branch, merged last, makes an older common commit the nearer one.
    git(origin, "switch", "--quiet", "main")
    for number in range(25):
        git(origin, "commit", "--quiet", "--allow-empty", "--message", str(number))
    git(origin, "switch", "--quiet", "old")
    commit(origin, {"old.txt": ""})
    git(origin, "switch", "--quiet", "main")
    git(origin, "merge", "--quiet", "--no-edit", "old")
    workspace = shallow_checkout(origin.as_uri(), "change", tmp_path / "workspace")

    assert fetched(workspace, git(origin, "rev-parse", "main"), head).base == fork != oldest
    assert (git(workspace, "rev-parse", "HEAD"), git(workspace, "status", "--porcelain")) == (head, "")


def test_a_full_clone_stays_full_and_a_run_after_the_merge_still_sees_the_change(tmp_path):
    origin = tmp_path / "origin"
    commit(origin, {"README.md": ""})
    for number in range(25):
        git(origin, "commit", "--quiet", "--allow-empty", "--message", str(number))
    base, head = flights.repository(origin)
    git(origin, "branch", "--force", "main", head)
    git(tmp_path, "clone", "--quiet", origin.as_uri(), "workspace")

    assert fetched(tmp_path / "workspace", base, head).base == base
    assert git(tmp_path / "workspace", "rev-parse", "--is-shallow-repository") == "false"


def test_a_failed_fetch_names_its_cause(tmp_path):
    base, head = flights.repository(tmp_path / "origin")
    workspace = shallow_checkout((tmp_path / "origin").as_uri(), "change", tmp_path / "workspace")
    with pytest.raises(InputError, match=r"could not be fetched.*refs/heads/gone"):
        fetched(workspace, base, head, "gone")


def test_the_token_replaces_the_checkouts_own_and_goes_to_github_alone(tmp_path):
    sent = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            sent.append(self.headers.get_all("Authorization"))
            self.send_error(404)

    base, head = flights.repository(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        git(tmp_path, "remote", "add", "origin", f"{url}/acme/flights")
        git(tmp_path, "config", f"http.{url}/.extraheader", "AUTHORIZATION: basic left-by-checkout")
        for github in (url, "https://github.example"):
            with pytest.raises(InputError):
                fetch_commits(tmp_path, Change("refs/heads/main", base, head), github, "secret")
        server.shutdown()
    assert sent == [[f"Basic {base64.b64encode(b'x-access-token:secret').decode()}"], ["basic left-by-checkout"]]
