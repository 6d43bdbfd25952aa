"""`pullbench check`."""

import asyncio
import os
from pathlib import Path

from bench.access import ModelAccess, model_access
from pipeline.inventory import scan_limits
from pipeline.review import Review, review
from pipeline.revisions import commit_revision, merge_base, working_revision
from pullbench.output import progress_display
from pullbench.results import Delivery


def run_check(folder: Path, target: str, head: str | None, cache: Path, delivery: Delivery) -> int:
    reviewed = review_change(folder, target, head, model_access(os.environ), cache, dry_run=delivery.dry_run)
    return delivery.deliver(reviewed.report)


def review_change(
    folder: Path, target: str, head: str | None, access: ModelAccess, cache: Path | None, *, dry_run: bool = False
) -> Review:
    """As a pull request from `head` into `target` would be reviewed. With no `head`, it is the working tree."""
    base = commit_revision(folder, merge_base(folder, target, "HEAD" if head is None else head))
    change = working_revision(folder) if head is None else commit_revision(folder, head)
    tip, limits = commit_revision(folder, target), scan_limits(os.environ)
    with progress_display() as progress:
        return asyncio.run(
            review(
                base, change, target=tip, access=access, limits=limits, cache=cache, dry_run=dry_run, progress=progress
            )
        )
