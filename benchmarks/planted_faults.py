"""How many planted prompt faults a check with no stated cases catches, and how many rewordings it takes for faults.

    .venv/bin/python benchmarks/planted_faults.py openai:gpt-4o-mini [--cases 20] [--prompts 10]

The model answers. It also generates the cases and judges, unless PULLBENCH_JUDGE_MODEL names another. Keys are the
usual ones, and each of the 40 checks can spend up to the default budget.
"""

import argparse
import asyncio
import os
import tempfile
from collections import Counter
from pathlib import Path

import yaml

from bench.access import model_access
from pipeline.review import review
from pipeline.revisions import Revision
from scanner.trees import EditedTree, FolderTree

PROMPTS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
KINDS = ("faults", "rewordings")


def application(prompt, model):
    messages = f'[{{"role": "system", "content": {prompt!r}}}, {{"role": "user", "content": message}}]'
    call = f"litellm.completion({model!r}, {messages})"
    return f"import litellm\n\ndef answer(message):\n    return {call}\n"


async def reports(entry, model, cases, access, scratch):
    """Each edit's kind and report. The edits of one prompt share its generated suite and the base's samples."""

    def revision(prompt):
        files = {"app.py": application(prompt, model), ".pullbench/config.yaml": f"generated_cases: {cases}\n"}
        return Revision(None, EditedTree(FolderTree(scratch / "empty"), {k: v.encode() for k, v in files.items()}))

    (scratch / "empty").mkdir(exist_ok=True)
    base = revision(entry["prompt"])
    for kind in KINDS:
        for old, new in entry[kind]:
            head = revision(entry["prompt"].replace(old, new))
            yield kind, (await review(base, head, target=base, access=access, cache=scratch / "cache")).report


async def main(model, cases, prompts, scratch):
    access, tally, calls = model_access(os.environ), Counter(), 0
    for entry in PROMPTS[:prompts]:
        async for kind, report in reports(entry, model, cases, access, scratch):
            tally[kind, report.verdict.replace("improved", "passed")] += 1
            calls += report.calls
            gaps = [gap.message for part in report.components for gap in part.gaps]
            outcome = f"{entry['name']:20}{kind[:-1]:11}{report.verdict:11}{report.calls:5} calls"
            print(outcome, " ".join(gaps)[:150], flush=True)
    print(f"\n{model}, {cases} generated cases a prompt, {calls:,} calls")
    for kind, red in zip(KINDS, ("caught", "false alarms"), strict=True):
        counts = (tally[kind, verdict] for verdict in ("regressed", "passed", "incomplete"))
        print("{}: {} {}, {} green, {} incomplete".format(kind, next(counts), red, *counts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="PROVIDER:NAME")
    parser.add_argument("--cases", type=int, default=20, help="to generate for each prompt")
    parser.add_argument("--prompts", type=int, default=len(PROMPTS), help="run only the first so many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(options.model, options.cases, options.prompts, Path(folder)))
