"""Pullbench as people install it, used from outside the checkout.

Each environment borrows the third-party packages of the one that runs the tests, and nothing of Pullbench itself.
"""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests import flights
from tests.optional import require
from tests.repos import commit, git, write

ROOT = Path(__file__).parents[1]
PROBE = """
import json, sys
import bench, ci_action.step, fixer, github_app, pipeline, pullbench.demo, scanner, store, webhooks
from pullbench.services import database_for, make_home
from pullbench.settings import read_settings
from sqlalchemy import inspect

settings = read_settings({"PULLBENCH_HOME": sys.argv[1]})
make_home(settings)
tables = inspect(database_for(settings)).get_table_names()
packages = bench, ci_action, fixer, github_app, pipeline, pullbench, scanner, store, webhooks
print(json.dumps({"tables": tables, "files": [package.__file__ for package in packages]}))
"""


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository that holds the project as it would be committed now."""
    folder = tmp_path_factory.mktemp("source")
    if (ROOT / ".git").exists():
        names = git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").strip("\0").split("\0")
        commit(folder, {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()})
    else:
        shutil.copytree(ROOT, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".venv"))
        commit(folder, {})
    return folder


def install(requirement, folder):
    venv.create(folder, symlinks=True)
    # hatchling comes from the tests' environment, so that this needs no network.
    site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    # Python does not read the .pth files of a folder named in one, so the editable install stays out of sight.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(folder / "bin/python", "-m", "pip", "install", *options, requirement, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def from_wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    # With no target named, the wheel is built from the sdist, which tests that too.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source, cwd=folder)
    return install(next(folder.glob("*.whl")), folder / "venv")


@pytest.fixture(scope="module")
def from_git(source, tmp_path_factory):
    return install(f"git+{source.as_uri()}", tmp_path_factory.mktemp("git") / "venv")


def example_in(package):
    files = (package / "example").rglob("*")
    return {p.relative_to(package): p.read_bytes() for p in files if p.is_file() and p.suffix != ".pyc"}


@pytest.mark.parametrize("route", ["from_wheel", "from_git"])
def test_an_installed_copy_is_whole_and_works(request, route, tmp_path, model_server):
    installed = request.getfixturevalue(route)
    found = json.loads(run(installed / "bin/python", "-c", PROBE, tmp_path, cwd=tmp_path))
    assert [file for file in found["files"] if not Path(file).is_relative_to(installed)] == []
    assert "alembic_version" in found["tables"] and len(found["tables"]) > 1
    (package,) = installed.glob("lib/*/site-packages/pullbench")
    assert example_in(package) == example_in(ROOT / "pullbench")

    flights.repository(tmp_path / "repo")
    model_server.answer = flights.answer
    env = flights.environment(tmp_path / "home", **model_server.environ)
    diff = run(installed / "bin/pullbench", "fix", "--base", "main", cwd=tmp_path / "repo", env=env)
    assert "\n+Answer with the city only.\n" in diff


def test_the_demo_finds_and_fixes_the_harmful_edit_on_the_real_model(from_wheel, tmp_path, model_server):
    require(find_spec("mistralrs"), "the `local` extra is not installed")
    write(tmp_path, {"gitconfig": "[commit]\ngpgsign = true\n[gpg]\nprogram = false\n", "xdg/git/ignore": "*.yaml\n"})
    habits = {"GIT_CONFIG_GLOBAL": "gitconfig", "GIT_DIR": "their.git", "XDG_CONFIG_HOME": "xdg"}
    env = flights.environment(tmp_path / "home", **model_server.environ, PULLBENCH_CONCURRENCY="many")
    env |= {name: str(tmp_path / path) for name, path in habits.items()}
    shown = run(from_wheel / "bin/pullbench", "demo", cwd=tmp_path, env=env)

    report, _, diff = shown.partition("--- a/prompts.py\n+++ b/prompts.py\n")
    assert "Regressed" in report and "keeps 2" in report
    assert [line for line in diff.splitlines() if line.startswith(("+", "-"))] == [
        "-Answer in a warm, complete sentence.",
        "+Answer with the city's name only.",
    ]
    assert model_server.requests == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gitconfig", "xdg"]
