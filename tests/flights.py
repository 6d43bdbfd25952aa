"""A small project whose pull request makes three prompt edits, one of them harmful, and a model that it harms."""

import os
import subprocess
import sys
from pathlib import Path

from tests.repos import commit, git
from tests.shop import STATED_ONLY

BASE_PROMPT = "You fill in a flight search.\nAnswer with the city only.\n"
HEAD_PROMPT = "You fill in Skylark's flight search.\nAnswer in a full sentence.\nUse English spelling.\n"
FIXED_PROMPT = "You fill in Skylark's flight search.\nAnswer with the city only.\nUse English spelling.\n"
CITIES = {"France": "Paris", "Japan": "Tokyo"}


def app(prompt="PROMPT", model="gpt-4o-mini"):
    return f"""\
from openai import OpenAI

import prompts


def destination(request):
    messages = [{{"role": "system", "content": prompts.{prompt}}}, {{"role": "user", "content": request}}]
    return OpenAI().chat.completions.create(model="{model}", messages=messages)
"""


def library(system="search.py", cities=CITIES):
    cases = (f"  - {{id: {country}, input: {country}, expect: [equals: {city}]}}\n" for country, city in cities.items())
    return f"system: {system}\ncases:\n{''.join(cases)}"


def prompts(text):
    return {"prompts.py": f'PROMPT = """{text}"""\n'}


BASE_FILES = {"search.py": app(), ".pullbench/search.yaml": library(), **prompts(BASE_PROMPT), **STATED_ONLY}


def answer(request):
    city = CITIES[request.user]
    return f"It is {city}." if "full sentence" in request.system else city


def repository(folder, head_prompt=HEAD_PROMPT):
    """Commits the base on `main` and the change on `change`, which stays checked out. Returns both ids."""
    base = commit(folder, BASE_FILES)
    git(folder, "switch", "--quiet", "--create", "change")
    return base, commit(folder, prompts(head_prompt))


def environment(home, **variables):
    """This process's, without any model key or Pullbench setting of whoever runs the tests."""
    kept = {
        k: v for k, v in os.environ.items() if not k.startswith(("OPENAI_", "PULLBENCH_", "GITHUB_", "FORCE_COLOR"))
    }
    return kept | {"PULLBENCH_HOME": str(home), "COLUMNS": "120"} | variables


PULLBENCH = Path(sys.executable).with_name("pullbench")


def pullbench(folder, *args, **variables):
    env = environment(Path(folder).parent / "home", **variables)
    return subprocess.run([PULLBENCH, *args], cwd=folder, env=env, capture_output=True, text=True)
