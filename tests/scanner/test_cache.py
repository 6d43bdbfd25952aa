"""A scan that uses the cache gives what one without it would."""

import random

import pytest

from scanner.cache import recall, still_valid
from scanner.scan import scan
from scanner.snapshot import DEFAULT_LIMITS, Selection, take_snapshot
from scanner.trees import CommitTree, EditedTree, FolderTree
from tests.repos import commit, write
from tests.scanner.scanning import OPENAI_PY, python_app, typescript_app

HELPER = OPENAI_PY + 'def ask(text):\n    client.responses.create(model="m", instructions=text)\n'
START = {
    "helper.py": HELPER,
    "app.py": python_app('from words import PROMPT\nEXTRA = open("extra.txt").read()', "PROMPT + EXTRA"),
    "web/app.ts": typescript_app('import { PROMPT } from "~words";'),
    "loose.py": 'def ask(llm):\n    llm.invoke("Summarise this")',
}
# Each file's possible contents. None of these files holds a call, yet each can change what one sends.
EDITS = {
    "words.py": [None, 'PROMPT = "One"', "from more import *"],
    "words/__init__.py": [None, 'PROMPT = "Package"'],
    "more.py": [None, 'PROMPT = "Two"', 'PROMPT = "Three"'],
    "extra.txt": [None, " a", " b"],
    "caller.py": [
        None,
        "",
        'from helper import ask\ndef f(): ask("Four")',
        'import helper\ndef g(): helper.ask("Five")',
    ],
    "uses.py": [None, "import langchain_core"],
    "web/tsconfig.json": [None, *(f'{{"compilerOptions": {{"paths": {{"~words": ["./{n}"]}}}}}}' for n in "ab")],
    "web/a.ts": [None, 'export const PROMPT = "A";', 'export * from "./b";'],
    "web/b/index.ts": [None, 'export const PROMPT = "B";'],
}


@pytest.mark.parametrize("seed", range(3))
def test_random_edits(tmp_path, seed):
    chance, project, cache = random.Random(seed), tmp_path / "project", tmp_path / "cache"
    state = {name: chance.choice(options[1:]) for name, options in EDITS.items()}
    commit(project, START | state)
    seen = set()
    for _ in range(15):
        name = chance.choice(list(EDITS))
        state[name] = chance.choice([option for option in EDITS[name] if option != state[name]])
        head = commit(project, {name: state[name]})
        tree = chance.choice([FolderTree(project), CommitTree(project, head)])
        inventory = scan(tree, cache=cache)
        assert inventory == scan(tree)
        seen.add(repr(inventory))
    assert len(seen) > 3


def test_only_what_a_change_touches_is_redone(tmp_path):
    project, cache = tmp_path / "project", tmp_path / "cache"
    write(project, START | {"words.py": 'PROMPT = "One"'})
    scan(FolderTree(project), cache=cache)
    write(project, {"words.py": 'PROMPT = "Two"'})
    memory = recall(cache, project)
    snapshot = take_snapshot(FolderTree(project), Selection(), DEFAULT_LIMITS)
    assert sorted(still_valid(memory, snapshot, memory.facts)) == ["helper.py", "web/app.ts"]


def test_a_damaged_or_unwritable_cache_costs_only_time(tmp_path):
    write(tmp_path / "project", START)
    tree = FolderTree(tmp_path / "project")
    expected = scan(tree, cache=tmp_path / "cache")
    (kept,) = (tmp_path / "cache/scans").iterdir()
    assert kept.stat().st_mode & 0o077 == 0
    kept.write_bytes(kept.read_bytes()[:100])
    assert scan(tree, cache=tmp_path / "cache") == expected == scan(tree, cache=kept)


def test_a_trial_edit_is_not_remembered(tmp_path):
    write(tmp_path / "project", START)
    scan(EditedTree(FolderTree(tmp_path / "project"), {"words.py": b""}), cache=tmp_path / "cache")
    assert not (tmp_path / "cache").exists()
