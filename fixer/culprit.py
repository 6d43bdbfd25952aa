"""Finds the edits that caused a regression, by taking them back one at a time and re-running the failed cases."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

from bench.cases import Case
from bench.runner import Progress
from fixer.edits import Edit
from fixer.fix import NoFix

Trial = Callable[[Sequence[Edit], Case], Awaitable[bool]]  # does one fresh sample pass without these edits?
T = TypeVar("T")

SCREENING_CASES = 6
# A case is sampled until passes or failures lead by this much. One that passes 95% of the time is then taken for
# broken about once in 360 tries, and one that passes 10% of the time for cured about once in 740.
_LEAD_TO_PASS, _LEAD_TO_FAIL, _MOST_SAMPLES = 3, 2, 11
_STAGE = "Finding the harmful edit"


async def cures(
    edits: Sequence[Edit], failed: Sequence[Case], trial: Trial, progress: Progress
) -> AsyncGenerator[tuple[Edit, ...], None]:
    """Sets of edits without which every failed case passes: single edits, likeliest first, or else one combination.

    Raises NoFix, with what it learnt, if there is none.
    """
    cured: dict[Edit, set[int]] = {}
    for edit in await _likeliest_first(edits, failed, trial, progress):
        cured[edit] = await cured_cases([edit], failed, trial)
        if len(cured[edit]) == len(failed):
            yield (edit,)
    if any(len(cases) == len(failed) for cases in cured.values()):
        return
    if left := [case.id for index, case in enumerate(failed) if not any(index in cases for cases in cured.values())]:
        which = "its one prompt edit" if len(edits) == 1 else f"any one of its {len(edits)} prompt edits"
        raise NoFix(f"Taking back {which} does not cure {', '.join(left)}.")
    combined = _cover(cured)
    if len(await cured_cases(combined, failed, trial)) < len(failed):
        causes = " and ".join(edit.description for edit in combined)
        raise NoFix(f"Taking back {causes} cures some cases each, but together they do not cure all.")
    yield combined


async def cured_cases(edits: Sequence[Edit], failed: Sequence[Case], trial: Trial) -> set[int]:
    """The indexes of the cases that pass reliably without these edits."""

    async def reliable(case: Case) -> bool:
        lead = 0
        for _ in range(_MOST_SAMPLES):
            lead += 1 if await trial(edits, case) else -1
            if lead in (_LEAD_TO_PASS, -_LEAD_TO_FAIL):
                break
        return lead > 0

    return {index for index, passes in enumerate(await _together(map(reliable, failed))) if passes}


async def _likeliest_first(
    edits: Sequence[Edit], failed: Sequence[Case], trial: Trial, progress: Progress
) -> list[Edit]:
    """One sample a case only sets the order. What is decided rests on fresh ones, so a lucky draw proves nothing."""
    if len(edits) == 1:
        return list(edits)
    cases = failed[:: -(-len(failed) // SCREENING_CASES)]
    passes: dict[Edit, int] = {}
    for edit in edits:
        progress(_STAGE, len(passes), len(edits))
        passes[edit] = sum(await _together(trial([edit], case) for case in cases))
    progress(_STAGE, len(edits), len(edits))
    return sorted(edits, key=lambda edit: -passes[edit])


def _cover(cured: dict[Edit, set[int]]) -> tuple[Edit, ...]:
    """Drop each edit whose cases the others cure too, starting with those that cure the fewest."""
    needed = dict(cured)
    for edit in sorted(cured, key=lambda edit: len(cured[edit])):
        if cured[edit] <= {index for other, cases in needed.items() if other != edit for index in cases}:
            del needed[edit]
    return tuple(needed)


async def _together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like gather, but the first failure stops the rest from spending."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
