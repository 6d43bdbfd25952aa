"""What a check run says."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pipeline.acceptance import ACCEPTABLE
from pipeline.findings import Finding
from pipeline.needs import remedies
from pipeline.render.annotations import Annotation, report_annotations
from pipeline.render.inert import escape
from pipeline.render.markdown import inventory_summary, inventory_title, report_summary, report_title
from pipeline.report import Report, Verdict
from scanner.inventory import Inventory
from scanner.trees import Tree

SUMMARY_BYTES = 65_535
_NOTES_BYTES = 8_000  # of the summary, kept free for what there is to say about fixes

# Never "neutral" or "skipped": both satisfy a required check.
_CONCLUSIONS: dict[Verdict, str] = {
    "unchanged": "success",
    "passed": "success",
    "improved": "success",
    "accepted": "success",
    "regressed": "failure",
    "incomplete": "action_required",
}


class Result(Struct, frozen=True):
    conclusion: str
    title: str
    summary: str
    annotations: tuple[Annotation, ...] = ()
    acceptable: bool = False  # it has the Accept button


CANCELLED = Result("cancelled", "Not benched", "The pull request changed or closed before this commit was benched.")


def failed(reason: str) -> Result:
    return Result("action_required", "Pullbench could not finish", escape(reason[:1000]))


def scanned(inventory: Inventory, tree: Tree, findings: Sequence[Finding]) -> Result:
    summary = inventory_summary(inventory, remedies(inventory, tree.files), SUMMARY_BYTES, findings)
    return Result("success", inventory_title(inventory), summary)


def result_of(report: Report) -> Result:
    summary = report_summary(report, SUMMARY_BYTES - _NOTES_BYTES)
    conclusion, acceptable = _CONCLUSIONS[report.verdict], report.verdict in ACCEPTABLE
    return Result(conclusion, report_title(report), summary, report_annotations(report), acceptable)


def with_notes(result: Result, notes: Sequence[str]) -> Result:
    """Put as many whole notes as fit at the top, where the link to a fix is seen first."""
    summary, room = "", _NOTES_BYTES
    for note in notes:
        room -= len(note.encode()) + 2
        if room >= 0:
            summary += f"{note}\n\n"
    return replace(result, summary=summary + result.summary)
