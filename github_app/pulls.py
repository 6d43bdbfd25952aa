"""The jobs for a pull request: review it, publish the verdict, propose fixes for a regression, and accept a result.

Whatever cost money is saved before it is published, and a retry goes on from what was saved.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from github_app import fixes
from github_app.checks import Check
from github_app.client import GitHub, Repository, Unavailable, can_write, connect
from github_app.context import Context
from github_app.pull_state import Pull, get_pull, has_moved, standing_review
from github_app.results import CANCELLED, Result, failed, result_of, with_notes
from github_app.reviewing import CHECK_NAME, review_commit
from pipeline.acceptance import ACCEPTABLE, Subject, accept, precedents_of
from pipeline.repair import repair
from pipeline.report import Acceptance, Report
from pipeline.review import Review
from store import acceptances, inventories, reviews
from store.reviews import ReviewRecord
from webhooks.work import Accept, ReviewPull


class _Judged(msgspec.Struct, frozen=True):
    report: Report
    subject: Subject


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


async def accept_result(context: Context, work: Accept) -> str:
    """What is accepted is what the pressed check showed, whatever has been pushed since."""
    async with connect(context.app, work.installation, work.repository) as github:
        repository = await github.repository()
        records = reviews.of_pull(context.database, repository.id, work.number)
        pressed = next((record for record in records if record.id == work.review), None)
        if not pressed or pressed.verdict not in (*ACCEPTABLE, "accepted") or not (subject := _subject(pressed)):
            return "That check has nothing to accept."
        if not await can_write(github, repository.full_name, work.login):
            return f"{work.login!r} has no write access, so nothing was accepted."
        acceptances.add(context.database, pressed, subject, work.login)
        pull = await get_pull(github, repository, work.number)
        latest = next((record for record in reversed(records) if record.head == pull.head.sha), None)
        if latest and latest.target == pull.base.ref and _subject(latest) == subject:
            job = _Job(context, github, repository, pull, latest)
            await job.run(earlier=[other for other in records if other.head != latest.head])
    return f"{repository.full_name}#{work.number} at {pressed.head[:7]}: accepted by {work.login!r}."


@dataclass
class _Job:
    context: Context
    github: GitHub
    repository: Repository
    pull: Pull
    record: ReviewRecord

    async def run(self, earlier: Sequence[ReviewRecord]) -> None:
        reviewed = None
        if (judged := _judged(self.record)) is None:
            self._save(replace(self.record, finished=False))
            await self._check.start()
            record, refusal = self.record, self.pull.reason_to_spend_nothing
            reviewed = await review_commit(
                self.context, self.github, self.repository, record.target, record.head, refusal=refusal
            )
            judged = _Judged(reviewed.report, reviewed.subject)
        self._settle(judged)
        assert self._result is not None
        notes = []
        if self.record.verdict == "regressed" and not self.pull.is_our_fix:
            if self.record.proposals is None:
                self._save_proposals(await self._seek_fixes(self._result, reviewed))
            proposals = _proposals(self.record)
            notes = await fixes.publish(self.github, self.repository, self.pull, proposals, self._save_proposals)
        await self._check.complete(with_notes(self._result, notes))
        if self.record.verdict != "incomplete":
            await self._close_fixes(earlier, "has changed since this fix was tested")
        if self.record.verdict == "accepted":
            await self._close_fixes([self.record], "was accepted as it is")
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

    def _settle(self, judged: _Judged) -> None:
        """Saves the report, as accepted if someone has accepted its subject, and what a merge queue may reuse."""
        database, record = self.context.database, self.record
        login = acceptances.accepted_by(database, record, judged.subject.digest)
        report = accept(judged.report, Acceptance(login, "the button on the check") if login else None)
        self._save(replace(record, verdict=report.verdict, result=msgspec.json.encode(_Judged(report, judged.subject))))
        if report.acceptance or not self.pull.reason_to_spend_nothing:
            acceptances.save_precedents(
                database, record.repository_id, precedents_of(report, judged.subject, record.number)
            )

    async def _close_fixes(self, records: Sequence[ReviewRecord], why: str) -> None:
        await fixes.close(self.github, self.repository, self.pull, map(_proposals, records), why)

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
        judged = _judged(self.record)
        return result_of(judged.report) if judged else None

    @property
    def _folder(self) -> Path:
        return self.context.folder(self.repository.id)

    def _save_proposals(self, proposals: fixes.Proposals) -> None:
        self._save(replace(self.record, proposals=msgspec.json.encode(proposals)))

    def _save(self, record: ReviewRecord) -> None:
        self.record = reviews.save(self.context.database, record)


def _judged(record: ReviewRecord) -> _Judged | None:
    return msgspec.json.decode(record.result, type=_Judged) if record.result else None


def _subject(record: ReviewRecord) -> str | None:
    judged = _judged(record)
    return judged.subject.digest if judged else None


def _proposals(record: ReviewRecord) -> fixes.Proposals:
    return msgspec.json.decode(record.proposals or b"{}", type=fixes.Proposals)
