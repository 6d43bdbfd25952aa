"""What a scan costs in CPU time and memory, beside parsing every file once with tree-sitter. Linux only.

    .venv/bin/python benchmarks/scan_speed.py CHECKOUT

CHECKOUT is a large real project. As much of its code as the default limits admit is copied to a scratch repository.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from scanner.snapshot import DEFAULT_LIMITS, Selection, take_snapshot
from scanner.trees import FolderTree

PULLBENCH = Path(sys.executable).with_name("pullbench")
EXAMPLE = Path(__file__).parent.parent / "pullbench/example/project"
ROUNDS = 3
PARSE_EVERYTHING = """
import pathlib, sys
import tree_sitter_python, tree_sitter_typescript
from tree_sitter import Language, Parser
python, typescript, tsx = (Parser(Language(grammar())) for grammar in (
    tree_sitter_python.language, tree_sitter_typescript.language_typescript, tree_sitter_typescript.language_tsx))
for name in sys.stdin.read().splitlines():
    (python if name.endswith(".py") else typescript if name.endswith("ts") else tsx).parse(pathlib.Path(name).read_bytes())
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


def main(checkout, scratch):
    tree = FolderTree(checkout)
    code = take_snapshot(tree, Selection(), DEFAULT_LIMITS).code
    supporting = [path for path in tree.files if path.endswith((".json", ".yaml", ".yml", ".md", ".txt", ".j2"))]
    project, tenfold = scratch / "project", scratch / "tenfold"
    copy(checkout, code + supporting, project)
    commit(project)

    baselines, colds, rescans, smalls = [], [], [], []
    for number in range(ROUNDS):
        home = scratch / f"home-{number}"
        baselines.append(measure([sys.executable, "-c", PARSE_EVERYTHING], project, "\n".join(code).encode()))
        colds.append(scan(project, home, "--json"))
        found = [each for system in json.loads(colds[-1].output)["systems"] for each in system["components"]]
        with (project / found[number * len(found) // ROUNDS]["file"]).open("a") as edited:  # one that holds a component
            edited.write("\n")
        commit(project)
        rescans.append(scan(project, home, "--json"))
        smalls.append(scan(EXAMPLE, home))

    for number in range(10):
        copy(checkout, code + supporting, tenfold / f"copy{number}")
    commit(tenfold)
    large = scan(
        tenfold, scratch / "home", "--json", PULLBENCH_MAX_FILES="50000", PULLBENCH_MAX_TOTAL_BYTES="200000000"
    )

    baseline, cold, rescan = (median(cost.cpu for cost in costs) for costs in (baselines, colds, rescans))
    megabytes = sum(tree.files[path].size for path in code) / 1e6
    print(f"{len(code):,} files, {megabytes:.1f} MB, {len(found):,} components; medians of {ROUNDS} rounds")
    print(f"parse everything  {baseline:6.2f} CPU s")
    print(
        f"cold scan         {cold:6.2f} CPU s  {cold / baseline:.2f} x baseline  {max(c.megabytes for c in colds):.0f} MB"
    )
    print(f"re-scan           {rescan:6.2f} CPU s  {rescan / baseline:.2f} x baseline")
    print(f"ten copies        {large.cpu:6.2f} CPU s  {large.cpu / cold:.1f} x cold scan")
    print(f"small repository  {median(c.cpu for c in smalls):6.2f} CPU s  {median(c.wall for c in smalls):.2f} s wall")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
