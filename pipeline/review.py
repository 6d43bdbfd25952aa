"""The one review: two revisions in, a report out."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.access import ModelAccess
from bench.budget import Budget
from bench.cases import Case
from bench.results import CaseResult
from bench.runner import Progress, no_progress, open_bench
from pipeline.config import RepositorySettings, repository_settings
from pipeline.gaps import unread_files
from pipeline.inventory import take_survey
from pipeline.plan import Planner, Work
from pipeline.report import Report
from pipeline.revisions import Revision
from pipeline.sides import Sides, sides_of
from pipeline.suites import library_changes, suites_of
from pipeline.verdict import component_reports, verdict_of
from scanner.errors import InputError
from scanner.inventory import Component, Inventory, System, Variant
from scanner.snapshot import DEFAULT_LIMITS, Limits


@dataclass(frozen=True)
class Benched:
    """One variant that was benched. `results` are in the order of `cases`."""

    system: System  # the head's
    component: Component  # the head's
    base: Variant | None  # None if the variant is new, or only its cases changed
    head: Variant
    cases: tuple[Case, ...]
    results: tuple[CaseResult, ...]


@dataclass(frozen=True)
class Review:
    """To sample further on the same budget: `async with open_bench(review.access, review.budget) as bench`."""

    report: Report
    settings: RepositorySettings  # the target's; both inventories were taken with them
    limits: Limits
    ignored: frozenset[str]  # the ids of the components that were left out of both inventories
    base: Revision
    head: Revision
    base_inventory: Inventory
    head_inventory: Inventory
    benched: tuple[Benched, ...]
    access: ModelAccess
    budget: Budget


async def review(
    base: Revision,
    head: Revision,
    *,
    target: Revision,
    access: ModelAccess,
    limits: Limits = DEFAULT_LIMITS,
    previous: Inventory | None = None,
    cache: Path | None = None,
    progress: Progress = no_progress,
) -> Review:
    """Raises InputError if the head's .pullbench folder is wrong. Trouble with a model is part of the report."""
    settings, notes = await asyncio.to_thread(_settings, base, head, target)

    def prepare() -> tuple[Sides, Planner, list[Work]]:
        before = take_survey(base.tree, limits, previous=previous, cache=cache, settings=settings, for_bench=True)
        after = take_survey(
            head.tree, limits, previous=before.inventory(), cache=cache, settings=settings, for_bench=True
        )
        sides = sides_of(before, after)
        suites = suites_of(before, sides.base, sides.head, lenient=True), suites_of(after, sides.head, sides.base)
        planner = Planner(sides.base, sides.head, *suites, head.tree, access)
        return sides, planner, planner.plan()

    progress("Scanning", 0, 1)
    sides, planner, plan = await asyncio.to_thread(prepare)
    progress("Scanning", 1, 1)
    budget = Budget(settings.max_calls, settings.budget_usd)
    parts = component_reports(planner, plan, await _run(plan, access, budget, progress))

    gaps = tuple(unread_files(sides.base, sides.head, base.tree, sides.unread))
    ids = ({component.id for _, component in side.components()} for side in (sides.base, sides.head))
    changes = (*library_changes(planner.base_suites, planner.head_suites, *ids), *sides.changes)
    unbenched = sides.ignored_changed or sides.base.skipped != sides.head.skipped
    verdict, notes = verdict_of(parts, gaps, anything_else=bool(changes) or unbenched), notes + sides.notes
    report = Report(verdict, base.commit, head.commit, parts, gaps, changes, notes, budget.calls, budget.cost_usd)
    benched = tuple(
        Benched(work.system, work.component, work.base, work.head, work.cases, part.cases)
        for work, part in zip(plan, parts, strict=True)
        if work.head and work.cases
    )
    return Review(
        report, settings, limits, sides.ignored, base, head, planner.base, planner.head, benched, access, budget
    )


def _settings(base: Revision, head: Revision, target: Revision) -> tuple[RepositorySettings, tuple[str, ...]]:
    """The target's settings, so that a pull request cannot raise its own budget or exclude its own files."""
    proposed = repository_settings(head.tree)  # a mistake here would break every review after the merge
    try:
        settings = repository_settings(target.tree)
    except InputError as error:
        if not _changes_settings(base, proposed):
            raise InputError(f"On the target branch, {error}") from None
        # The pull request that mends them has to be able to pass.
        note = f"No model can be called until the target branch's settings are mended: {error}"
        return RepositorySettings(max_calls=0, fixes="off"), (note,)
    if proposed != settings and _changes_settings(base, proposed):
        return settings, ("This change to .pullbench/config.yaml takes effect once it is on the target branch.",)
    return settings, ()


def _changes_settings(base: Revision, proposed: RepositorySettings) -> bool:
    try:
        return repository_settings(base.tree) != proposed
    except InputError:
        return True


async def _run(
    plan: Sequence[Work], access: ModelAccess, budget: Budget, progress: Progress
) -> list[tuple[CaseResult, ...]]:
    comparisons = sum(bool(work.cases) for work in plan)
    counts = [(0, 0)] * len(plan)

    async def run(index: int, work: Work) -> tuple[CaseResult, ...]:
        def count(stage: str, done: int, total: int) -> None:
            counts[index] = done, total
            progress(stage, sum(done for done, _ in counts), sum(total for _, total in counts))

        if not (work.head and work.cases):
            return ()
        return await bench.compare(
            work.base, work.head, work.cases, required=work.required, comparisons=comparisons, progress=count
        )

    async with open_bench(access, budget) as bench, asyncio.TaskGroup() as group:
        tasks = [group.create_task(run(index, work)) for index, work in enumerate(plan)]
    return [task.result() for task in tasks]
