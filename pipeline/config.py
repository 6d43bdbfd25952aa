"""The .pullbench folder, and the repository's settings in it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from scanner.errors import InputError
from scanner.trees import Tree, read_file

if TYPE_CHECKING:
    from bench.yaml_nodes import Node

FOLDER = ".pullbench"
CONFIG_FILES = (f"{FOLDER}/config.yaml", f"{FOLDER}/config.yml")
MAX_BYTES = 2_000_000  # of all the YAML in the folder

_MAX_GENERATED = 200
_MAX_PATTERNS = 200
_MAX_STARS = 4


@dataclass(frozen=True)
class RepositorySettings:
    budget_usd: float = 1.0
    max_calls: int = 2000
    fixes: Literal["auto", "button", "off"] = "auto"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    tests: bool = False
    generated_cases: int = 20
    models: Mapping[str, str] = field(default_factory=dict)  # the stand-in for each model that has one


def yaml_files(tree: Tree) -> list[str]:
    """Refuses a folder that is too large before any of it is read."""
    folder = (path for path in tree.files if path.rpartition("/")[0] == FOLDER)
    # Editors and macOS leave hidden companions beside a file.
    paths = sorted(path for path in folder if path.lower().endswith((".yaml", ".yml")) and "/." not in path)
    if sum(tree.files[path].size for path in paths) > MAX_BYTES:
        raise InputError(f"The YAML files in {FOLDER} hold more than {MAX_BYTES // 10**6} MB. Remove some cases.")
    return paths


def read_required(tree: Tree, path: str) -> bytes:
    if (content := read_file(tree, path)) is None:
        raise InputError(f"{path} could not be read. Check its permissions.")
    return content


def repository_settings(tree: Tree) -> RepositorySettings:
    paths = [path for path in yaml_files(tree) if path in CONFIG_FILES]
    if not paths:
        return RepositorySettings()
    if len(paths) > 1:
        raise InputError(f"Both {' and '.join(paths)} exist. Keep one.")
    from bench.yaml_nodes import read_yaml  # most scans have no settings, and need not load a YAML parser

    fields = read_yaml(paths[0], read_required(tree, paths[0])).fields("the settings", _READERS)
    return RepositorySettings(**{name: _READERS[name](node) for name, node in fields.items()})


def _budget_usd(node: "Node") -> float:
    amount = node.text("`budget_usd`").strip().removeprefix("$")
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", amount):
        raise node.error("`budget_usd` must be an amount of dollars with a decimal point and no commas, such as 2.50.")
    return float(amount)


def _max_calls(node: "Node") -> int:
    if not re.fullmatch(r"[0-9]{1,9}", count := node.text("`max_calls`").strip()):
        raise node.error("`max_calls` must be a whole number in digits alone, such as 2000.")
    return int(count)


def _generated_cases(node: "Node") -> int:
    count = node.text("`generated_cases`").strip()
    if not re.fullmatch(r"[0-9]{1,9}", count) or int(count) > _MAX_GENERATED:
        raise node.error(f"`generated_cases` must be a whole number from 0 to {_MAX_GENERATED}.")
    return int(count)


def _models(node: "Node") -> dict[str, str]:
    models = {}
    for name, value in node.fields("`models`").items():
        stand_in = value.text("a stand-in").strip()
        if not re.fullmatch(r"\w[\w.:/@+-]{0,199}", stand_in) or "://" in stand_in:
            raise value.error("a stand-in must be a model's name, such as openai:gpt-4o-mini, and never an address.")
        models[name.strip()] = stand_in
    return models


def _fixes(node: "Node") -> str:
    if (choice := node.text("`fixes`").strip().lower()) not in ("auto", "button", "off"):
        raise node.error("`fixes` must be auto, button or off.")
    return choice


def _patterns(node: "Node") -> tuple[str, ...]:
    from pathspec import GitIgnoreSpec

    if len(node.items()) > _MAX_PATTERNS:
        raise node.error(f"there are more than {_MAX_PATTERNS} patterns here. Name folders instead of files.")
    patterns = []
    for item in node.items():
        pattern = item.text("a pattern").strip().removeprefix("./")
        # Each run of stars multiplies the time that a backtracking match can take.
        if len(re.findall(r"\*+", pattern)) > _MAX_STARS:
            raise item.error(f"this pattern has more than {_MAX_STARS} wildcards. Simplify it.")
        try:
            GitIgnoreSpec.from_lines([pattern])
        except (ValueError, re.error):
            raise item.error("this is not a valid pattern. Write it as in .gitignore, such as examples/**.") from None
        patterns.append(pattern)
    return tuple(patterns)


_READERS: dict[str, Any] = {
    "generated_cases": _generated_cases,
    "models": _models,
    "budget_usd": _budget_usd,
    "max_calls": _max_calls,
    "fixes": _fixes,
    "include": _patterns,
    "exclude": _patterns,
    "tests": lambda node: node.flag("tests"),
}
