"""Notes on the head's lines: each edit of a prompt that regressed, and each change that was not tested."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from pipeline.render import wording
from pipeline.render.inert import one_line, plain
from pipeline.report import ComponentReport, Report

_TITLE = 200  # characters; GitHub takes 255
_MESSAGE = 3000  # the Action's limit is 4,096


class Annotation(NamedTuple):
    """Plain text, under the names that GitHub's API uses."""

    path: str
    start_line: int
    end_line: int
    annotation_level: Literal["failure", "warning"]
    title: str
    message: str


def report_annotations(report: Report) -> tuple[Annotation, ...]:
    """Failures first, because GitHub shows only so many."""
    found = [annotation for part in report.components for annotation in (*_failures(part), *_warnings(part))]
    for gap in report.gaps:
        if gap.file:
            found.append(Annotation(gap.file, gap.line or 1, gap.line or 1, "warning", "Not tested", gap.message))
    safe = (
        each._replace(
            path=each.path.encode(errors="replace").decode(),
            title=one_line(each.title)[:_TITLE],
            message=plain(each.message)[:_MESSAGE],
        )
        for each in found
    )
    return tuple(sorted(dict.fromkeys(safe), key=lambda each: each.annotation_level))


def _failures(part: ComponentReport) -> Iterator[Annotation]:
    cases = wording.blocking(part)
    regressed = [case for case in cases if case.outcome == "regressed"]
    if regressed:
        title = f"{part.title}: {wording.count(len(regressed), 'case')} regressed"
        details = "\n".join(f"{case.id}: {wording.broken(case)[:300]}" for case in regressed[:5])
        edits = len({(edit.aspect, edit.before, edit.after) for edit in part.edits})
        doubt = f"\n\nThis is one of {edits} edits that were tested together." if edits > 1 else ""
        for edit in part.edits:
            message = f"{wording.diff(edit)}\n\n{details}{doubt}"
            yield Annotation(edit.file, edit.line, edit.end_line, "failure", title, message)
        if not part.edits:
            yield Annotation(part.file, part.line, part.line, "failure", title, details)
    for case in cases:
        if case.outcome == "failed":
            yield Annotation(
                case.file, case.line, case.line, "failure", f"{part.title} fails {case.id}", wording.broken(case)
            )


def _warnings(part: ComponentReport) -> Iterator[Annotation]:
    if not (gaps := wording.untested(part)):
        return
    located = next((gap for gap in gaps if gap.file), None)
    if located:
        file, line = located.file or part.file, located.line or 1
    else:
        file, line = (part.edits[0].file, part.edits[0].line) if part.edits else (part.file, part.line)
    message = "\n\n".join(f"{gap.message}\n{gap.suggestion or ''}".strip() for gap in gaps[:5])
    yield Annotation(file, line, line, "warning", f"{part.title} was not fully tested", message)
