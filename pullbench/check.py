"""`pullbench check`."""

import asyncio
import os
from pathlib import Path

from bench.access import ModelAccess, model_access
from pipeline.inventory import scan_limits
from pipeline.render.document import report_document
from pipeline.render.terminal import report_view
from pipeline.review import Review, review
from pipeline.revisions import commit_revision, merge_base, working_revision
from pullbench.output import progress_display, show, show_json


def run_check(folder: Path, target: str, head: str | None, cache: Path, *, as_json: bool) -> int:
    report = review_change(folder, target, head, model_access(os.environ), cache).report
    if as_json:
        show_json(report_document(report))
    else:
        show(report_view(report))
    return report.exit_code


def review_change(folder: Path, target: str, head: str | None, access: ModelAccess, cache: Path | None) -> Review:
    """As a pull request from `head` into `target` would be reviewed. With no `head`, it is the working tree."""
    base = commit_revision(folder, merge_base(folder, target, "HEAD" if head is None else head))
    change = working_revision(folder) if head is None else commit_revision(folder, head)
    tip, limits = commit_revision(folder, target), scan_limits(os.environ)
    with progress_display() as progress:
        return asyncio.run(
            review(base, change, target=tip, access=access, limits=limits, cache=cache, progress=progress)
        )
