"""Tests a draft on a whole suite: every case that passed before has to pass still."""

from collections.abc import Sequence

from bench.cases import Case
from bench.results import BLOCKING, CaseResult, Sample
from bench.runner import Bench, Progress
from fixer.fix import NoFix
from scanner.inventory import Variant


def passes(samples: Sequence[Sample]) -> bool | None:
    """Whether most samples pass, or None without any."""
    votes = [sample.status == "pass" for sample in samples if sample.status != "missing"]
    return sum(votes) * 2 > len(votes) if votes else None


async def verify(
    bench: Bench,
    fixed: Variant,
    base: Variant | None,
    head: Variant,
    suite: Sequence[tuple[Case, CaseResult]],
    progress: Progress,
) -> list[CaseResult]:
    """Hold each case to the side that passed it, with the check's own test, so that noise decides nothing.

    That is the head wherever it passes, which keeps what the author gained. Raises NoFix for lack of evidence.
    """

    def stage(_: str, done: int, total: int) -> None:
        progress("Testing the fix", done, total)

    to_base = [case for case, result in suite if base and result.outcome == "regressed"]
    to_head = [case for case, _ in suite if case not in to_base]
    passed_before = {case.id for case, result in suite if case in to_base or passes(result.head)}
    results: dict[str, CaseResult] = {}
    for reference, cases in ((base, to_base), (head, to_head)):
        for _ in range(2):
            found = await bench.compare(reference, fixed, cases, progress=stage) if cases else ()
            results |= {result.id: result for result in found}
            # One unlucky sample of the side that passed would hide a loss, so such a case is compared once more.
            unclear = {result.id for result in found if result.outcome == "already_failing"} & passed_before
            cases = [case for case in cases if case.id in unclear]
    for result in results.values():
        if result.outcome == "missing":
            reason = next((s.reason for s in (*result.base, *result.head) if s.status == "missing"), "")
            raise NoFix(f"The fix could not be tested. {reason}")
    return [results[case.id] for case, _ in suite]


def broken(results: Sequence[CaseResult]) -> list[str]:
    return [result.id for result in results if result.outcome in BLOCKING]
