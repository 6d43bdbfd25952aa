"""What a scan costs in CPU time and memory, beside parsing every file once with tree-sitter. Linux only.

    .venv/bin/python benchmarks/scan_speed.py CHECKOUT

CHECKOUT is a large real project. As much of its code as the default limits admit is copied to a scratch repository.
"""

import compileall
import json
import os
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

from scanner.snapshot import DEFAULT_LIMITS, Selection, take_snapshot
from scanner.trees import FolderTree

PULLBENCH = Path(sys.executable).with_name("pullbench")
ROOT = Path(__file__).parent.parent
ROUNDS = 3
PARSE_EVERYTHING = """
import pathlib, sys
import tree_sitter_python, tree_sitter_typescript
from tree_sitter import Language, Parser
python, typescript, tsx = (Parser(Language(grammar())) for grammar in (
    tree_sitter_python.language, tree_sitter_typescript.language_typescript, tree_sitter_typescript.language_tsx))
for name in sys.stdin.read().splitlines():
    parser = python if name.endswith(".py") else typescript if name.endswith("ts") else tsx
    parser.parse(pathlib.Path(name).read_bytes())
"""


class Cost(NamedTuple):
    cpu: float  # with child processes
    wall: float
    megabytes: float  # the peak of all its processes together
    output: bytes


def resident(pid):
    try:
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
        threads = Path(f"/proc/{pid}/task").iterdir()
        return own + sum(resident(child) for thread in threads for child in (thread / "children").read_text().split())
    except OSError:
        return 0


def measure(command, folder, stdin=b"", **environ):
    before, started, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=os.environ | environ, **pipes) as process:

        def watch():
            nonlocal peak
            while process.returncode is None:
                peak = max(peak, resident(process.pid))
                time.sleep(0.02)

        threading.Thread(target=watch, daemon=True).start()
        output, _ = process.communicate(stdin)
    if process.returncode:
        sys.exit(f"{command[0]} exited with {process.returncode}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(cpu, time.perf_counter() - started, peak / 1e6, output)


def scan(folder, home, *options, **environ):
    return measure([PULLBENCH, "scan", *options], folder, PULLBENCH_HOME=str(home), **environ)


def commit(folder):
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    for arguments in (["init"], ["add", "--all", "--force"], ["commit", "--message=Change"]):
        subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def copy(checkout, paths, target):
    for path in paths:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(checkout / path, target / path)


def rescan_after_editing(project, path, home):
    with (project / path).open("a") as edited:
        edited.write("\n")
    commit(project)
    return scan(project, home, "--json")


def main(checkout, scratch):
    for package in ("scanner", "bench", "pipeline", "pullbench"):
        compileall.compile_dir(ROOT / package, quiet=1, rx=re.compile("example"))  # as installing does
    tree = FolderTree(checkout)
    code = take_snapshot(tree, Selection(), DEFAULT_LIMITS).code
    supporting = [path for path in tree.files if path.endswith((".json", ".yaml", ".yml", ".md", ".txt", ".j2"))]
    project, tenfold = scratch / "project", scratch / "tenfold"
    copy(checkout, code + supporting, project)
    commit(project)

    costs, chance = defaultdict(list), random.Random(0)
    for number in range(ROUNDS):
        home = scratch / f"home-{number}"
        baseline = measure([sys.executable, "-c", PARSE_EVERYTHING], project, "\n".join(code).encode())
        costs["parse everything"].append(baseline)
        costs["cold scan"].append(cold := scan(project, home, "--json"))
        found = [each for system in json.loads(cold.output)["systems"] for each in system["components"]]
        costs["re-scan, any file"] += [rescan_after_editing(project, each, home) for each in chance.sample(code, 3)]
        costs["re-scan, a component's file"].append(rescan_after_editing(project, chance.choice(found)["file"], home))
        costs["small repository"].append(scan(ROOT / "pullbench/example/project", home))

    for number in range(10):
        copy(checkout, code + supporting, tenfold / f"copy{number}")
    commit(tenfold)
    limits = {"PULLBENCH_MAX_FILES": "50000", "PULLBENCH_MAX_TOTAL_BYTES": "200000000"}
    costs["ten copies, cold"].append(scan(tenfold, scratch / "home", "--json", **limits))

    megabytes = sum(tree.files[path].size for path in code) / 1e6
    print(f"{len(code):,} files, {megabytes:.1f} MB, {len(found):,} components; medians, and the most memory")
    cpu = {name: median(cost.cpu for cost in each) for name, each in costs.items()}
    for name, each in costs.items():
        against = "cold scan" if name.startswith("ten") else "parse everything"
        wall, memory = median(cost.wall for cost in each), max(cost.megabytes for cost in each)
        ratio = cpu[name] / cpu[against]
        print(f"{name:28}{cpu[name]:6.2f} CPU s{wall:6.2f} s{memory:5.0f} MB{ratio:6.2f} x {against}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
