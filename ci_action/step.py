"""The Action's one step: fetch the change, review it, and publish the report."""

import asyncio
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

from rich.console import Console

from ci_action.commands import command, commands_stopped
from ci_action.event import read_change
from ci_action.job import Job
from ci_action.records import PASSED_TITLE
from pipeline.render.annotations import report_annotations
from pipeline.render.document import report_document
from pipeline.render.inert import escape, plain
from pipeline.render.markdown import report_summary
from pipeline.render.terminal import report_view
from pipeline.report import Report
from scanner.errors import InputError

_SUMMARY_BYTES = 1024 * 1024  # GitHub drops a longer one whole
_ANNOTATIONS_PER_LEVEL = 10
_LEVELS = {"failure": "error", "warning": "warning"}
_FROM_THE_RUNNER = (
    "GITHUB_API_URL",
    "GITHUB_EVENT_NAME",
    "GITHUB_EVENT_PATH",
    "GITHUB_OUTPUT",
    "GITHUB_REPOSITORY",
    "GITHUB_SERVER_URL",
    "GITHUB_STEP_SUMMARY",
    "GITHUB_WORKSPACE",
    "RUNNER_TEMP",
)


def run_step(environ: Mapping[str, str], cache: Path) -> int:
    """Return the step's exit code."""
    if unset := [name for name in _FROM_THE_RUNNER if not environ.get(name)]:
        raise InputError(f"{unset[0]} is not set, so this is no GitHub Actions job. Elsewhere, use `pullbench check`.")
    job = Job(environ, cache)
    try:
        with commands_stopped():
            change = read_change(environ["GITHUB_EVENT_NAME"], Path(environ["GITHUB_EVENT_PATH"]))
            report = asyncio.run(job.report(change))
            Console(width=120).print(report_view(report), crop=False)
            print(*map(plain, job.advice), sep="\n")
    except InputError as error:
        print(command("error", plain(str(error)), title="Pullbench could not run"))
        _append(environ["GITHUB_STEP_SUMMARY"], f"**Pullbench could not run.** {escape(str(error))}\n")
        return 2
    _annotate(report)
    if report.verdict in ("passed", "improved") and change.number is not None:
        print(command("notice", report.subject, title=PASSED_TITLE))
    advice = "".join(f"\n{escape(line)}\n" for line in job.advice)
    _append(environ["GITHUB_STEP_SUMMARY"], report_summary(report, _SUMMARY_BYTES - len(advice.encode())) + advice)
    document = Path(tempfile.mkdtemp(prefix="pullbench-", dir=environ["RUNNER_TEMP"]), "report.json")
    document.write_text(json.dumps(report_document(report), indent=2) + "\n")
    _append(environ["GITHUB_OUTPUT"], f"verdict={report.verdict}\nreport={document}\n")
    return report.exit_code


def _annotate(report: Report) -> None:
    annotations = report_annotations(report)
    for level, name in _LEVELS.items():
        for note in [note for note in annotations if note.annotation_level == level][:_ANNOTATIONS_PER_LEVEL]:
            where = {"file": plain(note.path), "line": str(note.start_line), "endLine": str(note.end_line)}
            print(command("warning" if report.acceptance else name, note.message, **where, title=note.title))


def _append(path: str, text: str) -> None:
    with Path(path).open("a", encoding="utf-8") as file:
        file.write(text)
