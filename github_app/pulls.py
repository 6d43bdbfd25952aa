"""The job for a pull request: review it, publish the verdict, and on a regression propose fixes.

Whatever cost money is saved before it is published, and a retry goes on from what was saved.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from bench.access import Model, ModelAccess
from github_app import fixes
from github_app.checks import Check
from github_app.client import GitHub, Repository, Unavailable, branch_tip, connect
from github_app.clones import fetch
from github_app.context import Context
from github_app.pull_state import Pull, get_pull, has_moved, standing_review
from github_app.results import CANCELLED, Result, failed, result_of, with_notes
from pipeline.repair import repair
from pipeline.review import Review, review
from pipeline.revisions import commit_revision
from scanner.errors import InputError
from store import inventories, reviews
from store.reviews import ReviewRecord
from webhooks.work import ReviewPull

CHECK_NAME = "Pullbench"


async def review_pull(context: Context, work: ReviewPull, key: str, failure: str | None) -> str:
    database = context.database
    async with connect(context.app, work.installation, work.repository) as github:
        repository = await github.repository()
        inventories.save_repository(database, repository.id, work.installation, repository.full_name)
        pull = await get_pull(github, repository, work.number)
        records = reviews.of_pull(database, repository.id, pull.number)
        record = standing_review(records, pull, key) if pull.state == "open" else None
        for other in records:
            if not other.finished and other is not record:
                await _Job(context, github, repository, pull, other).abandon()
        if pull.state != "open" or pull.head.sha != work.head:
            return "The pull request is closed or has a newer commit."
        if record and record.finished and record.verdict:
            return "This commit has its verdict already."
        record = record or reviews.begin(database, repository.id, pull.number, work.head, pull.base.ref, key)
        job = _Job(context, github, repository, pull, record)
        if failure:
            await job.give_up(failure)
            return failure
        await job.run(earlier=[other for other in records if other.head != work.head])
    return f"{repository.full_name}#{pull.number} at {work.head[:7]}: {job.record.verdict}."


@dataclass(frozen=True)
class _NoAccess(ModelAccess):
    """Holds no key and enables no model, and says why."""

    reason: str = ""

    def refusal(self, model: Model) -> str:
        return self.reason


@dataclass
class _Job:
    context: Context
    github: GitHub
    repository: Repository
    pull: Pull
    record: ReviewRecord

    async def run(self, earlier: Sequence[ReviewRecord]) -> None:
        reviewed = None
        if self._result is None:
            self._save(replace(self.record, finished=False))
            await self._check.start()
            reviewed = await self._review()
            result = msgspec.json.encode(result_of(reviewed.report))
            self._save(replace(self.record, verdict=reviewed.report.verdict, result=result))
        assert self._result is not None
        notes = []
        if self.record.verdict == "regressed" and not self.pull.is_our_fix:
            if self.record.proposals is None:
                self._save_proposals(await self._seek_fixes(self._result, reviewed))
            proposals = _proposals(self.record)
            notes = await fixes.publish(self.github, self.repository, self.pull, proposals, self._save_proposals)
        await self._check.complete(with_notes(self._result, notes))
        if self.record.verdict != "incomplete":
            await fixes.close_outdated(self.github, self.repository, self.pull, map(_proposals, earlier))
        self._save(replace(self.record, finished=True))

    async def give_up(self, reason: str) -> None:
        """A verdict that was reached stands, whatever went wrong after it."""
        result = failed(reason)
        if self._result:
            result = with_notes(self._result, [f"{result.title} after reaching this verdict. {result.summary}"])
        await self._check.complete(result)
        self._save(replace(self.record, finished=True))

    async def abandon(self) -> None:
        """For a review that was interrupted, and that the pull request has left behind since."""
        run = await self._check.find()
        if run and run["status"] != "completed":
            await self._check.complete(self._result or CANCELLED)
        self._save(replace(self.record, finished=True))

    async def _review(self) -> Review:
        github, repository, head = self.github, self.repository, self.record.head
        target = await branch_tip(github, repository, self.record.target)
        if target is None:
            raise InputError(f"The branch {self.record.target} is gone. Give this pull request another base.")
        # We fetch no history, so GitHub finds the merge base.
        comparison = await github.getitem(f"/repos/{repository.full_name}/compare/{target}...{head}?per_page=1")
        base = comparison["merge_base_commit"]["sha"]
        clone = await fetch(github, repository, self._folder, base, head, target)
        reason = self.pull.reason_to_spend_nothing
        return await review(
            commit_revision(clone, base),
            commit_revision(clone, head),
            target=commit_revision(clone, target),
            access=_NoAccess(reason=reason) if reason else self.context.access,
            limits=self.context.limits,
            previous=inventories.nearest_inventory(self.context.database, repository.id, base),
            cache=None if reason else self._folder,  # a fork must not write what trusted runs read
        )

    async def _seek_fixes(self, result: Result, reviewed: Review | None) -> fixes.Proposals:
        if reviewed is None:
            # Starting over would spend the budget a second time.
            return fixes.Proposals(notes=("The search for a fix was interrupted. `pullbench fix` runs it locally.",))
        if reviewed.settings.fixes != "auto":
            return fixes.Proposals()
        if not self.repository.writable:
            return fixes.Proposals(notes=("No fix was sought: the App may not write contents and pull requests here.",))
        # The author sees red now, not after the search. If GitHub is down, the last write makes up for it.
        with contextlib.suppress(Unavailable):
            await self._check.complete(result)
            if await has_moved(self.github, self.repository, self.pull):
                return fixes.Proposals(notes=("No fix was sought: the pull request has changed since this commit.",))
        return fixes.proposals_for(await repair(reviewed, cache=self._folder), reviewed, self.pull)

    @property
    def _check(self) -> Check:
        record = self.record
        external_id = f"{record.number}/{record.id}/{record.task_key}"
        return Check(self.github, self.repository, CHECK_NAME, record.head, external_id)

    @property
    def _result(self) -> Result | None:
        return msgspec.json.decode(self.record.result, type=Result) if self.record.result else None

    @property
    def _folder(self) -> Path:
        return self.context.folder(self.repository.id)

    def _save_proposals(self, proposals: fixes.Proposals) -> None:
        self._save(replace(self.record, proposals=msgspec.json.encode(proposals)))

    def _save(self, record: ReviewRecord) -> None:
        self.record = reviews.save(self.context.database, record)


def _proposals(record: ReviewRecord) -> fixes.Proposals:
    return msgspec.json.decode(record.proposals or b"{}", type=fixes.Proposals)
